//! The part of a search's time that goes into choosing a layout and compiling.

use std::time::{Duration, Instant};

use statemill_cluster::Worker;

#[derive(Clone, Copy, Debug, Default)]
pub struct CompileTime {
    pub total: Duration,
    /// The part of it spent waiting for the other workers' shares.
    pub waiting: Duration,
}

pub(crate) struct Stopwatch {
    started: Instant,
    waited_before: Duration,
}

impl Stopwatch {
    pub fn start(worker: &Worker) -> Self {
        Self { started: Instant::now(), waited_before: worker.traffic().waiting }
    }

    pub fn added_to(self, earlier: CompileTime, worker: &Worker) -> CompileTime {
        let waiting = worker.traffic().waiting - self.waited_before;
        CompileTime { total: earlier.total + self.started.elapsed(), waiting: earlier.waiting + waiting }
    }
}
