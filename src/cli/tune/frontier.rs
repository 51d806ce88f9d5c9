//! Which settings to try next for one nest: one knob at a time, next to the best so far.

use polyopt_schedule::{Knob, Settings};
use std::collections::{BTreeSet, VecDeque};

#[derive(Default)]
pub struct Frontier {
    /// What the best schedule fixes.
    pub best: Settings,
    moves: VecDeque<(Knob, i64)>,
    tried: BTreeSet<Settings>,
}

impl Frontier {
    /// `used` has the value of each knob that matters under `best`.
    pub fn advance(&mut self, best: Settings, used: &Settings) {
        // The knob that just won goes on first, and those that have waited longest come next.
        let changed = |knob: &Knob| best.get(knob) != self.best.get(knob);
        let waiting: BTreeSet<Knob> = self.moves.iter().map(|next| next.0).collect();
        let mut knobs: Vec<(&Knob, &i64)> = used.iter().filter(|(knob, _)| **knob != Knob::NewLoops).collect();
        knobs.sort_by_key(|(knob, _)| (!changed(knob), !waiting.contains(knob)));
        self.moves = knobs
            .into_iter()
            .flat_map(|(&knob, &value)| knob.neighbours(value).into_iter().map(move |next| (knob, next)))
            .collect();
        self.best = best;
    }

    pub fn next(&mut self) -> Option<Settings> {
        let candidate = |(knob, value)| self.best.clone().into_iter().chain([(knob, value)]).collect::<Settings>();
        std::iter::from_fn(|| self.moves.pop_front())
            .map(candidate)
            .find(|settings| self.tried.insert(settings.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_winning_knob_goes_on_first_and_nothing_is_tried_twice() {
        let (mut frontier, settings) =
            (Frontier::default(), |pairs: &[(Knob, i64)]| Settings::from_iter(pairs.iter().copied()));
        frontier.advance(Settings::new(), &settings(&[(Knob::NewLoops, 1), (Knob::Threads, 1), (Knob::Tile1, 32)]));
        assert_eq!(frontier.next(), Some(settings(&[(Knob::Threads, 0)])));
        assert_eq!(frontier.next(), Some(settings(&[(Knob::Tile1, 64)])));
        frontier.advance(settings(&[(Knob::Tile1, 64)]), &settings(&[(Knob::Threads, 1), (Knob::Tile1, 64)]));
        let rest = Vec::from_iter(std::iter::from_fn(|| frontier.next()));
        let both = settings(&[(Knob::Threads, 0), (Knob::Tile1, 64)]);
        assert_eq!(rest, [settings(&[(Knob::Tile1, 128)]), settings(&[(Knob::Tile1, 32)]), both]);
    }
}
