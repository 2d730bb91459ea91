//! Records of a fixed length, delivered with bounded buffers. A record for the sender itself is handled on the spot.

use statemill_cluster::{Worker, WorkerId};

/// How many records a worker sends between two polls.
const POLL_INTERVAL: u64 = 1024;
/// How many records a worker relays in one pair of supersteps.
const RELAY_QUOTA: usize = 1 << 16;

/// Lets a worker that is alone hear a stop in a long pass. Among others it could be handed records here, and does nothing.
pub fn hear_stop(worker: &mut Worker) {
    if worker.count() == 1 {
        worker.poll(|_| unreachable!("nothing is under way"));
    }
}

/// One superstep in which receiving a record sends nothing. Every call must be given an `arrive` that does the same.
pub struct Courier<'a, const N: usize> {
    worker: &'a mut Worker,
    me: WorkerId,
    sent: u64,
}

impl<'a, const N: usize> Courier<'a, N> {
    #[inline]
    pub fn new(worker: &'a mut Worker) -> Self {
        Self { me: worker.id(), worker, sent: 0 }
    }

    #[inline(always)]
    pub fn post(&mut self, to: WorkerId, record: [u64; N], mut arrive: impl FnMut([u64; N])) {
        if to == self.me {
            return arrive(record);
        }
        self.worker.send(to, &record);
        self.sent += 1;
        if self.sent.is_multiple_of(POLL_INTERVAL) {
            self.poll(arrive);
        }
    }

    #[inline(never)]
    fn poll(&mut self, arrive: impl FnMut([u64; N])) {
        self.worker.poll(each_record(arrive));
    }

    /// Whether any record has gone to another worker.
    pub fn has_sent(&self) -> bool {
        self.sent > 0
    }

    /// Ends the superstep, and gives the sum of everyone's tally.
    #[inline]
    pub fn finish<const T: usize>(self, tally: [u64; T], arrive: impl FnMut([u64; N])) -> [u64; T] {
        if self.worker.count() == 1 { tally } else { self.worker.finish(tally, each_record(arrive)) }
    }
}

fn each_record<const N: usize>(mut arrive: impl FnMut([u64; N])) -> impl FnMut(&[u64]) {
    move |words| words.as_chunks().0.iter().for_each(|&record| arrive(record))
}

/// Records that make two hops: `forward` turns one that arrives into at most one more, which ends in `arrive`.
pub struct TwoHops<'a, const N: usize, const M: usize, Forward, Arrive> {
    worker: &'a mut Worker,
    me: WorkerId,
    forward: Forward,
    arrive: Arrive,
    first_hops: Vec<(WorkerId, [u64; N])>,
    second_hops: Vec<(WorkerId, [u64; M])>,
    posted: usize,
}

impl<'a, const N: usize, const M: usize, Forward, Arrive> TwoHops<'a, N, M, Forward, Arrive>
where
    Forward: FnMut([u64; N]) -> Option<(WorkerId, [u64; M])>,
    Arrive: FnMut([u64; M]),
{
    pub fn new(worker: &'a mut Worker, forward: Forward, arrive: Arrive) -> Self {
        Self { me: worker.id(), worker, forward, arrive, first_hops: Vec::new(), second_hops: Vec::new(), posted: 0 }
    }

    #[inline(always)]
    pub fn post(&mut self, to: WorkerId, record: [u64; N]) {
        if to != self.me {
            self.first_hops.push((to, record));
        } else if let Some((to, record)) = (self.forward)(record) {
            if to == self.me { (self.arrive)(record) } else { self.second_hops.push((to, record)) }
        }
        self.posted += 1;
        if self.posted == RELAY_QUOTA {
            self.exchange();
        }
    }

    /// Takes a record that needs no hop.
    #[inline(always)]
    pub fn deliver(&mut self, record: [u64; M]) {
        (self.arrive)(record);
    }

    /// Returns when every worker's records have arrived.
    pub fn finish(mut self) {
        while self.exchange() {}
    }

    /// Whether any worker has more to post.
    #[inline(never)]
    fn exchange(&mut self) -> bool {
        let has_more = std::mem::take(&mut self.posted) == RELAY_QUOTA;
        let mut forward = |record| self.second_hops.extend((self.forward)(record));
        let mut courier = Courier::new(self.worker);
        self.first_hops.drain(..).for_each(|(to, record)| courier.post(to, record, &mut forward));
        let [unfinished] = courier.finish([u64::from(has_more)], forward);
        let mut courier = Courier::new(self.worker);
        self.second_hops.drain(..).for_each(|(to, record)| courier.post(to, record, &mut self.arrive));
        courier.finish([], &mut self.arrive);
        unfinished > 0
    }
}
