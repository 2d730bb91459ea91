//! An exact set of states that is larger than memory, with duplicates detected in batches.
//!
//! Arrivals gather in a table, the *window*. *Sifting* decides which of them are new: a filter clears most, and the
//! others are sought among the *recent* states and in sorted runs on disk. New states get their numbers, and join the log
//! and the recent ones. *Flushing* turns those into a run. So whenever states arrive, every state of the log is either
//! recent or in a run, and the window may forget what has been sifted.
//!
//! A failure of the disk is [raised](DiskError::raise).

mod blocks;
mod coding;
mod dictionary;
mod filter;
mod log;
mod places;
mod recent;
mod run;
mod scratch;
mod sorted_runs;
mod sorting;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use crate::records::{Records, Tier};
use crate::{DiskError, HugeVec, StateTable, Width, hash_state, with_width};
use coding::Shape;
use filter::Filter;
pub use log::StateLog;
use places::{Finds, Place};
use recent::Recent;
use run::Runs;
use scratch::Scratch;
pub use sorted_runs::SortedRuns;
use sorting::sort_records;

/// Hashes are made this far ahead, so that the filter's cache misses overlap.
const FILTER_LEAD: usize = 32;
/// The window is short-lived, so it compresses only states that are longer than this.
const UNCOMPRESSED_WINDOW_WORDS: usize = 4;
/// A buffer is kept between siftings while it is at most this fraction of the window's memory.
const KEPT_PART: usize = 16;
/// A sifted window is emptied if it takes more than this, or than this fraction of its memory. A small one stays in the
/// processor's caches.
const SMALL_WINDOW_BYTES: usize = 1 << 21;
const SMALL_WINDOW_PART: usize = 4;
/// The filter gives way to the buffers of long states, but keeps this fraction of the memory.
const LEAST_FILTER_PART: usize = 16;

pub struct SpilledSet {
    log: StateLog,
    runs: Runs,
    /// How many states of the log the runs hold.
    flushed: usize,
    recent: Recent,
    finds: Finds,
    filter: Filter,
    window: StateTable,
    /// How many states of the window have been sifted.
    sifted: usize,
    window_bytes: usize,
    /// With tags, runs and sorted records end in a word for the state's number, or its place in the window.
    tag_words: usize,
    /// With tags: the number of each sifted state of the window.
    numbers: HugeVec<u32>,
    /// With tags: those of each arrival since the last sifting, then its place in the window.
    arrivals: HugeVec<u64>,
}

fn new_window(words: usize) -> StateTable {
    if words <= UNCOMPRESSED_WINDOW_WORDS {
        StateTable::with_records(Records::new(words, Tier::Plain))
    } else {
        StateTable::new(words)
    }
}

impl SpilledSet {
    /// Takes over the states of `table` under their numbers. An arrival has `tag_words` words after its state.
    pub fn new(table: StateTable, tag_words: usize, memory: usize, directory: &Path) -> Self {
        let scratch = Scratch::create(directory).unwrap_or_else(DiskError::raise);
        let (mut log, mut state) = (StateLog::new(&scratch, table.words()), vec![0; table.words()]);
        for number in 0..table.len() as u32 {
            table.read(number, &mut state);
            log.push(&state);
        }
        drop(table);
        let (window_bytes, runs) = (Self::window_bytes(memory), Runs::new(scratch, tag_words > 0, memory));
        let filter_bytes = (memory - window_bytes).saturating_sub(runs.buffer_bytes(state.len()));
        let mut set = Self {
            log,
            runs,
            flushed: 0,
            recent: Recent::default(),
            finds: Finds::default(),
            filter: Filter::new(filter_bytes.max(memory / LEAST_FILTER_PART)),
            window: new_window(state.len()),
            sifted: 0,
            window_bytes,
            tag_words,
            numbers: HugeVec::default(),
            arrivals: HugeVec::default(),
        };
        set.flush_added();
        set
    }

    /// The part of `memory` that holds arrivals and recent states. The rest is for the filter and for buffers.
    pub fn window_bytes(memory: usize) -> usize {
        memory / 3
    }

    /// The states that have been sifted, by number.
    #[inline(always)]
    pub fn log(&self) -> &StateLog {
        &self.log
    }

    pub fn into_log(self) -> StateLog {
        self.log
    }

    fn shape(&self) -> Shape {
        Shape { words: self.log.words(), is_numbered: self.tag_words > 0 }
    }

    /// Whether the window could take `more` arrivals, and still be sifted and flushed within its memory.
    pub fn has_room_for(&self, more: usize) -> bool {
        let (unsifted, stride) = (self.window.len() - self.sifted + more, self.shape().stride());
        let mut held = self.window.bytes_with(more) + size_of::<u64>() * self.recent.words_with(unsifted * stride);
        held += unsifted * sorting::spare_bytes(stride);
        if self.tag_words > 0 {
            held += size_of::<u32>() * (self.window.len() + more);
            held += size_of::<u64>() * (self.arrivals.len() + more * (self.tag_words + 1));
        }
        held <= self.window_bytes
    }

    pub fn receive(&mut self, records: &[u64]) {
        let stride = self.log.words() + self.tag_words;
        if self.tag_words == 0 {
            return self.window.insert_batch(records, stride, |_, _| {});
        }
        self.window.insert_batch(records, stride, |tags, place| {
            let arrival = self.arrivals.grow(tags.len() + 1);
            arrival[..tags.len()].copy_from_slice(tags);
            arrival[tags.len()] = place.into();
        });
    }

    /// Adds the new states among the arrivals to the log, in sorted order. If arrivals have tags, `arrived` gets those
    /// of each, and the number of its state.
    pub fn sift(&mut self, mut arrived: impl FnMut(&[u64], u32)) {
        let (words, stride) = (self.log.words(), self.shape().stride());
        let unsifted = self.window.len() - self.sifted;
        let cleared = with_width!(words, |width| self.gather_unsifted(width));
        if self.tag_words > 0 {
            self.numbers.grow(unsifted);
        }
        self.sifted = self.window.len();
        let new_words = cleared + self.strike(cleared..unsifted * stride);
        let new = self.recent.batch(new_words);
        sort_records(new, stride);
        for record in new.chunks_exact_mut(stride) {
            if let Some(place) = record.get_mut(words) {
                self.numbers[std::mem::replace(place, self.log.len() as u64) as usize] = self.log.len() as u32;
            }
            self.log.push(&record[..words]);
        }
        for arrival in self.arrivals.chunks_exact(self.tag_words + 1) {
            arrived(&arrival[..self.tag_words], self.numbers[arrival[self.tag_words] as usize]);
        }
        self.arrivals.clear(self.window_bytes / KEPT_PART);
        if unsifted > 0 && self.window.bytes_with(0) > SMALL_WINDOW_BYTES.min(self.window_bytes / SMALL_WINDOW_PART) {
            self.empty_window();
        }
        self.recent.keep(new_words, stride);
    }

    /// Makes a batch of the unsifted states, first those that the filter shows to be new. Gives the words of those.
    fn gather_unsifted(&mut self, width: impl Width) -> usize {
        let (words, stride, places) = (width.words(), self.shape().stride(), self.sifted..self.window.len());
        let records = self.recent.batch(places.len() * stride);
        let (mut front, mut back) = (0, records.len());
        let (mut state, mut hashes, lead) = (vec![0; words], [0; FILTER_LEAD], FILTER_LEAD.min(places.len()));
        for turn in places.start..places.end + lead {
            if turn >= places.start + lead {
                let is_doubtful = self.filter.add(hashes[(turn - lead) % FILTER_LEAD]);
                let at = std::hint::select_unpredictable(is_doubtful, back - stride, front);
                (front, back) = std::hint::select_unpredictable(is_doubtful, (front, at), (at + stride, back));
                records[at + stride - 1] = (turn - lead) as u64;
                self.window.read((turn - lead) as u32, &mut records[at..at + words]);
            }
            if turn < places.end {
                self.window.read(turn as u32, &mut state[..words]);
                hashes[turn % FILTER_LEAD] = hash_state(&state[..words]);
                self.filter.prefetch(hashes[turn % FILTER_LEAD]);
            }
        }
        front
    }

    /// Moves the new states among these words of the batch to the start of them, and gives their length.
    fn strike(&mut self, doubtful: Range<usize>) -> usize {
        if doubtful.is_empty() {
            return 0;
        }
        let (shape, start, mut absent) = (self.shape(), doubtful.start, doubtful.len());
        sort_records(&mut self.recent.batch(doubtful.end)[start..], shape.stride());
        let found = &mut |place: u64, number: u64| self.numbers[place as usize] = number as u32;
        for place in self.finds.best_first(self.recent.places().chain(self.runs.places())) {
            let end = start + absent;
            let left = match place {
                Place::Piece { index, .. } => self.recent.strike(index, start..end, shape, found),
                Place::Run { age } => self.runs.strike(age, &mut self.recent.batch(end)[start..], shape.words, found),
            };
            self.finds.note(place, absent - left);
            absent = left;
        }
        absent
    }

    fn empty_window(&mut self) {
        let expected = self.window.len();
        (self.window, self.sifted) = (new_window(self.log.words()), 0);
        self.numbers.clear(0);
        // The next window is likely to be as large, and this saves rebuilding its index as it grows.
        if self.window.bytes_with(expected) <= self.window_bytes {
            self.window.reserve(expected);
        }
    }

    /// Makes room. The window must have been sifted.
    pub fn flush(&mut self) {
        assert!(self.sifted == self.window.len() && self.arrivals.is_empty());
        if !self.window.is_empty() {
            self.empty_window();
        }
        let (shape, mut recent) = (self.shape(), std::mem::take(&mut self.recent));
        let (records, mut parts) = (recent.merged(shape.stride()), self.runs.empty_like());
        if !records.is_empty() {
            parts.add_sorted(records, shape.words);
            self.flushed += records.len() / shape.stride();
        }
        // Its memory is free before runs are merged.
        drop(recent);
        self.runs.add_all(parts);
    }

    /// Logs a state that is known to be new. All others must have been flushed, and [`flush_added`](Self::flush_added) must
    /// follow before anything is received.
    pub fn add(&mut self, state: &[u64]) {
        self.log.push(state);
    }

    pub fn flush_added(&mut self) {
        self.flush();
        let (words, stride, mut parts) = (self.log.words(), self.shape().stride(), self.runs.empty_like());
        let most = (self.window_bytes / (size_of::<u64>() * stride + sorting::spare_bytes(stride))).max(1);
        while self.flushed < self.log.len() {
            let count = most.min(self.log.len() - self.flushed);
            let mut records = HugeVec::zeros(count * stride);
            for (number, record) in (self.flushed..).zip(records.chunks_exact_mut(stride)) {
                record[stride - 1] = number as u64;
                self.log.read(number as u32, &mut record[..words]);
            }
            for batch in records.chunks(FILTER_LEAD * stride) {
                let hashes = batch.chunks_exact(stride).map(|record| hash_state(&record[..words]));
                hashes.clone().for_each(|hash| self.filter.prefetch(hash));
                hashes.for_each(|hash| _ = self.filter.add(hash));
            }
            sort_records(&mut records, stride);
            parts.add_sorted(&records, words);
            self.flushed += count;
        }
        self.runs.add_all(parts);
    }

    /// Pads every state with zeros to `words` words. Nothing on disk changes. The window must have been sifted.
    pub fn widen(&mut self, words: usize) {
        self.flush();
        self.log.widen(words);
        self.empty_window();
    }
}
