//! Passes values along the edges of an [`Lts`], from worker to worker, until no state has anything left to pass on.

use statemill_cluster::Worker;

use crate::{Action, Courier, LocalId, Lts, Steps, Sweep, Worklist};

/// A superstep ends after this many states. Otherwise one worker would flood its whole shard
/// while the others, having run dry once, wait for the next step.
pub const STEP_STATES: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    pub fn worklist(self, lts: &Lts) -> Worklist {
        Worklist::new(lts.len(), if self == Self::Forward { Sweep::Ascending } else { Sweep::Descending })
    }
}

/// What a flood computes. A record is a word for the flood's own use, then `N - 1` values.
pub(crate) trait Flood<const N: usize> {
    /// What the flood is for, in progress reports.
    const PURPOSE: &str;
    const STEPS: Steps = Steps::Internal;

    /// Called when `state` leaves the worklist.
    fn depart(&mut self, state: LocalId) -> [u64; N];

    /// Called for each edge followed. Says whether `state` is to join the worklist.
    fn arrive(&mut self, state: LocalId, record: [u64; N]) -> bool;

    /// Empties all workers' worklists.
    fn run(&mut self, worker: &mut Worker, lts: &Lts, direction: Direction, work: &mut Worklist) {
        let sources = (direction == Direction::Backward).then(|| lts.sources(Self::STEPS));
        // Forwards a record names the state that it has reached; backwards, the state or ghost that it has left.
        let deliver = |flood: &mut Self, work: &mut Worklist, record: [u64; N]| {
            let named = [record[0] as u32];
            for &state in sources.map_or(&named[..], |sources| sources.row(record[0] as usize)) {
                if flood.arrive(LocalId(state), record) {
                    work.insert(LocalId(state));
                }
            }
        };
        for step in 1.. {
            let mut courier = Courier::new(worker);
            for _ in 0..STEP_STATES {
                let Some(state) = work.pop() else { break };
                let mut record = self.depart(state);
                let mut post = |(to, number): (_, u32)| {
                    record[0] = number.into();
                    courier.post(to, record, |record| deliver(self, work, record));
                };
                if direction == Direction::Backward {
                    post((lts.numbering.owner(lts.numbering.global(state)), state.0));
                    lts.watchers(state).for_each(|(watcher, ghost)| post((watcher, ghost.0)));
                } else {
                    let is_followed = |&(action, target): &(Action, _)| Self::STEPS.include(state, action, target);
                    for target in lts.steps(state).filter(is_followed).map(|(_, target)| lts.id(target)) {
                        post((lts.numbering.owner(target), lts.numbering.local(target).0));
                    }
                }
            }
            let busy = courier.has_sent() || !work.is_empty();
            if courier.finish([u64::from(busy)], |record| deliver(self, work, record)) == [0] {
                return;
            }
            worker.report(None, || format!("{}, step {step}", Self::PURPOSE));
        }
    }
}
