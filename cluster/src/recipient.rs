//! What a worker gives its batches to, and its time while none come.

use std::time::Duration;

pub trait Recipient {
    fn receive(&mut self, words: &[u64]);

    /// Does a little of the work that is still to come, and says whether there was any. The worker has waited for
    /// `_idle` since it last did anything. No batch is read meanwhile.
    fn work_ahead(&mut self, _idle: Duration) -> bool {
        false
    }
}

impl<F: FnMut(&[u64])> Recipient for F {
    #[inline(always)]
    fn receive(&mut self, words: &[u64]) {
        self(words);
    }
}
