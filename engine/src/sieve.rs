//! Catches a successor that this worker has lately seen. Steps that commute meet again within a few states of a
//! breadth-first level, so a small cache spares the tables many of their probes.

use std::hint::select_unpredictable;

use statemill_storage::{StateTable, Width};

use crate::ownership::weighted_sum;

/// More would catch little more, and no longer stay in the first-level cache.
const MOST_SLOTS: usize = 1 << 11;
const MOST_WORDS: usize = 1 << 13;

#[derive(Default)]
pub(crate) struct Sieve {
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
        self.filter_telling(width, states.chunks_exact(width.words()).map(|state| (state, ())), room, |(), _, _| {})
    }

    /// It passes each state's companion to `tell`, with the state's slot and whether it has passed.
    #[inline(always)]
    fn filter_telling<'a, T>(
        &mut self,
        width: impl Width,
        states: impl Iterator<Item = (&'a [u64], T)>,
        room: &mut [u64],
        tell: impl Fn(T, usize, bool),
    ) -> usize {
        let words = width.words();
        if words != self.words {
            *self = Self::new(words);
        }
        let (bits, mut end) = (slot_bits(words), 0);
        let slots = &mut self.slots[..words << bits];
        for (state, companion) in states {
            let place = (weighted_sum(state) >> (u64::BITS - bits)) as usize;
            let slot = &mut slots[place * words..][..words];
            // It is copied either way, which needs no branch.
            let mut difference = 0;
            for ((&word, kept), copy) in state.iter().zip(slot).zip(&mut room[end..end + words]) {
                difference |= word ^ *kept;
                (*kept, *copy) = (word, word);
            }
            end += words * usize::from(difference != 0);
            tell(companion, place, difference != 0);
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

/// A sieve before a table, for a search that needs the number of every successor.
pub(crate) struct NumberingSieve {
    sieve: Sieve,
    /// Of the state in each slot.
    numbers: Box<[u32; MOST_SLOTS]>,
    /// For each record of a batch: its slot, doubled, plus 1 if it has passed.
    fates: Vec<u16>,
    passed: Vec<u64>,
    passed_numbers: Vec<u32>,
}

impl NumberingSieve {
    pub fn new() -> Self {
        let (sieve, fates, passed, passed_numbers) = Default::default();
        Self { sieve, numbers: Box::new([0; MOST_SLOTS]), fates, passed, passed_numbers }
    }

    /// Does what [`StateTable::insert_batch`] does. It must always be given the same table.
    #[inline(never)]
    pub fn insert_batch(
        &mut self,
        width: impl Width,
        table: &mut StateTable,
        batch: &[u64],
        stride: usize,
        mut inserted: impl FnMut(&[u64], u32),
    ) {
        let words = width.words();
        for batch in batch.chunks(stride * (MOST_WORDS / stride).max(1)) {
            let records = batch.chunks_exact(stride);
            self.fates.resize(self.fates.len().max(records.len()), 0);
            self.passed.resize(self.passed.len().max(records.len() * words), 0);
            let states = records.clone().map(|record| &record[..words]).zip(&mut self.fates);
            let tell = |fate: &mut u16, slot, has_passed| *fate = (slot << 1 | usize::from(has_passed)) as u16;
            let end = self.sieve.filter_telling(width, states, &mut self.passed, tell);

            self.passed_numbers.clear();
            table.insert_batch(&self.passed[..end], words, |_, number| self.passed_numbers.push(number));
            // One more is read, and not used.
            self.passed_numbers.push(0);
            let (numbers, passed_numbers, mut next) = (&mut *self.numbers, &self.passed_numbers[..], 0);
            for (record, &fate) in records.zip(&self.fates) {
                let (number, has_passed) = (&mut numbers[usize::from(fate >> 1) % MOST_SLOTS], fate & 1 == 1);
                *number = select_unpredictable(has_passed, passed_numbers[next], *number);
                next += usize::from(has_passed);
                inserted(&record[words..], *number);
            }
        }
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

    #[test]
    fn a_table_numbers_states_alike_with_and_without_it() {
        let (mut random, mut sieve) = (fastrand::Rng::with_seed(2), NumberingSieve::new());
        let [mut sieved, mut plain] = [(); 2].map(|()| StateTable::new(1));
        for words in [1, 2, 5, 9000] {
            [&mut sieved, &mut plain].into_iter().filter(|it| it.words() < words).for_each(|it| it.widen(words));
            for _ in 0..20 {
                let (stride, values) = (words + random.usize(1..3), 1 << random.u32(..14));
                let mut batch = vec![0; stride * random.usize(..2 * MOST_WORDS / words + 3)];
                for record in batch.chunks_exact_mut(stride) {
                    (record[random.usize(..words)], record[stride - 1]) = (random.u64(..values), random.u64(..));
                }
                let (mut found, mut expected) = (Vec::new(), Vec::new());
                let note = |tags: &[u64], number| found.push((tags.to_vec(), number));
                sieve.insert_batch(AnyWidth(words), &mut sieved, &batch, stride, note);
                plain.insert_batch(&batch, stride, |tags, number| expected.push((tags.to_vec(), number)));
                assert!(found == expected, "{words} words");
            }
        }
    }
}
