//! Whole lines from a reader, in one small buffer that stays in the cache. A mapped file would count as memory.

use std::io::{self, Read};

use super::grammar::Fault;

const CHUNK_BYTES: usize = 1 << 17;
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub struct Chunks<R> {
    reader: R,
    newline: u8,
    buffer: Vec<u8>,
    /// The part of the buffer that has been read but not given out.
    rest: std::ops::Range<usize>,
}

impl<R: Read> Chunks<R> {
    pub fn new(reader: R, newline: u8) -> Self {
        Self { reader, newline, buffer: vec![0; CHUNK_BYTES], rest: 0..0 }
    }

    /// The next lines; none at the end. A fault's line is the first of them.
    pub fn next(&mut self) -> Result<&[u8], Fault> {
        self.buffer.copy_within(self.rest.clone(), 0);
        let mut filled = self.rest.len();
        let end = loop {
            if filled == self.buffer.len() {
                if filled > MAX_LINE_BYTES {
                    return Err(too_long());
                }
                self.buffer.resize((2 * filled).min(MAX_LINE_BYTES + 1), 0);
            }
            let start = filled;
            match self.reader.read(&mut self.buffer[start..]) {
                Ok(0) => break filled,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(&error)),
            }
            if let Some(last) = memchr::memrchr(self.newline, &self.buffer[start..filled]) {
                break start + last + 1;
            }
        };
        self.rest = end..filled;
        Ok(&self.buffer[..end])
    }
}

pub fn too_long() -> Fault {
    Fault::new(format!("the line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20))
}

pub fn unreadable(error: &io::Error) -> Fault {
    Fault::new(format!("cannot read the file: {error}"))
}
