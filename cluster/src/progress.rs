//! Where the leading worker leaves word of how far it is, for whoever shows it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Such as `explore`.
    pub phase: String,
    /// Such as `level 12, 4000 states`.
    pub detail: String,
    /// The part that is done, from 0 to 1, of the work that is known so far.
    pub fraction: Option<f64>,
    /// How many states wait to be expanded.
    pub frontier: u64,
}

/// A worker formats a report only after one was asked for, so reporting costs a hot loop one load.
#[derive(Debug, Default)]
pub struct ProgressBoard {
    wanted: AtomicBool,
    latest: Mutex<Progress>,
    pub(crate) frontier: AtomicU64,
}

impl ProgressBoard {
    /// The latest report, and a request for a newer one.
    pub fn read(&self) -> Progress {
        self.wanted.store(true, Ordering::Relaxed);
        Progress { frontier: self.frontier.load(Ordering::Relaxed), ..self.latest.lock().clone() }
    }

    pub(crate) fn begin(&self, phase: &str) {
        *self.latest.lock() = Progress { phase: phase.to_owned(), ..Progress::default() };
        self.frontier.store(0, Ordering::Relaxed);
        self.wanted.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn report(&self, fraction: Option<f64>, detail: impl FnOnce() -> String) {
        if self.wanted.load(Ordering::Relaxed) {
            self.wanted.store(false, Ordering::Relaxed);
            let mut latest = self.latest.lock();
            (latest.detail, latest.fraction) = (detail(), fraction);
        }
    }
}
