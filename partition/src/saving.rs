//! A partition in a checkpoint: the number of each state's block, under the state's name.
//!
//! Refinement only ever splits states that are not equivalent, so it can start from any round's partition. It signs all
//! states again, and so never takes a saved partition's word for being stable.

use serde::{Deserialize, Serialize};
use statemill_checkpoint::{Checkpoints, Fit, Halt, NamedRows};
use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Courier, LocalId, Lts, NarrowVec, StateId};
use statemill_storage::hash_state;

use crate::partition::Partition;
use crate::{Equivalence, Kind, Options};

/// How far refinement has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Effort {
    /// How many rounds have split a block.
    pub rounds: u64,
    /// The last number of blocks that a round took, if one could not take all.
    pub k: Option<u64>,
    pub least_k: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    /// This worker's term of the sum that tells the system from others with the same names.
    fingerprint: u64,
    blocks: u64,
    effort: Effort,
    rows: NamedRows,
}

fn section(Equivalence { kind, divergence }: Equivalence) -> String {
    format!("partition {}{}", kind.name(), if divergence { " with divergence" } else { "" })
}

fn section_of_chain(section: &str) -> String {
    format!("{section} of a chain")
}

/// Leaves the partitions of the present scope out of later checkpoints, for when names may stand for other states than
/// they did. All workers call it.
pub fn discard_partitions(checkpoints: &mut Checkpoints) {
    for kind in Kind::ALL {
        for section in [false, true].map(|divergence| section(Equivalence { kind, divergence })) {
            checkpoints.discard(&section_of_chain(&section));
            checkpoints.discard(&section);
        }
    }
}

/// For one stage, which refines one system by one equivalence.
pub(crate) struct Saver<'a> {
    pub checkpoints: &'a mut Checkpoints,
    options: &'a Options,
    section: String,
    saved_blocks: u64,
    /// This worker's term of the fingerprint for what the system's edges and atoms do not show.
    weights_hash: u64,
}

impl<'a> Saver<'a> {
    pub fn new(checkpoints: &'a mut Checkpoints, options: &'a Options, equivalence: Equivalence) -> Self {
        Self { checkpoints, options, section: section(equivalence), saved_blocks: 0, weights_hash: 0 }
    }

    /// For a Markov model. The sum of all workers' `weights_hash` must not depend on their number.
    pub fn of_chain(self, weights_hash: u64) -> Self {
        Self { section: section_of_chain(&self.section), weights_hash, ..self }
    }

    /// Whether a partition with so many blocks is further than the saved one.
    pub fn is_behind(&self, blocks: u64) -> bool {
        blocks > self.saved_blocks
    }

    /// Collective.
    pub fn save(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, effort: Effort) -> Result<(), Halt> {
        let number = partition.block_numbers(worker, lts.numbering);
        self.save_numbered(worker, lts, |state| number(partition.blocks().get(state)), partition.block_count, effort)
    }

    /// Collective. The blocks are numbered below `blocks`.
    pub fn save_numbered(
        &mut self,
        worker: &mut Worker,
        lts: &Lts,
        number: impl Fn(usize) -> u64,
        blocks: u64,
        effort: Effort,
    ) -> Result<(), Halt> {
        let fingerprint = self.fingerprint(lts);
        // The most so far, since a refinement that has to start afresh gains nothing by getting as far again.
        let note = self.checkpoints.scoped(&format!("blocks of {}", self.section));
        let most = blocks.max(self.checkpoints.noted(&note)?.unwrap_or(0));
        self.checkpoints.note(&note, &most);
        let saved = self.checkpoints.save(worker, &self.section, |draft| {
            let rows = NamedRows::write(draft, lts.names.iter(), 1, |state, row| row[0] = number(state))?;
            Ok(Description { fingerprint, blocks, effort, rows })
        })?;
        self.saved_blocks = saved.map_or(self.saved_blocks, |_| blocks);
        Ok(())
    }

    /// Collective. The saved partition, if there is one that fits.
    pub fn load(&mut self, worker: &mut Worker, lts: &Lts) -> Result<Option<(Partition, Effort, Fit)>, Halt> {
        let Some(saved) = self.checkpoints.saved::<Description>(&self.section)? else { return Ok(None) };
        let loaded = self.dealt(worker, lts, &saved)?;
        match loaded {
            Some(_) => self.saved_blocks = saved[0].blocks,
            None => self.checkpoints.log(worker, "the saved partition does not fit, so refinement starts afresh"),
        }
        Ok(loaded.map(|(partition, fit)| (partition, saved[0].effort, fit)))
    }

    fn dealt(&self, worker: &mut Worker, lts: &Lts, saved: &[Description]) -> Result<Option<(Partition, Fit)>, Halt> {
        if worker.sum([self.fingerprint(lts)]) != [saved.iter().fold(0, |sum, part| part.fingerprint.wrapping_add(sum))]
        {
            return Ok(None);
        }
        let (workers, mut of_state) = (worker.count() as u64, NarrowVec::zeros(lts.len()));
        let block =
            |number| lts.numbering.global_at(WorkerId((number % workers) as u32), LocalId((number / workers) as u32));
        let rows: Vec<_> = saved.iter().map(|part| &part.rows).collect();
        let deliver = |state, row: &[u64]| of_state.set(state, block(row[0]).0);
        let fit = NamedRows::read(worker, self.checkpoints, &rows, lts.names.iter(), deliver)?;
        if fit == Fit::OtherStates || fit == Fit::SharedNames && !self.options.may_be_finer {
            return Ok(None);
        }
        let owned = saved[0].blocks.saturating_sub(worker.id().0.into()).div_ceil(workers);
        let sizes = sizes_of_blocks(worker, lts, &of_state, owned as usize);
        if worker.any(sizes.iter().any(|size| size == 0)) {
            return Ok(None);
        }
        let mut partition = Partition::new(lts, lts.with_ghosts(worker, of_state), sizes);
        partition.block_count = saved[0].blocks;
        if fit == Fit::SharedNames {
            // Namesakes may have got each other's blocks. Any start that respects the atoms ends in a bisimulation.
            partition.split_by_atoms(worker, lts, &self.options.atoms);
        }
        Ok(Some((partition, fit)))
    }

    fn fingerprint(&self, lts: &Lts) -> u64 {
        let of_state = |state: LocalId| {
            let steps =
                lts.steps(state).map(|(action, _)| hash_state(&[action.0.into(), 1])).fold(0, u64::wrapping_add);
            let atoms = self
                .options
                .atoms
                .iter()
                .fold(0, |hash, &atom| hash_state(&[hash, lts.atoms[atom][state.index()].into(), 1]));
            hash_state(&[lts.names.get(state.index()), steps, atoms, 1])
        };
        lts.states().map(of_state).fold(self.weights_hash, u64::wrapping_add)
    }
}

/// Collective. Of the blocks that this worker owns.
fn sizes_of_blocks(worker: &mut Worker, lts: &Lts, of_state: &NarrowVec, owned: usize) -> NarrowVec {
    let mut sizes = NarrowVec::zeros(owned);
    let mut count = |[block]: [u64; 1]| _ = sizes.increment(block as usize);
    let mut courier = Courier::new(worker);
    for block in of_state.iter().map(StateId) {
        courier.post(lts.numbering.owner(block), [lts.numbering.local(block).0.into()], &mut count);
    }
    courier.finish([], count);
    sizes
}

/// What the rounds of refinement know of checkpoints.
pub(crate) trait Keeper {
    /// If it is on any worker, all call [`keep`](Self::keep) at the end of the round.
    fn is_due(&self) -> bool;

    fn keep(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, effort: Effort) -> Result<(), Halt>;
}

impl Keeper for Saver<'_> {
    fn is_due(&self) -> bool {
        self.checkpoints.is_due()
    }

    fn keep(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, effort: Effort) -> Result<(), Halt> {
        if !self.is_behind(partition.block_count) {
            return Ok(());
        }
        self.save(worker, lts, partition, effort)
    }
}
