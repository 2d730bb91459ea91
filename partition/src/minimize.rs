//! The steps from a system to its quotient: shrink it by what is cheap, refine, collapse each block to a state.

use statemill_checkpoint::{Checkpoints, Fit, Halt};
use statemill_cluster::Worker;
use statemill_graph::{Action, LocalId, Lts, LtsBuilder, NarrowVec, StateId, look_up};

use crate::collapse::{Classes, Collapse};
use crate::order::peel;
use crate::partition::Partition;
use crate::refinement::Refinement;
use crate::saving::{Effort, Saver};
use crate::signature::Saturated;
use crate::{Equivalence, Kind};

#[derive(Clone, Debug)]
pub struct Options {
    pub equivalence: Equivalence,
    /// The numbers of the atoms that equivalent states agree on.
    pub atoms: Vec<usize>,
    /// The most states and edges, counted together, that may move to one worker to save rounds.
    pub gather_limit: u64,
    /// What a worker's signatures of one round may take. Past it, rounds take k blocks at a time.
    pub signature_bytes: usize,
    /// Whether a quotient finer than the coarsest will do, so that a saved partition serves though states share names.
    pub may_be_finer: bool,
    /// A smaller system would gain little by masks and regions, and its count of rounds would often vary with the workers.
    pub least_states_for_quick_rounds: u64,
}

impl Options {
    pub fn new(equivalence: Equivalence, atoms: impl IntoIterator<Item = usize>) -> Self {
        Self {
            equivalence,
            atoms: atoms.into_iter().collect(),
            gather_limit: 1 << 26,
            signature_bytes: 16 << 30,
            may_be_finer: false,
            least_states_for_quick_rounds: 1 << 16,
        }
    }
}

#[derive(Debug)]
pub struct Quotient<System = Lts> {
    /// A state for each block, with the least name of its members, and no edge twice. Atoms keep their numbers; those
    /// that were not chosen hold nowhere. `docs/refinement.md` says which internal steps it keeps.
    pub lts: System,
    /// How many rounds split a block.
    pub rounds: u64,
    /// The last number of blocks that a round took, if one could not take all.
    pub k: Option<u64>,
    pub least_k: Option<u64>,
    /// How many states had their block from a checkpoint.
    pub resumed_states: u64,
    /// It always is, unless [`Options::may_be_finer`] was made use of.
    pub is_coarsest: bool,
    /// For each of this worker's states of the input, the [`StateId`] of its block.
    pub blocks: NarrowVec,
}

impl<System> Quotient<System> {
    #[inline]
    pub fn block(&self, state: LocalId) -> StateId {
        StateId(self.blocks.get(state.index()))
    }
}

/// The quotient by the coarsest equivalence of the chosen kind that respects the chosen atoms. Collective.
pub fn minimize(worker: &mut Worker, lts: Lts, options: &Options) -> Quotient {
    minimize_resumably(worker, lts, options, &mut Checkpoints::none()).expect("only checkpoints halt it")
}

/// Like [`minimize`], but it goes on from what `checkpoints` hold, and saves itself when that is due.
pub fn minimize_resumably(
    worker: &mut Worker,
    lts: Lts,
    options: &Options,
    checkpoints: &mut Checkpoints,
) -> Result<Quotient, Halt> {
    let (equivalence, refinement) = (options.equivalence, Refinement::new(worker, &lts, options));
    let input_states = lts.total_states;
    let mut stage = Stage { lts, blocks: None, atoms: &options.atoms, refinement };

    let mut by_atoms = None;
    if !matches!(equivalence.kind, Kind::Strong | Kind::Orthogonal) {
        let partition;
        (stage, partition) = stage.contract_cycles(worker);
        by_atoms = Some(partition);
    }
    let (mut resumed_states, mut is_coarsest) = (0, true);
    for equivalence in equivalence.shortcut().into_iter().chain([equivalence]) {
        let mut saver = Saver::new(checkpoints, options, equivalence);
        let by_atoms = by_atoms.take();
        let partition = match saver.load(worker, &stage.lts)? {
            Some((partition, effort, fit)) => {
                drop(by_atoms);
                stage.refinement.effort = effort;
                resumed_states = input_states;
                is_coarsest &= fit == Fit::Exact;
                partition
            }
            None => by_atoms.unwrap_or_else(|| Partition::by_atoms(worker, &stage.lts, &options.atoms)),
        };
        stage.refinement.equivalence = equivalence;
        let (classes, count) = stage.refinement.run(worker, &mut stage.lts, partition, &mut saver)?;
        stage = stage.reduce(worker, classes, count);
    }
    let Stage { mut lts, blocks, refinement: Refinement { effort: Effort { rounds, k, least_k }, .. }, .. } = stage;
    let blocks = blocks.unwrap_or_else(|| {
        lts.remove_repeats(worker);
        own_blocks(&mut lts, &options.atoms)
    });
    Ok(Quotient { lts, rounds, k, least_k, resumed_states, is_coarsest, blocks })
}

/// Makes a system its own quotient, and gives the blocks.
pub(crate) fn own_blocks(lts: &mut Lts, chosen: &[usize]) -> NarrowVec {
    let unchosen = lts.atoms.iter_mut().enumerate().filter(|(atom, _)| !chosen.contains(atom));
    unchosen.for_each(|(_, holds)| holds.clear());
    lts.states().map(|state| lts.numbering.global(state).0).collect()
}

/// A system that is equivalent to the input.
struct Stage<'a> {
    lts: Lts,
    /// The state here of each state of the input, unless this is the input.
    blocks: Option<NarrowVec>,
    atoms: &'a [usize],
    refinement: Refinement,
}

impl Stage<'_> {
    /// Each cycle of internal steps that change no atom becomes a state with a self-loop. With it comes its partition
    /// by the atoms.
    fn contract_cycles(mut self, worker: &mut Worker) -> (Self, Partition) {
        let partition = Partition::by_atoms(worker, &self.lts, self.atoms);
        let Some((cycles, mut acyclic)) = self.refinement.internal_cycles(worker, &self.lts, &partition) else {
            return (self, partition);
        };
        drop(partition);
        worker.report(None, || "contracting internal cycles".into());
        self.lts.forget_sources();
        let collapse = Collapse::new(worker, &self.lts, &cycles).without_classes();
        drop(cycles);
        acyclic.iter_mut().for_each(|state| *state = self.lts.numbering.local(collapse.new_state(*state)));
        let edges = collapse.distinct_edges(worker, &self.lts);
        let (lts, ids) = collapse.finish(worker, self.lts, |_| edges, self.atoms);
        let partition = Partition::by_atoms(worker, &lts, self.atoms);
        let peeled = peel(worker, &lts, &partition, acyclic, self.refinement.gather_limit);
        self.refinement.adopt_order(worker, &lts, &partition, peeled);
        (Self { lts, blocks: Some(ids), ..self }, partition)
    }

    fn reduce(mut self, worker: &mut Worker, classes: Classes, count: u64) -> Self {
        let equivalence @ Equivalence { kind, divergence } = self.refinement.equivalence;
        worker.report(None, || "building the quotient".into());
        let (lts, order) =
            (&self.lts, self.refinement.order.take().filter(|order| kind == Kind::Branching && order.is_complete()));
        let mut has_loops = || worker.any(lts.states().any(|state| lts.has_internal_loop(state)));
        if count == lts.total_states && (kind == Kind::Strong || kind != Kind::Safety && !has_loops()) {
            return self;
        }
        let collapse = Collapse::new(worker, lts, &classes);
        let edges = match kind {
            Kind::Strong => collapse.edges_of_representatives(lts),
            Kind::Progressing if !divergence => collapse.edges_of_all(worker, lts, |_, _| true),
            Kind::Orthogonal | Kind::Safety => {
                let blocks = lts.with_ghosts(worker, classes.of_state);
                let signer = Saturated::new(worker, lts, &blocks, equivalence);
                // Under orthogonal bisimulation a block that has internal steps must keep one.
                let keeps = |state, _| signer.diverges(state) || signer.offers(state).len() == 0;
                if kind == Kind::Safety {
                    offered_edges(worker, lts, &collapse, &signer)
                } else {
                    collapse.edges_of_all(worker, lts, keeps)
                }
            }
            // Cycles have been contracted, so a block diverges only by a self-loop.
            _ => {
                let keeps = |state: LocalId, target| divergence && target == state.into();
                match order {
                    Some(order) => collapse.edges_of_earliest(worker, lts, &order.states, keeps),
                    None => collapse.edges_of_all(worker, lts, keeps),
                }
            }
        };
        let (mut lts, ids) = collapse.finish(worker, self.lts, |states| edges.into_rows(states), self.atoms);
        lts.remove_repeats(worker);
        let blocks = match self.blocks {
            Some(earlier) => look_up(worker, &ids, &earlier),
            None => ids,
        };
        Self { lts, blocks: Some(blocks), ..self }
    }
}

/// An edge for each element of a signature. Members of a safety class may differ in their internal steps, so the
/// images of those would add behaviour.
fn offered_edges(worker: &mut Worker, lts: &Lts, collapse: &Collapse, signer: &Saturated) -> LtsBuilder {
    let members = (0..).map(LocalId).zip(&collapse.representatives);
    let offers = members.clone().flat_map(|(new, &member)| signer.offers(member).map(move |offer| (new, offer)));
    let targets = collapse.states_of(worker, &offers.clone().map(|(_, (_, block))| block).collect());
    let mut builder = LtsBuilder::default();
    offers.zip(targets.iter()).for_each(|((new, (action, _)), target)| builder.add_edge(new, action, StateId(target)));
    for (new, _) in members.filter(|(_, member)| signer.diverges(**member)) {
        builder.add_edge(new, Action::INTERNAL, lts.numbering.global(new));
    }
    builder
}
