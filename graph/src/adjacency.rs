//! The edges at each of a worker's states, in compressed rows.

use std::ops::Range;

use crate::{Action, LocalId, NarrowVec, StateId};

/// Edges in one direction. An edge is known by its position, which further columns can be indexed by.
#[derive(Clone, Debug)]
pub struct Adjacency {
    /// One more than there are states.
    starts: NarrowVec,
    neighbours: NarrowVec,
    /// Empty where every edge is internal.
    actions: Vec<Action>,
}

impl Adjacency {
    #[inline]
    pub fn edges(&self, state: LocalId) -> Range<usize> {
        self.starts.get(state.index()) as usize..self.starts.get(state.index() + 1) as usize
    }

    #[inline]
    pub fn neighbour(&self, edge: usize) -> StateId {
        StateId(self.neighbours.get(edge))
    }

    #[inline]
    pub fn action(&self, edge: usize) -> Action {
        self.actions.get(edge).copied().unwrap_or(Action::INTERNAL)
    }

    /// With repeats, and in an order that depends on timing.
    #[inline]
    pub fn neighbours(&self, state: LocalId) -> impl ExactSizeIterator<Item = StateId> + '_ {
        self.edges(state).map(|edge| self.neighbour(edge))
    }

    pub fn edge_count(&self) -> usize {
        self.neighbours.len()
    }

    pub(crate) fn remove_repeats(&mut self) {
        let (states, mut kept, mut row) = (self.starts.len() - 1, 0, Vec::new());
        for state in 0..states {
            row.extend(self.edges(LocalId(state as u32)).map(|edge| (self.neighbour(edge), self.action(edge))));
            row.sort_unstable();
            row.dedup();
            self.starts.set(state, kept as u64);
            for (neighbour, action) in row.drain(..) {
                self.neighbours.set(kept, neighbour.0);
                if let Some(slot) = self.actions.get_mut(kept) {
                    *slot = action;
                }
                kept += 1;
            }
        }
        self.starts.set(states, kept as u64);
        self.neighbours.truncate(kept);
        self.actions.truncate(kept);
    }
}

/// Fills rows whose lengths are known, in any order.
pub(crate) struct RowFiller(Adjacency);

impl RowFiller {
    /// `lengths` has one entry for each state, and a last one of 0.
    pub fn new(mut lengths: NarrowVec) -> Self {
        // Each row is filled from its end, which leaves its entry at its start.
        let mut end = 0;
        for state in 0..lengths.len() {
            end += lengths.get(state);
            lengths.set(state, end);
        }
        Self(Adjacency { starts: lengths, neighbours: NarrowVec::zeros(end as usize), actions: Vec::new() })
    }

    #[inline]
    pub fn add(&mut self, state: LocalId, action: Action, neighbour: StateId) {
        let Adjacency { starts, neighbours, actions } = &mut self.0;
        let edge = starts.get(state.index()) - 1;
        starts.set(state.index(), edge);
        neighbours.set(edge as usize, neighbour.0);
        if action != Action::INTERNAL {
            actions.resize(neighbours.len(), Action::INTERNAL);
            actions[edge as usize] = action;
        }
    }

    pub fn finish(self) -> Adjacency {
        self.0
    }
}
