//! Sorted runs of states on disk, no state in two of them. The first state of each block stays in memory, so seeking a
//! batch reads only the blocks that could hold one of it. Merging keeps the runs few.

use std::rc::Rc;

use super::coding::{Coder, Shape};
use super::scratch::{Extents, Scratch};
use super::sorting::is_less;
use crate::segment_blocks::BlockFile;
use crate::{DiskError, Width, with_width};

/// Shorter blocks are quicker to seek in, but compress worse and have more first states.
const BLOCK_STATES: usize = if cfg!(test) { 8 } else { 512 };
/// Blocks of long states hold fewer.
const BLOCK_WORDS: usize = 1 << 15;
/// A run is merged with all later ones when they weigh as much as it does, and that merges at least this many.
const LEAST_MERGED: usize = 3;

struct Run {
    file: BlockFile<Extents>,
    offsets: Vec<u64>,
    first_states: Vec<u64>,
    words: usize,
    /// How many additions it stands for. Unlike its length, that is the same at all workers, so they merge together.
    weight: u64,
}

impl Run {
    fn read(&self, block: usize, shape: Shape, coder: &mut Coder, records: &mut Vec<u64>, last_wanted: Option<&[u64]>) {
        self.file.read(self.offsets[block], &mut coder.bytes).unwrap_or_else(DiskError::raise);
        coder.decode(shape, records, last_wanted);
    }

    fn append(&mut self, records: &[u64], shape: Shape, coder: &mut Coder) {
        coder.encode(records, shape);
        self.offsets.push(self.file.append(&coder.bytes).unwrap_or_else(DiskError::raise));
        self.first_states.extend_from_slice(&records[..shape.words]);
    }

    /// How many blocks start at or before `state`, given that `known` do.
    #[inline(always)]
    fn blocks_up_to(&self, state: &[u64], known: usize) -> usize {
        let starts_later = |block: usize| {
            block >= self.offsets.len() || is_less(state, &self.first_states[block * self.words..][..self.words])
        };
        let (mut count, mut step) = (known, 1);
        while !starts_later(count + step - 1) {
            (count, step) = (count + step, 2 * step);
        }
        while step > 1 {
            step /= 2;
            count += if starts_later(count + step - 1) { 0 } else { step };
        }
        count
    }
}

fn block_words(shape: Shape) -> usize {
    (BLOCK_WORDS / shape.words).clamp(2, BLOCK_STATES) * shape.stride()
}

pub(super) struct Runs {
    scratch: Rc<Scratch>,
    /// From the oldest to the newest.
    runs: Vec<Run>,
    is_numbered: bool,
    coder: Coder,
}

impl Runs {
    pub fn new(scratch: Rc<Scratch>, is_numbered: bool) -> Self {
        Self { scratch, runs: Vec::new(), is_numbered, coder: Coder::default() }
    }

    pub fn empty_like(&self) -> Self {
        Self::new(self.scratch.clone(), self.is_numbered)
    }

    fn shape(&self, words: usize) -> Shape {
        Shape { words, is_numbered: self.is_numbered }
    }

    fn new_run(&self, words: usize, weight: u64) -> Run {
        Run { file: self.scratch.new_file(), offsets: Vec::new(), first_states: Vec::new(), words, weight }
    }

    pub fn add_sorted(&mut self, records: &[u64], words: usize) {
        let (mut run, shape) = (self.new_run(words, 1), self.shape(words));
        records.chunks(block_words(shape)).for_each(|block| run.append(block, shape, &mut self.coder));
        self.add(run);
    }

    /// Adds all of `parts` as one run.
    pub fn add_all(&mut self, mut parts: Self) {
        parts.merge_from(0);
        if let Some(run) = parts.runs.pop() {
            self.add(Run { weight: 1, ..run });
        }
    }

    fn add(&mut self, run: Run) {
        self.runs.push(run);
        let later = |first: usize| self.runs[first + 1..].iter().map(|run| run.weight).sum::<u64>();
        let mut firsts = 0..(self.runs.len() + 1).saturating_sub(LEAST_MERGED);
        if let Some(first) = firsts.find(|&first| self.runs[first].weight <= later(first)) {
            self.merge_from(first);
        }
    }

    fn merge_from(&mut self, first: usize) {
        if let [_, .., newest] = &self.runs[first..] {
            let mut merged = self.new_run(newest.words, self.runs[first..].iter().map(|run| run.weight).sum());
            let inputs = self.runs.split_off(first);
            with_width!(self.shape(merged.words).stride(), |stride| self.merge(stride, inputs, &mut merged));
            self.runs.push(merged);
        }
    }

    /// No two records have the same state, so they can be compared whole.
    fn merge(&mut self, stride: impl Width, inputs: Vec<Run>, merged: &mut Run) {
        let (shape, stride) = (self.shape(merged.words), stride.words());
        let mut inputs: Vec<_> =
            inputs.into_iter().map(|run| Input { run, block: 0, records: Vec::new(), at: 0 }).collect();
        let (mut block, mut filled) = (vec![0; block_words(shape)], 0);
        loop {
            inputs.retain_mut(|input| input.refill(shape, &mut self.coder));
            if inputs.is_empty() {
                break;
            }
            let mut rests: Vec<_> = inputs.iter().map(|input| &input.records[input.at..]).collect();
            while filled < block.len() {
                let (mut least, mut record) = (0, &rests[0][..stride]);
                for (input, rest) in rests.iter().enumerate().skip(1) {
                    let head = &rest[..stride];
                    (least, record) =
                        std::hint::select_unpredictable(is_less(head, record), (input, head), (least, record));
                }
                block[filled..][..stride].copy_from_slice(record);
                filled += stride;
                rests[least] = &rests[least][stride..];
                if rests[least].is_empty() {
                    break;
                }
            }
            let left: Vec<_> = rests.iter().map(|rest| rest.len()).collect();
            inputs.iter_mut().zip(left).for_each(|(input, left)| input.at = input.records.len() - left);
            if filled == block.len() {
                merged.append(&block[..std::mem::take(&mut filled)], shape, &mut self.coder);
            }
        }
        if filled > 0 {
            merged.append(&block[..filled], shape, &mut self.coder);
        }
    }

    /// Moves those of the sorted `records` that no run holds to the front, and gives their length in words. If states
    /// are numbered, `found` gets the last word of each of the others, and its number.
    pub fn strike(&mut self, records: &mut [u64], words: usize, mut found: impl FnMut(u64, u64)) -> usize {
        let mut absent = records.len();
        // A state that comes again has most often been seen lately.
        for run in (0..self.runs.len()).rev() {
            absent = with_width!(words, |width| self.strike_run(width, run, &mut records[..absent], &mut found));
        }
        absent
    }

    fn strike_run(
        &mut self,
        width: impl Width,
        run: usize,
        records: &mut [u64],
        found: &mut impl FnMut(u64, u64),
    ) -> usize {
        let (run, shape) = (&self.runs[run], self.shape(width.words()));
        let (words, stride) = (width.words(), shape.stride());
        let (mut block, mut blocks, mut at, mut absent) = (Vec::new(), 0, 0, 0);
        for start in (0..records.len()).step_by(stride) {
            let state = &records[start..][..words];
            let count = run.blocks_up_to(state, blocks);
            if count > blocks {
                let later = records[start..].chunks_exact(stride).map(|record| &record[..words]);
                let last = later.take_while(|state| run.blocks_up_to(state, count) == count).last();
                run.read(count - 1, shape, &mut self.coder, &mut block, last);
                (blocks, at) = (count, 0);
            }
            while at < block.len() && is_less(&block[at..][..words], state) {
                at += stride;
            }
            if at == block.len() || is_less(state, &block[at..][..words]) {
                records.copy_within(start..start + stride, absent);
                absent += stride;
            } else if shape.is_numbered {
                found(records[start + words], block[at + words]);
            }
        }
        absent
    }
}

/// A run that a merge is using up.
struct Input {
    run: Run,
    block: usize,
    records: Vec<u64>,
    at: usize,
}

impl Input {
    /// Whether it has another record.
    fn refill(&mut self, shape: Shape, coder: &mut Coder) -> bool {
        if self.at == self.records.len() && self.block < self.run.offsets.len() {
            self.run.file.file.free_before(self.run.offsets[self.block]);
            self.run.read(self.block, shape, coder, &mut self.records, None);
            (self.block, self.at) = (self.block + 1, 0);
        }
        self.at < self.records.len()
    }
}
