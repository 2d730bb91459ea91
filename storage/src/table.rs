//! An exact set of packed states, numbered densely in the order they were first inserted.
//!
//! Breadth-first levels are therefore ranges of numbers, and need no queue. The index is rebuilt from the records when
//! it grows, so there are never two of it.

use crate::index::Index;
use crate::records::Records;
use crate::{Width, hash_state, with_width};

/// Longer states are compressed.
const PLAIN_WORDS: usize = 2;
/// How many probes ahead each of the two dependent cache misses (index line, then record) is started.
const LEAD: usize = 12;
/// A ring of the hashes in flight.
const RING: usize = (2 * LEAD + 1).next_power_of_two();

pub struct StateTable {
    pub(crate) records: Records,
    index: Index,
    length: u32,
}

impl StateTable {
    /// The most states that one table, and so one worker, can hold.
    pub const MAX_STATES: usize = u32::MAX as usize;

    /// A table of states of `words` words, at least one.
    pub fn new(words: usize) -> Self {
        Self::with_plain_words(words, PLAIN_WORDS)
    }

    pub(crate) fn with_plain_words(words: usize, plain_words: usize) -> Self {
        Self { records: Records::new(words, plain_words), index: Index::new(), length: 0 }
    }

    #[inline]
    pub fn words(&self) -> usize {
        self.records.words
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length as usize
    }

    /// The most memory that it takes with `more` states added.
    pub fn bytes_with(&self, more: usize) -> usize {
        self.records.bytes_with(more) + self.index.bytes_for(self.len() + more)
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    #[inline(always)]
    pub fn read(&self, number: u32, state: &mut [u64]) {
        assert_eq!(state.len(), self.words());
        self.records.read(number, state);
    }

    /// The number of the state, which is added if it is new.
    #[inline]
    pub fn insert(&mut self, state: &[u64]) -> u32 {
        assert_eq!(state.len(), self.words());
        self.reserve(1);
        self.insert_hashed(hash_state(state), state)
    }

    /// Inserts the state at the start of each record of `stride` words, and calls `inserted` with the rest of the
    /// record and the state's number. Much faster than one by one, as the cache misses overlap.
    pub fn insert_batch(&mut self, batch: &[u64], stride: usize, inserted: impl FnMut(&[u64], u32)) {
        self.reserve(batch.len() / stride);
        with_width!(self.words(), |width| self.insert_pipelined(width, batch, stride, inserted));
    }

    #[inline(never)]
    fn insert_pipelined(
        &mut self,
        width: impl Width,
        batch: &[u64],
        stride: usize,
        mut inserted: impl FnMut(&[u64], u32),
    ) {
        let count = batch.len() / stride;
        let mut hashes = [0; RING];
        let (mut ahead, mut behind) = (batch.chunks_exact(stride), batch.chunks_exact(stride));
        let lead = LEAD.min(count);
        for turn in 0..count + 2 * lead {
            if let Some(record) = ahead.next() {
                hashes[turn % RING] = hash_state(&record[..width.words()]);
                self.index.prefetch(hashes[turn % RING]);
            }
            self.records.prefetch(width, self.index.likely_number(hashes[turn.wrapping_sub(lead) % RING]));
            if turn >= 2 * lead
                && let Some(record) = behind.next()
            {
                let (state, rest) = record.split_at(width.words());
                inserted(rest, self.insert_hashed(hashes[(turn - 2 * lead) % RING], state));
            }
        }
    }

    #[inline(always)]
    fn insert_hashed(&mut self, hash: u64, state: &[u64]) -> u32 {
        let records = &self.records;
        let found = self.index.find_or_add(
            hash,
            self.length,
            #[inline(always)]
            |number| records.equals(number, state),
        );
        found.unwrap_or_else(
            #[inline(always)]
            || {
                self.records.push(state);
                self.length += 1;
                self.length - 1
            },
        )
    }

    #[inline]
    pub(crate) fn reserve(&mut self, additional: usize) {
        let needed = self.len() + additional;
        assert!(needed <= Self::MAX_STATES, "one worker holds at most 2^32 states; use more threads or ranks");
        if needed > self.index.capacity() {
            self.grow_index(needed);
        }
    }

    #[cold]
    fn grow_index(&mut self, entries: usize) {
        self.index.reset(entries);
        with_width!(self.words(), |width| self.fill_index(width));
    }

    #[inline(never)]
    fn fill_index(&mut self, width: impl Width) {
        let mut buffer = vec![0; width.words()];
        let state = &mut buffer[..width.words()];
        let mut hashes = [0; RING];
        for turn in 0..self.len() + RING {
            if turn >= RING {
                self.index.add(hashes[turn % RING], (turn - RING) as u32);
            }
            if turn < self.len() {
                self.records.read(turn as u32, state);
                hashes[turn % RING] = hash_state(state);
                self.index.prefetch(hashes[turn % RING]);
            }
        }
    }

    /// Pads every state with zeros to `words` words. States keep their numbers.
    pub fn widen(&mut self, words: usize) {
        let narrow = std::mem::replace(&mut self.records, Records::new(words, PLAIN_WORDS));
        let mut state = vec![0; words];
        for number in 0..self.length {
            narrow.read(number, &mut state[..narrow.words]);
            self.records.push(&state);
        }
    }

    /// Frees the index. The states can still be read, and the next insertion builds it again.
    pub fn drop_index(&mut self) {
        if self.len() > Index::new().capacity() {
            self.index = Index::new();
        }
    }
}
