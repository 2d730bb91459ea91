//! A block of records as the differences between neighbours.
//!
//! Sorted states differ in few ways, so a byte names each difference. The lowest bytes are those of the file's
//! [`Dictionary`]. Any other difference is given at its first use: as 1 more than its entry there, or as 0 and its words.
//! A block is the words of a state and the count of records, a byte for each record, the new differences, and then the
//! differences of the records' numbers if they have any. All but those bytes are variable-length integers.

use super::dictionary::Dictionary;
use super::sorting::is_less;
use crate::{Width, hash_state, with_width};

/// The byte of a difference that is given in the block. Until they run out, it takes the next of the lower bytes.
const NEW: u8 = u8::MAX;
const SLOTS: usize = 2048;
/// How many states are decoded between two looks at whether more are wanted.
const CHECK_INTERVAL: usize = if cfg!(test) { 2 } else { 32 };

/// Up to this length, the state at hand can stay in registers.
const HELD_WORDS: usize = 8;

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

#[inline(always)]
fn zeroed<'a>(held: &'a mut [u64; HELD_WORDS], long: &'a mut Vec<u64>, words: usize) -> &'a mut [u64] {
    if words <= HELD_WORDS {
        return &mut held[..words];
    }
    long.resize(words, 0);
    long
}

#[derive(Default)]
pub(super) struct Coder {
    pub bytes: Vec<u8>,
    /// The differences that have a byte, and room for one more.
    known: Vec<u64>,
}

impl Coder {
    /// Gives the bytes that the states take, without their numbers.
    pub fn encode(&mut self, records: &[u64], shape: Shape, dictionary: &Dictionary) -> usize {
        self.bytes.clear();
        put(&mut self.bytes, shape.words as u64);
        put(&mut self.bytes, (records.len() / shape.stride()) as u64);
        with_width!(shape.words, |width| self.encode_states(width, records, shape.stride(), dictionary));
        let state_bytes = self.bytes.len();
        if shape.is_numbered {
            let mut before = 0;
            for record in records.chunks_exact(shape.stride()) {
                let number = record[shape.words];
                put(&mut self.bytes, number.wrapping_sub(std::mem::replace(&mut before, number)));
            }
        }
        state_bytes
    }

    fn make_room(&mut self, words: usize, count: usize, dictionary: &Dictionary) {
        let names = (usize::from(dictionary.named) + count).min(NEW.into());
        self.known.resize(self.known.len().max((names + 1) * words), 0);
    }

    #[inline(never)]
    fn encode_states(&mut self, width: impl Width, records: &[u64], stride: usize, dictionary: &Dictionary) {
        let (words, start, count) = (width.words(), self.bytes.len(), records.len() / stride);
        self.bytes.resize(start + count, NEW);
        self.make_room(words, count, dictionary);
        let (zeros, mut slots, mut named) = (vec![0; words], [NEW; SLOTS], dictionary.named);
        let (mut held, mut long) = ([0; HELD_WORDS], Vec::new());
        let (difference, mut before) = (zeroed(&mut held, &mut long, words), &zeros[..]);
        for (at, record) in (start..).zip(records.chunks_exact(stride)) {
            (0..words).for_each(|word| difference[word] = record[word].wrapping_sub(before[word]));
            before = record;
            let hash = hash_state(difference);
            let entry = dictionary.find(hash, difference);
            if let Some(entry) = entry.filter(|&entry| entry < dictionary.named.into()) {
                self.bytes[at] = entry as u8;
                continue;
            }
            let slot = &mut slots[hash as usize % SLOTS];
            if *slot != NEW && self.known[usize::from(*slot) * words..][..words].iter().eq(&*difference) {
                self.bytes[at] = *slot;
                continue;
            }
            put(&mut self.bytes, entry.map_or(0, |entry| entry as u64 + 1));
            if entry.is_none() {
                (0..words).for_each(|word| put(&mut self.bytes, difference[word]));
            }
            if named != NEW {
                self.known[usize::from(named) * words..][..words].copy_from_slice(difference);
                (*slot, named) = (named, named + 1);
            }
        }
    }

    /// Decodes `bytes` to the start of `records`, which never shrinks, and gives the words that they take. States that
    /// were narrower than `shape` are padded with zeros. If the states are sorted, those after `last_wanted` may be left
    /// out.
    pub fn decode(
        &mut self,
        shape: Shape,
        dictionary: &Dictionary,
        records: &mut Vec<u64>,
        last_wanted: Option<&[u64]>,
    ) -> usize {
        let whole = std::mem::take(&mut self.bytes);
        let (mut bytes, stride) = (&whole[..], shape.stride());
        let (words, count) = (take(&mut bytes) as usize, take(&mut bytes) as usize);
        if words < shape.words {
            records.clear();
        }
        records.resize(records.len().max(count * stride), 0);
        self.make_room(words, count, dictionary);
        let (codes, mut rest) = bytes.split_at(count);
        // The numbers start only after the last difference.
        let last_wanted = last_wanted.filter(|_| !shape.is_numbered);
        let (known, block) = (&mut self.known[..], Coded { codes, dictionary, stride, last_wanted });
        let length = stride * with_width!(words, |width| block.decode(width, &mut rest, known, records));
        if shape.is_numbered {
            let mut number = 0u64;
            for record in records[..length].chunks_exact_mut(stride) {
                number = number.wrapping_add(take(&mut rest));
                record[shape.words] = number;
            }
        }
        self.bytes = whole;
        length
    }
}

/// The states of a block, and how to decode them.
struct Coded<'a> {
    codes: &'a [u8],
    dictionary: &'a Dictionary,
    stride: usize,
    last_wanted: Option<&'a [u64]>,
}

impl Coded<'_> {
    /// Takes the new differences from `rest`. Gives the count of states decoded.
    #[inline(never)]
    fn decode(&self, width: impl Width, rest: &mut &[u8], known: &mut [u64], records: &mut [u64]) -> usize {
        let (words, entries, mut named) = (width.words(), &self.dictionary.differences, self.dictionary.named);
        known[..usize::from(named) * words].copy_from_slice(&entries[..usize::from(named) * words]);
        let (mut held, mut long, mut given, mut count) = ([0; HELD_WORDS], Vec::new(), *rest, 0);
        let state = zeroed(&mut held, &mut long, words);
        for (codes, records) in self.codes.chunks(CHECK_INTERVAL).zip(records.chunks_mut(CHECK_INTERVAL * self.stride))
        {
            let mut at = 0;
            for &(mut code) in codes {
                if code == NEW {
                    std::hint::cold_path();
                    (code, named) = (named, named.saturating_add(1));
                    let difference = &mut known[usize::from(code) * words..][..words];
                    match take(&mut given) as usize {
                        0 => difference.fill_with(|| take(&mut given)),
                        entry => difference.copy_from_slice(&entries[(entry - 1) * words..][..words]),
                    }
                }
                let difference = &known[usize::from(code) * words..usize::from(code) * words + words];
                (0..words).for_each(|word| state[word] = state[word].wrapping_add(difference[word]));
                records[at..at + words].copy_from_slice(state);
                at += self.stride;
            }
            count += codes.len();
            if self.last_wanted.is_some_and(|last| is_less(&last[..words], state)) {
                break;
            }
        }
        *rest = given;
        count
    }
}
