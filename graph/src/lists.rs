//! A list of 32-bit numbers for each of many rows, all in one array.

mod transposing;

use std::ops::Range;

use statemill_storage::prefetch;

pub(crate) use self::transposing::transposed_with;
use crate::narrow::Countdown;
use crate::{NarrowSlice, NarrowVec, Near};

/// So many rows are loaded at a time.
const BATCH: usize = 32;
/// A pass over all items loads what it needs for the one so far ahead.
const AHEAD: usize = 32;
/// So many items are taken to be a row's when loading ahead, since a loop over its true length is mispredicted.
const USUAL_LENGTH: usize = 4;

#[derive(Clone, Debug)]
pub struct Lists {
    /// One more than there are rows.
    starts: NarrowVec,
    items: Vec<u32>,
}

/// Those of rows that are yet to be filled, and a last one of 0.
pub(crate) struct Lengths(NarrowVec);

impl Lengths {
    pub fn new(rows: usize) -> Self {
        Self(NarrowVec::zeros(rows + 1))
    }

    #[inline(always)]
    pub fn count(&mut self, row: usize) {
        self.0.increment(row);
    }

    #[inline]
    pub fn count_all<T>(&mut self, entries: &[T], row: impl Fn(&T) -> u32) {
        self.0.increment_all(entries, AHEAD, |entry| row(entry) as usize);
    }

    /// The rows can be read once each is [filled](Filler::fill).
    pub fn into_lists(mut self) -> Lists {
        let items = vec![0; self.0.accumulate() as usize];
        Lists { starts: self.0, items }
    }
}

pub(crate) struct Filler<'a> {
    ends: Countdown<'a>,
    items: &'a mut [u32],
}

impl Filler<'_> {
    /// Rows are filled from their ends, which leaves each entry at its row's start. Gives the item's position.
    #[inline(always)]
    pub fn fill(&mut self, row: usize, item: impl FnOnce(usize) -> u32) -> usize {
        let position = self.ends.decrement(row) as usize;
        self.items[position] = item(position);
        position
    }

    /// For a loop that fills rows from the last entry to the first, and has come to the one at `position`.
    #[inline(always)]
    pub fn prepare(&self, position: usize, row: impl Fn(usize) -> u32) {
        if let Some(far) = position.checked_sub(AHEAD) {
            let ends = self.ends.as_slice();
            ends.prefetch(row(far) as usize);
            let end = ends.get(row(far + AHEAD / 2) as usize) as usize;
            prefetch(self.items.as_ptr().wrapping_add(end).wrapping_sub(1));
        }
    }
}

impl Lists {
    pub(crate) fn new(lengths: impl IntoIterator<Item = u32>, items: Vec<u32>) -> Self {
        let (mut starts, mut end) = (NarrowVec::zeros(1), 0);
        for length in lengths {
            end += u64::from(length);
            starts.push(end);
        }
        Self { starts, items }
    }

    /// `starts` ends with the number of items.
    pub(crate) fn from_parts(starts: NarrowVec, items: Vec<u32>) -> Self {
        Self { starts, items }
    }

    #[inline(always)]
    pub(crate) fn filler(&mut self) -> Filler<'_> {
        Filler { ends: self.starts.countdown(), items: &mut self.items }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        self.items(self.range(row))
    }

    /// Calls `visit` with each item of the rows, some time after `prefetch`, so that cache misses overlap.
    #[inline(always)]
    pub fn visit(&self, rows: &[Near], prefetch: impl Fn(u32), mut visit: impl FnMut(Near, u32)) {
        for rows in rows.chunks(BATCH) {
            self.prefetch(rows, &prefetch);
            for &row in rows {
                for &item in self.row(row.index()) {
                    visit(row, item);
                }
            }
        }
    }

    /// Loads a few rows side by side, and passes the items from the start of each to `then`.
    #[inline(always)]
    pub fn prefetch<Row: Copy + Into<Near>>(&self, rows: &[Row], then: impl Fn(u32)) {
        rows.iter().for_each(|&row| self.prefetch_start(row.into().index()));
        rows.iter().for_each(|&row| self.prefetch_items(row.into().index()));
        rows.iter().for_each(|&row| self.pass_items(self.starts.get(row.into().index()) as usize, &then));
    }

    /// For a loop over all rows that has come to this one: passes the items of a later one to `then`.
    #[inline(always)]
    pub(crate) fn prefetch_ahead(&self, row: usize, then: impl Fn(u32)) {
        self.pass_items(self.starts.get(row) as usize + AHEAD, then);
    }

    #[inline(always)]
    fn pass_items(&self, start: usize, then: impl Fn(u32)) {
        if let Some(items) = self.items.get(start..start + USUAL_LENGTH) {
            items.iter().for_each(|&item| then(item));
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch_start(&self, row: usize) {
        self.starts.prefetch(row);
    }

    #[inline(always)]
    pub(crate) fn prefetch_items(&self, row: usize) {
        prefetch(self.items.as_ptr().wrapping_add(self.starts.get(row) as usize));
    }

    #[inline(always)]
    pub(crate) fn range(&self, row: usize) -> Range<usize> {
        self.starts.get(row) as usize..self.starts.get(row + 1) as usize
    }

    #[inline(always)]
    pub(crate) fn item(&self, position: usize) -> u32 {
        self.items[position]
    }

    #[inline(always)]
    pub(crate) fn items(&self, positions: Range<usize>) -> &[u32] {
        &self.items[positions]
    }

    pub(crate) fn seal(&self) {
        self.starts.seal();
        statemill_storage::memory::seal(&self.items);
    }

    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn item_count(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    pub(crate) fn parts(&self) -> (NarrowSlice<'_>, &[u32]) {
        (self.starts.as_slice(), &self.items)
    }

    pub(crate) fn parts_mut(&mut self) -> (&mut NarrowVec, &mut Vec<u32>) {
        (&mut self.starts, &mut self.items)
    }
}
