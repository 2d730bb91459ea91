//! The differences between neighbouring states that are common throughout a file. They stay in memory, so that no block
//! has to spell them out. It is made from a sample: a poor one costs room and time, but loses nothing.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::hash_state;

/// It takes at most 64 KiB, and half as much for its slots.
const MOST_WORDS: usize = 1 << 13;
const MOST_ENTRIES: usize = 1 << 12;
const SLOTS_AN_ENTRY: usize = 4;
const LEAST_SLOTS: usize = if cfg!(test) { 4 } else { 1 << 13 };
/// So many may have a byte of their own. The other bytes are left for what is common only within a block.
const MOST_NAMED: usize = if cfg!(test) { 3 } else { 232 };
/// A difference has a byte if it follows one state in so many.
const NAMED_RARITY: usize = 4096;

/// Counts the differences in stretches of neighbouring states.
pub(super) struct Sample {
    words: usize,
    /// By hash: how often a difference came, and where it is in `differences`.
    counts: HashMap<u64, (u32, usize)>,
    differences: Vec<u64>,
    length: usize,
}

impl Sample {
    pub fn new(words: usize) -> Self {
        Self { words, counts: HashMap::new(), differences: Vec::new(), length: 0 }
    }

    pub fn add(&mut self, records: &[u64], stride: usize) {
        let states = records.chunks_exact(stride).map(|record| &record[..self.words]);
        for (before, state) in states.clone().zip(states.skip(1)) {
            let start = self.differences.len();
            self.differences.extend(state.iter().zip(before).map(|(word, before)| word.wrapping_sub(*before)));
            let hash = hash_state(&self.differences[start..]);
            self.length += 1;
            if let Some((count, _)) = self.counts.get_mut(&hash) {
                *count += 1;
            } else if start < 2 * MOST_WORDS {
                self.counts.insert(hash, (1, start));
                continue;
            }
            self.differences.truncate(start);
        }
    }

    pub fn into_dictionary(self) -> Dictionary {
        let mut common = Vec::from_iter(self.counts.into_iter().filter(|&(_, (count, _))| count > 1));
        common.sort_unstable_by_key(|&(_, (count, start))| (Reverse(count), start));
        common.truncate(MOST_ENTRIES.min(MOST_WORDS / self.words));
        let slots = (SLOTS_AN_ENTRY * common.len()).next_power_of_two().max(LEAST_SLOTS);
        let mut dictionary = Dictionary { slots: vec![u16::MAX; slots], ..Dictionary::default() };
        for (hash, (count, start)) in common {
            let (slot, entry) = (hash as usize % slots, dictionary.differences.len() / self.words);
            if dictionary.slots[slot] == u16::MAX {
                dictionary.slots[slot] = entry as u16;
                dictionary.differences.extend_from_slice(&self.differences[start..][..self.words]);
                dictionary.named += u8::from(entry < MOST_NAMED && count as usize * NAMED_RARITY >= self.length);
            }
        }
        dictionary
    }
}

#[derive(Default)]
pub(super) struct Dictionary {
    /// The entries, the commonest first.
    pub differences: Vec<u64>,
    /// So many entries are their own byte.
    pub named: u8,
    /// The entry for each hash. Their count is a power of two.
    slots: Vec<u16>,
}

impl Dictionary {
    #[inline(always)]
    pub fn find(&self, hash: u64, difference: &[u64]) -> Option<usize> {
        let entry = usize::from(*self.slots.get(hash as usize & self.slots.len().wrapping_sub(1))?);
        let held = self.differences.get(entry * difference.len()..(entry + 1) * difference.len())?;
        held.iter().zip(difference).all(|(one, other)| one == other).then_some(entry)
    }

    /// Frees what only encoding needs.
    pub fn close(&mut self) {
        self.slots = Vec::new();
    }
}
