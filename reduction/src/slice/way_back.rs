//! From a step of the sliced model to the real steps that it stands for.

use std::ops::Range;

use statemill_model::{Interpreter, Model, StepEnd, Valuation};

use crate::lifting::Lifting;

pub(super) struct WayBack {
    /// The source with fewer stores, before any merging. It has the source's nodes.
    pub trimmed: Model,
    pub movers: Vec<Mover>,
}

/// What the quiet steps of one process can change.
pub(super) struct Mover {
    control: usize,
    watched: Vec<bool>,
    pub cells: Vec<Range<usize>>,
}

impl Mover {
    pub fn new(control: usize, watched: Vec<bool>) -> Self {
        Self { control, watched, cells: std::iter::once(control..control + 1).collect() }
    }

    /// `state`, with the process's part of `other`.
    fn placed(&self, state: &[i64], other: &[i64]) -> Valuation {
        let mut placed = state.to_vec();
        self.cells.iter().for_each(|cells| placed[cells.clone()].copy_from_slice(&other[cells.clone()]));
        placed
    }

    fn agrees(&self, state: &[i64], other: &[i64]) -> bool {
        self.cells.iter().all(|cells| state[cells.clone()] == other[cells.clone()])
    }

    fn is_unseen(&self, from: &[i64], to: &[i64]) -> bool {
        [from, to].iter().all(|state| !self.watched[state[self.control] as usize])
            && from != to
            && self.placed(from, to) == to
    }
}

impl WayBack {
    /// The states of the trimmed model from `first` on, if quiet steps lead from there to `to`.
    fn run_on(&self, trimmed: &mut Interpreter, first: Valuation, to: &[i64]) -> Option<Vec<Valuation>> {
        let behind: Vec<_> = self.movers.iter().filter(|mover| !mover.agrees(&first, to)).collect();
        (behind.iter().fold(first.clone(), |state, mover| mover.placed(&state, to)) == to).then_some(())?;
        let mut way = vec![first];
        for mover in behind {
            // Merged steps leave no point twice.
            let mut steps_left = mover.watched.len();
            while let Some(state) = way.last().filter(|state| !mover.agrees(state, to)) {
                steps_left = steps_left.checked_sub(1)?;
                let next = trimmed.successors(state).into_iter().find(|next| mover.is_unseen(state, next))?;
                way.push(next);
            }
        }
        Some(way)
    }
}

impl Lifting for WayBack {
    fn follow(&self, source: &Model, real: &[i64], from: &[i64], to: &[i64]) -> Vec<Valuation> {
        let (mut trimmed, mut source) = (Interpreter::new(&self.trimmed), Interpreter::new(source));
        let ways = trimmed.successors(from).into_iter().filter_map(|first| self.run_on(&mut trimmed, first, to));
        let way = ways.min_by_key(Vec::len).expect("a merged step is made of steps");
        let mut states: Vec<Valuation> = Vec::new();
        for (before, after) in std::iter::once(from).chain(way.iter().map(Vec::as_slice)).zip(&way) {
            let (mut path, mut next) = (None, None);
            trimmed.steps(before, |step| {
                if path.is_none() && matches!(step.end, StepEnd::State(state) if state == after) {
                    path = Some(step.path.to_vec());
                }
            });
            source.steps(states.last().map_or(real, Vec::as_slice), |step| match step.end {
                StepEnd::State(state) if path.as_deref() == Some(step.path) => next = Some(state.to_vec()),
                _ => {}
            });
            states.push(next.expect("the source can take the same nodes"));
        }
        states
    }
}
