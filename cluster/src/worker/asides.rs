//! Words that go to one worker at once and apart from records, so that two can talk in the middle of a superstep.
//!
//! They arrive in the order they were sent, and may overtake records. Those that are still unread when the superstep ends
//! are dropped.

use super::{UNDER_WAY_LIMIT, Worker, WorkerId};
use crate::Recipient;
use crate::rank::Kind;

impl Worker {
    /// Sends the words that `write` adds to an empty buffer.
    pub fn send_aside(&mut self, to: WorkerId, write: impl FnOnce(&mut Vec<u64>)) {
        let (to_rank, to_thread) = (to.index() / self.threads(), to.index() % self.threads());
        let mut words = self.empty_buffer();
        write(&mut words);
        if to_rank == self.rank.index {
            self.rank.inboxes[to_thread].deliver_aside(self.parity, words);
        } else {
            words.extend([to_thread as u64, Kind::ASIDE]);
            self.sent_batches[to_rank] += 1;
            self.post(to_rank, words);
        }
    }

    /// The next that has arrived. Those from other ranks do so only while this rank receives.
    pub fn next_aside(&mut self) -> Option<Vec<u64>> {
        self.rank.inboxes[self.thread].asides[self.parity].pop()
    }

    fn has_aside(&self) -> bool {
        !self.rank.inboxes[self.thread].asides[self.parity].is_empty()
    }

    /// Like [`poll`](Self::poll), but may leave records unread if [`next_aside`](Self::next_aside) has one to give.
    /// Only in [shielded](Self::shielded) work, as a worker that gave up would never send what another waits for.
    pub fn poll_until_aside(&mut self, recipient: &mut impl Recipient) {
        assert!(self.abandon_flag.is_none(), "the work is shielded");
        let are_buffers_bounded = |worker: &Self| {
            let is_behind = worker.rank.inboxes[worker.thread].is_full(worker.parity);
            !is_behind && worker.crowded_threads.is_empty() && worker.under_way <= UNDER_WAY_LIMIT
        };
        self.receive_unless(recipient, |worker| worker.has_aside() && are_buffers_bounded(worker), Self::may_go_on);
    }

    /// Likewise, but it waits for one.
    pub fn await_aside(&mut self, recipient: &mut impl Recipient) {
        assert!(self.abandon_flag.is_none(), "the work is shielded");
        self.receive_unless(recipient, Self::has_aside, |_| false);
    }
}
