//! States in a tray for each owner, together with the order in which they came.

use statemill_cluster::WorkerId;
use statemill_storage::{Width, prefetch};

use super::Finds;
use super::sieve::Sieve;
use crate::ownership::{owner_of_sum, weighted_sum};

/// A state's place in a bundle. The trays are ranges of slots.
pub(super) type Slot = u16;
const NO_SLOT: Slot = Slot::MAX;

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
    /// By slot, how many states came before.
    turns: Vec<u16>,
    count: u16,
    /// For each worker, its tray's first free slot, and the slot after the tray.
    trays: Vec<[u32; 2]>,
    tray_slots: usize,
    /// Those whose states are known to be new, in any order.
    pub new_slots: Vec<Slot>,
    pub unanswered: usize,
}

impl Bundle {
    pub fn new(workers: usize, words: usize) -> Self {
        assert!(are_bundles_fit(workers, words));
        let tray_slots = super::batch_states(words).min(ALL_WORDS / workers / words);
        let slots = workers * tray_slots;
        let mut bundle = Self {
            states: statemill_storage::memory::pinned(|| vec![0; slots * words]),
            turns: vec![0; slots],
            count: 0,
            trays: (1..=workers).map(|to| [0, (to * tray_slots) as u32]).collect(),
            tray_slots,
            new_slots: Vec::new(),
            unanswered: 0,
        };
        bundle.clear();
        bundle
    }

    fn clear(&mut self) {
        self.trays.iter_mut().for_each(|[free, end]| *free = *end - self.tray_slots as u32);
        self.new_slots.clear();
        self.count = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.states[..]) + 2 * size_of_val(&self.turns[..]) + size_of_val(&self.trays[..])
    }

    /// Adds the states that pass the sieve. If a tray fills, it stops and gives the rest.
    #[inline(never)]
    pub fn fill<'a>(&mut self, width: impl Width, sieve: &mut Sieve, mut states: &'a [u64]) -> Option<&'a [u64]> {
        let (words, mut passes, mut count) = (width.words(), sieve.test(width), self.count);
        let (room, turns, trays) =
            (&mut self.states[..self.turns.len() * words], &mut self.turns[..], &mut self.trays[..]);
        let rest = loop {
            let Some(state) = states.split_off(..words) else { break None };
            let sum = weighted_sum(state);
            let [free, end] = &mut trays[owner_of_sum(sum, trays.len()).index()];
            let slot = *free as usize;
            // Stores finish in order, so each that missed the cache would be waited for alone.
            prefetch(room.as_ptr().wrapping_add(slot * words + LEAD_WORDS));
            prefetch(turns.as_ptr().wrapping_add(slot + LEAD_WORDS));
            turns[slot] = count;
            let passed = passes(sum, state, &mut room[slot * words..slot * words + words]);
            (*free, count) = (*free + u32::from(passed), count + u16::from(passed));
            if *free == *end {
                break Some(states);
            }
        };
        self.count = count;
        rest
    }

    /// The first slot of a worker's tray, and the states in it.
    pub fn tray(&self, owner: WorkerId, words: usize) -> (Slot, &[u64]) {
        let first = owner.index() * self.tray_slots;
        (first as Slot, &self.states[first * words..self.trays[owner.index()][0] as usize * words])
    }

    /// Empties it, and adds its new states to `finds` in the order they came. `by_turn` is scratch space.
    #[inline(never)]
    pub fn drain_new(&mut self, width: impl Width, by_turn: &mut Vec<Slot>, finds: &mut Finds) {
        let finds = finds.grow(self.new_slots.len() * width.words());
        self.turns.iter().step_by(32).for_each(|turn| prefetch(turn));
        finds.iter().step_by(8).for_each(|word| prefetch(word));
        by_turn.clear();
        by_turn.resize(self.count.into(), NO_SLOT);
        let (by_turn, turns, in_order) = (&mut by_turn[..], &self.turns[..], &mut self.new_slots[..]);
        in_order.iter().for_each(|&slot| by_turn[usize::from(turns[usize::from(slot)])] = slot);
        let mut placed = 0;
        for &slot in &*by_turn {
            let Some(place) = in_order.get_mut(placed) else { break };
            *place = slot;
            placed += usize::from(slot != NO_SLOT);
        }
        let words = width.words();
        for (copy, &slot) in finds.chunks_exact_mut(words).zip(&*in_order) {
            copy.copy_from_slice(&self.states[usize::from(slot) * words..(usize::from(slot) + 1) * words]);
        }
        self.clear();
    }
}
