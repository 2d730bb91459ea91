//! Drops a successor that this worker has lately sent. Steps that commute meet again within a few states of a
//! breadth-first level, so a small cache spares the tables many of their probes.

use statemill_storage::Width;

use crate::ownership::weighted_sum;

/// More would catch little more, and no longer stay in the first-level cache.
const MOST_SLOTS: usize = 1 << 11;
const MOST_WORDS: usize = 1 << 13;

#[derive(Default)]
pub(super) struct Sieve {
    /// Each holds the latest state that fell on it.
    slots: Vec<u64>,
    words: usize,
}

#[inline(always)]
fn slot_bits(words: usize) -> u32 {
    (MOST_WORDS / words).clamp(2, MOST_SLOTS).ilog2()
}

impl Sieve {
    /// Copies the states that pass to the start of `room`, which could hold all, and gives their words.
    #[inline(never)]
    pub fn filter(&mut self, width: impl Width, states: &[u64], room: &mut [u64]) -> usize {
        let words = width.words();
        if words != self.words {
            *self = Self::new(words);
        }
        let (bits, mut end) = (slot_bits(words), 0);
        let slots = &mut self.slots[..words << bits];
        for state in states.chunks_exact(words) {
            let slot = &mut slots[(weighted_sum(state) >> (u64::BITS - bits)) as usize * words..][..words];
            // It is copied either way, which needs no branch.
            let mut difference = 0;
            for ((&word, kept), copy) in state.iter().zip(slot).zip(&mut room[end..end + words]) {
                difference |= word ^ *kept;
                (*kept, *copy) = (word, word);
            }
            end += words * usize::from(difference != 0);
        }
        end
    }

    /// At first no slot holds a state that falls on it: zeros fall on the first, and 1 falls in the later half.
    #[cold]
    fn new(words: usize) -> Self {
        let mut slots = vec![0; words << slot_bits(words)];
        slots[0] = 1;
        Self { slots, words }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use statemill_storage::AnyWidth;

    use super::*;

    #[test]
    fn a_state_passes_when_it_first_comes_and_not_when_it_is_repeated_at_once() {
        let (mut random, mut sieve) = (fastrand::Rng::with_seed(1), Sieve::default());
        for words in [1, 2, 5, 300, 9000] {
            for first in [0, 1] {
                sieve.words = 0;
                let (mut seen, mut state) = (HashSet::new(), vec![0; words]);
                state[0] = first;
                for _ in 0..100_000 / words {
                    let mut room = vec![0; 2 * words];
                    let end = sieve.filter(AnyWidth(words), &state.repeat(2), &mut room);
                    let passed = &room[..end];
                    assert!(passed == state || passed.is_empty() && seen.contains(&state));
                    seen.insert(state.clone());
                    state[random.usize(..words)] = random.u64(..4) << random.u32(..64);
                }
            }
        }
    }
}
