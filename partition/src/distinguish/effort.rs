//! The work that an explanation may still take. It is counted, not timed, so that runs repeat.

use std::cell::Cell;

use super::Unexplained;

/// Keeping an item costs as much as following this many edges.
const STORING: usize = 8;

pub(super) struct Effort(Cell<u64>);

impl Effort {
    pub fn new(limit: u64) -> Self {
        Self(Cell::new(limit))
    }

    pub fn follow(&self, edges: usize) -> Result<(), Unexplained> {
        self.0.set(self.0.get().checked_sub(edges as u64).ok_or(Unexplained::Effort)?);
        Ok(())
    }

    pub fn store(&self, items: usize) -> Result<(), Unexplained> {
        self.follow(items * STORING)
    }
}
