//! Passes values along internal edges, from worker to worker, until no state has anything left to pass on.

use statemill_cluster::Worker;

use crate::{Action, Adjacency, Courier, LocalId, Numbering, Worklist};

/// A superstep ends after this many states. Otherwise one worker would flood its whole shard while the others,
/// having run dry once, wait for the next step.
const STEP_STATES: usize = 1 << 13;

/// What a flood computes. A record is the local number of the state that it is for, then `N - 1` values.
pub trait Flood<const N: usize> {
    /// What the flood is for, in progress reports.
    const PURPOSE: &str;

    /// Called when `state` leaves the worklist. The first word of the record is filled in for each neighbour.
    fn depart(&mut self, state: LocalId) -> [u64; N];

    /// Whether `state` is to join the worklist.
    fn arrive(&mut self, state: LocalId, record: [u64; N]) -> bool;

    /// Empties all workers' worklists, and gives the number of supersteps that took. Self-loops are not followed.
    fn run(&mut self, worker: &mut Worker, edges: &Adjacency, work: &mut Worklist) -> u64 {
        let numbering = Numbering::new(worker);
        let mut steps = 0;
        loop {
            let mut courier = Courier::new(worker);
            for _ in 0..STEP_STATES {
                let Some(state) = work.pop() else { break };
                let (mut record, own_id) = (self.depart(state), numbering.global(state));
                for edge in edges.edges(state) {
                    let neighbour = edges.neighbour(edge);
                    if edges.action(edge) == Action::INTERNAL && neighbour != own_id {
                        record[0] = numbering.local(neighbour).0.into();
                        courier.post(numbering.owner(neighbour), record, |record| deliver(self, work, record));
                    }
                }
            }
            steps += 1;
            let busy = courier.has_sent() || !work.is_empty();
            if courier.finish([u64::from(busy)], |record| deliver(self, work, record)) == [0] {
                return steps;
            }
            worker.report(None, || format!("{}, step {steps}", Self::PURPOSE));
        }
    }
}

#[inline(always)]
fn deliver<const N: usize>(flood: &mut (impl Flood<N> + ?Sized), work: &mut Worklist, record: [u64; N]) {
    let state = LocalId(record[0] as u32);
    if flood.arrive(state, record) {
        work.insert(state);
    }
}
