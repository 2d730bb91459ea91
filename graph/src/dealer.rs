//! One superstep with a record for each of very many items, whose receivers are hard to predict.
//!
//! Unlike a [`Courier`](crate::Courier) it has no branch on the receiver. Records gather in a small tray for each worker,
//! this one included, and are received in batches.

use statemill_cluster::{Worker, WorkerId};

/// Of all trays together, unless there are too many workers for that.
const ALL_RECORDS: usize = if cfg!(test) { 8 } else { 1 << 11 };
const LEAST_TRAY_RECORDS: usize = if cfg!(test) { 2 } else { 1 << 4 };

pub(crate) struct Dealer<'a, const WORDS: usize, Receive> {
    worker: &'a mut Worker,
    receive: Receive,
    trays: Vec<[u64; WORDS]>,
    /// A power of two.
    tray_records: usize,
    /// For each worker, where in `trays` its next record goes.
    ends: Vec<usize>,
}

impl<'a, const WORDS: usize, Receive: FnMut(&[[u64; WORDS]])> Dealer<'a, WORDS, Receive> {
    pub fn new(worker: &'a mut Worker, receive: Receive) -> Self {
        let tray_records = (ALL_RECORDS / worker.count()).max(LEAST_TRAY_RECORDS).next_power_of_two();
        let trays = statemill_storage::memory::pinned(|| vec![[0; WORDS]; worker.count() * tray_records]);
        let ends = (0..worker.count()).map(|to| to * tray_records).collect();
        Self { worker, receive, trays, tray_records, ends }
    }

    #[inline(always)]
    pub fn deal(&mut self, records: impl Iterator<Item = (WorkerId, [u64; WORDS])>) {
        let (trays, ends, length) = (&mut self.trays[..], &mut self.ends[..], self.tray_records);
        for (to, record) in records {
            let end = &mut ends[to.index()];
            trays[*end] = record;
            *end += 1;
            if *end & (length - 1) == 0 {
                *end -= length;
                Self::hand_over(self.worker, &mut self.receive, to, &trays[*end..][..length]);
            }
        }
    }

    #[cold]
    fn hand_over(worker: &mut Worker, receive: &mut Receive, to: WorkerId, records: &[[u64; WORDS]]) {
        if to == worker.id() {
            receive(records)
        } else {
            worker.send(to, records.as_flattened())
        }
        worker.poll(|words| receive(words.as_chunks().0));
    }

    pub fn finish(mut self) {
        for (to, &end) in self.worker.all().zip(&self.ends) {
            let records = &self.trays[to.index() * self.tray_records..end];
            if !records.is_empty() {
                Self::hand_over(self.worker, &mut self.receive, to, records);
            }
        }
        self.worker.finish([], |words| (self.receive)(words.as_chunks().0));
    }
}
