//! States in a tray for each owner, together with the order in which they came.

use statemill_cluster::WorkerId;
use statemill_storage::{Width, prefetch};

use super::Finds;
use super::dealing::deal;

/// A state's place in a bundle. The trays are ranges of slots.
pub(super) type Slot = u16;

/// The most words of all trays together.
const ALL_WORDS: usize = 1 << 15;
/// A bundle leaves when one tray is full. Smaller ones fill too unevenly, and tables probe their few states slowly.
const LEAST_TRAY_SLOTS: usize = 32;
const LEAD_WORDS: usize = 48;

/// Whether bundles serve so many workers and states of so many words.
pub(crate) fn are_bundles_fit(workers: usize, words: usize) -> bool {
    workers * words * LEAST_TRAY_SLOTS <= ALL_WORDS
}

pub(super) struct Bundle {
    states: Vec<u64>,
    /// The first `count` are the slots in the order they were filled.
    order: Vec<Slot>,
    count: usize,
    /// For each worker, its tray's first free slot.
    free_slots: Vec<usize>,
    tray_slots: usize,
    /// By slot, whether its state is known to be new.
    is_new: Vec<bool>,
    pub unanswered: usize,
}

impl Bundle {
    pub fn new(workers: usize, words: usize) -> Self {
        assert!(are_bundles_fit(workers, words));
        let tray_slots = super::batch_states(words).min(ALL_WORDS / workers / words);
        let slots = workers * tray_slots;
        Self {
            states: statemill_storage::memory::pinned(|| vec![0; slots * words]),
            order: vec![0; slots],
            count: 0,
            free_slots: (0..workers).map(|to| to * tray_slots).collect(),
            tray_slots,
            is_new: vec![false; slots],
            unanswered: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn bytes(&self) -> usize {
        let of_slots = size_of_val(&self.states[..]) + size_of_val(&self.order[..]) + self.is_new.len();
        of_slots + size_of_val(&self.free_slots[..])
    }

    /// Adds states. If a tray fills, it stops and gives the rest.
    #[inline(never)]
    pub fn fill<'a>(&mut self, width: impl Width, states: &'a [u64]) -> Option<&'a [u64]> {
        let (words, tray_slots, mut count) = (width.words(), self.tray_slots, self.count);
        let (room, order) = (&mut self.states[..], &mut self.order[..]);
        let rest = deal(width, words, &mut self.free_slots, states, |state, to, slot| {
            // Stores finish in order, so each that missed the cache would be waited for alone.
            prefetch(room.as_ptr().wrapping_add(slot * words + LEAD_WORDS));
            room[slot * words..][..words].copy_from_slice(state);
            order[count] = slot as Slot;
            count += 1;
            (slot + 1, slot + 1 == (to.index() + 1) * tray_slots)
        });
        self.count = count;
        rest
    }

    /// The first slot of a worker's tray, and the states in it.
    pub fn tray(&self, owner: WorkerId, words: usize) -> (Slot, &[u64]) {
        let first = owner.index() * self.tray_slots;
        (first as Slot, &self.states[first * words..self.free_slots[owner.index()] * words])
    }

    pub fn mark_new(&mut self, slots: &[Slot]) {
        let is_new = &mut self.is_new[..];
        slots.iter().for_each(|&slot| is_new[usize::from(slot)] = true);
    }

    /// Empties it, and adds its new states to `finds` in the order they came.
    #[inline(never)]
    pub fn drain_new(&mut self, width: impl Width, finds: &mut Finds) {
        let (words, order, is_new, mut new) = (width.words(), &mut self.order[..self.count], &mut self.is_new[..], 0);
        for turn in 0..order.len() {
            let slot = order[turn];
            order[new] = slot;
            new += usize::from(is_new[usize::from(slot)]);
        }
        let states = &self.states[..];
        for (copy, &slot) in finds.grow(new * words).chunks_exact_mut(words).zip(&*order) {
            prefetch(copy.as_ptr().wrapping_add(2 * LEAD_WORDS));
            copy.copy_from_slice(&states[usize::from(slot) * words..][..words]);
        }
        is_new.fill(false);
        self.free_slots.iter_mut().enumerate().for_each(|(to, free)| *free = to * self.tray_slots);
        self.count = 0;
    }
}
