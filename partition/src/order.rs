//! An order of a worker's states that has each after its inert successors. The orders of all workers are parts of one.
//!
//! A split only makes steps cease to be inert, so an order serves until the end of refinement.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::{LocalId, Lts, successors_first};

use crate::partition::Partition;

pub(crate) struct Order {
    /// All of this worker's.
    pub states: Vec<LocalId>,
    /// From here on they are in no order, but come after all of the others. All workers have such a position, or none.
    pub unsorted_from: Option<usize>,
    /// For each state and ghost, the block that it had when the order was made: a step inside such a *region* leads to an
    /// earlier state. All workers have them, or none.
    pub regions: Option<Vec<u8>>,
}

impl Order {
    pub fn complete(states: Vec<LocalId>) -> Self {
        Self { states, unsorted_from: None, regions: None }
    }

    /// For so many states, of which the `sorted` ones have no inert step to any other.
    pub fn beginning_with(mut sorted: Vec<LocalId>, states: usize) -> Self {
        let (unsorted_from, mut is_sorted) = (Some(sorted.len()), FixedBitSet::with_capacity(states));
        sorted.iter().for_each(|state| is_sorted.insert(state.index()));
        sorted.extend(is_sorted.zeroes().map(|state| LocalId(state as u32)));
        sorted.shrink_to_fit();
        Self { states: sorted, unsorted_from, regions: None }
    }

    pub fn is_complete(&self) -> bool {
        self.unsorted_from.is_none()
    }

    /// If so it is complete, and all steps are internal.
    pub fn allows_quick_rounds(&self) -> bool {
        self.regions.is_some()
    }

    #[inline]
    pub fn sorted(&self) -> &[LocalId] {
        &self.states[..self.unsorted_from.unwrap_or(self.states.len())]
    }
}

/// [`successors_first`], with the blocks for regions. Collective.
pub(crate) fn peel(
    worker: &mut Worker,
    lts: &Lts,
    partition: &Partition,
    known: Vec<LocalId>,
    gather_limit: u64,
) -> Vec<LocalId> {
    if let Some(bytes) = byte_labels(worker, lts, partition) {
        return successors_first(worker, lts, bytes, known, gather_limit);
    }
    let words = Vec::from_iter(partition.blocks().iter().map(|block| block + 1));
    successors_first(worker, lts, words, known, gather_limit)
}

/// The block of each state and ghost, counted from 1, unless they are too many. Collective.
pub(crate) fn byte_labels(worker: &mut Worker, lts: &Lts, partition: &Partition) -> Option<Vec<u8>> {
    u8::try_from(partition.block_count).ok()?;
    let number = partition.block_numbers(worker, lts.numbering);
    Some(partition.blocks().iter().map(|block| number(block) as u8 + 1).collect())
}
