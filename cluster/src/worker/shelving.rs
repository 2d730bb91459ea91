//! A worker's use of the [shelves](crate::shelves).

use super::{Worker, WorkerId};
use crate::rank::Kind;

impl Worker {
    /// Like [`send`](Self::send), for a record in two parts that is a good share of a batch. If it is the last that
    /// the batch is likely to take, it goes to the shelves without passing through the outbox.
    pub fn send_long(&mut self, to: WorkerId, head: &[u64], body: &[u64]) {
        let is_last = self.outboxes[to.index()].len() + 2 * body.len() > self.batch_words;
        if !(is_last && self.shelve(to.index(), [head, body])) {
            self.send_with(to, |outbox| [head, body].iter().for_each(|part| outbox.extend_from_slice(part)));
        }
    }

    /// Says whether an outbox, followed by one more record, has found a place on the shelves. Then it is empty.
    pub(super) fn shelve(&mut self, to: usize, [head, body]: [&[u64]; 2]) -> bool {
        let (to_rank, to_thread, parts) = (to / self.threads(), to % self.threads(), [&self.outboxes[to], head, body]);
        let Some(ticket) = self.rank.shelves.leave(to_rank, &parts) else { return false };
        self.traffic.sent_bytes += parts.map(size_of_val).iter().sum::<usize>() as u64;
        self.outboxes[to].clear();
        let mut words = self.empty_buffer();
        words.extend([ticket, to_thread as u64, Kind::TICKET]);
        self.sent_batches[to_rank] += 1;
        self.post(to_rank, words);
        self.measure_buffers_if_due();
        true
    }
}
