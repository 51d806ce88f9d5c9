//! Sets, relations and schedule trees in isl's own notation.

use crate::convert::c_name;
use crate::raw::{IN, PARAM, RawSet, SET, Schedule, UnionMap, UnionSet, attempt, ctx};
use crate::{Error, Result, Set};
use polyopt_model::{Cond, Spelling, Var};

/// isl's parser calls itself once for each bracket.
const MAX_BRACKETS: usize = 200;

/// A relation between two tuples. A set is a relation to a tuple without coordinates.
#[derive(Clone, Debug)]
pub struct Relation {
    pub from: String,
    /// The coordinates of `from`, which are `Var::Counter`s.
    pub depth: usize,
    pub to: String,
    /// The coordinates of `to`, which are `Var::Later`s.
    pub rank: usize,
    pub cond: Cond,
}

/// Reads the texts of one file. isl prints the place of a syntax error on standard error.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// The name of each `Var::Param`.
    pub parameters: Vec<String>,
}

impl Set {
    /// As in `[n] -> { tuple[i, j] : 0 <= j < i < n }`. Without a tuple, it is a set of parameters.
    pub fn text(&self, tuple: Option<(&str, &[Var])>, name: Spelling) -> Result<String> {
        let simple = self.simplified();
        let vars = tuple.map_or(&[][..], |tuple| tuple.1);
        let others = simple.vars().into_iter().filter(|var| !vars.contains(var));
        let mut set = tuple.map_or(simple.0.clone(), |(tuple, _)| simple.tuple_of(vars).tuple_named(&c_name(tuple)));
        let positions: Vec<_> = others.map(|var| (PARAM, set.find(PARAM, &c_name(var)) as u32, var)).collect();
        for (kind, position, var) in positions.into_iter().chain(vars.iter().zip(0..).map(|(&var, at)| (SET, at, var)))
        {
            set = set.named(kind, position, &c_name(name(var)));
        }
        let text = set.text().0;
        crate::raw::status().map(|()| text)
    }
}

fn parsed<T>(text: &str, what: &str, read: impl FnOnce(&std::ffi::CString) -> T) -> Result<T> {
    let mut open = 0usize;
    let is_shallow = text.chars().all(|character| {
        open =
            open.saturating_add_signed(isize::from("([{".contains(character)) - isize::from(")]}".contains(character)));
        open <= MAX_BRACKETS
    });
    if !is_shallow {
        return Err(Error::Failed(format!("brackets are nested more than {MAX_BRACKETS} deep")));
    }
    attempt(u64::MAX, || read(&c_name(text)))?.ok_or_else(|| Error::Failed(format!("this is not {what}")))
}

impl Reader {
    /// As in `[n] -> { : n >= 8 }`.
    pub fn condition(&mut self, text: &str) -> Result<Cond> {
        let what = "a condition on parameters";
        let set = parsed(text, what, |text| RawSet::read(ctx(), text))?;
        match set.count(SET) {
            Ok(0) => self.cond(set.params().with_tuple(), &[]),
            _ => Err(Error::Failed(format!("this is not {what}"))),
        }
    }

    /// Reads a union of sets in isl's notation.
    pub fn sets(&mut self, text: &str) -> Result<Vec<Relation>> {
        let what = "a set in isl's notation";
        self.split(&parsed(text, what, |text| UnionSet::read(ctx(), text).into_domain())?, what)
    }

    /// Reads a union of maps in isl's notation.
    pub fn relations(&mut self, text: &str) -> Result<Vec<Relation>> {
        let what = "a map in isl's notation";
        self.split(&parsed(text, what, |text| UnionMap::read(ctx(), text))?, what)
    }

    /// The domains of a schedule tree, and the maps from them to times in dictionary order.
    pub fn schedule_tree(&mut self, text: &str) -> Result<[Vec<Relation>; 2]> {
        let what = "an isl schedule tree of domain, band, sequence, set, filter and mark nodes";
        let read = |text: &_| {
            let schedule = Schedule::read(ctx(), text);
            [schedule.domain().into_domain(), schedule.map()]
        };
        let [domains, times] = parsed(text, what, read)?;
        Ok([self.split(&domains, what)?, self.split(&times, what)?])
    }

    fn split(&mut self, union: &UnionMap, what: &str) -> Result<Vec<Relation>> {
        let (maps, mut relations) = (union.maps(), Vec::new());
        // Some syntax errors leave no object, but set no error either.
        for position in 0..maps.count().map_err(|_| Error::Failed(format!("this is not {what}")))? {
            let map = maps.at(position as i32);
            let (depth, rank) = (map.count(IN)? as usize, map.count(SET)? as usize);
            let vars: Vec<Var> = (0..depth).map(Var::Counter).chain((0..rank).map(Var::Later)).collect();
            let (from, to) = (map.tuple_name(IN), map.tuple_name(SET));
            relations.push(Relation { from, depth, to, rank, cond: self.cond(map.flat_wrap().flatten(), &vars)? });
        }
        Ok(relations)
    }

    fn cond(&mut self, mut set: RawSet, vars: &[Var]) -> Result<Cond> {
        for position in 0..set.count(PARAM)? {
            let name = set.name(PARAM, position);
            let number = self.parameters.iter().position(|known| *known == name).unwrap_or_else(|| {
                self.parameters.push(name);
                self.parameters.len() - 1
            });
            set = set.named(PARAM, position, &c_name(Var::Param(number)));
        }
        Set::from_tuple(set, vars).to_cond()
    }
}
