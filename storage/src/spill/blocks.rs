//! Short blocks on disk, by number. Neighbours are written and read together, as a system call costs more than a block.
//!
//! A block is its bytes or a zstd frame of them, then two little-endian 32-bit numbers: their length if they are
//! compressed and otherwise 0, and a CRC-32 of all that, which starts from the number of the block.

use std::ops::Range;

use super::scratch::{Extents, Scratch};
use crate::DiskError;
use crate::segment_blocks::BlockFile;

/// About so much is written or read at once.
const SPAN_BYTES: u64 = if cfg!(test) { 1 << 8 } else { 1 << 15 };
/// Reading so much in vain costs as much as another call.
const GAP_BYTES: u64 = if cfg!(test) { 1 << 6 } else { 1 << 12 };

pub(super) struct Blocks {
    file: BlockFile<Extents>,
    /// Where each block starts, and the last ends.
    offsets: Vec<u64>,
    unwritten: Vec<u8>,
}

/// Neighbouring blocks as they lie on disk.
#[derive(Default)]
pub(super) struct Span {
    pub blocks: Range<usize>,
    bytes: Vec<u8>,
}

fn checksum(block: usize, bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(block as u32);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

impl Blocks {
    pub fn new(scratch: &std::rc::Rc<Scratch>) -> Self {
        Self { file: scratch.new_file(), offsets: vec![0], unwritten: Vec::new() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn append(&mut self, plain: &[u8], compresses: bool) {
        let start = self.unwritten.len();
        if compresses {
            self.file.compress(plain, &mut self.unwritten).unwrap_or_else(DiskError::raise);
        } else {
            self.unwritten.extend_from_slice(plain);
        }
        self.unwritten.extend((u32::from(compresses) * plain.len() as u32).to_le_bytes());
        self.unwritten.extend(checksum(self.len(), &self.unwritten[start..]));
        self.offsets.push(self.file.len() + self.unwritten.len() as u64);
        if self.unwritten.len() as u64 >= SPAN_BYTES {
            self.write();
        }
    }

    fn write(&mut self) {
        self.file.append_bytes(&self.unwritten).unwrap_or_else(DiskError::raise);
        self.unwritten.clear();
    }

    /// Must come before any is read.
    pub fn close(&mut self) {
        self.write();
        self.unwritten = Vec::new();
        self.offsets.shrink_to_fit();
    }

    /// Whether a read of `blocks` had better go on to the `later` block.
    #[inline]
    pub fn reaches(&self, blocks: &Range<usize>, later: usize) -> bool {
        later < self.len()
            && self.offsets[later] - self.offsets[blocks.end] <= GAP_BYTES
            && self.offsets[later + 1] - self.offsets[blocks.start] <= SPAN_BYTES
    }

    pub fn read(&self, blocks: Range<usize>, span: &mut Span) {
        let (start, end) = (self.offsets[blocks.start], self.offsets[blocks.end]);
        let length = (end - start) as usize;
        span.bytes.resize(span.bytes.len().max(length), 0);
        self.file.read_bytes(start, &mut span.bytes[..length]).unwrap_or_else(DiskError::raise);
        span.blocks = blocks;
    }

    /// Reads from `first` on, and frees the blocks before it.
    pub fn consume(&mut self, first: usize, span: &mut Span) {
        self.file.file.free_before(self.offsets[first]);
        let end = (first + 1..).find(|&end| !self.reaches(&(first..end), end));
        self.read(first..end.expect("the blocks end"), span);
    }

    /// Verifies a block of `span`, and gives its bytes.
    pub fn unpack(&self, span: &Span, block: usize, plain: &mut Vec<u8>) {
        let place = |block: usize| (self.offsets[block] - self.offsets[span.blocks.start]) as usize;
        let (checked, sum) = span.bytes[place(block)..place(block + 1)].split_last_chunk().expect("it has a checksum");
        if checksum(block, checked) != *sum {
            return self.file.damaged("a block fails its checksum").raise();
        }
        let (stored, length) = checked.split_last_chunk().expect("it has a length");
        match u32::from_le_bytes(*length) {
            0 => stored.clone_into(plain),
            length => {
                plain.resize(length as usize, 0);
                self.file.decompress(stored, plain).unwrap_or_else(DiskError::raise);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_block_is_what_was_written_and_a_flipped_bit_in_it_is_raised() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut blocks = Blocks::new(&Scratch::create(&std::env::temp_dir()).unwrap());
        let written = Vec::from_iter((0..60).map(|_| Vec::from_iter((0..random.u8(1..)).map(|_| random.u8(..3)))));
        written.iter().for_each(|plain| blocks.append(plain, random.bool()));
        blocks.close();
        for (block, expected) in written.iter().enumerate() {
            let read = || {
                let (mut span, mut plain) = Default::default();
                blocks.read(block / 2..block + 1, &mut span);
                blocks.unpack(&span, block, &mut plain);
                plain
            };
            assert_eq!(read(), *expected);
            let (at, mut byte) = (random.u64(blocks.offsets[block]..blocks.offsets[block + 1]), [0]);
            blocks.file.file.read_exact_at(&mut byte, at).unwrap();
            blocks.file.file.write_all_at(&[byte[0] ^ 1 << random.u32(..8)], at).unwrap();
            assert!(catch_unwind(AssertUnwindSafe(read)).unwrap_err().is::<DiskError>());
        }
    }
}
