//! What tells the equivalences apart: the signature of a state, and which states a round's moves give a new one.
//!
//! A signature is the state's block, then a sorted set of words, or for sums of weights a sequence. Only *dirty* states are signed. The clean states of a
//! block still agree with each other and differ from every dirty one, so they stay together without being looked at.

mod agenda;
mod closure;
mod direct;
mod inductive;
mod saturated;
mod sets;
mod summed;
mod wave;
mod weights;

use statemill_cluster::Worker;
use statemill_graph::{Action, LocalId, Lts, NarrowVec};

pub(crate) use self::direct::Direct;
pub(crate) use self::inductive::Inductive;
pub(crate) use self::saturated::Saturated;
pub(crate) use self::summed::{Summed, words_of};
pub(crate) use self::weights::Weights;
use crate::dirty::{Dirty, Due};
use crate::grouping::Grouping;
use crate::partition::Partition;
use crate::table::GroupId;

/// With a group: an inert step to a state of that group. These sort last, the youngest group last of all.
const INERT: u64 = 1 << 63;
const DIVERGES: u64 = INERT - 1;
const HAS_INTERNAL_STEP: u64 = INERT - 2;
/// With a position and 32 bits: a piece of the summed rates of a state, in a signature that is a set.
const RATES: u64 = 1 << 62;
/// With a group: a step to a state of that group in another block. Only where all steps are internal.
const ACROSS: u64 = 1 << 61;

pub(crate) trait Signer {
    /// Whether each state can be signed without the others of its block.
    const IS_INDEPENDENT: bool = true;

    /// Submits the states that are due, and returns when they have their groups or a worker has run short. Collective.
    fn sign(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, due: &Due, grouping: &mut Grouping);

    /// Makes the moves of a split, which number `total` on all workers, and adds the states that they make dirty.
    /// Collective.
    fn make_moves(&mut self, worker: &mut Worker, lts: &Lts, partition: &mut Partition, total: u64, dirty: &mut Dirty);
}

/// Starts loading what signing these states will read, unless they lie so close that the processor does.
#[inline(always)]
fn prefetch_rows(lts: &Lts, blocks: &NarrowVec, states: &[LocalId]) {
    if let [first, .., last] = states
        && first.0.abs_diff(last.0) as usize > 8 * states.len()
    {
        states.iter().for_each(|state| blocks.prefetch(state.index()));
        lts.prefetch_steps(states, |target| blocks.prefetch(target.index()));
    }
}

/// Packs an action and a block into a word of a signature.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    block_bits: u32,
}

impl Words {
    pub fn new(worker: &Worker, lts: &Lts) -> Self {
        let most_blocks_at_a_worker = lts.total_states.clamp(1, 1 << 32).next_power_of_two();
        let block_bits = most_blocks_at_a_worker.ilog2() + worker.count().next_power_of_two().ilog2();
        let fits = |action: Action| u64::from(action.0) < HAS_INTERNAL_STEP >> block_bits;
        let all_fit = || lts.states().flat_map(|state| lts.steps(state)).all(|(action, _)| fits(action));
        assert!(fits(lts.largest_action()) || all_fit(), "too many actions for a system of this size");
        Self { block_bits }
    }

    #[inline(always)]
    fn step(self, action: Action, block: u64) -> u64 {
        u64::from(action.0) << self.block_bits | block
    }

    fn parts(self, step: u64) -> (Action, u64) {
        (Action((step >> self.block_bits) as u32), step & ((1 << self.block_bits) - 1))
    }
}

/// The one group that a state with this signature might join: no older group can mention the youngest.
#[inline]
pub(crate) fn youngest_inert_successor(signature: &[u64]) -> Option<GroupId> {
    signature[1..].last().copied().and_then(inert_successor)
}

/// The group that a word is an inert step to, if it is one.
#[inline(always)]
pub(crate) fn inert_successor(word: u64) -> Option<GroupId> {
    (word & INERT != 0).then_some(GroupId(word & !INERT))
}

/// Whether a state offers nothing beyond the step to its youngest inert successor and what that one offers.
pub(crate) fn is_absorbed(signature: &[u64], successor: &[u64]) -> bool {
    signature[1..signature.len() - 1].iter().all(|word| successor[1..].binary_search(word).is_ok())
}
