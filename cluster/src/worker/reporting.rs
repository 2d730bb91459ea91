//! What a worker tells of itself: how far it is, and what it has spent on communication.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Worker;
use crate::ProgressBoard;

/// What a worker has spent on communication since it started. Only what leaves its rank counts as sent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub sent_bytes: u64,
    pub messages: u64,
    /// What it has sent to all other ranks alike, counted once.
    pub broadcast_bytes: u64,
    pub supersteps: u64,
    /// The most seen in its outboxes, spare buffers and messages under way.
    pub peak_buffer_bytes: u64,
    pub waiting: Duration,
}

impl Worker {
    pub fn traffic(&self) -> Traffic {
        Traffic { waiting: self.waiting.total, peak_buffer_bytes: self.peak_buffer_bytes(), ..self.traffic }
    }

    /// For each batch that leaves.
    pub(super) fn measure_buffers_if_due(&mut self) {
        if self.until_measuring == 0 {
            self.traffic.peak_buffer_bytes = self.peak_buffer_bytes();
            self.until_measuring = self.count();
        }
        self.until_measuring -= 1;
    }

    fn peak_buffer_bytes(&self) -> u64 {
        let held = self.outboxes.iter().chain(&self.spare).chain([&self.relay.packets]).map(Vec::capacity);
        let bytes = (held.sum::<usize>() + self.under_way_words) * size_of::<u64>() + size_of_val(&self.outboxes[..]);
        self.traffic.peak_buffer_bytes.max(bytes as u64)
    }

    /// Where this rank's reports can be read.
    pub fn progress(&self) -> Arc<ProgressBoard> {
        self.rank.progress.clone()
    }

    /// Names the phase that progress reports belong to from now on.
    pub fn begin_phase(&self, phase: &str) {
        if self.is_leader() {
            self.rank.progress.begin(phase);
        }
    }

    /// Says how far the phase is. Cheap enough for every round or batch: `detail` runs only when it will be shown.
    #[inline]
    pub fn report(&self, fraction: Option<f64>, detail: impl FnOnce() -> String) {
        if self.is_leader() {
            self.rank.progress.report(fraction, detail);
        }
    }

    /// Says how many states of the whole job wait to be expanded.
    #[inline]
    pub fn report_frontier(&self, states: u64) {
        if self.is_leader() {
            self.rank.progress.frontier.store(states, Ordering::Relaxed);
        }
    }
}
