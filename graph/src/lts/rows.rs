//! The steps of a system, for loops over many states: unlike a reference to the system, they can be kept in registers.

use statemill_storage::prefetch;

use super::{Lts, Near};
use crate::actions::ActionSlice;
use crate::{Action, LocalId, NarrowSlice};

/// The targets of a state are loaded while the one so far before it is visited.
const AHEAD: usize = 8;

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    starts: NarrowSlice<'a>,
    targets: &'a [u32],
    actions: ActionSlice<'a>,
}

impl Lts {
    #[inline(always)]
    pub fn rows(&self) -> Rows<'_> {
        let (starts, targets) = self.targets.parts();
        Rows { starts, targets, actions: self.actions.as_slice() }
    }
}

impl Rows<'_> {
    /// The same, if all steps are internal and their positions [narrow](NarrowSlice::narrow). Code that is inlined for
    /// these tests for neither.
    #[inline(always)]
    pub fn plain(self) -> Option<Self> {
        Some(Self { starts: self.starts.narrow()?, actions: self.actions.all_internal()?, ..self })
    }

    #[inline(always)]
    fn row(&self, state: LocalId) -> (usize, &[u32]) {
        let start = self.starts.get(state.index()) as usize;
        (start, &self.targets[start..self.starts.get(state.index() + 1) as usize])
    }

    #[inline(always)]
    pub fn degree(self, state: LocalId) -> usize {
        self.row(state).1.len()
    }

    /// Calls `visit` with the state's steps four at a time, repeating the last as often as needed. For most states that is
    /// one call, where a loop over the steps would end in a mispredicted branch.
    #[inline(always)]
    pub fn steps_in_fours(self, state: LocalId, mut visit: impl FnMut([(Action, Near); 4])) {
        let (mut start, mut targets) = self.row(state);
        while let Some(last) = targets.len().checked_sub(1) {
            let step = |offset: usize| (self.actions.get(start + offset.min(last)), Near(targets[offset.min(last)]));
            visit([step(0), step(1), step(2), step(3)]);
            (start, targets) = (start + 4, targets.get(4..).unwrap_or_default());
        }
    }

    /// Calls `visit` with each of a few states, some time after `load` with it and its first targets, so that cache misses
    /// overlap each other and the work.
    #[inline(always)]
    pub fn visit(self, states: &[LocalId], load: impl Fn(Near), mut visit: impl FnMut(LocalId)) {
        for &state in states {
            self.starts.prefetch(state.index());
            load(state.into());
        }
        for state in states {
            let start = self.starts.get(state.index()) as usize;
            prefetch(self.targets.as_ptr().wrapping_add(start));
            self.actions.prefetch(start);
        }
        let load_targets = |state: &LocalId| {
            let start = self.starts.get(state.index()) as usize;
            if let Some(targets) = self.targets.get(start..start + 4) {
                targets.iter().for_each(|&target| load(Near(target)));
            }
        };
        states.iter().take(AHEAD).for_each(load_targets);
        for (position, &state) in states.iter().enumerate() {
            if let Some(later) = states.get(position + AHEAD) {
                load_targets(later);
            }
            visit(state);
        }
    }
}
