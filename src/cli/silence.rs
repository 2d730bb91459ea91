//! Ends a job in which a rank has fallen silent, since the others would wait for it for ever.

use std::thread::sleep;
use std::time::{Duration, Instant};

use statemill::Status;
use statemill::record::StopReason;
use statemill_cluster::{Cluster, Pulse, host_name};
use statemill_storage::threads::spawn;

use super::faults::end_job;

const TICK: Duration = Duration::from_millis(250);
/// A network or a node may recover from a stall.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// For MPI to end the job, which it may try to do through the host that is lost.
const LAST_WAIT: Duration = Duration::from_secs(3);
const PATIENCE_AT_LEAVING: Duration = Duration::from_secs(30);

pub fn end_job_on_silence(pulse: Pulse, launched: Instant, time_limit: Option<Duration>) {
    spawn(move || {
        let mut silence = Silence::default();
        while let Some(beats) = pulse.beats() {
            if silence.is_too_long(beats, time_limit.filter(|&limit| launched.elapsed() >= limit)) {
                exit_soon(Status::Incomplete);
                let (host, rank, seconds) = (host_name(), pulse.rank, silence.length.as_secs());
                let message = format!(
                    "{host} has heard nothing from rank {rank} for {seconds} s; a host is down, cut off or stalled"
                );
                end_job(StopReason::Network, message);
            }
            sleep(TICK);
        }
    });
}

/// The result is out by now, so a job in which MPI fails to end still gets its status.
pub fn leave(cluster: Cluster, status: Status) {
    if cluster.pulse().is_some() {
        spawn(move || {
            sleep(PATIENCE_AT_LEAVING);
            exit_soon(status);
            Cluster::abort(status.code())
        });
    }
    cluster.leave();
}

fn exit_soon(status: Status) {
    spawn(move || {
        sleep(LAST_WAIT);
        signal_hook::low_level::exit(status.code().into())
    });
}

/// Counted in ticks and not by the clock, so that the time for which a job is suspended is left out.
#[derive(Default)]
struct Silence {
    beats: u64,
    length: Duration,
}

impl Silence {
    /// To be called once a tick. A long job that has passed its limit may be writing a large checkpoint to a slow disk.
    fn is_too_long(&mut self, beats: u64, passed_limit: Option<Duration>) -> bool {
        *self = Self { beats, length: if beats == self.beats { self.length + TICK } else { Duration::ZERO } };
        let patience_past = |limit: Duration| (limit / 20).clamp(Duration::from_secs(5), Duration::from_secs(45));
        self.length >= passed_limit.map_or(PATIENCE, patience_past)
    }
}

#[cfg(test)]
mod tests {
    use super::{Silence, TICK};

    fn last_tick(beats_by: impl Fn(u64) -> u64, time_limit: u64) -> Option<u64> {
        let mut silence = Silence::default();
        (1..10_000)
            .find(|&tick| silence.is_too_long(beats_by(tick), (tick >= time_limit).then(|| TICK * time_limit as u32)))
    }

    #[test]
    fn silence_ends_a_job_after_ten_minutes_or_at_its_time_limit() {
        assert_eq!(last_tick(|tick| tick.min(100), u64::MAX), Some(2500));
        assert_eq!(last_tick(|tick| tick.min(100), 500), Some(500));
        assert_eq!(last_tick(|tick| tick.min(100), 50), Some(120));
        assert_eq!(last_tick(|tick| tick.min(8000), 8000), Some(8180));
    }

    #[test]
    fn a_job_that_is_only_late_goes_on() {
        assert_eq!(last_tick(|tick| tick / 10, 50), None);
    }
}
