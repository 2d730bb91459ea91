//! The rounds of refinement, the same for every equivalence: sign, split, move, until nothing moves.

use statemill_cluster::Worker;
use statemill_graph::{Lts, NarrowVec, Shares, StateId};

use crate::collapse::Classes;
use crate::dirty::Dirty;
use crate::grouping::Grouping;
use crate::partition::Partition;
use crate::signature::{Direct, Inductive, Saturated, Signer};
use crate::window::Window;
use crate::{Equivalence, Kind};

/// A round that moves fewer states than this is *thin*: its supersteps cost more than sharing its work saves.
const THIN: u64 = 256;
/// The supersteps of a round cost about as much as moving this many states and edges to the leader.
const ROUND_WORTH: u64 = 1024;

pub(crate) struct Refinement {
    pub equivalence: Equivalence,
    pub gather_limit: u64,
    pub signature_bytes: usize,
    /// The last number of blocks that a round took, if one could not take all.
    pub k: Option<u64>,
    pub least_k: Option<u64>,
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
            _ => self.rounds(
                Saturated::new(worker, lts, partition.blocks(), self.equivalence),
                worker,
                lts,
                &mut partition,
            ),
        };
        lts.forget_sources();
        if is_stable { partition.into_classes() } else { self.finish_on_leader(worker, lts, partition.into_classes()) }
    }

    /// Goes on until the partition is stable, and says so, or until one worker would do better than all.
    fn rounds<S: Signer>(&mut self, mut signer: S, worker: &mut Worker, lts: &Lts, partition: &mut Partition) -> bool {
        let size = lts.total_states + lts.total_edges;
        let may_gather = worker.count() > 1 && size <= self.gather_limit;
        let (mut dirty, mut window, mut grouping) =
            (Dirty::everything(lts), Window::new(), Grouping::new(worker, self.signature_bytes));
        let (mut states, mut thin_rounds) = (Vec::new(), 0);
        while !may_gather || thin_rounds * ROUND_WORTH <= size {
            dirty.take(partition, &mut states);
            if !window.select(worker, partition, &mut states, &mut dirty) {
                if dirty.resume_postponed(worker) {
                    continue;
                }
                return true;
            }
            self.k = window.k().or(self.k);
            self.least_k = self.least_k.into_iter().chain(self.k).min();
            self.report(worker, partition, &window);
            grouping.begin(window.slice, !window.is_unlimited);
            signer.sign(worker, lts, partition, &states, &mut grouping);
            if grouping.is_short {
                states.iter().for_each(|&state| dirty.add(state));
                window.narrow(partition.block_count, S::IS_INDEPENDENT);
                continue;
            }
            grouping.passed_over.iter().for_each(|&state| dirty.add(state));

            let moving = partition.split(worker, lts, &mut grouping);
            self.rounds += u64::from(moving > 0);
            if partition.block_count == lts.total_states
                || moving == 0 && window.k().is_none() && !dirty.resume_postponed(worker)
            {
                partition.make_moves();
                return true;
            }
            signer.make_moves(worker, lts, partition, moving, &mut dirty);
            if window.k().is_some() {
                window.advance(partition.block_count, !worker.any(grouping.table.bytes() > self.signature_bytes / 3));
            } else {
                thin_rounds += u64::from(moving < THIN);
            }
        }
        false
    }

    fn report(&self, worker: &Worker, partition: &Partition, window: &Window) {
        worker.report(None, || {
            let at_a_time = window.k().map_or(String::new(), |k| format!(", {k} at a time"));
            format!("round {}, {} blocks{at_a_time}", self.rounds + 1, partition.block_count.max(1))
        });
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

        (self.rounds, self.k, self.least_k) = worker.all_gather_values(&(self.rounds, self.k, self.least_k))[0];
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
