//! A compressed, checksummed file of words, written once and read from its start.
//!
//! A block holds the first bytes of its words, then their second bytes, and so on: that is what compresses. Before them
//! stands the number of words in earlier blocks, and a block without words ends the file.

use std::path::Path;

use crate::DiskError;
use crate::segment_blocks::BlockFile;

const BLOCK_WORDS: usize = 1 << 14;
const WORD: usize = size_of::<u64>();

pub struct SegmentWriter {
    file: BlockFile,
    held: Vec<u64>,
    written: u64,
    plain: Vec<u8>,
}

impl SegmentWriter {
    pub fn create(path: &Path) -> Result<Self, DiskError> {
        Ok(Self { file: BlockFile::create(path)?, held: Vec::new(), written: 0, plain: Vec::new() })
    }

    #[inline]
    pub fn write(&mut self, words: &[u64]) -> Result<(), DiskError> {
        for part in words.chunks(BLOCK_WORDS) {
            self.held.extend_from_slice(part);
            if self.held.len() >= BLOCK_WORDS {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), DiskError> {
        self.plain.clear();
        self.plain.extend(self.written.to_le_bytes());
        for byte in 0..WORD {
            self.plain.extend(self.held.iter().map(|word| (word >> (8 * byte)) as u8));
        }
        self.written += self.held.len() as u64;
        self.held.clear();
        self.file.append(&self.plain).map(drop)
    }

    /// Returns when the file is whole and on the disk, with its size in bytes.
    pub fn finish(mut self) -> Result<u64, DiskError> {
        if !self.held.is_empty() {
            self.flush()?;
        }
        self.flush()?;
        self.file.sync()?;
        Ok(self.file.len())
    }
}

pub struct SegmentReader {
    file: BlockFile,
    /// Of the next block, unless the last has been read.
    offset: Option<u64>,
    words_before: u64,
    block: Vec<u64>,
    taken: usize,
    plain: Vec<u8>,
}

impl SegmentReader {
    pub fn open(path: &Path) -> Result<Self, DiskError> {
        let file = BlockFile::open(path)?;
        Ok(Self { file, offset: Some(0), words_before: 0, block: Vec::new(), taken: 0, plain: Vec::new() })
    }

    /// The next words, however many come in one piece, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<&[u64]>, DiskError> {
        if self.is_at_end()? {
            return Ok(None);
        }
        Ok(Some(&self.block[std::mem::replace(&mut self.taken, self.block.len())..]))
    }

    /// Fills `words`. It is an error if fewer are left.
    #[inline]
    pub fn read(&mut self, mut words: &mut [u64]) -> Result<(), DiskError> {
        while !words.is_empty() {
            if self.is_at_end()? {
                return Err(self.file.damaged("it holds too little"));
            }
            let part;
            (part, words) = words.split_at_mut(words.len().min(self.block.len() - self.taken));
            part.copy_from_slice(&self.block[self.taken..][..part.len()]);
            self.taken += part.len();
        }
        Ok(())
    }

    pub fn read_to_end(mut self) -> Result<Vec<u64>, DiskError> {
        let mut words = Vec::new();
        while let Some(block) = self.next_block()? {
            words.extend_from_slice(block);
        }
        Ok(words)
    }

    #[inline]
    pub fn is_at_end(&mut self) -> Result<bool, DiskError> {
        if self.taken == self.block.len()
            && let Some(offset) = self.offset
        {
            self.load(offset)?;
        }
        Ok(self.taken == self.block.len())
    }

    fn load(&mut self, offset: u64) -> Result<(), DiskError> {
        let next = self.file.read(offset, &mut self.plain)?;
        let Some(planes) = self.plain.strip_prefix(&self.words_before.to_le_bytes()) else {
            return Err(self.file.damaged("a block is out of place"));
        };
        self.block.clear();
        self.block.resize(planes.len() / WORD, 0);
        for (byte, plane) in planes.chunks_exact(self.block.len().max(1)).take(WORD).enumerate() {
            self.block.iter_mut().zip(plane).for_each(|(word, &part)| *word |= u64::from(part) << (8 * byte));
        }
        self.words_before += self.block.len() as u64;
        (self.taken, self.offset) = (0, (!self.block.is_empty()).then_some(next));
        if self.offset.is_none() && next != self.file.len() {
            return Err(self.file.damaged("it goes on past its end"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_gives_what_was_written_or_an_error_that_names_it() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let path = folder.path().join("words");
        let read = || SegmentReader::open(&path).and_then(SegmentReader::read_to_end);
        for length in [0, 1, BLOCK_WORDS, 3 * BLOCK_WORDS + 5] {
            let words: Vec<_> = (0..length).map(|_| random.u64(..) >> random.u32(..64)).collect();
            let mut writer = SegmentWriter::create(&path).unwrap();
            words.chunks(1000).for_each(|part| writer.write(part).unwrap());
            writer.finish().unwrap();
            assert_eq!(read().unwrap(), words);
            let whole = std::fs::read(&path).unwrap();
            for cut in (1..40).chain([whole.len() / 2, whole.len()]) {
                std::fs::write(&path, &whole[..whole.len().saturating_sub(cut)]).unwrap();
                assert_eq!(read().unwrap_err().path, path);
                let mut flipped = whole.clone();
                flipped[random.usize(..whole.len())] ^= 1 << random.u32(..8);
                std::fs::write(&path, flipped).unwrap();
                assert!(read().map_or_else(|error| error.path == path, |found| found == words));
            }
        }
    }
}
