//! Taking a checkpoint directory, and finding what an earlier launch left there.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use statemill_cluster::{Worker, host_name};

use crate::folder::{Folder, make_private};
use crate::manifest::{self, Manifest};
use crate::recovery::Found;
use crate::{Alarm, Checkpoints, FileName, Halt, Identity};

/// A run that has said nothing of checkpoints or directories leaves nothing behind if it is stopped sooner than this.
pub const WORTH_RESUMING: Duration = Duration::from_secs(60);

/// The same on every rank, but for the alarm.
#[derive(Clone, Debug)]
pub struct Settings {
    pub directory: PathBuf,
    /// If not, the directory is left alone until a checkpoint is due, and the run goes on if that cannot be written.
    pub is_asked_for: bool,
    /// The user named no directory, so `directory` is shared by all jobs, and each makes its own inside it.
    pub is_default_directory: bool,
    pub resume: bool,
    /// The end of a phase is worth a checkpoint if more work than this would otherwise be done again.
    pub worth_saving: Duration,
    pub launched: Instant,
    pub alarm: Arc<Alarm>,
    /// The leader calls it with a line for the log.
    pub log: fn(&str),
    pub drill: Option<Drill>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            directory: PathBuf::new(),
            is_asked_for: false,
            is_default_directory: false,
            resume: false,
            worth_saving: Duration::MAX,
            launched: Instant::now(),
            alarm: Arc::default(),
            log: |_| {},
            drill: None,
        }
    }
}

/// Checkpoints at points that do not depend on a clock, for tests.
#[derive(Clone, Copy, Debug)]
pub struct Drill {
    /// One is due when a worker has asked this often since the last.
    pub due_every: u64,
    /// The launch stops after this many.
    pub stop_at_save: Option<u64>,
}

impl Settings {
    pub fn drill(directory: &Path, drill: Drill) -> Self {
        let (directory, drill) = (directory.into(), Some(drill));
        Self { directory, is_asked_for: true, resume: true, worth_saving: Duration::ZERO, drill, ..Self::default() }
    }
}

impl Checkpoints {
    /// None is ever due, and there is nothing to resume.
    pub fn none() -> Self {
        Self::new(Settings::default(), Identity::new())
    }

    /// Collective. Resumes what `directory` holds.
    pub fn drill(worker: &mut Worker, directory: &Path, drill: Drill) -> Result<Self, Halt> {
        Self::open(worker, &Settings::drill(directory, drill), Identity::new())
    }

    /// Collective.
    pub fn open(worker: &mut Worker, settings: &Settings, identity: Identity) -> Result<Self, Halt> {
        let mut settings = settings.clone();
        if settings.is_default_directory {
            let job = blake3::hash(&serde_json::to_vec(&identity).expect("texts can be written")).to_hex();
            settings.directory.push(format!("statemill-{}-{}", nix::unistd::geteuid(), &job[..16]));
        }
        settings.alarm.directory.get_or_init(|| settings.directory.clone());
        let is_named = !settings.is_default_directory && !settings.directory.as_os_str().is_empty();
        let is_occupied = is_named && worker.is_leader() && Manifest::is_unfinished(&settings.directory);
        let is_needed = worker.any(settings.is_asked_for || is_occupied);
        let mut checkpoints = Self::new(settings, identity);
        if is_needed {
            checkpoints.take_directory(worker).map_err(Halt::Refused)?;
        }
        Ok(checkpoints)
    }

    /// Collective.
    pub(crate) fn take_directory(&mut self, worker: &mut Worker) -> Result<(), String> {
        let launch = worker.is_leader().then(|| RandomState::new().hash_one(Instant::now()));
        let taken = launch.map(|launch| self.take_as_leader(launch).map(|found| (launch, found)));
        let (launch, found) = worker.all_gather_values(&taken).swap_remove(0).expect("the leader comes first")?;
        let probe = self.path(&FileName::new(launch, 0, 0));
        let is_visible = probe.exists();
        let blind = worker.all_gather_values(&(!is_visible).then(host_name)).into_iter().flatten().next();
        if worker.is_leader() {
            _ = std::fs::remove_file(probe);
        }
        if let Some(host) = blind {
            self.folder = None;
            let directory = self.settings.directory.display();
            return Err(format!(
                "{directory}: a rank on {host} does not see this directory; give a shared --checkpoint-dir"
            ));
        }
        let chosen = self.choose(worker, found).inspect_err(|_| self.folder = None)?;
        self.launch = Some(launch);
        if let Some(manifest) = chosen {
            self.unclaimed.replace(manifest.sections.keys().cloned().collect());
            (self.earlier_seconds, self.is_resumable) = (manifest.seconds, manifest.result.is_none());
            self.manifest = manifest;
        }
        Ok(())
    }

    fn take_as_leader(&mut self, launch: u64) -> Result<Found, String> {
        let directory = &self.settings.directory;
        let placed = |cause| format!("{}: {cause}", directory.display());
        let Settings { is_asked_for, is_default_directory, resume, launched, ref alarm, .. } = self.settings;
        if !is_asked_for && is_default_directory && alarm.reason().is_some() && launched.elapsed() < WORTH_RESUMING {
            return Err("the run had only just begun".into());
        }
        if is_default_directory {
            make_private(directory).map_err(placed)?;
        }
        let folder = Folder::take(directory).map_err(placed)?;
        let name = manifest::NAME;
        if !resume && Manifest::is_unfinished(directory) {
            if let Ok(Some(found)) = Manifest::read(&directory.join(name)) {
                found.check_identity(&self.manifest.identity).map_err(placed)?;
            }
            return Err(placed(format!("there is a checkpoint here; give --resume, or remove {name} to start afresh")));
        }
        // Left there, an earlier job's result would keep this one from resuming before its first checkpoint.
        if !resume && directory.join(name).exists() {
            std::fs::remove_file(directory.join(name)).map_err(|error| placed(error.to_string()))?;
        }
        let found = Found::in_directory(directory, &self.manifest.identity)?;
        std::fs::write(self.path(&FileName::new(launch, 0, 0)), [])
            .map_err(|error| placed(format!("cannot write checkpoints there: {error}")))?;
        self.folder = Some(folder);
        Ok(found)
    }
}
