//! Why no code could be written.

/// Tells the user's faults from ours.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The module or the target cannot be used as asked.
    #[error("{0}")]
    Input(String),
    #[error("internal error: {0}")]
    Bug(String),
}
