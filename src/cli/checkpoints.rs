//! The options for checkpoints, and a thread in each rank that turns clocks and signals into the workers' alarm.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use clap::Args;
use signal_hook::consts::{SIGTERM, SIGUSR1, SIGXFSZ};
use statemill_checkpoint::{Alarm, Reason, Settings, WORTH_RESUMING};

use super::output::to_stderr;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(30 * 60);
const TICK: Duration = Duration::from_millis(20);
/// Before the time limit, a twentieth of it up to this is kept for ending the job.
const LONGEST_MARGIN: Duration = Duration::from_secs(10 * 60);
/// How fast a rank is taken to save what it has in memory.
const BYTES_A_SECOND: f64 = 100e6;

#[derive(Args)]
#[command(next_help_heading = "Checkpoints")]
pub struct CheckpointOptions {
    /// Visible to all ranks, and for one job at a time [default: the work directory]
    #[arg(long, value_name = "DIR")]
    checkpoint_dir: Option<PathBuf>,
    /// The time between checkpoints; SIGUSR1 asks for one at once [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    checkpoint_every: Option<Duration>,
    /// Make a checkpoint and stop before this launch has run so long: 12h, 1h30m, or [D-]HH:MM:SS
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub time_limit: Option<Duration>,
    /// Go on from the checkpoint if there is one, or repeat the result of a run that finished
    #[arg(long)]
    resume: bool,
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = if text.contains(':') { slurm_time(text.trim()) } else { humantime::parse_duration(text).ok() };
    time.filter(|time| !time.is_zero()).ok_or("give a time above zero, such as 90s, 30m, 1h30m or [D-]HH:MM:SS")
}

fn slurm_time(text: &str) -> Option<Duration> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<_> =
        [days].into_iter().chain(clock.split(':')).map(|part| part.parse::<u32>().ok().map(u64::from)).collect();
    let [Some(days), Some(hours), Some(minutes), Some(seconds)] = parts[..] else { return None };
    Some(Duration::from_secs(((days * 24 + hours) * 60 + minutes) * 60 + seconds))
}

impl CheckpointOptions {
    /// `work_dir` is the one in use, which the user may have named.
    pub fn settings(&self, work_dir: PathBuf, is_named: bool, launched: Instant) -> Settings {
        let Self { checkpoint_dir, checkpoint_every, time_limit, resume } = self;
        let is_asked_for = checkpoint_dir.is_some() || checkpoint_every.is_some() || time_limit.is_some() || *resume;
        Settings {
            directory: checkpoint_dir.clone().unwrap_or(work_dir),
            is_asked_for,
            is_default_directory: checkpoint_dir.is_none() && !is_named,
            resume: *resume,
            worth_saving: if is_asked_for { Duration::ZERO } else { WORTH_RESUMING },
            launched,
            log: |line| to_stderr(line),
            ..Settings::default()
        }
    }

    fn interval(&self) -> Duration {
        self.checkpoint_every.unwrap_or(DEFAULT_INTERVAL)
    }

    /// Watches until the result is dropped. One rank's clock is enough for the periodic checkpoints.
    pub fn watch(&self, settings: &Settings, signals: Signals, is_first: bool) -> Sender<()> {
        let (alarm, launched) = (settings.alarm.clone(), settings.launched);
        let (interval, limit) = (is_first.then(|| self.interval()), self.time_limit);
        let terminate = flag_for(SIGTERM);
        let (watching, ended) = channel();
        statemill_storage::threads::spawn(move || {
            let mut rung_after = None;
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if terminate.load(Ordering::Relaxed) {
                    return alarm.stop(Reason::Signal);
                }
                if limit.is_some_and(|limit| launched.elapsed() >= limit - reserve(limit, &alarm)) {
                    return alarm.stop(Reason::Time);
                }
                let latest = alarm.latest_save().map_or(launched, |(ended, _)| ended);
                let is_time =
                    interval.is_some_and(|interval| latest.elapsed() >= interval) && rung_after != Some(latest);
                if signals.save.swap(false, Ordering::Relaxed) || is_time {
                    rung_after = Some(latest);
                    alarm.ring();
                }
            }
        });
        watching
    }
}

/// The time for the last checkpoint and for ending the job.
fn reserve(limit: Duration, alarm: &Alarm) -> Duration {
    let measured = alarm.latest_save().map_or(Duration::ZERO, |(_, took)| 2 * took);
    let estimated = Duration::from_secs_f64(statemill::resident_bytes() as f64 / BYTES_A_SECOND);
    ((limit / 20).min(LONGEST_MARGIN) + measured.max(estimated)).min(limit / 2)
}

/// The signals that must never end the process, however early they come.
pub struct Signals {
    save: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> Self {
        // A write past the limit on file sizes then fails, as on a full disk.
        flag_for(SIGXFSZ);
        Self { save: flag_for(SIGUSR1) }
    }
}

fn flag_for(signal: i32) -> Arc<AtomicBool> {
    let flag = Arc::<AtomicBool>::default();
    signal_hook::flag::register(signal, flag.clone()).expect("this signal can be caught");
    flag
}

#[cfg(test)]
mod tests {
    use super::parse_time;

    #[test]
    fn times_are_read_with_units_or_as_slurm_writes_them() {
        for (text, seconds) in
            [("90s", 90), ("30m", 1800), ("1h30m", 5400), ("36:00:05", 129_605), ("2-01:02:03", 176_523)]
        {
            assert_eq!(parse_time(text).map(|time| time.as_secs()), Ok(seconds), "{text}");
        }
        for text in ["", "30", "0s", "00:00:00", "10:00", "-1h", "1-2-00:00:00", "soon"] {
            assert!(parse_time(text).is_err(), "{text}");
        }
    }
}
