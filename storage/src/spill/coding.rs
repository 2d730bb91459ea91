//! A block of records as the differences between neighbours, ready for zstd.
//!
//! Sorted states differ in few ways, so a byte names each difference, and only its first use is spelt out. A block is
//! the words of a state and the count of records, a byte for each record, the new differences, and then the differences
//! of the records' numbers if they have any. All but those bytes are variable-length integers.

use super::sorting::is_less;
use crate::{Width, hash_state, with_width};

/// The byte of a difference that is spelt out. Until they run out, it takes the next of the lower bytes.
const NEW: u8 = u8::MAX;
const SLOTS: usize = 2048;
/// How many states are decoded between two looks at whether more are wanted.
const CHECK_INTERVAL: usize = if cfg!(test) { 2 } else { 32 };

/// The shape of records in memory: a state, and perhaps its number.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub words: usize,
    pub is_numbered: bool,
}

impl Shape {
    #[inline(always)]
    pub fn stride(self) -> usize {
        self.words + usize::from(self.is_numbered)
    }
}

#[inline(always)]
fn put(bytes: &mut Vec<u8>, number: u64) {
    let mut code = number << 1 ^ (number as i64 >> 63) as u64;
    while code >= 0x80 {
        bytes.push(code as u8 | 0x80);
        code >>= 7;
    }
    bytes.push(code as u8);
}

#[inline(always)]
fn take(bytes: &mut &[u8]) -> u64 {
    let (mut code, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first().expect("the block has passed its checksum");
        code |= u64::from(byte & 0x7F) << shift;
        shift += 7;
        if byte < 0x80 {
            return code >> 1 ^ (code & 1).wrapping_neg();
        }
    }
}

#[derive(Default)]
pub(super) struct Coder {
    pub bytes: Vec<u8>,
    /// The differences that have a byte, and room for one more.
    known: Vec<u64>,
}

impl Coder {
    pub fn encode(&mut self, records: &[u64], shape: Shape) {
        self.bytes.clear();
        put(&mut self.bytes, shape.words as u64);
        put(&mut self.bytes, (records.len() / shape.stride()) as u64);
        with_width!(shape.words, |width| self.encode_states(width, records, shape.stride()));
        if shape.is_numbered {
            let mut before = 0;
            for record in records.chunks_exact(shape.stride()) {
                let number = record[shape.words];
                put(&mut self.bytes, number.wrapping_sub(std::mem::replace(&mut before, number)));
            }
        }
    }

    fn make_room(&mut self, words: usize, count: usize) {
        self.known.resize(self.known.len().max((count.min(NEW.into()) + 1) * words), 0);
    }

    fn encode_states(&mut self, width: impl Width, records: &[u64], stride: usize) {
        let (words, start, count) = (width.words(), self.bytes.len(), records.len() / stride);
        self.bytes.resize(start + count, NEW);
        self.make_room(words, count);
        let (zeros, mut slots, mut named) = (vec![0; words], [NEW; SLOTS], 0);
        let mut before = &zeros[..];
        for (at, record) in (start..).zip(records.chunks_exact(stride)) {
            let (known, spare) = self.known.split_at_mut(usize::from(named) * words);
            let difference = &mut spare[..words];
            (0..words).for_each(|word| difference[word] = record[word].wrapping_sub(before[word]));
            before = record;
            let slot = &mut slots[hash_state(difference) as usize % SLOTS];
            if *slot != NEW && known[usize::from(*slot) * words..][..words].iter().eq(&*difference) {
                self.bytes[at] = *slot;
                continue;
            }
            difference.iter().for_each(|&word| put(&mut self.bytes, word));
            if named != NEW {
                (*slot, named) = (named, named + 1);
            }
        }
    }

    /// Decodes `bytes`. States that were narrower than `shape` are padded with zeros. If the states are sorted, those
    /// after `last_wanted` may be left out.
    pub fn decode(&mut self, shape: Shape, records: &mut Vec<u64>, last_wanted: Option<&[u64]>) {
        let whole = std::mem::take(&mut self.bytes);
        let (mut bytes, stride) = (&whole[..], shape.stride());
        let (words, count) = (take(&mut bytes) as usize, take(&mut bytes) as usize);
        if words < shape.words {
            records.clear();
        }
        records.resize(count * stride, 0);
        self.make_room(words, count);
        let (codes, mut rest) = bytes.split_at(count);
        // The numbers start only after the last difference.
        let last_wanted = last_wanted.filter(|_| !shape.is_numbered);
        let decoded = with_width!(words, |width| {
            self.decode_states(width, codes.iter().zip(records.chunks_exact_mut(stride)), &mut rest, last_wanted)
        });
        records.truncate(decoded * stride);
        if shape.is_numbered {
            let mut number = 0u64;
            for record in records.chunks_exact_mut(stride) {
                number = number.wrapping_add(take(&mut rest));
                record[shape.words] = number;
            }
        }
        self.bytes = whole;
    }

    /// Gives the count of states decoded.
    #[inline(never)]
    fn decode_states<'a>(
        &mut self,
        width: impl Width,
        coded: impl Iterator<Item = (&'a u8, &'a mut [u64])>,
        rest: &mut &[u8],
        last_wanted: Option<&[u64]>,
    ) -> usize {
        let (words, mut named, mut count) = (width.words(), 0, 0usize);
        let (zeros, known, mut spelt) = (vec![0u64; words], &mut self.known[..], *rest);
        let mut before = &zeros[..];
        for (&code, record) in coded {
            let difference = &mut known[usize::from(if code == NEW { named } else { code }) * words..][..words];
            if code == NEW {
                difference.fill_with(|| take(&mut spelt));
                named = named.saturating_add(1);
            }
            let state = &mut record[..words];
            (0..words).for_each(|word| state[word] = before[word].wrapping_add(difference[word]));
            (before, count) = (state, count + 1);
            if count.is_multiple_of(CHECK_INTERVAL) && last_wanted.is_some_and(|last| is_less(last, before)) {
                break;
            }
        }
        *rest = spelt;
        count
    }
}
