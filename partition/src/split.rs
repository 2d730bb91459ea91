//! Decides which group of a round becomes which block.
//!
//! The largest part of a block keeps its name. A state moves only into a part that is at most about two thirds of its
//! block, hence a logarithmic number of times.

use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Courier, LocalId, NarrowVec, Numbering, StateId};

use crate::grouping::Grouping;
use crate::table::{EntryId, GroupId};

/// To move the states that were not signed, all workers must be told. That pays only for a group larger than this.
const EVICTION_SLACK: u64 = 4;

/// A block whose signature has more words than this is *heavy*.
const LIGHT_WORDS: usize = 64;

/// What becomes of a group: its block if that is new, then bits for whether it is, is heavy, and has one member.
#[derive(Clone, Copy)]
pub(crate) struct Outcome(pub u64);

impl Outcome {
    fn new(new_block: Option<StateId>, signature: &[u64], size: u64) -> Self {
        Self(
            new_block.map_or(0, |block| block.0 << 3 | 4)
                | u64::from(signature.len() > LIGHT_WORDS) << 1
                | u64::from(size == 1),
        )
    }

    #[inline]
    pub fn new_block(self) -> Option<StateId> {
        (self.0 & 4 != 0).then_some(StateId(self.0 >> 3))
    }

    #[inline]
    pub fn is_heavy(self) -> bool {
        self.0 & 2 != 0
    }

    #[inline]
    pub fn is_alone(self) -> bool {
        self.0 & 1 != 0
    }
}

/// The groups of one block, as its owner sees them.
struct Contest {
    block: LocalId,
    signed: u64,
    largest: u64,
    /// The owner of the largest group and its position there.
    winner: u64,
}

/// Its lists are kept so that a thin round allocates nothing.
pub(crate) struct Splitter {
    numbering: Numbering,
    /// For each block that this worker owns.
    sizes: NarrowVec,
    /// For each block that this worker owns, its place among the contests, if it has one.
    contest_of: Vec<u32>,
    contests: Vec<Contest>,
    /// For each group that this worker owns: its size, doubled, plus 1 if it keeps its block. Then its outcome.
    groups: Vec<u64>,
    /// A worker, its entry that has members of a group, and the group's position.
    claims: Vec<[u32; 3]>,
    /// Blocks whose unsigned states move, and where to.
    pub evictions: Vec<(StateId, StateId)>,
}

impl Splitter {
    pub fn new(numbering: Numbering, sizes: NarrowVec) -> Self {
        let (contests, groups, claims, evictions) = Default::default();
        Self { numbering, contest_of: vec![0; sizes.len()], sizes, contests, groups, claims, evictions }
    }

    pub fn owned_blocks(&self) -> usize {
        self.sizes.len()
    }

    /// Turns the note of each entry with local states into its [`Outcome`], and gives the number of blocks. Collective.
    pub fn split(&mut self, worker: &mut Worker, grouping: &mut Grouping) -> u64 {
        self.count_groups(worker, grouping);
        self.hold_contests(worker, grouping);
        self.name_winners(worker);
        self.announce_outcomes(worker, grouping)
    }

    fn count_groups(&mut self, worker: &mut Worker, Grouping { table, groups, .. }: &Grouping) {
        self.groups.clear();
        self.groups.resize(groups.entries.len(), 0);
        let mut count = |[group, states, claimant]: [u64; 3]| {
            let position = groups.position(GroupId(group));
            self.groups[position] += 2 * states;
            self.claims.push([(claimant >> 32) as u32, claimant as u32, position as u32]);
        };
        let me = u64::from(worker.id().0);
        let mut courier = Courier::new(worker);
        for entry in table.entries().filter(|&entry| table.states(entry) > 0) {
            let record = [table.note(entry), table.states(entry).into(), me << 32 | u64::from(entry.0)];
            courier.post(groups.owner(GroupId(record[0])), record, &mut count);
        }
        courier.finish([], count);
    }

    fn hold_contests(&mut self, worker: &mut Worker, Grouping { table, groups, .. }: &Grouping) {
        let mut enter = |[block, size, entrant]: [u64; 3]| {
            let (place, block) = (&mut self.contest_of[block as usize], LocalId(block as u32));
            if self.contests.get(*place as usize).is_none_or(|contest| contest.block != block) {
                *place = self.contests.len() as u32;
                self.contests.push(Contest { block, signed: 0, largest: 0, winner: entrant });
            }
            let contest = &mut self.contests[*place as usize];
            contest.signed += size;
            if size > contest.largest {
                (contest.largest, contest.winner) = (size, entrant);
            }
        };
        let me = u64::from(worker.id().0);
        let mut courier = Courier::new(worker);
        for (position, (&entry, &doubled)) in groups.entries.iter().zip(&self.groups).enumerate() {
            let block = StateId(table.signature(entry)[0]);
            let record = [self.numbering.local(block).0.into(), doubled / 2, me << 32 | position as u64];
            courier.post(self.numbering.owner(block), record, &mut enter);
        }
        courier.finish([], enter);
    }

    /// Tells the largest group of a block that it keeps the name, unless the states that were not signed do.
    fn name_winners(&mut self, worker: &mut Worker) {
        const WINNER: u64 = u64::MAX;
        let Self { numbering, sizes, contest_of, .. } = self;
        self.evictions.clear();
        let mut learn = |record: [u64; 2]| match record {
            [WINNER, position] => self.groups[position as usize] |= 1,
            [block, refuge] => self.evictions.push((StateId(block), StateId(refuge))),
        };
        let workers = worker.count() as u32;
        let mut courier = Courier::new(worker);
        for Contest { block, signed, largest, winner } in self.contests.drain(..) {
            let unsigned = sizes.get(block.index()) - signed;
            let group_wins = unsigned == 0 || largest > 2 * unsigned + EVICTION_SLACK.max(workers.into());
            sizes.set(block.index(), if group_wins { largest } else { unsigned });
            if group_wins {
                courier.post(WorkerId((winner >> 32) as u32), [WINNER, u64::from(winner as u32)], &mut learn);
            }
            if group_wins && unsigned > 0 {
                let record = [block, add_block(sizes, contest_of, unsigned)].map(|block| numbering.global(block).0);
                (0..workers).for_each(|to| courier.post(WorkerId(to), record, &mut learn));
            }
        }
        courier.finish([], learn);
    }

    fn announce_outcomes(&mut self, worker: &mut Worker, Grouping { table, groups, .. }: &mut Grouping) -> u64 {
        for (group, &entry) in self.groups.iter_mut().zip(&groups.entries) {
            let (size, keeps_block) = (*group / 2, *group % 2 == 1);
            let new_block = (!keeps_block).then(|| add_block(&mut self.sizes, &mut self.contest_of, size));
            *group = Outcome::new(new_block.map(|block| self.numbering.global(block)), table.signature(entry), size).0;
        }
        let mut learn = |[entry, outcome]: [u64; 2]| table.set_note(EntryId(entry as u32), outcome);
        let mut courier = Courier::new(worker);
        for [claimant, entry, position] in self.claims.drain(..) {
            courier.post(WorkerId(claimant), [entry.into(), self.groups[position as usize]], &mut learn);
        }
        courier.finish([self.sizes.len() as u64], learn)[0]
    }
}

#[inline]
fn add_block(sizes: &mut NarrowVec, contest_of: &mut Vec<u32>, size: u64) -> LocalId {
    let block = u32::try_from(sizes.len()).expect("a worker owns fewer than 2^32 blocks");
    sizes.push(size);
    contest_of.push(0);
    LocalId(block)
}
