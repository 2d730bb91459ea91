//! The rounds of refinement, the same for every equivalence: sign, split, move, until nothing moves.

use statemill_cluster::Worker;
use statemill_graph::{Lts, NarrowVec, Shares, StateId};

use crate::collapse::Classes;
use crate::grouping::Grouping;
use crate::partition::Partition;
use crate::signature::{Direct, Inductive, Saturated, Signer};
use crate::{Equivalence, Kind};

/// A round that moves fewer states than this is *thin*: its supersteps cost more than sharing its work saves.
const THIN: u64 = 256;
/// The supersteps of a round cost about as much as moving this many states and edges to the leader.
const ROUND_WORTH: u64 = 1024;

pub(crate) struct Refinement {
    pub equivalence: Equivalence,
    pub gather_limit: u64,
    /// How many rounds have split a block.
    pub rounds: u64,
}

impl Refinement {
    /// The coarsest stable refinement. Under branching, the only internal cycles inside a block must be self-loops.
    pub fn run(&mut self, worker: &mut Worker, lts: &mut Lts, mut partition: Partition) -> Classes {
        let Equivalence { kind, divergence } = self.equivalence;
        let is_stable = match kind {
            Kind::Strong => self.rounds(Direct::new(worker, lts), worker, lts, &mut partition),
            Kind::Branching => self.rounds(Inductive::new(worker, lts, divergence), worker, lts, &mut partition),
            _ => self.rounds(Saturated::new(worker, lts, self.equivalence), worker, lts, &mut partition),
        };
        lts.forget_sources();
        if is_stable { partition.into_classes() } else { self.finish_on_leader(worker, lts, partition.into_classes()) }
    }

    /// Goes on until the partition is stable, and says so, or until one worker would do better than all.
    fn rounds(&mut self, mut signer: impl Signer, worker: &mut Worker, lts: &Lts, partition: &mut Partition) -> bool {
        let size = lts.total_states + lts.total_edges;
        let may_gather = worker.count() > 1 && size <= self.gather_limit;
        let (mut grouping, mut thin_rounds) = (Grouping::new(worker), 0);
        while !may_gather || thin_rounds * ROUND_WORTH <= size {
            worker.report(None, || format!("round {}, {} blocks", self.rounds + 1, partition.block_count.max(1)));
            grouping.clear();
            signer.sign(worker, lts, partition, &mut grouping);
            let moving = partition.split(worker, lts, &mut grouping);
            if moving == 0 {
                return true;
            }
            self.rounds += 1;
            thin_rounds += u64::from(moving < THIN);
            let is_discrete = partition.block_count == lts.total_states;
            if !is_discrete {
                signer.note_moves(lts, partition, partition.moving(), moving);
            }
            partition.make_moves();
            if is_discrete {
                return true;
            }
        }
        false
    }

    fn finish_on_leader(&mut self, worker: &mut Worker, lts: &Lts, classes: Classes) -> Classes {
        let (states, blocks) = (Shares::new(worker, lts.len()), Shares::new(worker, classes.owned));
        let mut whole = lts.gather_edges(worker, &states);
        let numbers = states.concatenate(worker, classes.of_state.iter().map(|block| blocks.position(StateId(block))));
        drop(classes);
        let block_count = if worker.is_leader() { blocks.total() } else { 0 };
        let partition = Partition::of_blocks(&whole, NarrowVec::from(numbers), block_count);
        let refined = self.run(&mut worker.alone(), &mut whole, partition);
        drop(whole);

        let [rounds] = worker.sum([if worker.is_leader() { self.rounds } else { 0 }]);
        self.rounds = rounds;
        // Each block is named after its first member, which spreads the blocks over the workers again.
        let mut first_members = vec![0; refined.owned];
        (0..refined.of_state.len())
            .rev()
            .for_each(|state| first_members[refined.of_state.get(state) as usize] = state as u32);
        let of_state =
            states.scatter(worker, |state| states.item(first_members[refined.of_state.get(state) as usize]).0);
        Classes { of_state, owned: lts.len() }
    }
}
