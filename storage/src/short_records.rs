//! Records of one or two words, stored without the high bytes that are 0 in the last word of all of them.

use crate::{HugeVec, prefetch};

/// The most words that a short record has.
pub(crate) const SHORT_WORDS: usize = 2;
const WORD: usize = size_of::<u64>();

pub(crate) struct ShortRecords {
    /// Ends in a word of padding, so that the last record too is read as whole words.
    bytes: HugeVec<u8>,
    stride: usize,
    last_word_mask: u64,
}

impl ShortRecords {
    pub fn new(words: usize) -> Self {
        Self { bytes: HugeVec::zeros(WORD), stride: WORD * (words - 1) + 1, last_word_mask: 0xFF }
    }

    fn len(&self) -> usize {
        (self.bytes.len() - WORD) / self.stride
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32, words: usize) {
        let start = self.bytes.as_ptr().wrapping_add(number as usize * self.stride);
        prefetch(start);
        prefetch(start.wrapping_add(words * WORD - 1));
    }

    #[inline(always)]
    fn get<const WORDS: usize>(&self, number: u32) -> [u64; WORDS] {
        let stored = self.bytes[number as usize * self.stride..][..WORDS * WORD].as_chunks().0;
        let mut record: [u64; WORDS] = std::array::from_fn(|word| u64::from_le_bytes(stored[word]));
        record[WORDS - 1] &= self.last_word_mask;
        record
    }

    #[inline(always)]
    pub fn equals(&self, number: u32, record: &[u64]) -> bool {
        match *record {
            [only] => self.get(number) == [only],
            [first, second] => {
                let [one, other] = self.get(number);
                (one ^ first) | (other ^ second) == 0
            }
            _ => unreachable!("the record is short"),
        }
    }

    #[inline(always)]
    pub fn read(&self, number: u32, record: &mut [u64]) {
        match record {
            [only] => [*only] = self.get(number),
            [first, second] => [*first, *second] = self.get(number),
            _ => unreachable!("the record is short"),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, record: &[u64]) {
        if record[record.len() - 1] > self.last_word_mask {
            self.widen(record);
        }
        let start = self.bytes.len() - WORD;
        self.bytes.grow(self.stride);
        for (place, word) in self.bytes[start..][..record.len() * WORD].as_chunks_mut().0.iter_mut().zip(record) {
            *place = word.to_le_bytes();
        }
    }

    pub fn touch_ahead(&mut self) -> bool {
        self.bytes.touch_ahead()
    }

    /// Spreads the records out in place, so that this one fits.
    #[cold]
    fn widen(&mut self, record: &[u64]) {
        let unused_bytes = record[record.len() - 1].leading_zeros() as usize / 8;
        let (count, narrow, wide) = (self.len(), self.stride, record.len() * WORD - unused_bytes);
        self.bytes.grow(count * (wide - narrow));
        for number in (0..count).rev() {
            self.bytes.copy_within(number * narrow..(number + 1) * narrow, number * wide);
            self.bytes[number * wide + narrow..(number + 1) * wide].fill(0);
        }
        (self.stride, self.last_word_mask) = (wide, u64::MAX >> (8 * unused_bytes));
    }
}
