//! States by number, on disk. Reading them in order is fast; a jump costs a block.

use std::cell::RefCell;
use std::rc::Rc;

use super::coding::{Coder, Shape};
use super::dictionary::{Dictionary, Sample};
use super::scratch::{Extents, Scratch};
use crate::segment_blocks::BlockFile;
use crate::{DiskError, StateTable};

const BLOCK_WORDS: usize = if cfg!(test) { 1 << 6 } else { 1 << 14 };
/// A dictionary is made from one block, and serves as many blocks as came before it, within these limits.
const DICTIONARY_BLOCKS: (usize, usize) = if cfg!(test) { (1, 4) } else { (16, 1024) };

pub struct StateLog {
    file: BlockFile<Extents>,
    offsets: Vec<u64>,
    /// Each with the first block that it serves.
    dictionaries: Vec<(usize, Dictionary)>,
    /// The block that needs the next.
    dictionary_end: usize,
    /// A block holds 2 to this power states.
    block_bits: u32,
    /// The states after the last block.
    tail: Vec<u64>,
    length: usize,
    shape: Shape,
    reading: RefCell<Reading>,
}

#[derive(Default)]
struct Reading {
    block: Option<usize>,
    states: Vec<u64>,
    coder: Coder,
}

impl StateLog {
    pub(super) fn new(scratch: &Rc<Scratch>, words: usize) -> Self {
        Self {
            file: scratch.new_file(),
            offsets: Vec::new(),
            dictionaries: Vec::new(),
            dictionary_end: 0,
            block_bits: (BLOCK_WORDS / words).max(2).ilog2(),
            tail: Vec::new(),
            length: 0,
            shape: Shape { words, is_numbered: false },
            reading: RefCell::default(),
        }
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.shape.words
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The most disk that the log and its set have taken together.
    pub fn peak_bytes(&self) -> u64 {
        self.file.file.peak_bytes()
    }

    #[inline]
    pub(super) fn push(&mut self, state: &[u64]) {
        assert!(
            self.length < StateTable::MAX_STATES,
            "one worker holds at most 2^32 states; use more threads or ranks"
        );
        self.tail.extend(state.iter().copied());
        self.length += 1;
        if self.length.trailing_zeros() >= self.block_bits {
            self.write_tail();
        }
    }

    #[cold]
    fn write_tail(&mut self) {
        let block = self.offsets.len();
        if block == self.dictionary_end {
            if let Some((_, dictionary)) = self.dictionaries.last_mut() {
                dictionary.close();
            }
            let mut sample = Sample::new(self.words());
            sample.add(&self.tail, self.words());
            self.dictionaries.push((block, sample.into_dictionary()));
            self.dictionary_end = block + block.clamp(DICTIONARY_BLOCKS.0, DICTIONARY_BLOCKS.1);
        }
        let coder = &mut self.reading.get_mut().coder;
        coder.encode(&self.tail, self.shape, &self.dictionaries[self.dictionaries.len() - 1].1);
        self.offsets.push(self.file.append(&coder.bytes).unwrap_or_else(DiskError::raise));
        self.tail.clear();
    }

    #[inline(always)]
    pub fn read(&self, number: u32, state: &mut [u64]) {
        assert_eq!(state.len(), self.words());
        let (block, place) = ((number >> self.block_bits) as usize, (number & ((1 << self.block_bits) - 1)) as usize);
        if block < self.offsets.len() && self.reading.borrow().block != Some(block) {
            self.load(block);
        }
        let reading = self.reading.borrow();
        let states = if block == self.offsets.len() { &self.tail } else { &reading.states };
        state.copy_from_slice(&states[place * state.len()..][..state.len()]);
    }

    #[cold]
    fn load(&self, wanted: usize) {
        let Reading { block, states, coder } = &mut *self.reading.borrow_mut();
        self.file.read(self.offsets[wanted], &mut coder.bytes).unwrap_or_else(DiskError::raise);
        let (_, dictionary) = &self.dictionaries[self.dictionaries.partition_point(|&(first, _)| first <= wanted) - 1];
        coder.decode(self.shape, dictionary, states, None);
        *block = Some(wanted);
    }

    pub(super) fn widen(&mut self, words: usize) {
        let padded = |state: &[u64]| [state, &vec![0; words - state.len()]].concat();
        self.tail = self.tail.chunks_exact(self.words()).flat_map(padded).collect();
        self.shape.words = words;
        self.dictionary_end = self.offsets.len();
        self.reading.get_mut().block = None;
    }
}
