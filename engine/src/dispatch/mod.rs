//! The way of successors from the worker that made them to the shards of their owners.

mod bundle;
mod finds;
mod flags;
mod head_start;
mod inquiries;
mod router;

use statemill_cluster::Worker;
use statemill_storage::Width;

use crate::shard::Shard;
use crate::sieve::Sieve;
use crate::stepper::Tags;
pub(crate) use bundle::are_bundles_fit;
pub(crate) use finds::Finds;
use inquiries::Inquiries;
use router::Router;

/// How many states of `words` words go to a table at once. It probes long batches best, while they stay in the cache.
fn batch_states(words: usize) -> usize {
    if cfg!(debug_assertions) { 4 } else { (4096 / words).clamp(1, 1024) }
}

#[derive(Default)]
pub(crate) struct Dispatcher {
    sieve: Sieve,
    /// Its first `passed_words` are states that the sieve has let through.
    passed: Vec<u64>,
    passed_words: usize,
    router: Router,
    /// In the place of the router, while finds are kept. All workers have them, or none.
    inquiries: Option<Inquiries>,
}

impl Dispatcher {
    /// The records may get longer only after [`empty`](Self::empty).
    #[inline]
    pub fn send(&mut self, worker: &mut Worker, shard: &mut Shard, width: impl Width, records: &[u64]) {
        // An edge must arrive even if its target has, so its owner does the sieving.
        if shard.tags != Tags::None {
            return self.router.route(worker, shard, width, records);
        }
        self.passed.resize(self.passed.len().max(self.passed_words + records.len()), 0);
        self.passed_words += self.sieve.filter(width, records, &mut self.passed[self.passed_words..]);
        if let Some(inquiries) = &mut self.inquiries {
            inquiries.add(worker, shard, width, &self.passed[..std::mem::take(&mut self.passed_words)]);
        } else if self.passed_words >= batch_states(width.words()) * width.words() {
            self.route_passed(worker, shard, width);
        }
    }

    fn route_passed(&mut self, worker: &mut Worker, shard: &mut Shard, width: impl Width) {
        self.router.route(worker, shard, width, &self.passed[..std::mem::take(&mut self.passed_words)]);
    }

    /// Gives the worker all that is still here.
    pub fn empty(&mut self, worker: &mut Worker, shard: &mut Shard, width: impl Width) {
        if let Some(inquiries) = &mut self.inquiries {
            inquiries.ask(worker, shard);
            inquiries.send_answers(worker);
        }
        if self.passed_words > 0 {
            self.route_passed(worker, shard, width);
        }
        self.router.empty(worker, shard);
    }

    /// Takes what other dispatchers have sent.
    pub fn receive(&mut self, shard: &mut Shard, words: &[u64]) {
        match &mut self.inquiries {
            Some(inquiries) => inquiries.receive(shard, words),
            None => shard.receive(words),
        }
    }

    /// Tells other workers which of the states that they have sent were new.
    pub fn send_answers(&mut self, worker: &mut Worker) {
        self.inquiries.iter_mut().for_each(|inquiries| inquiries.send_answers(worker));
    }

    /// From now on, keeps the states of `words` words that are new to their owners, in the empty `finds`. All workers
    /// begin and end that between the same supersteps.
    pub fn keep_finds(&mut self, worker: &Worker, words: usize, finds: Finds) {
        self.inquiries.get_or_insert_with(|| Inquiries::new(worker, words)).finds = finds;
    }

    /// Those that owners have confirmed so far.
    pub fn finds(&mut self) -> Option<&mut Finds> {
        self.inquiries.as_mut().map(|inquiries| &mut inquiries.finds)
    }

    pub fn forget_finds(&mut self) {
        self.inquiries = None;
    }

    /// After the superstep in which the last answer was sent. The finds, in the order they were made.
    pub fn take_finds(&mut self) -> Option<Finds> {
        self.inquiries.as_mut().map(Inquiries::take_finds)
    }

    /// Whether so much waits for answers that the superstep should end.
    pub fn is_clogged(&self) -> bool {
        self.inquiries.as_ref().is_some_and(Inquiries::is_clogged)
    }

    /// The memory that keeping finds takes.
    pub fn bytes(&self) -> usize {
        self.inquiries.as_ref().map_or(0, Inquiries::bytes)
    }
}
