//! The rounds of refinement.
//!
//! A state is dirty when a step of it that was not inert leads to a state that has just moved, or when it inertly
//! reaches such a state. Only dirty states are signed. The others of a block still agree with each other, and differ
//! from every dirty one, which can reach a block so new that they cannot.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::{Courier, Flood, Graph, LocalId, NarrowVec, StateId, Sweep, Worklist};

use crate::Quotient;
use crate::collapse::Classes;
use crate::grouping::{Grouping, NOTICE_WORDS};
use crate::partition::{Partition, SPLIT_SUPERSTEPS, STEP_STATES};
use crate::rows::{Rows, Target};
use crate::signature::{Equivalence, Signer};
use crate::table::GroupId;

/// How many notices a worker sends between two polls.
const POLL_INTERVAL: u64 = 1024;

pub(crate) struct Refinement<'a> {
    graph: &'a Graph,
    equivalence: Equivalence,
    /// For each edge of `graph.predecessors`, its slot in the rows of its source's worker.
    slots: NarrowVec,
    states: States,
    signer: Signer,
    grouping: Grouping,
    moves: Vec<(LocalId, StateId)>,
    blocks: u64,
    rounds: u64,
    supersteps: u64,
    notices_sent: u64,
}

/// What records from other states act on.
struct States {
    partition: Partition,
    rows: Rows,
    /// Between rounds, the states that moves have made dirty. In a round, those that can be signed next.
    ready: Worklist,
    /// The states that are signed in this round, as a list and as a set.
    dirty: Vec<LocalId>,
    is_dirty: FixedBitSet,
    /// For each state, how many of its inert steps lead to a dirty state that has no group yet.
    awaited: Vec<u32>,
}

impl<'a> Refinement<'a> {
    pub fn new(worker: &mut Worker, graph: &'a Graph, partition: Partition, equivalence: Equivalence) -> Self {
        let (rows, slots) = Rows::new(worker, graph, partition.blocks(), equivalence);
        let mut ready = Worklist::new(graph.len(), Sweep::Descending);
        graph.states().filter(|&state| !partition.is_settled(state)).for_each(|state| ready.insert(state));
        let awaited = vec![0; if equivalence.has_inert_steps() { graph.len() } else { 0 }];
        let is_dirty = FixedBitSet::with_capacity(graph.len());
        Self {
            graph,
            equivalence,
            slots,
            states: States { partition, rows, ready, dirty: Vec::new(), is_dirty, awaited },
            signer: Signer::new(worker, graph, equivalence),
            grouping: Grouping::new(worker, graph.len()),
            moves: Vec::new(),
            blocks: 0,
            rounds: 0,
            supersteps: 0,
            notices_sent: 0,
        }
    }

    pub fn supersteps(&self) -> u64 {
        self.supersteps
    }

    /// Whether the round split a block.
    pub fn round(&mut self, worker: &mut Worker) -> bool {
        self.grouping.table.clear();
        if self.equivalence.has_inert_steps() {
            self.supersteps += self.states.close_over_inert_steps(worker, self.graph);
        }
        self.sign(worker);
        self.blocks = self.states.partition.split(worker, &self.grouping);
        self.list_moves();
        let has_split = self.make_moves(worker);
        self.supersteps += SPLIT_SUPERSTEPS + 1;
        self.rounds += u64::from(has_split);
        has_split
    }

    pub fn into_quotient(self, worker: &mut Worker, atoms: &[usize]) -> Quotient {
        let Self { graph, equivalence, rounds, .. } = self;
        let States { partition, rows, .. } = { self }.states;
        let (blocks, owned) = partition.into_blocks();
        let classes = Classes { of_state: &blocks, owned };
        let edges = classes.stable_edges(worker, &rows, equivalence);
        drop(rows);
        Quotient { graph: classes.finish(worker, graph, atoms, edges), rounds, blocks }
    }

    /// Gives each dirty state a group, inert successors first.
    fn sign(&mut self, worker: &mut Worker) {
        loop {
            let sent_before = self.notices_sent;
            self.grouping.answer_questions(worker);
            while let Some((state, group)) = self.grouping.next_answered() {
                self.tell_inert_predecessors(worker, state, group);
            }
            for _ in 0..STEP_STATES {
                let Some(state) = self.states.ready.pop() else { break };
                self.states.mark_dirty(state);
                let signature = self.signer.sign(&mut self.states.rows, state, self.states.partition.block(state));
                if let Some(group) = self.grouping.submit(worker, state, signature) {
                    self.tell_inert_predecessors(worker, state, group);
                }
            }
            self.supersteps += 1;
            worker.report(None, || format!("round {}, {} blocks", self.rounds + 1, self.blocks.max(1)));
            let busy = self.notices_sent > sent_before || !self.states.ready.is_empty() || self.grouping.is_busy();
            if worker.finish([u64::from(busy)], |batch| self.receive(batch)) == [0] {
                return;
            }
        }
    }

    fn receive(&mut self, batch: &[u64]) {
        self.grouping.receive(batch, |notice| self.states.learn_group(notice));
    }

    #[inline]
    fn tell_inert_predecessors(&mut self, worker: &mut Worker, state: LocalId, group: GroupId) {
        if !self.equivalence.has_inert_steps() {
            return;
        }
        let (numbering, edges) = (self.graph.numbering, &self.graph.predecessors);
        let block = self.states.partition.block(state);
        for edge in edges.edges(state) {
            let source = edges.neighbour(edge);
            if !self.equivalence.may_be_inert(edges.action(edge)) || source == numbering.global(state) {
                continue;
            }
            let notice = [numbering.local(source).0.into(), self.slots.get(edge), block.0, group.0];
            if numbering.owned(source).is_some() {
                self.states.learn_group(notice);
            } else {
                worker.send(numbering.owner(source), &notice);
                self.notices_sent += 1;
                if self.notices_sent.is_multiple_of(POLL_INTERVAL) {
                    worker.poll(|batch| self.receive(batch));
                }
            }
        }
    }

    fn list_moves(&mut self) {
        let States { partition, dirty, is_dirty, .. } = &mut self.states;
        partition.visit_evicted(dirty.len(), |state, block| {
            if !is_dirty.contains(state.index()) {
                self.moves.push((state, block));
            }
        });
        for state in dirty.drain(..) {
            is_dirty.remove(state.index());
            let block = partition.outcome(&self.grouping, state);
            if block != partition.block(state) {
                self.moves.push((state, block));
            }
        }
    }

    /// Whether any worker had a state to move.
    fn make_moves(&mut self, worker: &mut Worker) -> bool {
        let (numbering, edges, equivalence) = (self.graph.numbering, &self.graph.predecessors, self.equivalence);
        let mut learn = |record| self.states.learn_move(equivalence, record);
        let mut courier = Courier::new(worker);
        for &(state, block) in &self.moves {
            for edge in edges.edges(state) {
                let source = edges.neighbour(edge);
                if source != numbering.global(state) || !equivalence.may_be_inert(edges.action(edge)) {
                    let record = [numbering.local(source).0.into(), self.slots.get(edge), block.0];
                    courier.post(numbering.owner(source), record, &mut learn);
                }
            }
        }
        let [moved] = courier.finish([self.moves.len() as u64], learn);
        // Only now, as `learn_move` asks which steps were inert before the split.
        self.moves.drain(..).for_each(|(state, block)| self.states.partition.move_to(state, block));
        moved > 0
    }
}

impl States {
    #[inline]
    fn mark_dirty(&mut self, state: LocalId) {
        if !self.is_dirty.put(state.index()) {
            self.dirty.push(state);
        }
    }

    /// Makes all that inertly reaches a dirty state dirty, and leaves ready those that await no other. Gives the
    /// number of supersteps.
    fn close_over_inert_steps(&mut self, worker: &mut Worker, graph: &Graph) -> u64 {
        let Self { partition, ready, dirty, is_dirty, awaited, .. } = self;
        let supersteps = Closure { partition, dirty, is_dirty, awaited }.run(worker, &graph.predecessors, ready);
        dirty.iter().filter(|state| awaited[state.index()] == 0).for_each(|&state| ready.insert(state));
        supersteps
    }

    #[inline]
    fn learn_group(&mut self, [source, slot, block, group]: [u64; NOTICE_WORDS]) {
        let source = LocalId(source as u32);
        if self.partition.block(source).0 == block {
            self.rows.set_target(slot as usize, Target::Group(GroupId(group)));
            self.awaited[source.index()] -= 1;
            if self.awaited[source.index()] == 0 {
                self.ready.insert(source);
            }
        }
    }

    #[inline]
    fn learn_move(&mut self, equivalence: Equivalence, [source, slot, block]: [u64; 3]) {
        let (source, slot) = (LocalId(source as u32), slot as usize);
        // The signature of the source has told the parts of its own block apart already.
        let was_inert = equivalence.may_be_inert(self.rows.action(slot))
            && self.rows.target(slot) == Target::Block(self.partition.block(source));
        self.rows.set_target(slot, Target::Block(StateId(block)));
        if !was_inert && !self.partition.is_settled(source) {
            self.ready.insert(source);
        }
    }
}

struct Closure<'a> {
    partition: &'a Partition,
    dirty: &'a mut Vec<LocalId>,
    is_dirty: &'a mut FixedBitSet,
    awaited: &'a mut [u32],
}

impl Flood<2> for Closure<'_> {
    const PURPOSE: &'static str = "following inert steps";

    #[inline]
    fn depart(&mut self, state: LocalId) -> [u64; 2] {
        self.is_dirty.insert(state.index());
        self.dirty.push(state);
        [0, self.partition.block(state).0]
    }

    #[inline]
    fn arrive(&mut self, state: LocalId, [_, block]: [u64; 2]) -> bool {
        let is_inert = self.partition.block(state).0 == block;
        self.awaited[state.index()] += u32::from(is_inert);
        is_inert && !self.is_dirty.contains(state.index())
    }
}
