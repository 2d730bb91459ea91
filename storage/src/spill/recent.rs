//! The states that have been found new since the last flush, in memory. Each sifting adds a sorted piece. Pieces are
//! merged until each is over twice as long as the next, so a flush has little left to do.

use std::ops::Range;

use super::coding::Shape;
use super::places::Place;
use super::sorting::{is_less, strike_held};
use crate::{HugeVec, Width, with_width};

#[derive(Default)]
pub(super) struct Recent {
    /// The pieces, then room for a batch.
    records: HugeVec<u64>,
    /// Where each piece starts. The last ends at `length`.
    starts: Vec<usize>,
    length: usize,
    /// The shorter of two pieces, while they are merged.
    spare: HugeVec<u64>,
}

impl Recent {
    /// The most words that it takes to add a batch of `more` words, and merge everything.
    pub fn words_with(&self, more: usize) -> usize {
        let all = self.length + more;
        all.max(self.records.len()) + self.length.min(all / 2).max(self.spare.len())
    }

    /// The room after the pieces, which keeps its content from call to call.
    pub fn batch(&mut self, words: usize) -> &mut [u64] {
        self.records.grow((self.length + words).saturating_sub(self.records.len()));
        &mut self.records[self.length..][..words]
    }

    fn piece(&self, index: usize) -> Range<usize> {
        self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(self.length)
    }

    /// The newest first.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        (0..self.starts.len()).rev().map(|index| Place::Piece { index, words: self.piece(index).len() })
    }

    /// Like [`Runs::strike`](super::run::Runs::strike), for a piece and these words of the batch.
    pub fn strike(
        &mut self,
        index: usize,
        sought: Range<usize>,
        shape: Shape,
        found: &mut impl FnMut(u64, u64),
    ) -> usize {
        let piece = self.piece(index);
        let (pieces, batch) = self.records.split_at_mut(self.length);
        let (piece, all, records) = (&pieces[piece], 0..sought.len(), &mut batch[sought]);
        with_width!(shape.words, |width| strike_held(width, shape, piece, records, all, 0, found))
    }

    /// Makes a piece of the first `words` of the batch, which are sorted.
    pub fn keep(&mut self, words: usize, stride: usize) {
        if words > 0 {
            self.starts.push(self.length);
            self.length += words;
        }
        while matches!(self.starts[..], [.., one, other] if other - one <= 2 * (self.length - other)) {
            with_width!(stride, |stride| self.merge_last(stride));
        }
    }

    /// All records, sorted.
    pub fn merged(&mut self, stride: usize) -> &[u64] {
        while self.starts.len() > 1 {
            with_width!(stride, |stride| self.merge_last(stride));
        }
        &self.records[..self.length]
    }

    /// No two records have the same state, so they can be compared whole.
    #[inline(never)]
    fn merge_last(&mut self, stride: impl Width) {
        let (stride, middle) = (stride.words(), self.starts.pop().expect("there are two pieces"));
        let start = self.starts[self.starts.len() - 1];
        let both = &mut self.records[start..self.length];
        let mut shorter = (middle - start).min(self.length - middle);
        let mut longer = both.len() - shorter;
        self.spare.grow(shorter.saturating_sub(self.spare.len()));
        let spare = &mut self.spare[..shorter];
        if shorter == self.length - middle {
            spare.copy_from_slice(&both[longer..]);
        } else {
            spare.copy_from_slice(&both[..shorter]);
            both.copy_within(shorter.., 0);
        }
        // From the end, where nothing is overwritten before it has moved.
        while longer > 0 && shorter > 0 {
            let (before, place) = both.split_at_mut(longer + shorter - stride);
            let (one, other) = (&before[longer - stride..longer], &spare[shorter - stride..shorter]);
            let is_other = is_less(one, other);
            place[..stride].copy_from_slice(std::hint::select_unpredictable(is_other, other, one));
            (longer, shorter) =
                std::hint::select_unpredictable(is_other, (longer, shorter - stride), (longer - stride, shorter));
        }
        both[..shorter].copy_from_slice(&spare[..shorter]);
    }
}
