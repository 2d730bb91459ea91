//! Numbers of 128 bits on disk, in sorted runs that are merged only when all have come.
//!
//! A failure of the disk is [raised](DiskError::raise).

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::path::Path;
use std::rc::Rc;

use super::coding::{Coder, Shape};
use super::dictionary::Dictionary;
use super::scratch::{Extents, Scratch};
use crate::DiskError;
use crate::memory::note_on_disk;
use crate::segment_blocks::BlockFile;

/// The high half of a number, then the low half.
const SHAPE: Shape = Shape { words: 2, is_numbered: false };
const BLOCK_NUMBERS: usize = if cfg!(test) { 16 } else { 1 << 11 };
/// So many runs are merged at once, with a block of each in memory.
const FAN_IN: usize = if cfg!(test) { 3 } else { 32 };

pub struct SortedRuns {
    scratch: Rc<Scratch>,
    runs: Vec<Run>,
    length: usize,
    noted_bytes: u64,
}

struct Run {
    file: BlockFile<Extents>,
    length: usize,
}

impl SortedRuns {
    pub fn new(directory: &Path) -> Self {
        let scratch = Scratch::create(directory).unwrap_or_else(DiskError::raise);
        Self { scratch, runs: Vec::new(), length: 0, noted_bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn add_run(&mut self, numbers: &mut [u128]) {
        numbers.sort_unstable();
        self.length += numbers.len();
        self.write(numbers.iter().copied());
    }

    fn write(&mut self, mut sorted: impl Iterator<Item = u128>) {
        let mut run = Run { file: self.scratch.new_file(), length: 0 };
        let (mut coder, mut block) = (Coder::default(), Vec::with_capacity(BLOCK_NUMBERS));
        loop {
            block.clear();
            block.extend(sorted.by_ref().take(BLOCK_NUMBERS).map(|number| [(number >> 64) as u64, number as u64]));
            if block.is_empty() {
                break;
            }
            coder.encode(block.as_flattened(), SHAPE, &Dictionary::default());
            run.file.append(&coder.bytes).unwrap_or_else(DiskError::raise);
            run.length += block.len();
        }
        let bytes = run.file.file.peak_bytes();
        note_on_disk(std::mem::replace(&mut self.noted_bytes, bytes), bytes);
        self.runs.push(run);
    }

    /// The runs one after the other, without those that hold the first `skipped` numbers. No run may be split by that.
    pub fn after(&self, skipped: usize) -> impl Iterator<Item = u128> {
        let (mut runs, mut passed) = (self.runs.iter(), 0);
        while passed < skipped {
            passed += runs.next().expect("no more are skipped than there are").length;
        }
        assert_eq!(passed, skipped, "a run ends there");
        runs.flat_map(|run| {
            let mut cursor = Cursor::default();
            (0..run.length).map(move |_| cursor.next(run))
        })
    }

    /// All numbers in rising order, with their repeats.
    pub fn into_sorted(mut self) -> impl Iterator<Item = u128> {
        while self.runs.len() > FAN_IN {
            // The oldest are the shortest, and no more are merged than leaves one last merge.
            let count = FAN_IN.min(self.runs.len() - FAN_IN + 1);
            let runs = self.runs.drain(..count).collect();
            self.write(merged(runs));
        }
        let mut all = merged(std::mem::take(&mut self.runs));
        std::iter::from_fn(move || {
            let _on_disk_until_the_end = &self;
            all.next()
        })
    }
}

impl Drop for SortedRuns {
    fn drop(&mut self) {
        note_on_disk(self.noted_bytes, 0);
    }
}

/// It frees the runs as it passes them.
fn merged(runs: Vec<Run>) -> impl Iterator<Item = u128> {
    let mut inputs = Vec::from_iter(runs.into_iter().map(|run| (run, Cursor::default())));
    let count = inputs.len();
    let mut next_of = move |input: usize| {
        let (run, cursor) = &mut inputs[input];
        run.length = run.length.checked_sub(1)?;
        if cursor.taken == cursor.words.len() {
            run.file.file.free_before(cursor.offset);
        }
        Some(Reverse((cursor.next(run), input)))
    };
    let mut heads = BinaryHeap::from_iter((0..count).filter_map(&mut next_of));
    std::iter::from_fn(move || {
        let mut head = heads.peek_mut()?;
        let Reverse((number, input)) = *head;
        match next_of(input) {
            Some(next) => *head = next,
            None => _ = PeekMut::pop(head),
        }
        Some(number)
    })
}

#[derive(Default)]
struct Cursor {
    /// Of the next block.
    offset: u64,
    words: Vec<u64>,
    taken: usize,
    coder: Coder,
}

impl Cursor {
    #[inline]
    fn next(&mut self, run: &Run) -> u128 {
        if self.taken == self.words.len() {
            self.offset = run.file.read(self.offset, &mut self.coder.bytes).unwrap_or_else(DiskError::raise);
            let length = self.coder.decode(SHAPE, &Dictionary::default(), &mut self.words, None);
            self.words.truncate(length);
            self.taken = 0;
        }
        self.taken += SHAPE.words;
        u128::from(self.words[self.taken - 2]) << 64 | u128::from(self.words[self.taken - 1])
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    fn random_runs(seed: u64) -> (SortedRuns, Vec<Vec<u128>>) {
        let (mut runs, mut random) = (SortedRuns::new(&std::env::temp_dir()), fastrand::Rng::with_seed(seed));
        let mut lists = vec![Vec::new(); seed as usize];
        for list in &mut lists {
            list.extend((0..random.usize(..200)).map(|_| random.u128(..) >> random.u32(..128)));
            runs.add_run(list);
        }
        (runs, lists)
    }

    #[test]
    fn runs_are_read_one_by_one_or_merged() {
        for seed in 0..30 {
            let (runs, lists) = random_runs(seed);
            let (earlier, later) = lists.split_at(lists.len() / 2);
            assert_eq!(Vec::from_iter(runs.after(earlier.concat().len())), later.concat());
            let mut all = lists.concat();
            all.sort();
            assert_eq!((runs.len(), Vec::from_iter(runs.into_sorted())), (all.len(), all));
        }
    }

    #[test]
    fn a_flipped_bit_is_raised() {
        for seed in 1..20 {
            let (runs, _) = random_runs(seed);
            let (file, mut byte) = (&runs.runs.iter().find(|run| run.length > 0).unwrap().file, [0]);
            file.file.read_exact_at(&mut byte, file.len() - 6).unwrap();
            file.file.write_all_at(&[byte[0] ^ 0x10], file.len() - 6).unwrap();
            assert!(catch_unwind(AssertUnwindSafe(|| runs.into_sorted().count())).unwrap_err().is::<DiskError>());
        }
    }
}
