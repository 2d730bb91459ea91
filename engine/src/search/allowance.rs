//! How much a worker may do in one slice.

use std::time::{Duration, Instant};

/// Successors are made until they fill this many words, which stay in the cache, and then sent.
pub(super) const BATCH_WORDS: usize = 4096;
/// However slow the model, other ranks hear of a signal after about this long.
const SLICE_TIME: Duration = Duration::from_millis(500);
/// A loan is worked off whatever happens, so it is at most about so much work.
const LOAN_TIME: Duration = Duration::from_millis(5);
const LOAN_BATCHES: usize = 8;

pub(super) struct Allowance {
    pub batch_words: usize,
    batches_left: usize,
    /// The end of the first batch and of the latest. A thin level never reads the clock.
    times: Option<(Instant, Instant)>,
    /// Of the latest batch, or 0 if that is not known.
    batch_time: Duration,
}

impl Allowance {
    /// For successors of so many words in all.
    pub fn new(words: usize) -> Self {
        let batch_words = words.min(BATCH_WORDS);
        Self { batch_words, batches_left: words.div_ceil(batch_words), times: None, batch_time: Duration::ZERO }
    }

    pub fn spend_batch(&mut self) {
        let now = Instant::now();
        let (first, previous) = self.times.unwrap_or((now, now));
        (self.times, self.batch_time) = (Some((first, now)), now - previous);
        self.batches_left = if now - first > SLICE_TIME { 0 } else { self.batches_left.saturating_sub(1) };
    }

    pub fn end(&mut self) {
        self.batches_left = 0;
    }

    pub fn is_spent(&self) -> bool {
        self.batches_left == 0
    }

    pub fn batches_to_lend(&self) -> usize {
        let in_time = LOAN_TIME.as_nanos().checked_div(self.batch_time.as_nanos()).unwrap_or(0) as usize;
        in_time.min(self.batches_left / 4).clamp(1, LOAN_BATCHES)
    }
}
