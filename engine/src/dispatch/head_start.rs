//! The successors of the first states of a list, made before their turn. Nothing depends on them until they are taken,
//! so they can be dropped at any time.

use std::collections::VecDeque;
use std::ops::Range;

/// Enough for a wait of about a millisecond. Tests take fewer.
const MOST_WORDS: usize = if cfg!(debug_assertions) { 1 << 9 } else { 7 << 14 };

struct Batch {
    states: Range<usize>,
    words: Range<usize>,
}

#[derive(Default)]
pub(crate) struct HeadStart {
    records: Vec<u64>,
    batches: VecDeque<Batch>,
    is_closed: bool,
}

impl HeadStart {
    /// The position of the state to go on with, unless it is closed or has `enough_words`.
    pub fn next_state(&self, enough_words: usize) -> Option<usize> {
        (!self.is_closed && self.records.len() < enough_words.min(MOST_WORDS)).then(|| self.states())
    }

    fn states(&self) -> usize {
        self.batches.back().map_or(0, |batch| batch.states.end)
    }

    /// Adds the successors of the next `count` states. They join the last batch if that has fewer than `batch_words`.
    pub fn add(&mut self, count: usize, records: &[u64], batch_words: usize) {
        let (state, word) = (self.states(), self.records.len());
        statemill_storage::memory::pinned(|| {
            self.records.reserve_exact((word + records.len()).next_power_of_two() - word)
        });
        self.records.extend_from_slice(records);
        let added = Batch { states: state..state + count, words: word..self.records.len() };
        match self.batches.back_mut() {
            Some(last) if last.words.len() < batch_words => {
                (last.states.end, last.words.end) = (added.states.end, added.words.end);
            }
            _ => self.batches.push_back(added),
        }
    }

    /// The next state has to wait for its turn.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// A number of states at the start of `unexpanded`, and their successors.
    pub fn take(&mut self, unexpanded: &Range<usize>) -> Option<(usize, &[u64])> {
        let fits = |batch: &mut Batch| batch.states.start == unexpanded.start && batch.states.end <= unexpanded.end;
        self.batches.pop_front_if(fits).map(|batch| (batch.states.len(), &self.records[batch.words]))
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.batches.clear();
        self.is_closed = false;
    }

    pub fn bytes(&self) -> usize {
        self.records.capacity() * size_of::<u64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn successors(states: Range<usize>) -> Vec<u64> {
        states.flat_map(|state| vec![state as u64; state % 4]).collect()
    }

    #[test]
    fn what_is_taken_is_what_expanding_would_give() {
        let (mut head_start, mut taken) = (HeadStart::default(), 0);
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (enough_words, batch_words) = (random.usize(1..100), random.usize(1..20));
            head_start.clear();
            while let Some(first) = head_start.next_state(enough_words) {
                let count = random.usize(1..5);
                head_start.add(count, &successors(first..first + count), batch_words);
            }
            let mut unexpanded = 0..random.usize(..80);
            while !unexpanded.is_empty() {
                if let Some((count, records)) = head_start.take(&unexpanded) {
                    assert!(count > 0 && count <= unexpanded.len(), "seed {seed}");
                    assert_eq!(records, successors(unexpanded.start..unexpanded.start + count), "seed {seed}");
                    (unexpanded.start, taken) = (unexpanded.start + count, taken + count);
                }
                // Others are expanded or lent meanwhile.
                unexpanded.start += usize::from(random.u32(..8) == 0);
                unexpanded.end = unexpanded.end.saturating_sub(random.usize(..2));
            }
        }
        assert!(taken > 1000);
    }
}
