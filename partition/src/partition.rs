//! The block of each state, and how blocks split into the groups of a round.
//!
//! Blocks are named like the states of a graph, and none is ever empty, so the last names are the quotient's. A state
//! moves only into a part that is at most about two thirds of its block, hence a logarithmic number of times.

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Courier, Graph, LocalId, NarrowVec, Numbering, StateId};

use crate::grouping::Grouping;
use crate::members::Members;
use crate::table::GroupId;

/// Atoms in one word of a signature, whose top bit marks an inert step.
const ATOMS_IN_A_WORD: usize = 63;
/// How many states a worker submits in one superstep. This bounds the questions that wait at other workers.
pub(crate) const STEP_STATES: usize = 1 << 13;
/// To move the states that were not signed, all workers must be told. That pays only for a group larger than this.
const EVICTION_SLACK: u64 = 4;
const UNDECIDED: u64 = u64::MAX;
pub(crate) const SPLIT_SUPERSTEPS: u64 = 4;

/// The groups of one block, as its owner sees them.
struct Contest {
    block: LocalId,
    signed: u64,
    largest: u64,
    /// The owner of the largest group and its position there.
    winner: u64,
}

/// What a split needs only while it runs. It is kept so that a thin round allocates nothing.
#[derive(Default)]
struct Scratch {
    /// For each group that this worker owns: its size, then its outcome.
    groups: Vec<(u64, u64)>,
    /// The worker and entry that has members of a group, and the group's position.
    claims: Vec<(u64, u32)>,
    contests: Vec<Contest>,
    /// Blocks whose unsigned states move, and where to.
    evictions: Vec<(StateId, StateId)>,
    /// For each entry: the block of its states, then a bit that says whether that has a single member.
    outcomes: Vec<u64>,
}

pub(crate) struct Partition {
    numbering: Numbering,
    blocks: NarrowVec,
    /// States that are known to be alone in their block, and so are never signed again.
    settled: FixedBitSet,
    /// For each block that this worker owns.
    sizes: NarrowVec,
    /// For each block that this worker owns, its place among the contests, if it has one.
    contest_of: Vec<u32>,
    members: Members,
    scratch: Scratch,
}

impl Partition {
    /// States share a block when they agree on the given atoms.
    pub fn by_atoms(worker: &mut Worker, graph: &Graph, atoms: &[usize]) -> Self {
        let mut partition = Self {
            numbering: graph.numbering,
            blocks: NarrowVec::zeros(graph.len()),
            settled: FixedBitSet::with_capacity(graph.len()),
            sizes: NarrowVec::default(),
            contest_of: Vec::new(),
            members: Members::default(),
            scratch: Scratch::default(),
        };
        if worker.is_leader() && graph.total_states > 0 {
            partition.add_block(graph.total_states);
        }
        if !atoms.is_empty() {
            let grouping = group_by_atoms(worker, graph, atoms);
            partition.split(worker, &grouping);
            for state in graph.states() {
                let block = partition.outcome(&grouping, state);
                partition.move_to(state, block);
            }
        }
        partition
    }

    pub fn blocks(&self) -> &NarrowVec {
        &self.blocks
    }

    /// The block of each state, and how many blocks this worker owns.
    pub fn into_blocks(self) -> (NarrowVec, usize) {
        (self.blocks, self.sizes.len())
    }

    #[inline]
    pub fn block(&self, state: LocalId) -> StateId {
        StateId(self.blocks.get(state.index()))
    }

    #[inline]
    pub fn is_settled(&self, state: LocalId) -> bool {
        self.settled.contains(state.index())
    }

    #[inline]
    pub fn move_to(&mut self, state: LocalId, block: StateId) {
        self.blocks.set(state.index(), block.0);
        self.members.note_move(state, block);
    }

    /// Decides the block of each group, but moves no state. Gives the number of blocks that there now are.
    pub fn split(&mut self, worker: &mut Worker, grouping: &Grouping) -> u64 {
        self.count_groups(worker, grouping);
        self.hold_contests(worker, grouping);
        self.name_winners(worker);
        self.announce_outcomes(worker, grouping)
    }

    /// After a split, the block for a state that was signed.
    #[inline]
    pub fn outcome(&mut self, grouping: &Grouping, state: LocalId) -> StateId {
        let outcome = self.scratch.outcomes[grouping.entry(state).0 as usize];
        if outcome & 1 == 1 {
            self.settled.insert(state.index());
        }
        StateId(outcome >> 1)
    }

    /// After a split, visits each state of the blocks whose unsigned states move, with the block that those move to.
    pub fn visit_evicted(&mut self, signed: usize, visit: impl FnMut(LocalId, StateId)) {
        self.members.prune(self.blocks.len(), signed);
        if !self.scratch.evictions.is_empty() {
            self.members.visit(&self.blocks, &self.scratch.evictions, signed, visit);
        }
    }

    fn add_block(&mut self, size: u64) -> StateId {
        let block = u32::try_from(self.sizes.len()).expect("a worker owns fewer than 2^32 blocks");
        self.sizes.push(size);
        self.contest_of.push(0);
        self.numbering.global(LocalId(block))
    }

    fn count_groups(&mut self, worker: &mut Worker, Grouping { table, .. }: &Grouping) {
        let Scratch { groups, claims, .. } = &mut self.scratch;
        groups.clear();
        groups.resize(table.groups().len(), (0, UNDECIDED));
        claims.clear();
        let me = u64::from(worker.id().0);
        let mut count = |[group, states, claimant]: [u64; 3]| {
            let position = table.position(GroupId(group));
            groups[position].0 += states;
            claims.push((claimant, position as u32));
        };
        let mut courier = Courier::new(worker);
        for id in table.entries().filter(|&id| table[id].states > 0) {
            let entry = &table[id];
            let record = [entry.group.0, entry.states.into(), me << 32 | u64::from(id.0)];
            courier.post(table.owner(entry.group), record, &mut count);
        }
        courier.finish([], count);
    }

    fn hold_contests(&mut self, worker: &mut Worker, Grouping { table, .. }: &Grouping) {
        let Scratch { groups, contests, .. } = &mut self.scratch;
        let me = u64::from(worker.id().0);
        let mut enter = |[block, size, entrant]: [u64; 3]| {
            let (place, block) = (&mut self.contest_of[block as usize], LocalId(block as u32));
            if contests.get(*place as usize).is_none_or(|contest| contest.block != block) {
                *place = contests.len() as u32;
                contests.push(Contest { block, signed: 0, largest: 0, winner: entrant });
            }
            let contest = &mut contests[*place as usize];
            contest.signed += size;
            if size > contest.largest {
                (contest.largest, contest.winner) = (size, entrant);
            }
        };
        let mut courier = Courier::new(worker);
        for (position, (&entry, &(size, _))) in table.groups().iter().zip(groups.iter()).enumerate() {
            let block = StateId(table.signature(entry)[0]);
            let record = [self.numbering.local(block).0.into(), size, me << 32 | position as u64];
            courier.post(self.numbering.owner(block), record, &mut enter);
        }
        courier.finish([], enter);
    }

    /// Tells the largest group of a block that it keeps the name, unless the states that were not signed do.
    fn name_winners(&mut self, worker: &mut Worker) {
        const WINNER: u64 = 0;
        const EVICTION: u64 = 1;
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.evictions.clear();
        let mut learn = |[kind, block, detail]: [u64; 3]| match kind {
            WINNER => scratch.groups[detail as usize].1 = block,
            _ => scratch.evictions.push((StateId(block), StateId(detail))),
        };
        let workers = worker.count() as u32;
        let mut courier = Courier::new(worker);
        for Contest { block, signed, largest, winner } in scratch.contests.drain(..) {
            let unsigned = self.sizes.get(block.index()) - signed;
            let group_wins = unsigned == 0 || largest > 2 * unsigned + EVICTION_SLACK.max(workers.into());
            self.sizes.set(block.index(), if group_wins { largest } else { unsigned });
            let block = self.numbering.global(block).0;
            if group_wins {
                courier.post(WorkerId((winner >> 32) as u32), [WINNER, block, u64::from(winner as u32)], &mut learn);
            }
            if group_wins && unsigned > 0 {
                let refuge = self.add_block(unsigned).0;
                (0..workers).for_each(|to| courier.post(WorkerId(to), [EVICTION, block, refuge], &mut learn));
            }
        }
        courier.finish([], learn);
        self.scratch = scratch;
    }

    fn announce_outcomes(&mut self, worker: &mut Worker, grouping: &Grouping) -> u64 {
        for position in 0..self.scratch.groups.len() {
            let (size, kept) = self.scratch.groups[position];
            let block = if kept == UNDECIDED { self.add_block(size).0 } else { kept };
            self.scratch.groups[position].1 = block << 1 | u64::from(size == 1);
        }
        let Scratch { groups, claims, outcomes, .. } = &mut self.scratch;
        outcomes.resize(grouping.table.entries().len(), 0);
        let mut learn = |[entry, outcome]: [u64; 2]| outcomes[entry as usize] = outcome;
        let mut courier = Courier::new(worker);
        for &(claimant, position) in claims.iter() {
            let record = [u64::from(claimant as u32), groups[position as usize].1];
            courier.post(WorkerId((claimant >> 32) as u32), record, &mut learn);
        }
        courier.finish([self.sizes.len() as u64], learn)[0]
    }
}

fn group_by_atoms(worker: &mut Worker, graph: &Graph, atoms: &[usize]) -> Grouping {
    let mut grouping = Grouping::new(worker, graph.len());
    let mut signature = vec![0; 1 + atoms.len().div_ceil(ATOMS_IN_A_WORD)];
    let mut states = graph.states();
    loop {
        grouping.answer_questions(worker);
        for state in states.by_ref().take(STEP_STATES) {
            for (word, atoms) in signature[1..].iter_mut().zip(atoms.chunks(ATOMS_IN_A_WORD)) {
                *word = atoms.iter().fold(0, |bits, &atom| bits << 1 | u64::from(graph.atoms[atom][state.index()]));
            }
            grouping.submit(worker, state, &signature);
        }
        while grouping.next_answered().is_some() {}
        worker.report(Some(1.0 - states.len() as f64 / graph.len().max(1) as f64), || "initial partition".into());
        let busy = states.len() > 0 || grouping.is_busy();
        if worker.finish([u64::from(busy)], |batch| grouping.receive(batch, |_| ())) == [0] {
            return grouping;
        }
    }
}
