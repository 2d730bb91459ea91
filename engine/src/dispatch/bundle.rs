//! States in a tray for each owner, together with the order in which they came.

use std::hint::select_unpredictable;

use statemill_cluster::WorkerId;
use statemill_storage::{Width, prefetch};

use super::Finds;
use super::dealing::deal;
use crate::ownership::owner;

/// A state's place in a bundle. The trays are ranges of slots.
pub(super) type Slot = u16;

/// The most words of all trays together.
const ALL_WORDS: usize = 1 << 15;
/// A bundle leaves when one tray is full. Smaller ones fill too unevenly, and tables probe their few states slowly.
const LEAST_TRAY_SLOTS: usize = 32;
const LEAD_WORDS: usize = 48;
const LINE_WORDS: usize = 8;
const RUN: usize = if cfg!(debug_assertions) { 2 } else { 16 };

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
        Self::with_trays(workers, words, super::batch_states(words).min(ALL_WORDS / workers / words))
    }

    fn with_trays(workers: usize, words: usize, tray_slots: usize) -> Self {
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

    /// Adds states. If a tray is about full, it stops and gives the rest.
    #[inline(never)]
    pub fn fill<'a>(&mut self, width: impl Width, states: &'a [u64]) -> Option<&'a [u64]> {
        if self.free_slots.len() == 2 && self.tray_slots >= 2 * RUN {
            return self.fill_two(width, states);
        }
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

    /// Two trays fill so evenly that it is enough to look between runs of states. That takes a third off the time.
    #[inline(always)]
    fn fill_two<'a>(&mut self, width: impl Width, mut states: &'a [u64]) -> Option<&'a [u64]> {
        let (words, tray_slots, room) = (width.words(), self.tray_slots, &mut self.states[..]);
        let (mut low, mut high) = (self.free_slots[0], self.free_slots[1]);
        let mut turns = &mut self.order[self.count..];
        while !states.is_empty() && low.max(high - tray_slots) + RUN <= tray_slots {
            for word in (LEAD_WORDS..LEAD_WORDS + RUN / 2 * words).step_by(LINE_WORDS) {
                [low, high].into_iter().for_each(|slot| prefetch(room.as_ptr().wrapping_add(slot * words + word)));
            }
            let mut put_all = |run: &[u64], turns: &mut [Slot]| {
                let sum = low + high;
                for (earlier, (state, turn)) in run.chunks_exact(words).zip(&mut *turns).enumerate() {
                    let to = owner(state, 2).index();
                    let slot = select_unpredictable(to == 0, sum + earlier - high, high);
                    room[slot * words..slot * words + words].copy_from_slice(state);
                    (*turn, high) = (slot as Slot, high + to);
                }
                low = sum + turns.len() - high;
            };
            // The loop over a whole run is unrolled.
            match states.split_off(..RUN * words) {
                Some(run) => put_all(run, turns.split_off_mut(..RUN).expect("a slot has a turn")),
                None => {
                    put_all(states, &mut turns[..states.len() / words]);
                    states = &[];
                }
            }
        }
        (self.count, self.free_slots[0], self.free_slots[1]) = (low + high - tray_slots, low, high);
        (!states.is_empty()).then_some(states)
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

#[cfg(test)]
mod tests {
    use statemill_storage::AnyWidth;

    use super::*;

    #[test]
    fn states_reach_their_owners_trays_and_the_new_ones_come_back_in_order() {
        for seed in 0..400 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (workers, words) = ([2, 2, 3, 5][random.usize(..4)], random.usize(1..4));
            let mut bundle = Bundle::with_trays(workers, words, random.usize(1..6 * RUN));
            // Few values make some trays fill much faster than others.
            let values = random.u64(1..6);
            let states = Vec::from_iter((0..200 * words).map(|_| random.u64(..values)));
            let is_new = |state: &[u64]| state[0] != 1;
            let (mut finds, mut left) = (Finds::default(), &states[..]);
            while !left.is_empty() {
                let some = left.len().min(words * random.usize(1..4 * RUN));
                let rest = bundle.fill(AnyWidth(words), &left[..some]);
                left = &left[some - rest.map_or(0, <[u64]>::len)..];
                if rest.is_none() && !left.is_empty() {
                    continue;
                }
                assert!(!bundle.is_empty(), "seed {seed}");
                for to in (0..workers as u32).map(WorkerId) {
                    let (first, tray) = bundle.tray(to, words);
                    assert!(tray.chunks(words).all(|state| owner(state, workers) == to), "seed {seed}");
                    let new = (first..).zip(tray.chunks(words)).filter(|(_, state)| is_new(state));
                    bundle.mark_new(&Vec::from_iter(new.map(|(slot, _)| slot)));
                }
                bundle.drain_new(AnyWidth(words), &mut finds);
            }
            let expected = Vec::from_iter(states.chunks(words).filter(|state| is_new(state)));
            assert_eq!(&finds[..], expected.concat(), "seed {seed}");
        }
    }
}
