//! Numbers the remote targets of a worker's edges, where only some states have ghosts.

use rustc_hash::FxHashMap;
use statemill_cluster::{Worker, WorkerId};

use super::Near;
use crate::{LocalId, NarrowVec, Numbering, StateId};

/// The ghosts among 64 consecutive states of one owner.
#[derive(Clone, Copy, Default)]
struct Page {
    members: u64,
    first: u32,
}

/// Neighbouring states get neighbouring ghosts, and share an entry here, which keeps the map in the cache.
pub(super) struct GhostNumbers {
    numbering: Numbering,
    pages: FxHashMap<u64, Page>,
}

impl GhostNumbers {
    /// `targets` may have repeats and local states. With the numbers come the [`StateId`]s of the ghosts.
    pub fn assign(worker: &Worker, states: usize, targets: impl Iterator<Item = StateId>) -> (Self, NarrowVec) {
        let numbering = Numbering::new(worker);
        let mut numbers = Self { numbering, pages: FxHashMap::default() };
        targets.filter(|&target| numbering.owned(target).is_none()).for_each(|target| {
            let (page, bit) = numbers.place(target);
            numbers.pages.entry(page).or_default().members |= bit;
        });
        let mut pages: Vec<_> = numbers.pages.iter_mut().collect();
        pages.sort_unstable_by_key(|(key, _)| **key);
        let mut ghosts = NarrowVec::default();
        for (&key, page) in pages {
            assert!(states + ghosts.len() + 64 < 1 << 32, "one worker holds at most 2^32 states and ghosts");
            page.first = (states + ghosts.len()) as u32;
            let owner = WorkerId((key >> 32) as u32);
            for bit in (0..64).filter(|bit| page.members >> bit & 1 == 1) {
                ghosts.push(numbering.global_at(owner, LocalId(key as u32 * 64 + bit)).0);
            }
        }
        (numbers, ghosts)
    }

    #[inline(always)]
    fn place(&self, state: StateId) -> (u64, u64) {
        let local = self.numbering.local(state).0;
        (u64::from(self.numbering.owner(state).0) << 32 | u64::from(local / 64), 1 << (local % 64))
    }

    #[inline(always)]
    pub fn near(&self, target: StateId) -> Near {
        self.numbering.owned(target).map(Near::from).unwrap_or_else(|| {
            let (page, bit) = self.place(target);
            let page = self.pages[&page];
            Near(page.first + (page.members & (bit - 1)).count_ones())
        })
    }
}
