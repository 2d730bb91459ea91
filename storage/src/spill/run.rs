//! Sorted runs of states on disk, no state in two of them. The first state of each block stays in memory, so seeking a
//! batch reads only the blocks that could hold one of it. Merging keeps the runs few.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::blocks::{Blocks, Span};
use super::coding::{Coder, Shape};
use super::dictionary::{Dictionary, Sample};
use super::places::Place;
use super::scratch::Scratch;
use super::sorting::{first_past, is_less, sort_records, strike_held};
use crate::{Width, with_width};

/// Shorter blocks are quicker to seek in, but compress worse and have more first states.
const BLOCK_STATES: usize = if cfg!(test) { 8 } else { 512 };
/// Blocks of long states hold fewer, and the fewer the less memory there is.
const BLOCK_WORDS: RangeInclusive<usize> = if cfg!(test) { 1 << 4..=1 << 7 } else { 1 << 13..=1 << 15 };
/// A set's buffers take about as much as so many blocks, most of it in a merge. They may have half of its memory.
const HELD_BLOCKS: usize = 32;
/// A run is merged with all later ones when they weigh as much as it does, and that merges at least this many.
const LEAST_MERGED: usize = 3;
/// zstd takes several times as long as all else in seeking, so it is used only if two states take more bytes than this.
const PLAIN_PAIR_BYTES: usize = if cfg!(test) { 24 } else { 3 };
/// A run's dictionary is made from a stretch of states in every so many blocks, but from no more stretches than this.
const SAMPLE_STEP: usize = if cfg!(test) { 2 } else { 8 };
const MOST_STRETCHES: usize = 512;
/// A stretch is this part of a block.
const STRETCH_PART: usize = if cfg!(test) { 1 } else { 8 };

struct Run {
    blocks: Blocks,
    first_states: Vec<u64>,
    dictionary: Dictionary,
    words: usize,
    states: usize,
    /// How many additions it stands for. Unlike its length, that is the same at all workers, so they merge together.
    weight: u64,
}

impl Run {
    /// Gives the words at the start of `records` that it has filled.
    fn decode(&self, span: &Span, block: usize, into: Decoding, last_wanted: Option<&[u64]>) -> usize {
        let (shape, coder, records) = into;
        self.blocks.unpack(span, block, &mut coder.bytes);
        coder.decode(shape, &self.dictionary, records, last_wanted)
    }

    fn append(&mut self, records: &[u64], shape: Shape, coder: &mut Coder) {
        let state_bytes = coder.encode(records, shape, &self.dictionary);
        self.blocks.append(&coder.bytes, 2 * state_bytes > PLAIN_PAIR_BYTES * (records.len() / shape.stride()));
        self.first_states.extend_from_slice(&records[..shape.words]);
        self.states += records.len() / shape.stride();
    }

    fn close(&mut self) {
        self.blocks.close();
        self.dictionary.close();
    }

    #[inline(always)]
    fn first_state(&self, block: usize) -> &[u64] {
        &self.first_states[block * self.words..][..self.words]
    }

    #[inline(always)]
    fn starts_after(&self, block: usize, state: &[u64]) -> bool {
        // Only equal lengths let the comparison be unrolled.
        block >= self.blocks.len()
            || if self.words == state.len() {
                is_less(state, &self.first_states[block * state.len()..][..state.len()])
            } else {
                is_less(state, self.first_state(block))
            }
    }

    /// How many blocks start at or before `state`, given that `known` do.
    #[inline(always)]
    fn blocks_up_to(&self, state: &[u64], known: usize) -> usize {
        first_past(
            known,
            #[inline(always)]
            |block| self.starts_after(block, state),
        )
    }
}

type Decoding<'a> = (Shape, &'a mut Coder, &'a mut Vec<u64>);

fn sample_step(blocks: usize) -> usize {
    blocks.div_ceil(MOST_STRETCHES).max(SAMPLE_STEP)
}

fn stretch_words(shape: Shape, block_words: usize) -> usize {
    (block_words / shape.stride() / STRETCH_PART).max(2) * shape.stride()
}

pub(super) struct Runs {
    scratch: Rc<Scratch>,
    /// From the oldest to the newest.
    runs: Vec<Run>,
    is_numbered: bool,
    memory: usize,
    coder: Coder,
    /// The blocks in which states are being sought, and the records of one.
    span: Span,
    block: Vec<u64>,
}

impl Runs {
    /// For a set that has so much `memory` in all.
    pub fn new(scratch: Rc<Scratch>, is_numbered: bool, memory: usize) -> Self {
        Self {
            scratch,
            runs: Vec::new(),
            is_numbered,
            memory,
            coder: Coder::default(),
            span: Span::default(),
            block: Vec::new(),
        }
    }

    pub fn empty_like(&self) -> Self {
        Self::new(self.scratch.clone(), self.is_numbered, self.memory)
    }

    fn shape(&self, words: usize) -> Shape {
        Shape { words, is_numbered: self.is_numbered }
    }

    /// For a run of so many states. Blocks are not made so short that their first states would take more than that saves.
    fn block_words(&self, shape: Shape, states: usize) -> usize {
        let (affordable, balanced) =
            (self.memory / 2 / HELD_BLOCKS / size_of::<u64>(), (states / HELD_BLOCKS).isqrt() * shape.words);
        let words = affordable.max(balanced).clamp(*BLOCK_WORDS.start(), *BLOCK_WORDS.end());
        (words / shape.words).clamp(2, BLOCK_STATES) * shape.stride()
    }

    /// About what the set's buffers take, for states of so many words.
    pub fn buffer_bytes(&self, words: usize) -> usize {
        HELD_BLOCKS * self.block_words(self.shape(words), 0) * size_of::<u64>()
    }

    fn new_run(&self, words: usize, weight: u64, sample: Sample) -> Run {
        let (blocks, dictionary) = (Blocks::new(&self.scratch), sample.into_dictionary());
        Run { blocks, first_states: Vec::new(), dictionary, words, states: 0, weight }
    }

    pub fn add_sorted(&mut self, records: &[u64], words: usize) {
        let (shape, mut sample) = (self.shape(words), Sample::new(words));
        let block_words = self.block_words(shape, records.len() / shape.stride());
        let blocks = records.chunks(block_words);
        for block in blocks.clone().step_by(sample_step(blocks.len())) {
            sample.add(&block[..block.len().min(stretch_words(shape, block_words))], shape.stride());
        }
        let mut run = self.new_run(words, 1, sample);
        blocks.for_each(|block| run.append(block, shape, &mut self.coder));
        run.close();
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
            let (shape, inputs) = (self.shape(newest.words), self.runs.split_off(first));
            let block_words = self.block_words(shape, inputs.iter().map(|run| run.states).sum());
            let sample = self.sample_merged(&inputs, shape, stretch_words(shape, block_words));
            let mut merged = self.new_run(shape.words, inputs.iter().map(|run| run.weight).sum(), sample);
            with_width!(shape.stride(), |stride| self.merge(stride, inputs, block_words, &mut merged));
            merged.close();
            self.runs.push(merged);
        }
    }

    /// Stretches of what merging will give: the states of all inputs that follow the first of some block.
    fn sample_merged(&mut self, inputs: &[Run], shape: Shape, stretch_words: usize) -> Sample {
        let (mut sample, mut stretch, stride) = (Sample::new(shape.words), Vec::new(), shape.stride());
        let starts = inputs.iter().flat_map(|run| (0..run.blocks.len()).map(|block| run.first_state(block)));
        for start in starts.step_by(sample_step(inputs.iter().map(|run| run.blocks.len()).sum())) {
            stretch.clear();
            for run in inputs {
                let block = run.blocks_up_to(start, 0).saturating_sub(1);
                run.blocks.read(block..block + 1, &mut self.span);
                let length = run.decode(&self.span, block, (shape, &mut self.coder, &mut self.block), None);
                let later = self.block[..length].chunks_exact(stride).skip_while(|record| is_less(record, start));
                stretch.extend(later.flatten().take(stretch_words));
            }
            sort_records(&mut stretch, stride);
            sample.add(&stretch[..stretch.len().min(stretch_words)], stride);
        }
        sample
    }

    /// No two records have the same state, so they can be compared whole.
    fn merge(&mut self, stride: impl Width, inputs: Vec<Run>, block_words: usize, merged: &mut Run) {
        let (shape, stride) = (self.shape(merged.words), stride.words());
        let mut inputs: Vec<_> = inputs
            .into_iter()
            .map(|run| Input { run, span: Span::default(), block: 0, records: Vec::new(), at: 0 })
            .collect();
        let (mut block, mut filled) = (vec![0; block_words], 0);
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

    /// The newest first.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        (0..self.runs.len()).map(|age| Place::Run { age })
    }

    /// Moves those of the sorted `records` that a run lacks to the front, and gives their length in words. If states are
    /// numbered, `found` gets the last word of each of the others, and its number.
    pub fn strike(&mut self, age: usize, records: &mut [u64], words: usize, found: &mut impl FnMut(u64, u64)) -> usize {
        with_width!(words, |width| self.strike_run(width, self.runs.len() - 1 - age, records, found))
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
        let count = records.len() / stride;
        let end_before = |block: usize, records: &[u64], start: usize| {
            first_past(start, |at| at >= count || !run.starts_after(block, &records[at * stride..][..words]))
        };
        let mut next = end_before(0, records, 0);
        let (mut absent, mut known, mut wanted) = (next * stride, 0, Vec::new());
        while next < count {
            // The blocks that one read brings, each with the records that it could hold.
            let mut blocks = 0..0;
            while next < count {
                known = run.blocks_up_to(&records[next * stride..][..words], known);
                if blocks.is_empty() {
                    blocks.start = known - 1;
                } else if !run.blocks.reaches(&blocks, known - 1) {
                    break;
                }
                let end = end_before(known, records, next + 1);
                wanted.push((known - 1, next..end));
                (blocks.end, next) = (known, end);
            }
            run.blocks.read(blocks, &mut self.span);
            for (block, sought) in wanted.drain(..) {
                let last = &records[(sought.end - 1) * stride..][..words];
                let length = run.decode(&self.span, block, (shape, &mut self.coder, &mut self.block), Some(last));
                let sought = sought.start * stride..sought.end * stride;
                absent = strike_held(width, shape, &self.block[..length], records, sought, absent, found);
            }
        }
        absent
    }
}

/// A run that a merge is using up.
struct Input {
    run: Run,
    span: Span,
    block: usize,
    records: Vec<u64>,
    at: usize,
}

impl Input {
    /// Whether it has another record.
    fn refill(&mut self, shape: Shape, coder: &mut Coder) -> bool {
        if self.at == self.records.len() && self.block < self.run.blocks.len() {
            if self.span.blocks.is_empty() {
                self.run.blocks.consume(self.block, &mut self.span);
            }
            let length = self.run.decode(&self.span, self.block, (shape, coder, &mut self.records), None);
            self.records.truncate(length);
            (self.block, self.at) = (self.block + 1, 0);
            // With long states it is as large as the records.
            if self.block == self.span.blocks.end {
                self.span = Span::default();
            }
        }
        self.at < self.records.len()
    }
}
