//! What the threads of one rank share: their inboxes, and the transport to other ranks.
//!
//! The last word of a message between ranks tells its [`Kind`]. A batch is the records for each thread of the receiving
//! rank, one section after another, then the length of each section, and the sender's tally if it is its last.
//! An aside ends in the thread that it is for, and so does the ticket for a batch on the [shelves](crate::shelves).

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use crossbeam_queue::SegQueue;
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::ProgressBoard;
use crate::shelves::Shelves;
use crate::transport::{Parity, Transport};

/// The caller's four, and how many workers abandon their work.
pub(crate) const TALLY_WORDS: usize = 5;
pub(crate) type Tally = [u64; TALLY_WORDS];

pub(crate) fn add(one: Tally, other: Tally) -> Tally {
    std::array::from_fn(|index| one[index].wrapping_add(other[index]))
}

/// An inbox with more parcels than its limit makes its senders wait. It may have one for so much of its thread's budget.
const INBOX_LIMIT: RangeInclusive<usize> = 8..=48;
const BUDGET_A_PARCEL: usize = 1 << 20;

pub(crate) struct Parcel {
    pub words: Vec<u64>,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Records,
    /// A sender's last records of the superstep.
    Last(Tally),
    /// The ticket for records on the shelves.
    Ticket,
    /// From another thread, for the relay.
    Packets,
    /// From another rank's relay.
    Stage,
}

impl Kind {
    const RECORDS: u64 = 0;
    const LAST: u64 = 1;
    pub const STAGE: u64 = 2;
    pub const ASIDE: u64 = 3;
    pub const TICKET: u64 = 4;
}

pub(crate) struct Inbox {
    pub limit: usize,
    pub parcels: [SegQueue<Parcel>; 2],
    pub asides: [SegQueue<Vec<u64>>; 2],
    pub owner: OnceLock<Thread>,
}

impl Inbox {
    /// For one of so many threads.
    pub fn new(threads: usize) -> Self {
        let share = statemill_storage::memory::budget().map_or(usize::MAX, |budget| budget.bytes / threads);
        let limit = (share / BUDGET_A_PARCEL).clamp(*INBOX_LIMIT.start(), *INBOX_LIMIT.end());
        let (parcels, asides, owner) = Default::default();
        Self { limit, parcels, asides, owner }
    }

    pub fn deliver(&self, parity: Parity, parcel: Parcel) {
        self.parcels[parity].push(parcel);
        self.wake();
    }

    pub fn deliver_aside(&self, parity: Parity, words: Vec<u64>) {
        self.asides[parity].push(words);
        self.wake();
    }

    fn wake(&self) {
        if let Some(owner) = self.owner.get() {
            owner.unpark();
        }
    }

    pub fn is_full(&self, parity: Parity) -> bool {
        self.parcels[parity].len() > self.limit
    }
}

pub(crate) type SharedTransport = Arc<Mutex<Box<dyn Transport>>>;

pub(crate) struct Rank {
    pub index: usize,
    pub ranks: usize,
    pub inboxes: Vec<CachePadded<Inbox>>,
    /// For each parity, how many batches and asides from other ranks are in the inboxes. The relay takes it back to 0.
    pub batches: CachePadded<[AtomicUsize; 2]>,
    pub transport: Option<SharedTransport>,
    pub shelves: Arc<Shelves>,
    /// Whether workers outnumber cores, so that spinning would keep another from running.
    pub crowded: bool,
    /// Set when a worker of this process has panicked, so that the others stop waiting for it.
    pub failed: Arc<AtomicBool>,
    pub progress: Arc<ProgressBoard>,
}

impl Rank {
    pub fn threads(&self) -> usize {
        self.inboxes.len()
    }

    /// Makes one message of the sections, which are left empty. `spare` is an empty buffer.
    pub fn seal(sections: &mut [Vec<u64>], tally: Option<Tally>, spare: Vec<u64>) -> Vec<u64> {
        let mut words = std::mem::replace(&mut sections[0], spare);
        let first_length = words.len() as u64;
        sections[1..].iter().for_each(|section| words.extend_from_slice(section));
        words.push(first_length);
        for section in &mut sections[1..] {
            words.push(section.len() as u64);
            section.clear();
        }
        match tally {
            Some(tally) => words.extend(tally.into_iter().chain([Kind::LAST])),
            None => words.push(Kind::RECORDS),
        }
        words
    }

    /// Hands the messages that have arrived to the threads they are for, unless one of those is behind.
    pub fn collect(&self, transport: &mut dyn Transport, parity: Parity, spare: &mut Vec<Vec<u64>>) {
        while !self.inboxes.iter().any(|inbox| inbox.is_full(parity)) {
            let mut words = spare.pop().unwrap_or_default();
            if !transport.receive(parity, &mut words) {
                return spare.push(words);
            }
            match words.pop() {
                Some(Kind::STAGE) => self.inboxes[0].deliver(parity, Parcel { words, kind: Kind::Stage }),
                Some(Kind::LAST) => {
                    let tally = *words.last_chunk().expect("a last message has a tally");
                    words.truncate(words.len() - TALLY_WORDS);
                    self.unseal(words, Kind::Last(tally), parity, spare);
                }
                Some(Kind::ASIDE) => {
                    let thread = words.pop().expect("an aside has an address") as usize;
                    self.inboxes[thread].deliver_aside(parity, words);
                    self.batches[parity].fetch_add(1, Ordering::Release);
                }
                Some(Kind::TICKET) => {
                    let thread = words.pop().expect("a ticket has an address") as usize;
                    self.inboxes[thread].deliver(parity, Parcel { words, kind: Kind::Ticket });
                    self.batches[parity].fetch_add(1, Ordering::Release);
                }
                _ => {
                    self.unseal(words, Kind::Records, parity, spare);
                    self.batches[parity].fetch_add(1, Ordering::Release);
                }
            }
        }
    }

    fn unseal(&self, mut words: Vec<u64>, kind: Kind, parity: Parity, spare: &mut Vec<Vec<u64>>) {
        let (records, lengths) = words.split_at(words.len() - self.threads());
        let first_length = lengths[0] as usize;
        let mut others = &records[first_length..];
        for (inbox, &length) in self.inboxes.iter().zip(lengths).skip(1) {
            let mut section = spare.pop().unwrap_or_default();
            section.clear();
            section.extend_from_slice(others.split_off(..length as usize).expect("the lengths add up"));
            inbox.deliver(parity, Parcel { words: section, kind });
        }
        words.truncate(first_length);
        self.inboxes[0].deliver(parity, Parcel { words, kind });
    }
}
