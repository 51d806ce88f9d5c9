//! One of the parts into which a run is cut, so that several machines can measure it.

use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

const MOST_SHARDS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    /// From 1 to `count`.
    pub number: usize,
    pub count: usize,
}

impl Shard {
    /// Deals out the heaviest item first, each to the shard that has least so far. The order of the items is kept.
    pub fn take<T>(self, items: Vec<T>, weight: impl Fn(&T) -> u64) -> Vec<T> {
        let mut heaviest_first: Vec<(usize, u64)> = items.iter().map(weight).enumerate().collect();
        heaviest_first.sort_by_key(|(_, weight)| Reverse(*weight));
        let (mut loads, mut is_taken) = (vec![0u64; self.count], vec![false; items.len()]);
        for (place, weight) in heaviest_first {
            if let Some((number, load)) = (1..).zip(&mut loads).min_by_key(|(_, load)| **load) {
                *load = load.saturating_add(weight);
                is_taken[place] = number == self.number;
            }
        }
        items.into_iter().zip(is_taken).filter_map(|(item, is_taken)| is_taken.then_some(item)).collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        let is_possible = |shard: &Self| (1..=shard.count).contains(&shard.number) && shard.count <= MOST_SHARDS;
        let shard = text.split_once('/').and_then(parse).filter(is_possible);
        shard.ok_or(format!("expected I/N, such as 2/8, with I from 1 to N and N up to {MOST_SHARDS}"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(weights: &[u64], expected: &[&[u64]]) {
        let count = expected.len();
        let shards: Vec<_> = (1..=count).map(|number| Shard { number, count }.take(weights.to_vec(), |w| *w)).collect();
        assert_eq!(shards, expected);
    }

    #[test]
    fn each_item_goes_to_one_shard_and_the_loads_are_even() {
        check(&[1, 9, 2, 3, 4], &[&[1, 9], &[2, 3, 4]]);
        check(&[5, 5, 5, 5], &[&[5, 5], &[5], &[5]]);
        check(&[1, 2], &[&[2], &[1], &[]]);
    }
}
