//! Takes records to the owners of their states. This worker's own are inserted where they lie in its tray.

use statemill_cluster::{Trays, Worker, WorkerId};
use statemill_storage::Width;

use crate::ownership::owner;
use crate::shard::Shard;
use crate::stepper::Tags;

/// The words of all trays together, unless the records are too long for that.
const ALL_WORDS: usize = 1 << 15;
const MOST_TRAY_WORDS: usize = 1 << 11;

#[derive(Default)]
pub(super) struct Router(Trays);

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
        if !self.0.can_hold(stride) {
            self.0 = Trays::new(worker.count(), (ALL_WORDS / worker.count()).min(MOST_TRAY_WORDS), stride);
        }
        self.0.deal(
            records.chunks_exact(stride),
            |record, workers| (owner(&record[..width.words()], workers), record),
            |to, records| hand_over(worker, shard, to, records),
        );
    }

    /// Hands over what the trays hold.
    pub fn empty(&mut self, worker: &mut Worker, shard: &mut Shard) {
        self.0.empty(|to, records| hand_over(worker, shard, to, records));
    }
}

#[cold]
fn hand_over(worker: &mut Worker, shard: &mut Shard, to: WorkerId, records: &[u64]) {
    if to == worker.id() { shard.receive(records) } else { worker.send(to, records) }
}
