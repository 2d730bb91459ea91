//! A worker's part in the [relay](crate::relay). The first thread of each rank speaks for all of its threads.

use std::sync::atomic::Ordering;

use super::{UNDER_WAY_LIMIT, Worker};
use crate::Recipient;
use crate::rank::{Kind, Parcel, Tally, add};
use crate::relay::{Packet, Sums};

/// So many words are worth a message of their own, which spares copying them at every stage.
const DIRECT_WORDS: usize = 128;
pub(super) const SPEAKER: usize = 0;

impl Worker {
    /// Sends a record to every worker. It crosses to each rank once, and may overtake this worker's other records.
    pub(crate) fn send_to_all(&mut self, record: &[u64]) {
        let (from_rank, threads, is_relayed) = (self.rank.index, self.threads(), self.is_relayed);
        for to in self.all().filter(|to| !is_relayed || to.index() / threads == from_rank) {
            self.send(to, record);
        }
        if is_relayed {
            self.relay.packets.push(Packet::Common { from_rank, words: record.len() }.header());
            self.relay.packets.extend_from_slice(record);
        }
        if self.rank.ranks > 1 {
            let header = usize::from(is_relayed);
            self.traffic.broadcast_bytes += ((header + record.len()) * size_of::<u64>()) as u64;
        }
    }

    /// Empties the outboxes for other ranks, into messages or into packets for the speaker.
    #[inline(never)]
    pub(super) fn pack(&mut self, recipient: &mut dyn Recipient) {
        let (here, threads) = (self.rank.index, self.threads());
        for to_rank in (here + 1..self.rank.ranks).chain(0..here) {
            let workers = to_rank * threads..(to_rank + 1) * threads;
            let words: usize = self.outboxes[workers.clone()].iter().map(Vec::len).sum();
            if words >= DIRECT_WORDS {
                self.flush(workers.start, None);
                if self.under_way > UNDER_WAY_LIMIT {
                    self.receive_until(recipient, |worker| worker.under_way <= UNDER_WAY_LIMIT);
                }
            } else if words > 0 {
                for to_worker in workers {
                    let outbox = &mut self.outboxes[to_worker];
                    if !outbox.is_empty() {
                        self.relay.packets.push(Packet::Records { to_worker, words: outbox.len() }.header());
                        self.relay.packets.append(outbox);
                    }
                }
            }
            let batches = std::mem::take(&mut self.sent_batches[to_rank]);
            if batches > 0 {
                self.relay.packets.push(Packet::Count { to_rank, batches }.header());
            }
        }
        if self.thread != SPEAKER && !self.relay.packets.is_empty() {
            let spare = self.empty_buffer();
            let words = std::mem::replace(&mut self.relay.packets, spare);
            self.rank.inboxes[SPEAKER].deliver(self.parity, Parcel { words, kind: Kind::Packets });
        }
    }

    /// Takes this rank through the stages, and gives each of its threads one last parcel from all other ranks.
    #[inline(never)]
    pub(super) fn speak(&mut self, own: Tally, recipient: &mut dyn Recipient) {
        self.receive_until(recipient, |worker| worker.finished.0 + 1 == worker.threads());
        let here = add(own, self.finished.1);
        let mut sums = Sums { stride: here, rest: here };
        for stage in 0..self.relay.stages() {
            for (to_rank, words) in self.relay.depart(stage, sums, &mut self.spare) {
                self.post(to_rank, words);
            }
            self.receive_until(recipient, |worker| worker.relay.has_heard_all(stage));
            sums = self.relay.end_stage(stage);
        }
        let mut buffers: Vec<_> = (0..self.threads()).map(|_| self.empty_buffer()).collect();
        let direct = self.relay.unpack(&mut buffers);
        // A sender's batches come before its packet, and the last parcel ends the superstep.
        self.receive_until(recipient, |worker| worker.rank.batches[worker.parity].load(Ordering::Acquire) == direct);
        self.rank.batches[self.parity].store(0, Ordering::Relaxed);
        let elsewhere = add(sums.rest, here.map(u64::wrapping_neg));
        for (inbox, words) in self.rank.inboxes.iter().zip(buffers) {
            inbox.deliver(self.parity, Parcel { words, kind: Kind::Last(elsewhere) });
        }
    }
}
