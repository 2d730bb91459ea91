//! The words that compiled code works on: the record of the source state, a word for each transient cell, and three
//! words through which it talks with its caller.

use super::Source;

/// A function returns this, instead of the place for the next successor, when it gives up. It is above every limit.
pub(super) const GIVEN_UP: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub(super) struct FrameShape {
    pub record_words: usize,
    transient_words: usize,
}

impl FrameShape {
    pub fn new(source: &Source<'_>) -> Self {
        Self { record_words: source.record_words, transient_words: source.layout.model().transient_cells() }
    }

    pub fn transients(self) -> std::ops::Range<usize> {
        self.record_words..self.limit()
    }

    /// Holds the address that the place for the next successor may not pass when a function is entered or returns.
    pub fn limit(self) -> usize {
        self.record_words + self.transient_words
    }

    /// Is set to 1 when an assertion fails.
    pub fn failed_assertion(self) -> usize {
        self.limit() + 1
    }

    /// Receives the value of a probe.
    pub fn result(self) -> usize {
        self.limit() + 2
    }

    pub fn words(self) -> usize {
        self.limit() + 3
    }
}
