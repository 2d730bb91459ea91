//! The words of the states that a worker has found in one level, and the successors of some.

use std::ops::Deref;

use statemill_storage::HugeVec;

use super::head_start::HeadStart;

/// Unlike a bare [`HugeVec`], it is used again without being zeroed.
#[derive(Default)]
pub(crate) struct Finds {
    room: HugeVec<u64>,
    length: usize,
    pub head_start: HeadStart,
}

impl Finds {
    /// Adds so many words, and gives them to be overwritten.
    pub fn grow(&mut self, words: usize) -> &mut [u64] {
        self.length += words;
        self.room.grow(self.length.saturating_sub(self.room.len()));
        &mut self.room[self.length - words..self.length]
    }

    pub fn emptied(mut self) -> Self {
        self.head_start.clear();
        Self { length: 0, ..self }
    }

    pub fn bytes(&self) -> usize {
        self.room.mapped_bytes() + self.head_start.bytes()
    }
}

impl Deref for Finds {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.room[..self.length]
    }
}
