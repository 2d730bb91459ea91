//! A list of 32-bit numbers for each of many rows, all in one array.

use std::ops::Range;

use crate::NarrowVec;

#[derive(Clone, Debug)]
pub struct Lists {
    /// One more than there are rows.
    starts: NarrowVec,
    items: Vec<u32>,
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

    /// Rows of these lengths, after which comes a last entry of 0. They can be read once each is filled.
    pub(crate) fn to_fill(mut lengths: NarrowVec) -> Self {
        let items = vec![0; lengths.accumulate() as usize];
        Self { starts: lengths, items }
    }

    /// Rows are filled from their ends, which leaves each entry at its row's start. Gives the item's position.
    #[inline(always)]
    pub(crate) fn fill(&mut self, row: usize, item: u32) -> usize {
        let position = self.starts.decrement(row) as usize;
        self.items[position] = item;
        position
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        self.items(self.range(row))
    }

    #[inline(always)]
    pub(crate) fn range(&self, row: usize) -> Range<usize> {
        self.starts.get(row) as usize..self.starts.get(row + 1) as usize
    }

    #[inline(always)]
    pub(crate) fn items(&self, positions: Range<usize>) -> &[u32] {
        &self.items[positions]
    }

    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn item_count(&self) -> usize {
        self.items.len()
    }

    pub(crate) fn parts_mut(&mut self) -> (&mut NarrowVec, &mut Vec<u32>) {
        (&mut self.starts, &mut self.items)
    }
}
