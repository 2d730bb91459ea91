//! Breadth-first search, in which each state is stored by its [`owner`].
//!
//! A level takes one superstep, or several *slices* if it is long. Between two slices every successor has arrived, so
//! that is where all workers make room and save checkpoints.

mod allowance;
mod expanding;
mod format;
mod frontier;
mod loans;
mod lulls;
mod news;
mod resume;
mod resume_edges;
mod save;
mod widening;

use std::time::Instant;

use statemill_checkpoint::Checkpoints;
use statemill_cluster::Worker;
use statemill_graph::Numbering;
use statemill_model::{Demand, Model};
use statemill_storage::with_width;

use crate::actions::{Labeller, Numberer};
use crate::dispatch::Dispatcher;
use crate::merging::Merger;
use crate::ownership::owner;
use crate::sampling::WhenStuck;
use crate::shard::Shard;
use crate::stepper::{Stepper, Tags};
use crate::watch::{Watch, probes};
use crate::{Goals, Interruption, Sharing};
use format::{Description, Parts};
use frontier::Frontier;
use news::News;

/// After a level with so many states for each worker, they lend each other states, and keep their finds however late
/// it is. Both take messages that a thin level would wait for. Tests take fewer.
const WIDE_LEVEL: u64 = if cfg!(debug_assertions) { 2 } else { 2048 };
/// Workers' shares of the states are taken to differ by less than one part in so many.
const EVENNESS: usize = 48;

pub(crate) struct Search<'m, 'g, 'l> {
    pub shard: Shard<'g>,
    pub stepper: Stepper<'m>,
    pub watch: Watch<'g>,
    /// For each level begun, the number after its last state.
    pub level_ends: Vec<u32>,
    pub transitions: u64,
    pub sharing: Sharing,
    labeller: Option<Labeller<'l>>,
    merger: Option<Merger>,
    /// Records whose announcements are being replaced by actions.
    labelled: Vec<u64>,
    dispatcher: Dispatcher,
    /// If there is one, it is expanded in place of this worker's own states of the level. All workers have one, or none.
    frontier: Option<Frontier>,
    may_keep_finds: bool,
    numbering: Numbering,
    /// The states below this number have been expanded or put off.
    expanded: u32,
    /// The states of this level that wait for a wider layout, in order.
    put_off: Vec<u32>,
    /// Those among the borrowed ones, until they are given back at the end of the slice.
    borrowed_put_off: Vec<u32>,
    /// Those of a frontier, which have no numbers.
    put_off_states: Vec<u64>,
    is_over: bool,
    /// If some worker's index is tight, the states that this one's should have room for.
    index_need: Option<usize>,
    /// The states of the latest slice's level and of the widest, at all workers.
    level_states: u64,
    widest_level: u64,
    section: String,
    /// What the latest checkpoint holds of this worker's states and edges, under their present numbers.
    saved: Parts,
}

impl<'m, 'g, 'l> Search<'m, 'g, 'l> {
    pub fn new(
        worker: &mut Worker,
        model: &'m Model,
        goals: &'g Goals,
        numberer: Option<Numberer<'l>>,
        when_stuck: WhenStuck,
    ) -> Self {
        let labeller = numberer.filter(|_| goals.atoms.is_some() && !model.gates.is_empty()).map(Labeller::new);
        let tags = match (&goals.atoms, &labeller) {
            (None, _) => Tags::None,
            (Some(_), None) => Tags::Source,
            (Some(_), Some(_)) => Tags::SourceAndAction,
        };
        let merger = Merger::new(model);
        let made_tags = merger.as_ref().map_or(tags, |merger| merger.tags().max(tags));
        let stepper = Stepper::new(worker, model, probes(model, goals), made_tags, goals.execution, when_stuck);
        Self {
            shard: Shard::new(stepper.layout.words(), tags, goals.room.as_ref()),
            stepper,
            watch: Watch::new(goals),
            level_ends: Vec::new(),
            transitions: 0,
            sharing: Sharing::default(),
            labeller,
            merger,
            labelled: Vec::new(),
            dispatcher: Dispatcher::default(),
            frontier: None,
            // An edge needs the number of its source.
            may_keep_finds: worker.count() > 1 && tags == Tags::None,
            numbering: Numbering::new(worker),
            expanded: 0,
            put_off: Vec::new(),
            borrowed_put_off: Vec::new(),
            put_off_states: Vec::new(),
            is_over: false,
            index_need: None,
            level_states: 0,
            widest_level: 1,
            section: format::section(model, goals, tags),
            saved: Parts::default(),
        }
    }

    /// Gives the number of states that came from a checkpoint.
    pub fn resume_or_start(&mut self, worker: &mut Worker, checkpoints: &mut Checkpoints) -> Result<u64, Interruption> {
        // Another version's sample may have missed these. Its search goes on, and may end before it meets them.
        let sampled = std::mem::take(&mut self.stepper.demands);
        if let Some(descriptions) = checkpoints.saved::<Description>(&self.section)? {
            if !descriptions[0].is_over {
                checkpoints.note(&self.work_note(), &true);
            }
            return Ok(self.resume(worker, checkpoints, &descriptions)?);
        }
        if !sampled.is_empty() {
            return Err(Interruption::Outgrown(sampled.into_iter().collect()));
        }
        if checkpoints.has_unclaimed(format::SECTION_PREFIX) {
            checkpoints.log(worker, format::OTHER_SEARCH);
        }
        checkpoints.note(&self.work_note(), &true);
        let table = self.shard.table().expect("nothing has arrived");
        for state in &self.stepper.layout.model().initial_states {
            let packed = self.stepper.pack(state);
            if owner(&packed, worker.count()) == worker.id() {
                table.insert(&packed);
            }
        }
        self.level_ends.push(table.len() as u32);
        Ok(0)
    }

    /// The name of a checkpoint's note that this search was begun or continued. The earliest releases made none.
    pub fn work_note(&self) -> String {
        format!("work on {}", self.section)
    }

    pub fn run(&mut self, worker: &mut Worker, checkpoints: &mut Checkpoints) -> Result<(), Interruption> {
        self.stepper.compile_if_promised(worker);
        while !self.is_over {
            self.grow_index_if_due();
            let news = self.next_slice(worker, checkpoints);
            if news.is_tight {
                self.shard.make_room();
            }
            if !news.has_unexpanded {
                if news.has_demands {
                    return Err(self.outgrown(worker, checkpoints));
                }
                self.end_level(worker, &news);
            }
            if news.is_compiling_due && !self.is_over {
                self.stepper.compile(worker);
            }
            let has_sequel = self.is_over && (self.shard.edges.is_some() || self.watch.has_sightings());
            if news.is_checkpoint_due || has_sequel && checkpoints.is_due_at_end(worker) {
                self.save(worker, checkpoints)?;
            } else if self.is_over && !has_sequel {
                checkpoints.overlook_stops();
            }
        }
        Ok(())
    }

    fn next_slice(&mut self, worker: &mut Worker, checkpoints: &Checkpoints) -> News {
        let end = self.level_ends[self.level_ends.len() - 1];
        let start = self.level_ends.len().checked_sub(2).map_or(0, |before| self.level_ends[before]);
        let known = self.shard.states.len();
        self.watch.reserve(end as usize);
        self.stepper.confirms_assertions = self.watch.seeks_assertion();
        // An action's number means something only at the worker of the edge's source.
        let lends = worker.count() > 1 && self.labeller.is_none() && self.is_level_wide(worker);
        let begun = self.frontier.is_some().then(Instant::now);
        with_width!(self.shard.states.words(), |width| self.expand_slice(width, worker, checkpoints, end, lends));
        if let Some((frontier, begun)) = self.frontier.as_mut().zip(begun) {
            frontier.time += begun.elapsed();
        }
        self.report(worker, end);

        // Levels widen, and some of this slice's arrivals are still to come.
        let expected = (2 * (end - start) as usize).min(self.shard.slice()) + known / EVENNESS;
        let own = News {
            level_states: (end - start).into(),
            has_unexpanded: self.unexpanded(end) > 0,
            wants_room: self.stepper.wants_room(),
            has_demands: !self.stepper.demands.is_empty(),
            has_candidates: self.watch.has_candidates(),
            is_tight: self.shard.is_tight(),
            is_index_tight: worker.count() > 1 && self.shard.outgrows_index(expected),
            is_frontier_a_burden: self.is_frontier_a_burden(),
            is_checkpoint_due: checkpoints.is_due(),
            is_compiling_due: self.stepper.is_compiling_due(),
        };
        let news = own.share(worker, self);
        self.feign_lull();
        if !news.has_unexpanded {
            self.expanded = end;
        }
        if news.is_frontier_a_burden {
            if news.has_unexpanded {
                self.restart_level(worker);
            }
            self.may_keep_finds = false;
            self.drop_frontiers();
        }
        if lends && news.wants_room {
            self.put_off.extend(loans::give_back(worker, std::mem::take(&mut self.borrowed_put_off)));
            self.put_off.sort();
        }
        self.level_states = news.level_states;
        self.index_need = news.is_index_tight.then_some(self.shard.states.len() + expected + known / EVENNESS);
        news
    }

    /// One that rebuilt its index alone would hold up the others, and then be held up by each of them. Those that are
    /// done sooner start on the slice, and borrow.
    fn grow_index_if_due(&mut self) {
        let more = self.index_need.take().map(|need| need.saturating_sub(self.shard.states.len()));
        if more.is_some_and(|more| self.shard.outgrows_index(more)) {
            self.shard.grow_index(self.frontier_bytes());
        }
    }

    fn is_level_wide(&self, worker: &Worker) -> bool {
        self.level_states >= WIDE_LEVEL * worker.count() as u64
    }

    /// How many states this worker has yet to expand of the level that ends at `end`.
    fn unexpanded(&self, end: u32) -> usize {
        self.frontier.as_ref().map_or((end - self.expanded) as usize, Frontier::len)
    }

    fn end_level(&mut self, worker: &mut Worker, news: &News) {
        if news.wants_room {
            self.widen(worker);
        }
        assert!(self.put_off.is_empty() && self.put_off_states.is_empty(), "a level ends with all its states expanded");
        if news.has_candidates {
            self.watch.settle(worker, self.level_ends.len() - 1, self.shard.states.words());
        }
        self.shard.sift();
        self.is_over = self.level_states == 0 || self.watch.is_satisfied();
        if self.level_states == 0 {
            self.level_ends.pop();
        }
        if self.is_over { self.drop_frontiers() } else { self.begin_level(worker) }
    }

    /// Levels tend to rise and fall like a bell, whose rest is about the square of the height that it has kept.
    fn begin_level(&mut self, worker: &mut Worker) {
        self.advance_frontier(worker, self.shard.states.len() - self.expanded as usize);
        self.level_ends.push(self.shard.states.len() as u32);
        self.widest_level = self.widest_level.max(self.level_states);
        if let Some(table) = self.shard.table() {
            table.expect_growth((self.level_states as f32 / self.widest_level as f32).powi(2));
        }
    }

    fn outgrown(&self, worker: &mut Worker, checkpoints: &mut Checkpoints) -> Interruption {
        let own: Vec<_> = self.stepper.demands.iter().map(|demand| demand.0).collect();
        let demands = worker.all_gather(&own).concat();
        checkpoints.discard(&self.section);
        Interruption::Outgrown(demands.into_iter().map(Demand).collect())
    }

    fn report(&self, worker: &Worker, end: u32) {
        let seen = self.shard.states.len();
        let expanded = (end as usize).saturating_sub(self.unexpanded(end));
        // All workers have nearly the same share.
        let (states, waiting) = (seen * worker.count(), (seen - expanded) * worker.count());
        worker.report_frontier(waiting as u64);
        worker.report(Some(expanded as f64 / seen.max(1) as f64), || {
            let about = if worker.count() > 1 { "about " } else { "" };
            let place = if self.shard.is_spilled() { " on disk" } else { "" };
            format!("level {}, {about}{states} states{place}, {waiting} to expand", self.level_ends.len() - 1)
        });
    }
}
