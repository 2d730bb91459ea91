//! Lists the local members of a block, at a cost that the states signed so far have already paid for.
//!
//! A round that signed many states scans them all, and so do the first few thin rounds. Later ones use lists, which are
//! dropped once as many states have moved as there are. A state that leaves a block stays on its list until that is next
//! read.

use rustc_hash::FxHashMap;
use statemill_graph::{LocalId, NarrowVec, StateId};

/// A scan is paid for by a round that signs one state in this many.
const SCAN_SHARE: usize = 16;
/// Building the lists costs about as much as this many scans.
const SCANS: u32 = 48;
const END: usize = usize::MAX;

#[derive(Default)]
pub(crate) struct Members {
    heads: FxHashMap<StateId, usize>,
    /// A state and the next link. Empty while there are no lists.
    links: Vec<(LocalId, usize)>,
    /// Those that no round has paid for, since there were last lists.
    scans: u32,
}

impl Members {
    #[inline]
    pub fn note_move(&mut self, state: LocalId, block: StateId) {
        if !self.links.is_empty() {
            self.link(state, block);
        }
    }

    /// Drops the lists when keeping them up to date costs more than building them again.
    pub fn prune(&mut self, states: usize, signed: usize) {
        if !self.links.is_empty() && (self.links.len() > 2 * states || signed * SCAN_SHARE > states) {
            *self = Self::default();
        }
    }

    /// Calls `visit` with each local member of the first block of each pair, and the pair's second block.
    pub fn visit(
        &mut self,
        states: usize,
        blocks: &NarrowVec,
        pairs: &[(StateId, StateId)],
        signed: usize,
        mut visit: impl FnMut(LocalId, StateId),
    ) {
        let all = (0..states).map(|state| (LocalId(state as u32), StateId(blocks.get(state))));
        let is_paid_for = signed * SCAN_SHARE > states;
        if is_paid_for || self.scans < SCANS {
            self.scans += u32::from(!is_paid_for);
            let wanted: FxHashMap<_, _> = pairs.iter().copied().collect();
            let bit = |block: StateId| 1u64 << (block.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
            let sieve = pairs.iter().fold(0, |sieve, &(block, _)| sieve | bit(block));
            for (state, block) in all.filter(|&(_, block)| sieve & bit(block) != 0) {
                wanted.get(&block).into_iter().for_each(|&other| visit(state, other));
            }
            return;
        }
        if self.links.is_empty() {
            all.for_each(|(state, block)| self.link(state, block));
        }
        for &(block, other) in pairs {
            let mut link = self.heads.remove(&block).unwrap_or(END);
            while let Some(&(state, next)) = self.links.get(link) {
                if blocks.get(state.index()) == block.0 {
                    self.links[link].1 = self.heads.insert(block, link).unwrap_or(END);
                    visit(state, other);
                }
                link = next;
            }
        }
    }

    fn link(&mut self, state: LocalId, block: StateId) {
        let next = self.heads.insert(block, self.links.len()).unwrap_or(END);
        self.links.push((state, next));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_give_the_members_that_a_scan_does() {
        let (states, mut random) = (200, fastrand::Rng::with_seed(1));
        let (mut members, mut blocks, mut listed) = (Members::default(), NarrowVec::zeros(states), 0);
        for new in (1..2000).map(StateId) {
            let old = StateId(blocks.get(random.usize(..states)));
            let expected = Vec::from_iter((0..states).filter(|&state| blocks.get(state) == old.0));
            let mut found = Vec::new();
            members.prune(states, 1);
            members.visit(states, &blocks, &[(old, new)], 1, |state, to| found.push((state.index(), to)));
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(expected.iter().map(|&state| (state, new))));
            listed += usize::from(!members.links.is_empty());
            // As in a split, states only ever move to a new block.
            for state in (0..states).filter(|_| random.u8(..20) == 0) {
                blocks.set(state, new.0);
                members.note_move(LocalId(state as u32), new);
            }
        }
        assert!((1..1999).contains(&listed), "both ways are taken");
    }
}
