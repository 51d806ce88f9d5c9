//! Why a transformation or a recipe does not apply.

use crate::declined::Declined;
use crate::tree::{Dependence, Group};

/// The result of a transformation, or of a recipe.
pub type Attempt<T> = Result<T, Refusal>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Between these statements.
    #[error("the dependence from S{0} to S{1} would run backwards")]
    Backwards(usize, usize),
    #[error("the dependence from S{0} to S{1} joins iterations that would run at once")]
    Carried(usize, usize),
    #[error("the statements are not {0}")]
    OtherForm(&'static str),
    /// A recipe's own answer, for loops that it is not made for.
    #[error("the recipe does not fit")]
    DoesNotFit,
    /// No other attempt would fare better.
    #[error(transparent)]
    Isl(#[from] polyopt_isl::Error),
}

impl Group {
    pub(super) fn backwards(&self, dependence: &Dependence) -> Refusal {
        Refusal::Backwards(self.pieces[dependence.source].statement, self.pieces[dependence.sink].statement)
    }

    pub(super) fn carried(&self, dependence: &Dependence) -> Refusal {
        Refusal::Carried(self.pieces[dependence.source].statement, self.pieces[dependence.sink].statement)
    }
}

pub fn fits(is_so: bool) -> Attempt<()> {
    if is_so { Ok(()) } else { Err(Refusal::DoesNotFit) }
}

/// `None` for a refusal after which something else may be tried.
pub fn optional<T>(attempt: Attempt<T>) -> polyopt_isl::Result<Option<T>> {
    match attempt {
        Ok(value) => Ok(Some(value)),
        Err(Refusal::Isl(error)) => Err(error),
        Err(_) => Ok(None),
    }
}

/// For a transformation that had no reason to refuse.
impl From<Refusal> for polyopt_isl::Error {
    fn from(refusal: Refusal) -> polyopt_isl::Error {
        match refusal {
            Refusal::Isl(error) => error,
            other => polyopt_isl::Error::Failed(other.to_string()),
        }
    }
}

impl From<Refusal> for Declined {
    fn from(refusal: Refusal) -> Declined {
        polyopt_isl::Error::from(refusal).into()
    }
}
