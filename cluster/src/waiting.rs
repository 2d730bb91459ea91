//! Waiting for other workers: spin while an answer is likely, then give the core away.

use std::time::{Duration, Instant};

const SPIN_FOR: Duration = Duration::from_micros(200);
/// Longer than the first touch of a huge page, as waking a sleeper costs the busy worker a system call.
const YIELD_FOR: Duration = Duration::from_millis(20);
const CROWDED_YIELD_FOR: Duration = Duration::from_millis(1);
/// MPI cannot wake a thread, and makes progress only inside its calls.
const NAP: Duration = Duration::from_micros(50);

#[derive(Default)]
pub(crate) struct Waiting {
    idle_since: Option<Instant>,
    pub total: Duration,
}

impl Waiting {
    /// Unless `work_ahead`, which is told how long the wait has been, finds something to do.
    pub fn pause(&mut self, crowded: bool, work_ahead: impl FnOnce(Duration) -> bool) {
        let idle = self.idle_since.get_or_insert_with(Instant::now).elapsed();
        if work_ahead(idle) {
            (self.total, self.idle_since) = (self.total + idle, None);
        } else if idle < SPIN_FOR && !crowded {
            std::hint::spin_loop();
        } else if idle < if crowded { CROWDED_YIELD_FOR } else { YIELD_FOR } {
            std::thread::yield_now();
        } else {
            std::thread::park_timeout(NAP);
        }
    }

    pub fn resume(&mut self) {
        if let Some(since) = self.idle_since.take() {
            self.total += since.elapsed();
        }
    }
}
