//! The bisimulation game: a move of one state that the other cannot match, and why each answer fails.

use statemill_graph::{Action, LocalId};

use super::levels::{Levels, Observation};
use super::moves::{Move, Observer, Shape};
use super::{Mismatch, Unexplained};
use crate::Kind;

pub(super) struct Game<'a> {
    pub observer: Observer<'a>,
    pub levels: &'a Levels,
}

/// Where a move and its answer are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Before,
    After,
}

pub(super) struct Flaw {
    pub answer: Move,
    pub place: Place,
    /// The challenger's state and the defender's.
    pub pair: [LocalId; 2],
    /// Where they part, which is below the level of the challenge.
    level: u32,
}

pub(super) struct Challenge {
    pub by_first: bool,
    pub shape: Shape,
    /// The one that takes longest to show is last.
    pub flaws: Vec<Flaw>,
}

type Observations = [(Observation, Move)];

fn of_shape(observations: &Observations, shape: Shape) -> &Observations {
    let start = observations.partition_point(|entry| entry.1.shape < shape);
    &observations[start..observations.partition_point(|entry| entry.1.shape <= shape)]
}

impl Game<'_> {
    /// Of the moves that part the pair soonest, one with the fewest answers.
    pub fn challenge(&mut self, pair: [LocalId; 2]) -> Result<Challenge, Unexplained> {
        let level = self.levels.parting(pair).expect("the states have parted") - 1;
        let first = self.levels.observations(&mut self.observer, pair[0], level)?;
        let second = self.levels.observations(&mut self.observer, pair[1], level)?;
        let sides = [(true, &first, &second), (false, &second, &first)];
        let unmatched = sides.into_iter().flat_map(|(by_first, own, other)| {
            let is_unmatched = |entry: &&(Observation, Move)| other.binary_search_by_key(&entry.0, |it| it.0).is_err();
            own.iter().filter(is_unmatched).map(move |entry| (by_first, entry.1, other))
        });
        let (by_first, step, defence) =
            unmatched.min_by_key(|(_, step, other)| of_shape(other, step.shape).len()).expect("the signatures differ");

        let flaw = |answer: Move, place: Place, pair: [LocalId; 2]| {
            self.levels.parting(pair).filter(|&at| at <= level).map(|level| Flaw { answer, place, pair, level })
        };
        let mut flaws = Vec::new();
        for &(_, answer) in of_shape(defence, step.shape) {
            let after = flaw(answer, Place::After, [step.to, answer.to]);
            let before = flaw(answer, Place::Before, [step.via, answer.via]);
            flaws.extend(after.into_iter().chain(before).min_by_key(|flaw| flaw.level));
        }
        if matches!(step.shape, Shape::Exit | Shape::Diverge) {
            // An inert path must not be answered by one that leaves the block.
            let exits = of_shape(defence, Shape::Exit).iter();
            flaws.extend(exits.filter_map(|&(_, exit)| flaw(exit, Place::Before, [step.via, exit.to])));
        }
        flaws.sort_by_key(|flaw| flaw.level);
        Ok(Challenge { by_first, shape: step.shape, flaws })
    }

    /// Plays to the end, against the answers that hold out longest.
    pub fn mismatch(&mut self, mut pair: [LocalId; 2]) -> Result<Mismatch, Unexplained> {
        let (mut trace, shows_internal) = (Vec::new(), matches!(self.observer.kind, Kind::Strong | Kind::Progressing));
        loop {
            let Challenge { by_first, shape, mut flaws } = self.challenge(pair)?;
            let step = match shape {
                Shape::Step(action) => Some(action),
                Shape::Reach | Shape::Unstable | Shape::Exit => Some(Action::INTERNAL),
                Shape::Diverge => None,
            };
            let Some(flaw) = flaws.pop() else { return Ok(Mismatch { trace, by_first, step }) };
            if flaw.place == Place::After {
                trace.extend(step.filter(|&action| shows_internal || action != Action::INTERNAL));
            }
            pair = if by_first { flaw.pair } else { [flaw.pair[1], flaw.pair[0]] };
        }
    }
}
