//! One superstep with a record for each of very many items, whose receivers are hard to predict.
//!
//! Unlike a [`Courier`](crate::Courier) it has no branch on the receiver. Records gather in [`Trays`], and are received in
//! batches.

use statemill_cluster::{Trays, Worker, WorkerId};

/// Of all trays together, unless there are too many workers for that.
const ALL_RECORDS: usize = if cfg!(test) { 8 } else { 1 << 11 };
const LEAST_TRAY_RECORDS: usize = if cfg!(test) { 2 } else { 1 << 4 };

pub(crate) struct Dealer<'a, const WORDS: usize, Receive> {
    worker: &'a mut Worker,
    receive: Receive,
    trays: Trays,
}

impl<'a, const WORDS: usize, Receive: FnMut(&[[u64; WORDS]])> Dealer<'a, WORDS, Receive> {
    pub fn new(worker: &'a mut Worker, receive: Receive) -> Self {
        let trays = Trays::new(worker.count(), (ALL_RECORDS / worker.count()).max(LEAST_TRAY_RECORDS) * WORDS, WORDS);
        Self { worker, receive, trays }
    }

    #[inline(always)]
    pub fn deal(&mut self, records: impl Iterator<Item = (WorkerId, [u64; WORDS])>) {
        let hand_over = |to, records: &[u64]| Self::hand_over(self.worker, &mut self.receive, to, records);
        self.trays.deal(records, |addressed, _| addressed, hand_over);
    }

    #[cold]
    fn hand_over(worker: &mut Worker, receive: &mut Receive, to: WorkerId, records: &[u64]) {
        if to == worker.id() {
            receive(records.as_chunks().0)
        } else {
            worker.send(to, records)
        }
        worker.poll(|words| receive(words.as_chunks().0));
    }

    pub fn finish(mut self) {
        self.trays.empty(|to, records| Self::hand_over(self.worker, &mut self.receive, to, records));
        self.worker.finish([], |words| (self.receive)(words.as_chunks().0));
    }
}
