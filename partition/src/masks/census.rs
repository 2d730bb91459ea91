//! A number for each of a few words, in a table that is quick enough to be asked about every state.

use std::collections::BTreeMap;

use statemill_cluster::Worker;

const MOST_WORDS: usize = 256;
/// So few are in use that a word is nearly always in its first.
const SLOTS: usize = 8 * MOST_WORDS;
/// No signature has all bits set.
const FREE: u32 = u32::MAX;

pub(super) struct Census {
    slots: Box<[(u32, u64); SLOTS]>,
    /// Once half the slots are in use, new words are left out.
    words: usize,
}

impl Census {
    pub fn new() -> Self {
        Self { slots: Box::new([(FREE, 0); SLOTS]), words: 0 }
    }

    /// The slot that has the word, or else a free one.
    #[inline(always)]
    fn slot(&self, word: u32) -> usize {
        let mut slot = (word.wrapping_mul(0x9e37_79b9) >> (u32::BITS - SLOTS.ilog2())) as usize;
        while self.slots[slot].0 != word && self.slots[slot].0 != FREE {
            slot = (slot + 1) % SLOTS;
        }
        slot
    }

    #[inline(always)]
    pub fn add(&mut self, word: u32, number: u64) {
        let slot = &mut self.slots[self.slot(word)];
        if slot.0 == FREE {
            if self.words == SLOTS / 2 {
                return;
            }
            (slot.0, self.words) = (word, self.words + 1);
        }
        slot.1 += number;
    }

    #[inline(always)]
    pub fn get(&self, word: u32) -> u64 {
        let (found, number) = self.slots[self.slot(word)];
        assert_eq!(found, word, "the word has been added");
        number
    }

    /// The words of all workers in order, each with the sum of its numbers, unless they are too many. Collective.
    pub fn of_all(&self, worker: &mut Worker) -> Option<Vec<(u32, u64)>> {
        if worker.any(self.words > MOST_WORDS) {
            return None;
        }
        let own = self.slots.iter().filter(|slot| slot.0 != FREE).flat_map(|&(word, number)| [word.into(), number]);
        let mut sums = BTreeMap::new();
        for &[word, number] in worker.all_gather(&Vec::from_iter(own)).concat().as_chunks().0 {
            *sums.entry(word as u32).or_default() += number;
        }
        (sums.len() <= MOST_WORDS).then(|| sums.into_iter().collect())
    }
}
