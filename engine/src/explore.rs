//! Breadth-first search, one level to a superstep. The hash of a state picks the worker that owns it.

use std::time::Duration;

use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Action, Graph, GraphBuilder, LocalId, Numbering, StateId};
use statemill_model::{Demand, Model};
use statemill_storage::{StateTable, Width, hash_state, with_width};

use crate::actions::{Labeller, Numberer};
use crate::stepper::{Stepper, Tags};
use crate::watch::{Watch, probes};
use crate::{Findings, Goals, StateSpace};

/// Successors are made until they fill this many words, which stay in the first-level cache, and then sent.
const BATCH_WORDS: usize = 2048;
/// The top bits of a state's hash are its bucket. Buckets are dealt to workers in ranges.
const BUCKET_BITS: u32 = 24;

/// The counts and findings are the same on every worker, and for every number of workers.
pub struct Exploration<'m> {
    pub states: u64,
    pub transitions: u64,
    /// The greatest distance of a state from the initial ones.
    pub depth: usize,
    /// Whether every reachable state was expanded.
    pub is_complete: bool,
    pub findings: Findings,
    /// If the goals asked for it and the search is complete.
    pub graph: Option<Graph>,
    pub space: StateSpace<'m>,
    /// The part of the time that went into choosing a layout and compiling.
    pub compile_time: Duration,
}

/// Searches the model on all workers. If the model turns out to lack room, the error says for what.
pub fn explore<'m>(worker: &mut Worker, model: &'m Model, goals: &Goals) -> Result<Exploration<'m>, Vec<Demand>> {
    search(worker, model, goals, None)
}

/// Like [`explore`], for goals that ask for the graph. A visible edge has the action that `numberer` gave its label at
/// the worker of its source.
pub fn explore_labelled<'m>(
    worker: &mut Worker,
    model: &'m Model,
    goals: &Goals,
    numberer: Numberer,
) -> Result<Exploration<'m>, Vec<Demand>> {
    search(worker, model, goals, Some(Labeller::new(numberer)))
}

fn search<'m>(
    worker: &mut Worker,
    model: &'m Model,
    goals: &Goals,
    labeller: Option<Labeller>,
) -> Result<Exploration<'m>, Vec<Demand>> {
    let labeller = labeller.filter(|_| goals.atoms.is_some() && !model.gates.is_empty());
    let tags = match (&goals.atoms, &labeller) {
        (None, _) => Tags::None,
        (Some(_), None) => Tags::Source,
        (Some(_), Some(_)) => Tags::SourceAndAction,
    };
    let stepper = Stepper::new(model, probes(model, goals), tags, goals.execution)?;
    let mut search = Search {
        shard: Shard {
            table: StateTable::new(stepper.layout.words()),
            edges: goals.atoms.as_ref().map(|_| Default::default()),
            tags,
        },
        stepper,
        labeller,
        labelled: Vec::new(),
        watch: Watch::new(goals),
        numbering: Numbering::new(worker),
        level_ends: Vec::new(),
        put_off: Vec::new(),
        transitions: 0,
    };
    for state in &model.initial_states {
        let packed = search.stepper.pack(state);
        if owner(&packed, worker.count()) == worker.id() {
            search.shard.table.insert(&packed);
        }
    }
    while search.next_level(worker)? && !search.watch.is_satisfied() {}
    Ok(search.finish(worker))
}

#[inline(always)]
fn owner(state: &[u64], workers: usize) -> WorkerId {
    let bucket = hash_state(state) >> (u64::BITS - BUCKET_BITS);
    WorkerId(((bucket * workers as u64) >> BUCKET_BITS) as u32)
}

/// The states that a worker owns, and the edges that end in them.
struct Shard {
    table: StateTable,
    edges: Option<GraphBuilder>,
    tags: Tags,
}

impl Shard {
    fn receive(&mut self, records: &[u64]) {
        let words = self.table.words();
        match &mut self.edges {
            None => self.table.insert_batch(records, words, |_, _| {}),
            Some(edges) => self.table.insert_batch(records, words + self.tags as usize, |tags, target| {
                let action = tags.get(1).map_or(Action::INTERNAL, |&action| Action(action as u32));
                edges.add_edge(StateId(tags[0]), action, LocalId(target));
            }),
        }
    }
}

struct Search<'m, 'g, 'l> {
    shard: Shard,
    stepper: Stepper<'m>,
    labeller: Option<Labeller<'l>>,
    /// Records whose announcements are being replaced by actions.
    labelled: Vec<u64>,
    watch: Watch<'g>,
    numbering: Numbering,
    /// For each level expanded, the number after its last state.
    level_ends: Vec<u32>,
    /// The states of this level that wait for a wider layout.
    put_off: Vec<u32>,
    transitions: u64,
}

impl<'m> Search<'m, '_, '_> {
    /// Expands a level, and says whether there was one.
    fn next_level(&mut self, worker: &mut Worker) -> Result<bool, Vec<Demand>> {
        let level = self.level_ends.last().copied().unwrap_or(0)..self.shard.table.len() as u32;
        self.level_ends.push(level.end);
        self.watch.reserve(level.end as usize);
        self.stepper.confirms_assertions = self.watch.seeks_assertion();
        with_width!(self.shard.table.words(), |width| self.expand(width, worker, level.clone()));
        let news = [level.len(), self.put_off.len(), self.stepper.demands.len(), self.watch.has_candidates().into()];
        let [states, put_off, demands, candidates] =
            worker.finish(news.map(|count| count as u64), |records| self.shard.receive(records));
        if demands > 0 {
            let own: Vec<_> = self.stepper.demands.iter().map(|demand| demand.0).collect();
            return Err(worker.all_gather(&own).concat().into_iter().map(Demand).collect());
        }
        if put_off > 0 {
            self.widen(worker);
        }
        if candidates > 0 {
            self.watch.settle(worker, self.level_ends.len() - 1, self.shard.table.words());
        }
        if states == 0 {
            self.level_ends.pop();
        }
        Ok(states > 0)
    }

    /// Makes room for all that the level needed, and expands the states that were put off. They were judged already.
    fn widen(&mut self, worker: &mut Worker) {
        for needed in worker.all_gather(&self.stepper.needed.to_words()) {
            self.stepper.needed.include_words(&needed);
        }
        self.stepper.widen();
        if self.stepper.layout.words() > self.shard.table.words() {
            self.shard.table.widen(self.stepper.layout.words());
        }
        let put_off = std::mem::take(&mut self.put_off);
        self.expand(statemill_storage::AnyWidth(self.shard.table.words()), worker, put_off.into_iter());
        assert!(self.put_off.is_empty(), "the layout was widened for all of them");
        worker.finish([], |records| self.shard.receive(records));
    }

    #[inline(never)]
    fn expand(&mut self, width: impl Width, worker: &mut Worker, states: impl Iterator<Item = u32>) {
        if self.stepper.is_compiling_due() {
            self.send_successors(width, worker);
        }
        for number in states {
            let (stepper, table, id) = (&mut self.stepper, &self.shard.table, self.numbering.global(LocalId(number)));
            stepper.load(width, table, number, id.0);
            self.watch.inspect(stepper, table, number);
            let expansion = stepper.expand(table, number, id.0);
            self.watch.judge(expansion, stepper, table, number);
            if expansion.needs_room {
                self.put_off.push(number);
            }
            // The second test keeps a run of states without successors from starving the others' sends.
            if stepper.held_words() >= BATCH_WORDS || number % 4096 == 4095 {
                self.send_successors(width, worker);
                worker.poll(|records| self.shard.receive(records));
                self.report(worker, number);
            }
        }
        self.send_successors(width, worker);
        self.report(worker, self.level_ends[self.level_ends.len() - 1]);
    }

    fn send_successors(&mut self, width: impl Width, worker: &mut Worker) {
        let record_words = self.stepper.record_words();
        self.transitions += (self.stepper.held_words() / record_words) as u64;
        let mut deliver = |records: &[u64]| match self.shard.tags {
            _ if worker.count() == 1 => self.shard.receive(records),
            Tags::None => route(worker, records, width, 0),
            Tags::Source => route(worker, records, width, 1),
            Tags::SourceAndAction => route(worker, records, width, 2),
        };
        let Some(labeller) = &mut self.labeller else { return self.stepper.drain(deliver) };
        self.labelled.clear();
        self.stepper.drain(|records| self.labelled.extend_from_slice(records));
        for word in self.labelled.iter_mut().skip(record_words - 1).step_by(record_words) {
            *word = labeller.action(self.stepper.layout.model(), &self.stepper.announcements, *word).0.into();
        }
        deliver(&self.labelled);
    }

    fn report(&self, worker: &Worker, expanded: u32) {
        let seen = self.shard.table.len();
        // The hash gives all workers nearly the same share.
        let (states, waiting) = (seen * worker.count(), (seen - expanded as usize) * worker.count());
        worker.report_frontier(waiting as u64);
        worker.report(Some(f64::from(expanded) / seen.max(1) as f64), || {
            let about = if worker.count() > 1 { "about " } else { "" };
            format!("level {}, {about}{states} states, {waiting} to expand", self.level_ends.len() - 1)
        });
    }

    fn finish(self, worker: &mut Worker) -> Exploration<'m> {
        let Self { shard: Shard { mut table, edges, .. }, stepper, watch, level_ends, .. } = self;
        table.drop_index();
        let unexpanded = table.len() as u64 - u64::from(level_ends.last().copied().unwrap_or(0));
        let [states, transitions, unexpanded] = worker.sum([table.len() as u64, self.transitions, unexpanded]);
        let is_complete = unexpanded == 0;
        let (findings, atoms) = watch.finish(worker, table.len());
        let initial = (0..level_ends.first().copied().unwrap_or(0)).map(LocalId).collect();
        Exploration {
            states,
            transitions,
            depth: level_ends.len().saturating_sub(usize::from(is_complete)),
            is_complete,
            findings,
            graph: edges.filter(|_| is_complete).map(|edges| edges.finish(worker, table.len(), initial, atoms)),
            compile_time: stepper.compile_time,
            space: StateSpace::new(table, level_ends, stepper),
        }
    }
}

#[inline(always)]
fn route(worker: &mut Worker, records: &[u64], width: impl Width, tag_words: usize) {
    let workers = worker.count();
    for record in records.chunks_exact(width.words() + tag_words) {
        worker.send(owner(&record[..width.words()], workers), record);
    }
}
