//! The ways to start a search, and what comes of it.

use std::time::Duration;

use statemill_checkpoint::{Checkpoints, Halt};
use statemill_cluster::Worker;
use statemill_graph::{Graph, LocalId};
use statemill_model::{Demand, Model};
use statemill_storage::DiskUse;

use crate::actions::Numberer;
use crate::sampling::WhenStuck;
use crate::search::Search;
use crate::shard::States;
use crate::{CompileTime, Findings, Goals, StateSpace};

/// The counts and findings are the same on every worker, for every number of workers and every room.
pub struct Exploration<'m> {
    pub states: u64,
    pub transitions: u64,
    /// The greatest distance of a state from the initial ones.
    pub depth: usize,
    /// Whether every reachable state was expanded.
    pub is_complete: bool,
    /// How many of the states came from a checkpoint.
    pub resumed_states: u64,
    /// Whether all did, and only one of the earliest releases has worked on the search.
    pub is_inherited: bool,
    pub sharing: Sharing,
    pub findings: Findings,
    /// If the goals asked for it and the search is complete.
    pub graph: Option<Graph>,
    pub space: StateSpace<'m>,
    pub compile_time: CompileTime,
    /// The most that this worker had in the work directory. It is 0 if the states fitted their room.
    pub disk_bytes: u64,
    /// The part of this worker's time that went into reading, writing and compressing, checkpoints included.
    pub disk_time: Duration,
}

/// How the workers shared the expanding. This alone depends on timing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sharing {
    pub lent_states: u64,
    /// Those whose successors were made while their finder waited in the level before.
    pub early_states: u64,
    /// The levels that were given to the finders of their states, and those of them that owners had to begin again.
    pub found_levels: u64,
    pub restarted_levels: u64,
}

/// The name of a checkpoint's note of how many states and transitions the latest search has saved.
pub const EXPLORED: &str = "explored";

/// Why a search gave no result. It is the same on every worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The model lacks room for these.
    Outgrown(Vec<Demand>),
    Halted(Halt),
}

impl From<Halt> for Interruption {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

/// Searches the model on all workers. If the model turns out to lack room, the error says for what.
pub fn explore<'m>(worker: &mut Worker, model: &'m Model, goals: &Goals) -> Result<Exploration<'m>, Vec<Demand>> {
    explore_resumably(worker, model, goals, None, &mut Checkpoints::none()).map_err(|interruption| match interruption {
        Interruption::Outgrown(demands) => demands,
        Interruption::Halted(_) => unreachable!("no checkpoint was due"),
    })
}

/// Like [`explore`], but it goes on from what `checkpoints` hold, and saves itself when that is due. A search that ends
/// with a graph or with something to trace is saved too, if that is worthwhile.
///
/// A visible edge of the graph has the action that `numberer` gave its label at the worker of its source. To
/// [rename](Graph::rename_actions) those, no two workers may have given the same number to different labels.
pub fn explore_resumably<'m>(
    worker: &mut Worker,
    model: &'m Model,
    goals: &Goals,
    numberer: Option<Numberer>,
    checkpoints: &mut Checkpoints,
) -> Result<Exploration<'m>, Interruption> {
    let disk_time = DiskUse::of_this_thread().time;
    checkpoints.heed_stops();
    let mut search = Search::new(worker, model, goals, numberer, WhenStuck::for_job(checkpoints)?);
    let resumed_states = search.resume_or_start(worker, checkpoints)?;
    worker.sum([]);
    worker.shielded(|worker| search.run(worker, checkpoints))?;

    let is_inherited = checkpoints.noted::<bool>(&search.work_note())?.is_none();
    let Search { shard, stepper, watch, level_ends, transitions, sharing, .. } = search;
    let (edges, owned) = (shard.edges, shard.states.retired());
    let unexpanded = owned.len() as u64 - u64::from(level_ends.last().copied().unwrap_or(0));
    let [states, transitions, unexpanded] = worker.sum([owned.len() as u64, transitions, unexpanded]);
    let [lent_states, early_states, found_levels, restarted_levels] =
        worker.sum([sharing.lent_states, sharing.early_states, sharing.found_levels, sharing.restarted_levels]);
    let is_complete = unexpanded == 0;
    let (findings, atoms) = watch.finish(worker, owned.len());
    let initial = (0..level_ends.first().copied().unwrap_or(0)).map(LocalId).collect();
    let graph = edges.filter(|_| is_complete).map(|edges| edges.finish(worker, owned.len(), initial, atoms));
    Ok(Exploration {
        states,
        transitions,
        depth: level_ends.len().saturating_sub(usize::from(is_complete)),
        is_complete,
        resumed_states,
        is_inherited,
        sharing: Sharing { lent_states, early_states, found_levels, restarted_levels },
        findings,
        compile_time: stepper.compile_time,
        disk_bytes: if let States::Log(log) = &owned { log.peak_bytes() } else { 0 },
        space: StateSpace::new(owned, level_ends, stepper, graph.is_some()),
        graph,
        disk_time: DiskUse::of_this_thread().time - disk_time,
    })
}
