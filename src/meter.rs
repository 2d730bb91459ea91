//! Where a worker's time goes, phase by phase and over all launches, and what its rank has used in the end.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use statemill_checkpoint::{Checkpoints, Halt};
use statemill_cluster::{Traffic, Worker, host_name};
use statemill_engine::{CompileTime, Exploration};
use statemill_graph::Lts;
use statemill_storage::DiskUse;

use crate::Record;
use crate::naming::Naming;
use crate::record::{ByPhase, Exchanged, PHASES, RankUsage, Spent};

pub(crate) const TIMES: &str = "times";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// Reading, lowering and compiling the model.
    Compile,
    /// Searching a model, or reading a transition system.
    Explore,
    Minimize,
    /// Deciding formulas and building traces.
    Check,
    Write,
}

impl Phase {
    fn name(self) -> &'static str {
        PHASES[self as usize]
    }
}

/// The leader's times in a checkpoint: those of closed phases, and the one under way since so many seconds.
#[derive(Serialize, Deserialize)]
struct Times {
    spent: ByPhase<Spent>,
    phase: Phase,
    since: f64,
}

pub(crate) struct Meter {
    pub checkpoints: Checkpoints,
    /// Of the whole searches so far, whose states a comparison puts side by side.
    pub naming: Option<Naming>,
    /// The phase under way, when it began, and the worker's traffic and time on disk by then.
    current: (Phase, Instant, Traffic, Duration),
    spent: [Spent; 5],
    /// In this launch.
    exchanged: [Exchanged; 5],
    owned_states: u64,
    /// The most that one of this worker's searches had on disk.
    spilled_bytes: u64,
}

impl Meter {
    pub fn start(worker: &Worker) -> Self {
        worker.begin_phase(Phase::Compile.name());
        Self {
            checkpoints: Checkpoints::none(),
            naming: None,
            current: (Phase::Compile, Instant::now(), worker.traffic(), DiskUse::of_this_thread().time),
            spent: Default::default(),
            exchanged: Default::default(),
            owned_states: 0,
            spilled_bytes: 0,
        }
    }

    /// Takes over the checkpoints, and the times of earlier launches in them.
    pub fn resume(&mut self, checkpoints: Checkpoints) -> Result<(), Halt> {
        if let Some(Times { spent, phase, since }) = checkpoints.noted(TIMES)? {
            self.spent = spent.each().map(|spent| *spent);
            self.spent[phase as usize].computing += checkpoints.earlier_seconds() - since;
        }
        self.checkpoints = checkpoints;
        Ok(())
    }

    pub fn begin(&mut self, worker: &Worker, phase: Phase) {
        self.close_phase(worker);
        self.current.0 = phase;
        worker.begin_phase(phase.name());
        self.checkpoints.note(TIMES, &Times { spent: self.spent.into(), phase, since: self.checkpoints.seconds() });
    }

    fn close_phase(&mut self, worker: &Worker) {
        let (phase, began, before, on_disk) = self.current;
        let now = worker.traffic();
        self.current = (phase, Instant::now(), now, DiskUse::of_this_thread().time);
        let exchanged = &mut self.exchanged[phase as usize];
        exchanged.sent_bytes += now.sent_bytes - before.sent_bytes;
        exchanged.messages += now.messages - before.messages;
        *exchanged.broadcast_bytes.get_or_insert(0) += now.broadcast_bytes - before.broadcast_bytes;
        exchanged.supersteps += now.supersteps - before.supersteps;
        let (waiting, disk) = ((now.waiting - before.waiting).as_secs_f64(), (self.current.3 - on_disk).as_secs_f64());
        self.spent[phase as usize].disk += disk;
        self.spent[phase as usize].waiting += waiting;
        self.spent[phase as usize].computing += (self.current.1 - began).as_secs_f64() - waiting - disk;
    }

    pub fn note_exploration(&mut self, exploration: &Exploration, record: &mut Record) {
        (record.states, record.transitions) = (exploration.states, exploration.transitions);
        (record.depth, record.complete) = (Some(exploration.depth), exploration.is_complete);
        record.resumed_states = exploration.resumed_states;
        self.owned_states = exploration.space.owned_states() as u64;
        self.spilled_bytes = self.spilled_bytes.max(exploration.disk_bytes);
        // Code is compiled in the middle of the search, when it has become worth it.
        let CompileTime { total, waiting } = exploration.compile_time;
        for (phase, sign) in [(Phase::Compile, 1.0), (Phase::Explore, -1.0)] {
            self.spent[phase as usize].computing += sign * (total - waiting).as_secs_f64();
            self.spent[phase as usize].waiting += sign * waiting.as_secs_f64();
        }
    }

    pub fn note_file(&mut self, lts: &Lts, record: &mut Record) {
        (record.states, record.transitions, record.complete) = (lts.total_states, lts.total_edges, true);
        self.owned_states = lts.len() as u64;
    }

    /// Collective.
    pub fn finish(mut self, worker: &mut Worker, record: &mut Record) -> Checkpoints {
        self.close_phase(worker);
        // The peak is read when all threads have come this far.
        worker.sum([]);
        let traffic = worker.traffic();
        // Paging is counted for the whole rank.
        let is_first = worker.id().index().is_multiple_of(worker.threads());
        let paged_bytes = if is_first { statemill_storage::memory::peak_paged_bytes() } else { 0 };
        let own = RankUsage {
            host: host_name(),
            threads: 1,
            states: self.owned_states,
            peak_memory_bytes: process_memory("VmHWM:"),
            disk_bytes: self.spilled_bytes + paged_bytes,
            sent_bytes: traffic.sent_bytes,
            messages: traffic.messages,
            peak_buffer_bytes: Some(traffic.peak_buffer_bytes),
            traffic: Some(self.exchanged.into()),
            seconds: ByPhase::from(self.spent),
        };
        record.ranks = worker.all_gather_values(&own).chunks(worker.threads()).map(usage_of_rank).collect();
        record.seconds.phases = ByPhase::from(self.spent.map(|spent| spent.computing + spent.waiting + spent.disk));
        record.seconds.total = self.checkpoints.seconds();
        record.resumed_seconds = Some(self.checkpoints.earlier_seconds()).filter(|&seconds| seconds > 0.0);
        self.checkpoints
    }
}

/// Counts are summed over the threads, and times averaged.
fn usage_of_rank(threads: &[RankUsage]) -> RankUsage {
    let sum = |count: fn(&RankUsage) -> u64| threads.iter().map(count).sum();
    let mean = |phase: usize, part: fn(&Spent) -> f64| {
        threads.iter().map(|thread| part(thread.seconds.each()[phase])).sum::<f64>() / threads.len() as f64
    };
    let spent = |phase| Spent {
        computing: mean(phase, |spent| spent.computing),
        waiting: mean(phase, |spent| spent.waiting),
        disk: mean(phase, |spent| spent.disk),
    };
    let exchanged = |phase: usize| {
        let each = || threads.iter().flat_map(|thread| &thread.traffic).map(|traffic| traffic.each()[phase]);
        Exchanged {
            sent_bytes: each().map(|thread| thread.sent_bytes).sum(),
            messages: each().map(|thread| thread.messages).sum(),
            broadcast_bytes: Some(each().filter_map(|thread| thread.broadcast_bytes).sum()),
            supersteps: each().map(|thread| thread.supersteps).max().unwrap_or(0),
        }
    };
    RankUsage {
        peak_buffer_bytes: threads.iter().map(|thread| thread.peak_buffer_bytes).sum(),
        traffic: Some(ByPhase::from(std::array::from_fn(exchanged))),
        threads: threads.len(),
        states: sum(|thread| thread.states),
        disk_bytes: sum(|thread| thread.disk_bytes),
        sent_bytes: sum(|thread| thread.sent_bytes),
        messages: sum(|thread| thread.messages),
        seconds: ByPhase::from(std::array::from_fn(spent)),
        ..threads[0].clone()
    }
}

/// This process's resident memory now.
pub fn resident_bytes() -> u64 {
    process_memory("VmRSS:")
}

/// A figure of Linux's for this process; 0 on other systems. `getrusage` would count the launcher's peak too.
fn process_memory(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB")?.trim().parse::<u64>().ok());
    kibibytes.unwrap_or(0) << 10
}
