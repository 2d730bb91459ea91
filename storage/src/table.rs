//! An exact set of packed states, numbered densely in the order they were first inserted.
//!
//! Breadth-first levels are therefore ranges of numbers, and need no queue. The index is rebuilt from the records when
//! it grows, so there are never two of it.

use crate::index::Index;
use crate::records::{Records, Tier};
use crate::{WORD_BITS, Width, hash_state, prefetch, with_width};

/// How many probes apart the dependent cache misses (index line, record) are started.
const LEAD: usize = 24;
const BATCH_LEAD_WORDS: usize = 64;
/// New states are added after this many probes, and told of in one word.
const STRETCH: usize = WORD_BITS;
/// With less, the index would be rebuilt too often when a search outlasts the forecast.
const LEAST_HEADROOM: f32 = 0.2;
/// A ring of the probes in flight.
const RING: usize = (STRETCH + 2 * LEAD).next_power_of_two();
const TOO_MANY: &str = "one worker holds at most 2^32 states; use more threads or ranks";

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
        Self::with_records(Records::new(words, Tier::States))
    }

    pub(crate) fn with_records(records: Records) -> Self {
        Self { records, index: Index::new(), length: 0 }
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
        self.records.bytes_with(more) + self.index.bytes_until(self.len() + more)
    }

    /// Says how many more states are likely to come, as a share of those it has. That sets the index's next size.
    pub fn expect_growth(&mut self, share: f32) {
        self.index.headroom = share.clamp(LEAST_HEADROOM, 1.0);
    }

    /// How many more states it takes before the index has to be rebuilt.
    pub fn spare_entries(&self) -> usize {
        self.index.room().end.saturating_sub(self.len())
    }

    /// Collapses a block of states a little before its time, and says whether there was one.
    pub fn collapse_ahead(&mut self) -> bool {
        self.records.collapse_ahead()
    }

    /// Touches the huge page that states are about to reach, and says whether there was one. That can take milliseconds,
    /// so it had better be done while others do the same.
    pub fn touch_ahead(&mut self) -> bool {
        self.records.touch_ahead()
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

    /// Adds a state that is known to be new. Past the index's room it is left to the next insertion, which then
    /// builds the index once for all such states.
    #[inline]
    pub fn add_new(&mut self, state: &[u64]) {
        assert_eq!(state.len(), self.words());
        assert!(self.len() < Self::MAX_STATES, "{TOO_MANY}");
        if self.len() < self.index.room().end {
            self.index.add(hash_state(state), self.length);
        }
        self.records.push(state);
        self.length += 1;
    }

    /// Inserts the state at the start of each record of `stride` words, and calls `inserted` with the rest of the
    /// record and the state's number. Much faster than one by one, as the cache misses overlap.
    pub fn insert_batch(&mut self, batch: &[u64], stride: usize, inserted: impl FnMut(&[u64], u32)) {
        self.reserve(batch.len() / stride);
        with_width!(self.words(), |width| self.insert_pipelined(width, batch, stride, inserted, |_| {}));
    }

    /// Likewise for bare states, and adds a word to `news` for every 64 of them, with a bit set for each that is new.
    pub fn insert_telling(&mut self, states: &[u64], news: &mut Vec<u64>) {
        let tell = |new| news.push(new);
        self.reserve(states.len() / self.words());
        with_width!(self.words(), |width| self.insert_pipelined(width, states, width.words(), |_, _| {}, tell));
    }

    #[inline(never)]
    fn insert_pipelined(
        &mut self,
        width: impl Width,
        batch: &[u64],
        stride: usize,
        mut inserted: impl FnMut(&[u64], u32),
        mut tell: impl FnMut(u64),
    ) {
        let (count, words) = (batch.len() / stride, width.words());
        let state = |position: usize| &batch[position * stride..][..words];
        let mut new = 0;
        if self.length == 0 && count > 0 {
            self.insert_hashed(hash_state(state(0)), state(0));
            new = 1;
        }
        let (mut hashes, mut numbers, mut doubtful) = ([0; RING], [0; RING], [0; STRETCH]);
        let lead = LEAD.min(count);
        let lag = 2 * lead;
        let (mut turn, mut done) = (0, 0);
        while done < count {
            let (end, latest, mut doubts) = (count.min(done + STRETCH), self.length - 1, 0);
            // Most states are their likeliest candidate. That is settled here, without a branch to mispredict.
            while turn < end + lag {
                if turn < count {
                    hashes[turn % RING] = hash_state(state(turn));
                    self.index.prefetch(hashes[turn % RING]);
                    // The batch may come from another core's cache.
                    prefetch(state(turn).as_ptr().wrapping_add(BATCH_LEAD_WORDS));
                }
                let behind = turn.wrapping_sub(lead) % RING;
                numbers[behind] = self.index.likely_number(hashes[behind], latest);
                self.records.prefetch(width, numbers[behind]);
                if let Some(position) = turn.checked_sub(lag) {
                    doubtful[doubts % STRETCH] = position;
                    doubts += usize::from(!self.records.equals(numbers[position % RING], state(position)));
                }
                turn += 1;
            }
            for &position in &doubtful[..doubts] {
                let fresh = self.length;
                numbers[position % RING] = self.insert_hashed(hashes[position % RING], state(position));
                if self.length != fresh {
                    new |= 1 << (position % STRETCH);
                }
            }
            tell(std::mem::take(&mut new));
            for position in done..end {
                inserted(
                    batch.get(position * stride + words..(position + 1) * stride).unwrap_or_default(),
                    numbers[position % RING],
                );
            }
            done = end;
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
        if let Some(number) = found {
            return number;
        }
        self.records.push(state);
        self.length += 1;
        self.length - 1
    }

    /// Makes room for `additional` states in an index of about `most` entries, by forgetting the earlier states if it
    /// must. One of those then gets a second number when it comes again.
    pub(crate) fn reserve_or_forget(&mut self, additional: usize, most: usize) {
        let room = self.index.room();
        if self.len() + additional > room.end && room.len() >= most {
            self.index.reset(self.len()..self.len() + room.len().max(additional));
        }
    }

    /// Makes room in the index for so many more states.
    #[inline]
    pub fn reserve(&mut self, additional: usize) {
        let end = self.len() + additional;
        assert!(end <= Self::MAX_STATES, "{TOO_MANY}");
        if end > self.index.room().end {
            self.grow_index(end);
        }
    }

    #[cold]
    fn grow_index(&mut self, end: usize) {
        self.index.reset(self.index.grown_room(end));
        with_width!(self.words(), |width| self.fill_index(width));
    }

    #[inline(never)]
    fn fill_index(&mut self, width: impl Width) {
        let mut buffer = vec![0; width.words()];
        let state = &mut buffer[..width.words()];
        let (mut hashes, first) = ([0; RING], self.index.room().start);
        for turn in first..self.len() + 2 * LEAD {
            if turn >= first + 2 * LEAD {
                self.index.add(hashes[(turn - 2 * LEAD) % RING], (turn - 2 * LEAD) as u32);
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
        let narrow = std::mem::replace(&mut self.records, Records::new(words, Tier::States));
        let mut state = vec![0; words];
        for number in 0..self.length {
            narrow.read(number, &mut state[..narrow.words]);
            self.records.push(&state);
        }
    }

    /// Frees the index. The states can still be read, and the next insertion builds it again.
    pub fn drop_index(&mut self) {
        if self.len() > Index::new().room().end {
            self.index = Index::new();
        }
    }
}
