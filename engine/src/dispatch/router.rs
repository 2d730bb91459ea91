//! Takes records to the owners of their states.
//!
//! They first gather in a small tray for each worker, which stays in this core's cache. A full tray is copied to its
//! outbox whole, and this worker's own is inserted where it lies.

use statemill_cluster::{Worker, WorkerId};
use statemill_storage::Width;

use super::dealing::deal;
use crate::shard::Shard;
use crate::stepper::Tags;

/// The words of all trays together, unless the records are too long for that.
const ALL_WORDS: usize = 1 << 15;
const MOST_TRAY_WORDS: usize = 1 << 11;

#[derive(Default)]
pub(super) struct Router {
    trays: Vec<u64>,
    /// A power of two.
    tray_words: usize,
    /// For each worker, where in `trays` its next record goes.
    ends: Vec<usize>,
}

impl Router {
    /// The records may get longer only after [`empty`](Self::empty).
    #[inline]
    pub fn route(&mut self, worker: &mut Worker, shard: &mut Shard, width: impl Width, records: &[u64]) {
        match shard.tags {
            _ if worker.count() == 1 => shard.receive(records),
            Tags::None => self.deal::<0>(worker, shard, width, records),
            Tags::Source => self.deal::<1>(worker, shard, width, records),
            Tags::SourceAndAction => self.deal::<2>(worker, shard, width, records),
        }
    }

    #[inline(never)]
    fn deal<const TAGS: usize>(&mut self, worker: &mut Worker, shard: &mut Shard, width: impl Width, records: &[u64]) {
        let stride = width.words() + TAGS;
        if stride >= self.tray_words {
            self.lay_out(worker.count(), stride);
        }
        let (trays, ends, last_word) = (&mut self.trays[..], &mut self.ends[..], self.tray_words - 1);
        deal(width, stride, ends, records, |record, to, start| {
            let end = start + stride;
            trays[start..end].copy_from_slice(record);
            if end & last_word <= last_word - stride {
                return (end, false);
            }
            hand_over(worker, shard, to, &trays[end & !last_word..end]);
            (end & !last_word, false)
        });
    }

    #[cold]
    fn lay_out(&mut self, workers: usize, stride: usize) {
        self.tray_words = (ALL_WORDS / workers).min(MOST_TRAY_WORDS).max(stride + 1).next_power_of_two();
        self.trays = statemill_storage::memory::pinned(|| vec![0; workers * self.tray_words]);
        self.ends = (0..workers).map(|to| to * self.tray_words).collect();
    }

    /// Hands over what the trays hold.
    pub fn empty(&mut self, worker: &mut Worker, shard: &mut Shard) {
        for (to, end) in worker.all().zip(&mut self.ends) {
            let start = to.index() * self.tray_words;
            if *end > start {
                hand_over(worker, shard, to, &self.trays[start..std::mem::replace(end, start)]);
            }
        }
    }
}

#[cold]
fn hand_over(worker: &mut Worker, shard: &mut Shard, to: WorkerId, records: &[u64]) {
    if to == worker.id() { shard.receive(records) } else { worker.send(to, records) }
}
