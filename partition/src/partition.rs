//! The block of each state and ghost, and the moves that a split brings.
//!
//! Blocks are named like the states of a graph, and none is ever empty.

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Courier, LocalId, Lts, NarrowVec, Near, Numbering, StateId};

use crate::collapse::Classes;
use crate::grouping::{BATCH, Grouping};
use crate::members::Members;
use crate::split::{Outcome, Splitter};

/// The combinations of so many atoms are counted in a table, which is much quicker than grouping states.
const COUNTED_ATOMS: usize = 6;
/// Atoms in one word of a signature. The bits above them keep the words in order.
const ATOMS_IN_A_WORD: usize = 32;
const WORD_BITS: usize = usize::BITS as usize;

/// Makes a byte of each bit.
#[inline(always)]
fn spread(bits: u8) -> u64 {
    let one_in_each = (u64::from(bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
    ((one_in_each + 0x7f7f_7f7f_7f7f_7f7f) >> 7) & 0x0101_0101_0101_0101
}

pub(crate) struct Partition {
    blocks: NarrowVec,
    /// States that are known to be alone in their block, and so are never signed again.
    settled: FixedBitSet,
    /// The members of blocks with long signatures.
    heavy: FixedBitSet,
    /// If not, no local state has ever been heavy.
    pub has_heavy: bool,
    splitter: Splitter,
    members: Members,
    /// Empty between splits.
    is_signed: FixedBitSet,
    moving: Vec<Near>,
    destinations: NarrowVec,
    /// Of all workers.
    pub block_count: u64,
}

impl Partition {
    /// `blocks` has those of states and ghosts, and `sizes` an entry for each block that this worker owns.
    pub fn new(lts: &Lts, blocks: NarrowVec, sizes: NarrowVec) -> Self {
        Self {
            blocks,
            settled: FixedBitSet::with_capacity(lts.len()),
            heavy: FixedBitSet::with_capacity(lts.len()),
            has_heavy: false,
            block_count: sizes.len() as u64,
            splitter: Splitter::new(lts.numbering, sizes),
            members: Members::default(),
            is_signed: FixedBitSet::with_capacity(lts.len()),
            moving: Vec::new(),
            destinations: NarrowVec::default(),
        }
    }

    /// States share a block when they agree on the given atoms. Collective.
    pub fn by_atoms(worker: &mut Worker, lts: &Lts, atoms: &[usize]) -> Self {
        let (first, others) = atoms.split_at(atoms.len().min(COUNTED_ATOMS));
        let mut combinations = Vec::with_capacity(lts.near_len());
        // Neighbours mostly have the same combination, and would wait for each other's count.
        let mut counts = vec![[0; 4]; 1 << first.len()];
        for start in (0..lts.len()).step_by(WORD_BITS) {
            let mut of_word = [0u8; WORD_BITS];
            for (bit, &atom) in first.iter().enumerate() {
                let bytes = lts.atoms[atom].as_slice()[start / WORD_BITS].to_le_bytes();
                for (eight, byte) in of_word.as_chunks_mut().0.iter_mut().zip(bytes) {
                    *eight = (u64::from_le_bytes(*eight) | spread(byte) << bit).to_le_bytes();
                }
            }
            let of_word = &of_word[..WORD_BITS.min(lts.len() - start)];
            of_word.iter().enumerate().for_each(|(state, &it)| counts[usize::from(it)][state % 4] += 1);
            combinations.extend(of_word.iter().map(|&it| u32::from(it)));
        }
        let counts = worker.all_gather(&Vec::from_iter(counts.iter().map(|parts| parts.iter().sum::<u64>())));
        // The leader owns a block for each combination that occurs.
        let (mut sizes, mut block_of) = (NarrowVec::default(), Vec::new());
        for combination in 0..1 << first.len() {
            block_of.push(lts.numbering.global_at(WorkerId::LEADER, LocalId(sizes.len() as u32)).0 as u32);
            let size: u64 = counts.iter().map(|counts| counts[combination]).sum();
            (size > 0).then(|| sizes.push(size));
        }
        combinations.iter_mut().for_each(|combination| *combination = block_of[*combination as usize]);
        let (block_count, blocks) = (sizes.len() as u64, lts.with_ghosts(worker, combinations.into()));
        let sizes = if worker.is_leader() { sizes } else { NarrowVec::default() };
        let mut partition = Self { block_count, ..Self::new(lts, blocks, sizes) };
        partition.split_by_atoms(worker, lts, others);
        partition
    }

    /// Collective.
    pub fn split_by_atoms(&mut self, worker: &mut Worker, lts: &Lts, atoms: &[usize]) {
        if !atoms.is_empty() {
            self.split_by(worker, lts, |state, signature| {
                let add_bit = |bits, &atom: &usize| bits << 1 | u64::from(lts.atoms[atom][state.index()]);
                let words = (0u64..).zip(atoms.chunks(ATOMS_IN_A_WORD));
                signature.extend(words.map(|(word, atoms)| word << ATOMS_IN_A_WORD | atoms.iter().fold(0, add_bit)));
            });
        }
    }

    /// States stay together if `describe` adds the same set of words for them, none with the top bit. Collective.
    pub fn split_by(&mut self, worker: &mut Worker, lts: &Lts, describe: impl Fn(LocalId, &mut Vec<u64>)) {
        let mut grouping = Grouping::new(worker, 0);
        let sign = |state: LocalId, signature: &mut Vec<u64>| {
            signature.push(self.blocks.get(state.index()));
            describe(state, signature);
        };
        grouping.group_all(worker, &Vec::from_iter(lts.states()), |batch, grouping| {
            batch.iter().for_each(|&state| grouping.stage(state, |signature| sign(state, signature)));
        });
        self.split(worker, lts, &mut grouping, false);
        self.make_moves();
    }

    /// For a worker that is alone, with blocks numbered below `block_count`.
    pub fn of_blocks(lts: &Lts, blocks: NarrowVec, block_count: usize) -> Self {
        let mut sizes = NarrowVec::zeros(block_count);
        blocks.iter().for_each(|block| _ = sizes.increment(block as usize));
        let alone: Vec<_> = (0..lts.len()).filter(|&state| sizes.get(blocks.get(state) as usize) == 1).collect();
        let mut partition = Self::new(lts, blocks, sizes);
        partition.settled.extend(alone);
        partition
    }

    /// Of states and ghosts.
    #[inline(always)]
    pub fn blocks(&self) -> &NarrowVec {
        &self.blocks
    }

    pub fn owned_blocks(&self) -> usize {
        self.splitter.owned_blocks()
    }

    /// Gives each block its number, below the count of all. Collective.
    pub fn block_numbers(&self, worker: &mut Worker, numbering: Numbering) -> impl Fn(u64) -> u64 + use<> {
        let mut firsts = vec![0];
        for owned in worker.all_gather(&[self.owned_blocks() as u64]) {
            firsts.push(firsts[firsts.len() - 1] + owned[0]);
        }
        move |block| firsts[numbering.owner(StateId(block)).index()] + u64::from(numbering.local(StateId(block)).0)
    }

    /// Starts afresh with a few blocks, which the leader owns. `numbers` has the block of each state and ghost.
    #[inline]
    pub fn replace_blocks(
        &mut self,
        worker: &Worker,
        lts: &Lts,
        sizes: impl ExactSizeIterator<Item = u64>,
        numbers: impl Iterator<Item = usize>,
    ) {
        let (block_count, mut blocks) = (sizes.len() as u64, std::mem::take(&mut self.blocks));
        for (near, number) in numbers.enumerate() {
            blocks.set(near, lts.numbering.global_at(WorkerId::LEADER, LocalId(number as u32)).0);
        }
        *self = Self { block_count, ..Self::new(lts, blocks, sizes.filter(|_| worker.is_leader()).collect()) };
    }

    pub fn into_classes(mut self) -> Classes {
        self.blocks.resize(self.settled.len());
        Classes { of_state: self.blocks, owned: self.splitter.owned_blocks() }
    }

    #[inline(always)]
    pub fn is_settled(&self, state: LocalId) -> bool {
        self.settled.contains(state.index())
    }

    #[inline(always)]
    pub fn is_heavy(&self, state: LocalId) -> bool {
        self.heavy.contains(state.index())
    }

    pub fn unsettled(&self) -> impl Iterator<Item = LocalId> {
        self.settled.zeroes().map(|state| LocalId(state as u32))
    }

    /// Like [`unsettled`](Self::unsettled), a run at a time.
    pub fn add_unsettled(&self, states: &mut Vec<LocalId>) {
        let mut first = 0;
        for end in self.settled.ones().chain([self.settled.len()]).map(|end| end as u32) {
            states.extend((first..end).map(LocalId));
            first = end + 1;
        }
    }

    /// Splits the blocks by the groups, but moves no state yet. Collective.
    /// Gives how many states are to move, and how many workers have `news`.
    pub fn split(&mut self, worker: &mut Worker, lts: &Lts, grouping: &mut Grouping, news: bool) -> [u64; 2] {
        self.block_count = self.splitter.split(worker, grouping);
        self.list_evicted(lts, grouping);
        for batch in grouping.signed.chunks(BATCH) {
            // Whether a state moves is hard to predict, so the movers are picked out without a branch.
            let (mut movers, mut count) = ([(LocalId(0), Outcome(0)); BATCH], 0);
            for &(state, entry) in batch {
                let outcome = Outcome(grouping.table.note(entry));
                self.has_heavy |= outcome.is_heavy();
                if outcome.is_alone() {
                    self.settled.insert(state.index());
                } else if self.has_heavy {
                    self.heavy.set(state.index(), outcome.is_heavy());
                }
                movers[count] = (state, outcome);
                count += usize::from(outcome.new_block().is_some());
            }
            for (state, block) in movers[..count].iter().filter_map(|&(state, it)| Some((state, it.new_block()?))) {
                self.moving.push(state.into());
                self.destinations.push(block.0);
            }
        }
        let own = self.moving.len();
        let mut courier = Courier::new(worker);
        for position in 0..own {
            if position.is_multiple_of(BATCH) {
                lts.prefetch_watchers(&self.moving[position..own.min(position + BATCH)]);
            }
            let block = self.destinations.get(position);
            for (watcher, ghost) in lts.watchers(LocalId(self.moving[position].0)) {
                courier.post(watcher, [ghost.0.into(), block], |record| self.list_ghost(record));
            }
        }
        courier.finish([own as u64, news.into()], |record| self.list_ghost(record))
    }

    #[inline]
    fn list_ghost(&mut self, [ghost, block]: [u64; 2]) {
        self.moving.push(Near(ghost as u32));
        self.destinations.push(block);
    }

    fn list_evicted(&mut self, lts: &Lts, Grouping { signed, .. }: &Grouping) {
        self.members.prune(lts.len(), signed.len());
        if !self.splitter.evictions.is_empty() {
            signed.iter().for_each(|(state, _)| self.is_signed.insert(state.index()));
            self.members.visit(lts.len(), &self.blocks, &self.splitter.evictions, signed.len(), |state, block| {
                if !self.is_signed.contains(state.index()) {
                    self.moving.push(state.into());
                    self.destinations.push(block.0);
                }
            });
            signed.iter().for_each(|(state, _)| self.is_signed.remove(state.index()));
        }
    }

    /// The states and ghosts that the last split is to move.
    pub fn moving(&self) -> &[Near] {
        &self.moving
    }

    pub fn make_moves(&mut self) {
        for (near, block) in self.moving.drain(..).zip(self.destinations.iter().map(StateId)) {
            self.blocks.set(near.index(), block.0);
            if near.index() < self.settled.len() {
                self.members.note_move(LocalId(near.0), block);
            }
        }
        self.destinations.clear();
    }
}
