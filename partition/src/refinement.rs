//! The rounds of refinement, the same for every equivalence: sign, split, move, until nothing moves.

use std::rc::Rc;

use statemill_checkpoint::Halt;
use statemill_cluster::Worker;
use statemill_graph::{LocalId, Lts, components_besides};

use crate::collapse::Classes;
use crate::dirty::{Dirty, Due};
use crate::grouping::Grouping;
use crate::masks::{Masks, Round};
use crate::order::{Order, byte_labels, peel};
use crate::partition::Partition;
use crate::saving::{Effort, Keeper, Saver};
use crate::signature::{Direct, Inductive, Saturated, Signer, Summed, Weights};
use crate::takeover::finish_on_leader;
use crate::window::Window;
use crate::{Equivalence, Kind, Options};

/// So many states and edges may go to one worker, however many ranks share the system.
const SMALL_SYSTEM: u64 = 1 << 22;
/// A round that moves fewer states than this is *thin*: its supersteps cost more than sharing its work saves.
const THIN: u64 = 256;
/// The supersteps of a round cost about as much as moving this many states and edges to the leader.
const ROUND_WORTH: u64 = 1024;
/// A projection is poor if it moves at most one state for so many bytes of the room for signatures.
const POOR_BYTES: usize = 1024;

pub(crate) struct Refinement {
    pub equivalence: Equivalence,
    pub gather_limit: u64,
    pub signature_bytes: usize,
    least_states_for_quick_rounds: u64,
    pub effort: Effort,
    /// Of the actions, if the system is a Markov model.
    pub weights: Option<Rc<Weights>>,
    /// Of the system that is being refined, once one is known.
    pub order: Option<Order>,
}

impl Refinement {
    pub fn new(worker: &Worker, lts: &Lts, options: &Options) -> Self {
        // With more ranks, each has room for less of the whole.
        let ranks = (worker.count() / worker.threads()) as u64;
        let share = ((lts.total_states + lts.total_edges) * 4 / (ranks * ranks)).max(SMALL_SYSTEM);
        let Options { equivalence, signature_bytes, least_states_for_quick_rounds, .. } = *options;
        let gather_limit = options.gather_limit.min(share);
        let (effort, weights, order) = Default::default();
        Self { equivalence, gather_limit, signature_bytes, least_states_for_quick_rounds, effort, weights, order }
    }

    /// The components of the internal steps inside blocks, unless each has one state. With them come states that
    /// reach no cycle, successors first. Collective.
    pub fn internal_cycles(
        &mut self,
        worker: &mut Worker,
        lts: &Lts,
        partition: &Partition,
    ) -> Option<(Classes, Vec<LocalId>)> {
        let acyclic = peel(worker, lts, partition, Vec::new(), self.gather_limit);
        if worker.any(acyclic.len() < lts.len()) {
            let of_state = components_besides(worker, lts, partition.blocks(), &acyclic, self.gather_limit);
            let is_own = |state: LocalId| of_state.get(state.index()) == lts.numbering.global(state).0;
            if worker.any(!lts.states().all(is_own)) {
                return Some((Classes { of_state, owned: lts.len() }, acyclic));
            }
        }
        self.adopt_order(worker, lts, partition, acyclic);
        None
    }

    /// Takes the states that were peeled from this partition as the order, or as its start. Collective.
    pub fn adopt_order(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, peeled: Vec<LocalId>) {
        let [unpeeled, visible] = worker.sum([peeled.len() < lts.len(), lts.has_visible_steps()].map(u64::from));
        let allows_quick_rounds = visible == 0 && lts.total_states >= self.least_states_for_quick_rounds;
        self.order = Some(match unpeeled {
            0 if allows_quick_rounds => {
                Order { regions: byte_labels(worker, lts, partition), ..Order::complete(peeled) }
            }
            0 => Order::complete(peeled),
            _ => Order::beginning_with(peeled, lts.len()),
        });
    }

    /// The coarsest stable refinement, and its number of blocks. Under branching, the only internal cycles inside a block
    /// must be self-loops.
    pub fn run(
        &mut self,
        worker: &mut Worker,
        lts: &mut Lts,
        mut partition: Partition,
        saver: &mut Saver,
    ) -> Result<(Classes, u64), Halt> {
        let flag = saver.checkpoints.stop_flag();
        lts.forget_ghost_ids();
        let refine = |worker: &mut Worker| self.refine(worker, lts, &mut partition, saver);
        let is_stable = worker.shielded(|worker| worker.abandonable(&flag, refine));
        worker.shielded(|worker| {
            let Some(is_stable) = is_stable.transpose()? else {
                saver.keep(worker, lts, &partition, self.effort)?;
                return Err(saver.checkpoints.halt(worker));
            };
            if !is_stable {
                return finish_on_leader(self, worker, lts, partition.into_classes(), saver);
            }
            if saver.checkpoints.is_due_at_end(worker) {
                saver.keep(worker, lts, &partition, self.effort)?;
            }
            let count = partition.block_count;
            Ok((partition.into_classes(), count))
        })
    }

    /// Goes on until the partition is stable, and says so, or until one worker would do better than all.
    pub fn refine(
        &mut self,
        worker: &mut Worker,
        lts: &mut Lts,
        partition: &mut Partition,
        keeper: &mut dyn Keeper,
    ) -> Result<bool, Halt> {
        let Equivalence { kind, divergence } = self.equivalence;
        let is_stable = match (kind, self.weights.clone().map(Summed::new)) {
            (Kind::Strong, None) => self.rounds(Direct::new(worker, lts), worker, lts, partition, keeper),
            (Kind::Strong, Some(signer)) => self.rounds(signer, worker, lts, partition, keeper),
            (Kind::Branching, None) if self.rounds_by_masks(worker, lts, partition, keeper)? => Ok(true),
            (Kind::Branching, rates) => {
                let mut order = self.order.take();
                let signer = Inductive::new(worker, lts, divergence, rates, &mut order);
                let is_stable = self.rounds(signer, worker, lts, partition, keeper);
                self.order = order;
                is_stable
            }
            _ => {
                let signer = Saturated::new(worker, lts, partition.blocks(), self.equivalence);
                self.rounds(signer, worker, lts, partition, keeper)
            }
        };
        lts.forget_sources();
        is_stable
    }

    /// Goes on while masks will do, and says whether the partition is stable.
    fn rounds_by_masks(
        &mut self,
        worker: &mut Worker,
        lts: &Lts,
        partition: &mut Partition,
        keeper: &mut dyn Keeper,
    ) -> Result<bool, Halt> {
        let order = self.order.as_ref().filter(|order| order.allows_quick_rounds());
        let masks = order.and_then(|it| Masks::new(worker, lts, partition, &it.states, self.equivalence.divergence));
        let Some(mut masks) = masks else { return Ok(false) };
        loop {
            self.report(worker, partition, None);
            match masks.round(worker, lts, partition) {
                Round::Split => self.effort.rounds += 1,
                Round::Stable => return Ok(true),
                Round::Declined => return Ok(false),
            }
            if worker.any(keeper.is_due()) {
                keeper.keep(worker, lts, partition, self.effort)?;
            }
        }
    }

    /// Wherever they are abandoned, the partition is whole: a split is shielded, and its moves follow at once.
    fn rounds<S: Signer>(
        &mut self,
        mut signer: S,
        worker: &mut Worker,
        lts: &Lts,
        partition: &mut Partition,
        keeper: &mut dyn Keeper,
    ) -> Result<bool, Halt> {
        let size = lts.total_states + lts.total_edges;
        let may_gather = worker.count() > 1 && size <= self.gather_limit;
        let (mut dirty, mut window, mut grouping) =
            (Dirty::everything(lts), Window::new(), Grouping::new(worker, self.signature_bytes));
        let (mut due, mut thin_rounds) = (Due::default(), 0);
        while !may_gather || thin_rounds * ROUND_WORTH <= size {
            dirty.take(partition, &mut due);
            if !window.select(worker, partition, &mut due.states, &mut dirty) {
                if dirty.resume_postponed(worker) {
                    continue;
                }
                return Ok(true);
            }
            self.effort.k = window.k().or(self.effort.k);
            self.effort.least_k = self.effort.least_k.into_iter().chain(self.effort.k).min();
            self.report(worker, partition, window.k());
            grouping.begin(window.slice, !window.is_unlimited);
            grouping.signed.reserve_exact(due.states.len());
            signer.sign(worker, lts, partition, &due, &mut grouping);
            if grouping.is_short {
                due.states.iter().for_each(|&state| dirty.add(state));
                window.narrow(partition.block_count);
                continue;
            }
            grouping.passed_over.iter().for_each(|&state| dirty.add(state));

            let [moving, saving] =
                worker.shielded(|worker| partition.split(worker, lts, &mut grouping, keeper.is_due()));
            self.effort.rounds += u64::from(moving > 0);
            if partition.block_count == lts.total_states
                || moving == 0 && window.k().is_none() && !dirty.resume_postponed(worker)
            {
                partition.make_moves();
                return Ok(true);
            }
            signer.make_moves(worker, lts, partition, moving, &mut dirty);
            if !S::IS_INDEPENDENT && !window.slice.is_whole() {
                window.advance_projection(moving <= (self.signature_bytes / POOR_BYTES) as u64);
            } else if window.k().is_some() {
                window.advance(partition.block_count, !worker.any(grouping.table.bytes() > self.signature_bytes / 3));
            } else {
                thin_rounds += u64::from(moving < THIN);
            }
            if saving > 0 {
                keeper.keep(worker, lts, partition, self.effort)?;
            }
        }
        Ok(false)
    }

    fn report(&self, worker: &Worker, partition: &Partition, k: Option<u64>) {
        worker.report(None, || {
            let at_a_time = k.map_or(String::new(), |k| format!(", {k} at a time"));
            format!("round {}, {} blocks{at_a_time}", self.effort.rounds + 1, partition.block_count)
        });
    }
}
