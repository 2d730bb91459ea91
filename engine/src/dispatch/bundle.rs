//! States in a tray for each owner, together with the order in which they came.

use std::hint::select_unpredictable;

use statemill_cluster::WorkerId;
use statemill_storage::{WORD_BITS, Width, prefetch};

use super::Finds;
use super::flags::{Flags, Slot};
use crate::ownership::owner;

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
    /// For each tray, as many words as hold a bit for each slot.
    news: Vec<u64>,
    pub unanswered: usize,
}

impl Bundle {
    pub fn new(workers: usize, words: usize) -> Self {
        assert!(are_bundles_fit(workers, words));
        Self::with_trays(workers, words, super::batch_states(words).min(ALL_WORDS / workers / words))
    }

    pub fn empty_like(&self, words: usize) -> Self {
        Self::with_trays(self.free_slots.len(), words, self.tray_slots)
    }

    pub fn with_trays(workers: usize, words: usize, tray_slots: usize) -> Self {
        let slots = workers * tray_slots;
        Self {
            states: statemill_storage::memory::pinned(|| vec![0; slots * words]),
            order: vec![0; slots.next_multiple_of(WORD_BITS)],
            count: 0,
            free_slots: (0..workers).map(|to| to * tray_slots).collect(),
            tray_slots,
            news: vec![0; workers * tray_slots.div_ceil(WORD_BITS)],
            unanswered: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn bytes(&self) -> usize {
        let of_slots = size_of_val(&self.states[..]) + size_of_val(&self.order[..]) + size_of_val(&self.news[..]);
        of_slots + size_of_val(&self.free_slots[..])
    }

    /// Adds states. If a tray is about full, it stops and gives the rest.
    #[inline(never)]
    pub fn fill<'a>(&mut self, width: impl Width, mut states: &'a [u64]) -> Option<&'a [u64]> {
        if self.free_slots.len() == 2 && self.tray_slots >= 2 * RUN {
            return self.fill_two(width, states);
        }
        let (words, room, free_slots) = (width.words(), &mut self.states[..], &mut self.free_slots[..]);
        let (order, mut count, mut is_full) = (&mut self.order[..], self.count, false);
        while !is_full && let Some(state) = states.split_off(..words) {
            let to = owner(state, free_slots.len()).index();
            let slot = free_slots[to];
            // Stores finish in order, so each that missed the cache would be waited for alone.
            prefetch(room.as_ptr().wrapping_add(slot * words + LEAD_WORDS));
            room[slot * words..][..words].copy_from_slice(state);
            (order[count], free_slots[to], count) = (slot as Slot, slot + 1, count + 1);
            is_full = slot + 1 == (to + 1) * self.tray_slots;
        }
        self.count = count;
        is_full.then_some(states)
    }

    /// Two trays fill so evenly that it is enough to look between runs of states. That takes a third off the time.
    #[inline(always)]
    fn fill_two<'a>(&mut self, width: impl Width, mut states: &'a [u64]) -> Option<&'a [u64]> {
        let (words, tray_slots, room) = (width.words(), self.tray_slots, &mut self.states[..]);
        let mut free = [self.free_slots[0], self.free_slots[1]];
        let mut turns = &mut self.order[self.count..];
        while !states.is_empty() && free[0].max(free[1] - tray_slots) + RUN <= tray_slots {
            for word in (LEAD_WORDS..LEAD_WORDS + RUN / 2 * words).step_by(LINE_WORDS) {
                free.into_iter().for_each(|slot| prefetch(room.as_ptr().wrapping_add(slot * words + word)));
            }
            // The loop over a whole run is unrolled.
            free = match states.split_off(..RUN * words) {
                Some(run) => put_in_two(width, run, turns.split_off_mut(..RUN).expect("a slot has a turn"), room, free),
                None => {
                    let run = std::mem::take(&mut states);
                    put_in_two(width, run, &mut turns[..run.len() / words], room, free)
                }
            };
        }
        self.count = free[0] + free[1] - tray_slots;
        self.free_slots.copy_from_slice(&free);
        (!states.is_empty()).then_some(states)
    }

    pub fn tray(&self, owner: WorkerId, words: usize) -> &[u64] {
        &self.states[owner.index() * self.tray_slots * words..self.free_slots[owner.index()] * words]
    }

    /// Takes a bit for each state of a tray, which is set if it is new.
    pub fn note_news(&mut self, owner: WorkerId, news: &[u64]) {
        let count = self.free_slots[owner.index()] - owner.index() * self.tray_slots;
        assert_eq!(news.len(), count.div_ceil(WORD_BITS), "an answer covers its tray");
        self.news[owner.index() * self.tray_slots.div_ceil(WORD_BITS)..][..news.len()].copy_from_slice(news);
    }

    /// Empties it, and adds its new states to `finds` in the order they came. All its trays must have their news.
    #[inline(never)]
    pub fn drain_new(&mut self, width: impl Width, is_new: &mut Flags, finds: &mut Finds) {
        // A tray's last word may spill over the next one's flags, which are set after it.
        let trays = self.free_slots.iter_mut().zip(self.news.chunks(self.tray_slots.div_ceil(WORD_BITS)));
        for ((free, news), first) in trays.zip((0..).step_by(self.tray_slots)) {
            let count = std::mem::replace(free, first) - first;
            is_new.spread(first, &news[..count.div_ceil(WORD_BITS)]);
        }
        let (words, states, count) = (width.words(), &self.states[..], std::mem::take(&mut self.count));
        for (slots, first) in self.order.as_chunks().0.iter().zip((0..count).step_by(WORD_BITS)) {
            let mut new = is_new.gather(slots) & u64::MAX >> (first + WORD_BITS).saturating_sub(count);
            for copy in finds.grow(new.count_ones() as usize * words).chunks_exact_mut(words) {
                let slot = usize::from(slots[new.trailing_zeros() as usize % WORD_BITS]);
                let state = &states[slot * words..(slot + 1) * words];
                // The bundle has left the cache while it waited.
                [state, copy].iter().for_each(|place| prefetch(place.as_ptr().wrapping_add(2 * LEAD_WORDS)));
                copy.copy_from_slice(state);
                new &= new.wrapping_sub(1);
            }
        }
    }
}

/// Gives the two trays' next free slots. With iterators in place of the indices, the loop is not unrolled.
#[inline(always)]
fn put_in_two(width: impl Width, run: &[u64], turns: &mut [Slot], room: &mut [u64], free: [usize; 2]) -> [usize; 2] {
    let (words, sum, mut high) = (width.words(), free[0] + free[1], free[1]);
    for earlier in 0..turns.len() {
        let state = &run[earlier * words..(earlier + 1) * words];
        let to = owner(state, 2).index();
        let slot = select_unpredictable(to == 0, sum + earlier - high, high);
        room[slot * words..slot * words + words].copy_from_slice(state);
        (turns[earlier], high) = (slot as Slot, high + to);
    }
    [sum + turns.len() - high, high]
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
            let mut bundle =
                Bundle::with_trays(workers, words, [random.usize(1..6 * RUN), random.usize(1..200)][seed as usize % 2]);
            // Few values make some trays fill much faster than others.
            let values = random.u64(1..6);
            let states = Vec::from_iter((0..600 * words).map(|_| random.u64(..values)));
            let is_new = |state: &[u64]| state[0] != 1;
            let (mut finds, mut flags, mut left) = (Finds::default(), Flags::default(), &states[..]);
            while !left.is_empty() {
                let some = left.len().min(words * random.usize(1..4 * RUN));
                let rest = bundle.fill(AnyWidth(words), &left[..some]);
                left = &left[some - rest.map_or(0, <[u64]>::len)..];
                if rest.is_none() && !left.is_empty() {
                    continue;
                }
                assert!(!bundle.is_empty(), "seed {seed}");
                for to in (0..workers as u32).map(WorkerId) {
                    let tray = bundle.tray(to, words);
                    assert!(tray.chunks(words).all(|state| owner(state, workers) == to), "seed {seed}");
                    let bits = |states: &[u64]| {
                        states.rchunks(words).fold(0, |bits, state| bits << 1 | u64::from(is_new(state)))
                    };
                    bundle.note_news(to, &Vec::from_iter(tray.chunks(WORD_BITS * words).map(bits)));
                }
                bundle.drain_new(AnyWidth(words), &mut flags, &mut finds);
            }
            let expected = Vec::from_iter(states.chunks(words).filter(|state| is_new(state)));
            assert_eq!(&finds[..], expected.concat(), "seed {seed}");
        }
    }
}
