//! How a clock or a signal tells the workers of one rank that a checkpoint is due.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::Reason;
use crate::manifest::Manifest;

/// Ringing it on any one rank is enough for the whole job.
#[derive(Debug, Default)]
pub struct Alarm {
    rings: AtomicU64,
    stop: OnceLock<Reason>,
    pub(crate) is_stopping: Arc<AtomicBool>,
    pub(crate) directory: OnceLock<PathBuf>,
    latest_save: Mutex<Option<(Instant, Duration)>>,
}

impl Alarm {
    /// The job's directory, if there is a checkpoint in it.
    pub fn resumable_directory(&self) -> Option<&Path> {
        self.directory.get().map(PathBuf::as_path).filter(|directory| Manifest::is_unfinished(directory))
    }

    /// Asks for a checkpoint.
    pub fn ring(&self) {
        self.rings.fetch_add(1, Ordering::Release);
    }

    /// Asks for a checkpoint, and then a stop.
    pub fn stop(&self, reason: Reason) {
        self.stop.get_or_init(|| reason);
        self.ring();
        self.is_stopping.store(true, Ordering::Release);
    }

    /// When the latest checkpoint of this launch ended, and how long it took.
    pub fn latest_save(&self) -> Option<(Instant, Duration)> {
        *self.latest_save.lock().expect("a panic ends the job")
    }

    pub(crate) fn note_save(&self, began: Instant) {
        *self.latest_save.lock().expect("a panic ends the job") = Some((Instant::now(), began.elapsed()));
    }

    #[inline]
    pub(crate) fn rings(&self) -> u64 {
        self.rings.load(Ordering::Acquire)
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.stop.get().copied()
    }
}
