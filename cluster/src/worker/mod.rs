//! One worker's side of the batched exchange.
//!
//! Sending never blocks. A worker that is ahead waits in [`Worker::poll`] instead, where it also receives, so
//! buffers stay bounded and two fast senders cannot block each other.

mod asides;
mod relaying;
mod reporting;
mod shelving;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::reporting::Traffic;
use crate::Recipient;
use crate::rank::{Inbox, Kind, Parcel, Rank, TALLY_WORDS, Tally, add};
use crate::relay::Relay;
use crate::transport::{Message, Parity};
use crate::waiting::Waiting;

/// The words that one worker's outboxes hold together, unless that would make messages too small to be worth sending.
const OUTBOX_WORDS: usize = 1 << 17;
/// A message has a batch for each thread of its rank.
const LEAST_MESSAGE_WORDS: usize = 512;
const BATCH_WORDS: std::ops::RangeInclusive<usize> = 16..=4096;
/// A worker with more messages than this under way waits.
const UNDER_WAY_LIMIT: usize = 48;
const ABANDONING: usize = TALLY_WORDS - 1;

/// Workers are numbered rank by rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkerId(pub u32);

impl WorkerId {
    /// The worker that speaks for the job.
    pub const LEADER: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Worker {
    rank: Arc<Rank>,
    thread: usize,
    /// One for each worker of the job.
    outboxes: Vec<Vec<u64>>,
    batch_words: usize,
    spare: Vec<Vec<u64>>,
    /// A little more than a full inbox leaves.
    spare_limit: usize,
    /// Threads of this rank whose inbox this worker has filled.
    crowded_threads: Vec<usize>,
    under_way: usize,
    under_way_words: usize,
    /// How many more batches go before the buffers are measured again.
    until_measuring: usize,
    /// Whether supersteps end by the relay. Otherwise each worker tells every other, which is quickest among few.
    is_relayed: bool,
    relay: Relay,
    /// For each rank, in this superstep.
    sent_batches: Vec<usize>,
    parity: Parity,
    /// How many last parcels have come in this superstep, and the sum of their tallies.
    finished: (usize, Tally),
    traffic: Traffic,
    waiting: Waiting,
    pub(crate) abandon_flag: Option<Arc<AtomicBool>>,
}

impl Worker {
    pub(crate) fn new(rank: Arc<Rank>, thread: usize, parity: Parity) -> Self {
        let count = rank.ranks * rank.threads();
        rank.inboxes[thread].owner.get_or_init(std::thread::current);
        let batch_words = (OUTBOX_WORDS / count).max(LEAST_MESSAGE_WORDS / rank.threads());
        Self {
            is_relayed: rank.ranks > 1 && count > 2,
            relay: Relay::new(rank.index, rank.ranks, rank.threads()),
            sent_batches: vec![0; rank.ranks],
            spare_limit: rank.inboxes[thread].limit * 4 / 3,
            rank,
            thread,
            outboxes: vec![Vec::new(); count],
            batch_words: batch_words.clamp(*BATCH_WORDS.start(), *BATCH_WORDS.end()),
            spare: Vec::new(),
            crowded_threads: Vec::new(),
            under_way: 0,
            under_way_words: 0,
            until_measuring: 0,
            parity,
            finished: Default::default(),
            traffic: Traffic::default(),
            waiting: Waiting::default(),
            abandon_flag: None,
        }
    }

    /// The only worker of a job of its own, for finishing a small remainder without paying for rounds.
    pub fn alone(&self) -> Self {
        let rank = Rank {
            index: 0,
            ranks: 1,
            inboxes: vec![Inbox::new(1).into()],
            batches: Default::default(),
            transport: None,
            shelves: Arc::default(),
            crowded: false,
            failed: self.rank.failed.clone(),
            progress: self.rank.progress.clone(),
        };
        Self::new(Arc::new(rank), 0, 0)
    }

    #[inline]
    pub fn id(&self) -> WorkerId {
        WorkerId((self.rank.index * self.rank.threads() + self.thread) as u32)
    }

    pub fn is_leader(&self) -> bool {
        self.id() == WorkerId::LEADER
    }

    /// The number of workers in the job.
    #[inline]
    pub fn count(&self) -> usize {
        self.outboxes.len()
    }

    pub fn all(&self) -> impl Iterator<Item = WorkerId> + use<> {
        (0..self.count() as u32).map(WorkerId)
    }

    /// The number of workers in each rank.
    pub fn threads(&self) -> usize {
        self.rank.threads()
    }

    pub(crate) fn parity(&self) -> Parity {
        self.parity
    }

    /// Sends a record to any worker, this one included. It arrives in this superstep, whole.
    /// Call [`poll`](Self::poll) at least every few thousand records.
    #[inline]
    pub fn send(&mut self, to: WorkerId, record: &[u64]) {
        self.send_with(to, |outbox| outbox.extend_from_slice(record));
    }

    /// Like [`send`](Self::send), for a record that `append` adds to the end of the buffer it is given.
    #[inline]
    pub fn send_with(&mut self, to: WorkerId, append: impl FnOnce(&mut Vec<u64>)) {
        let outbox = &mut self.outboxes[to.index()];
        append(outbox);
        if outbox.len() >= self.batch_words {
            self.dispatch(to.index());
        }
    }

    /// Lets the records for another worker leave now, and not once they fill a batch.
    pub fn hurry(&mut self, to: WorkerId) {
        if !self.outboxes[to.index()].is_empty() {
            self.dispatch(to.index());
        }
    }

    /// Calls `receive` with each batch of records that has arrived, and waits if this worker is too far ahead.
    /// A batch may hold the records of several senders.
    pub fn poll(&mut self, mut receive: impl FnMut(&[u64])) {
        if self.should_abandon() {
            self.finish([], |_| {});
        }
        self.receive_until(&mut receive, Self::may_go_on);
    }

    fn may_go_on(&mut self) -> bool {
        self.crowded_threads.retain(|&thread| self.rank.inboxes[thread].is_full(self.parity));
        self.crowded_threads.is_empty() && self.under_way <= UNDER_WAY_LIMIT
    }

    /// Ends the superstep: calls `receive` with every batch still to come, and returns when all workers have finished
    /// sending. The result is the sum of everyone's `tally` (up to four numbers), which costs no further round.
    pub fn finish<const N: usize>(&mut self, tally: [u64; N], mut receive: impl FnMut(&[u64])) -> [u64; N] {
        self.finish_with(tally, &mut receive)
    }

    /// Likewise, for a recipient that may work ahead.
    pub fn finish_with<const N: usize>(&mut self, tally: [u64; N], recipient: &mut impl Recipient) -> [u64; N] {
        const { assert!(N < TALLY_WORDS) };
        let mut own: Tally = std::array::from_fn(|index| tally.get(index).copied().unwrap_or(0));
        own[ABANDONING] = self.should_abandon().into();
        let (me, threads) = (self.id().index(), self.threads());
        let mut told = 0..self.count();
        if self.is_relayed {
            self.pack(recipient);
            told = me - self.thread..me - self.thread + threads;
        }
        for to in (me + 1..told.end).chain(told.start..me) {
            self.flush(to, Some(own));
        }
        if !self.outboxes[me].is_empty() {
            recipient.receive(&self.outboxes[me]);
            self.outboxes[me].clear();
        }
        if self.is_relayed && self.thread == relaying::SPEAKER {
            self.speak(own, recipient);
        }
        let last_parcels = told.len() - 1 + usize::from(self.is_relayed);
        // MPI moves a message only inside its calls, so a worker stays until its own have gone.
        self.receive_until(recipient, |worker| worker.finished.0 == last_parcels && worker.under_way == 0);
        while self.next_aside().is_some() {}
        self.parity ^= 1;
        self.traffic.supersteps += 1;
        self.crowded_threads.clear();
        let (_, others) = std::mem::take(&mut self.finished);
        if own[ABANDONING] + others[ABANDONING] > 0 {
            self.abandon();
        }
        std::array::from_fn(|index| own[index].wrapping_add(others[index]))
    }

    /// Lets an outbox leave in the middle of a superstep.
    #[cold]
    fn dispatch(&mut self, to: usize) {
        if !self.shelve(to, [&[], &[]]) {
            self.flush(to, None);
        }
    }

    /// Hands over the outbox for a worker of this rank, or all outboxes for another rank.
    #[cold]
    fn flush(&mut self, to: usize, tally: Option<Tally>) {
        let threads = self.threads();
        let (to_rank, to_thread) = (to / threads, to % threads);
        let mut spare = self.empty_buffer();
        if self.is_relayed {
            // Or in time every outbox would be as large as the largest message of the relay.
            spare.shrink_to(2 * self.batch_words * threads);
        }
        if to_rank == self.rank.index {
            let inbox = &self.rank.inboxes[to_thread];
            let words = std::mem::replace(&mut self.outboxes[to], spare);
            inbox.deliver(self.parity, Parcel { words, kind: tally.map_or(Kind::Records, Kind::Last) });
            if tally.is_none() && inbox.is_full(self.parity) {
                self.crowded_threads.push(to_thread);
            }
        } else {
            let words = Rank::seal(&mut self.outboxes[to_rank * threads..][..threads], tally, spare);
            self.sent_batches[to_rank] += 1;
            self.post(to_rank, words);
        }
        if tally.is_none() {
            self.measure_buffers_if_due();
        }
    }

    fn empty_buffer(&mut self) -> Vec<u64> {
        let mut buffer = self.spare.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }

    fn post(&mut self, to_rank: usize, words: Vec<u64>) {
        self.traffic.sent_bytes += size_of_val(&words[..]) as u64;
        self.traffic.messages += 1;
        self.under_way += 1;
        self.under_way_words += words.capacity();
        let transport = self.rank.transport.as_ref().expect("several ranks have a transport");
        transport.lock().send(self.thread, Message { to_rank, parity: self.parity, words });
    }

    fn receive_until(&mut self, recipient: &mut (impl Recipient + ?Sized), done: impl FnMut(&mut Self) -> bool) {
        self.receive_unless(recipient, |_| false, done);
    }

    /// It is `done` only with an empty inbox, but is `called_away` between any two parcels.
    fn receive_unless(
        &mut self,
        recipient: &mut (impl Recipient + ?Sized),
        called_away: impl Fn(&Self) -> bool,
        mut done: impl FnMut(&mut Self) -> bool,
    ) {
        loop {
            self.drive_transport();
            while !called_away(self)
                && let Some(Parcel { words, kind }) = self.rank.inboxes[self.thread].parcels[self.parity].pop()
            {
                self.waiting.resume();
                match kind {
                    Kind::Packets => self.relay.packets.extend_from_slice(&words),
                    Kind::Stage => self.relay.arrive(&words),
                    Kind::Ticket => self.rank.shelves.redeem(words[0], |words| recipient.receive(words)),
                    _ if words.is_empty() => {}
                    _ => recipient.receive(&words),
                }
                if let Kind::Last(tally) = kind {
                    self.finished = (self.finished.0 + 1, add(self.finished.1, tally));
                }
                if self.spare.len() < self.spare_limit {
                    self.spare.push(words);
                }
            }
            if called_away(self) || done(self) {
                return self.waiting.resume();
            }
            if self.rank.failed.load(Ordering::Relaxed) {
                // Without a second message: the worker that failed has given the cause.
                std::panic::resume_unwind(Box::new("another worker has failed"));
            }
            self.waiting.pause(self.rank.crowded, |idle| recipient.work_ahead(idle));
        }
    }

    fn drive_transport(&mut self) {
        if let Some(mut transport) = self.rank.transport.as_ref().and_then(|transport| transport.try_lock()) {
            if self.under_way > 0 {
                let before = self.spare.len();
                self.under_way = transport.under_way(self.thread, &mut self.spare);
                let gone: usize = self.spare[before..].iter().map(Vec::capacity).sum();
                self.under_way_words = if self.under_way == 0 { 0 } else { self.under_way_words.saturating_sub(gone) };
                self.spare.truncate(self.spare_limit);
            }
            self.rank.collect(&mut **transport, self.parity, &mut self.spare);
        }
    }
}
