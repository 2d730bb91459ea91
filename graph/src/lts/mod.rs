//! One worker's shard of a labelled transition system, with each edge at its source: the form that files have, and
//! that signatures are computed on.
//!
//! A target at another worker has a *ghost* here. So what is known of targets lies in one local array, and news of a
//! state costs a message for each worker that watches it, however many edges lead there.

mod builder;
mod convert;
mod directory;
mod from_graph;
mod ghosts;
mod halo;
mod reachable;
mod rewrite;
mod rows;
mod telling;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};

pub use self::builder::LtsBuilder;
pub(crate) use self::directory::Directory;
use self::halo::Halo;
pub use self::rows::Rows;
use crate::actions::Actions;
use crate::{Action, Lists, LocalId, NarrowVec, Numbering, StateId};

/// One of this worker's states or, numbered after them, a ghost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Near(pub u32);

impl Near {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<LocalId> for Near {
    #[inline]
    fn from(state: LocalId) -> Self {
        Self(state.0)
    }
}

/// A choice of edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    All,
    Visible,
    /// Without self-loops.
    Internal,
}

impl Steps {
    #[inline(always)]
    pub fn include(self, source: LocalId, action: Action, target: Near) -> bool {
        match self {
            Self::All => true,
            Self::Visible => action != Action::INTERNAL,
            Self::Internal => (action == Action::INTERNAL) & (target != source.into()),
        }
    }
}

#[derive(Debug)]
pub struct Lts {
    pub numbering: Numbering,
    /// This worker's initial states.
    pub initial: Vec<LocalId>,
    /// For each atom, this worker's states where it holds.
    pub atoms: Vec<FixedBitSet>,
    /// For each of this worker's states, a number that does not depend on the number of workers.
    pub names: NarrowVec,
    pub total_states: u64,
    pub total_edges: u64,
    /// A [`Graph`](crate::Graph) may share them.
    pub(crate) targets: Arc<Lists>,
    pub(crate) actions: Actions,
    halo: Halo,
    sources: [OnceCell<Arc<Lists>>; 3],
}

impl Lts {
    /// Collective.
    fn new(
        worker: &mut Worker,
        names: NarrowVec,
        initial: Vec<LocalId>,
        atoms: Vec<FixedBitSet>,
        (targets, actions): (Arc<Lists>, Actions),
        halo: Halo,
    ) -> Self {
        assert!(atoms.iter().all(|atom| atom.len() == names.len()));
        let [total_states, total_edges] = worker.sum([names.len() as u64, targets.item_count() as u64]);
        let (numbering, sources) = (Numbering::new(worker), Default::default());
        let lts = Self { numbering, initial, atoms, names, total_states, total_edges, targets, actions, halo, sources };
        lts.seal();
        lts
    }

    fn seal(&self) {
        self.targets.seal();
        self.actions.seal();
        self.names.seal();
        self.atoms.iter().for_each(|atom| statemill_storage::memory::seal(atom.as_slice()));
    }

    /// How many states this worker has.
    #[inline]
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// How many states and ghosts this worker has.
    #[inline]
    pub fn near_len(&self) -> usize {
        self.halo.directory.near_len()
    }

    pub fn states(&self) -> impl DoubleEndedIterator<Item = LocalId> + ExactSizeIterator + use<> {
        (0..self.len() as u32).map(LocalId)
    }

    /// No action of this worker's edges is larger.
    #[inline]
    pub fn largest_action(&self) -> Action {
        self.actions.largest()
    }

    /// If not, all of this worker's edges are internal.
    #[inline]
    pub fn has_visible_steps(&self) -> bool {
        self.largest_action() != Action::INTERNAL
    }

    #[inline(always)]
    pub fn steps(&self, state: LocalId) -> impl ExactSizeIterator<Item = (Action, Near)> + Clone {
        let edges: Range<usize> = self.targets.range(state.index());
        let (targets, actions) = (self.targets.items(edges.clone()), self.actions.as_slice());
        targets.iter().zip(edges).map(move |(&target, edge)| (actions.get(edge), Near(target)))
    }

    /// How many edges start at this worker.
    pub fn edge_count(&self) -> usize {
        self.targets.item_count()
    }

    #[inline]
    pub fn has_internal_loop(&self, state: LocalId) -> bool {
        self.steps(state).any(|step| step == (Action::INTERNAL, state.into()))
    }

    /// Loads the steps of a few states side by side, and passes their first targets to `then`.
    #[inline(always)]
    pub fn prefetch_steps(&self, states: &[LocalId], then: impl Fn(Near)) {
        self.targets.prefetch(states, |target| then(Near(target)));
        if self.has_visible_steps() {
            states.iter().for_each(|state| self.actions.as_slice().prefetch(self.targets.range(state.index()).start));
        }
    }

    /// For a loop over all states that has come to this one: passes the targets of a later one to `then`.
    #[inline(always)]
    pub fn prefetch_ahead(&self, state: LocalId, then: impl Fn(Near)) {
        self.targets.prefetch_ahead(state.index(), |target| then(Near(target)));
    }

    /// The state, unless it is a ghost.
    #[inline]
    pub fn local(&self, near: Near) -> Option<LocalId> {
        (near.index() < self.len()).then_some(LocalId(near.0))
    }

    #[inline]
    pub fn id(&self, near: Near) -> StateId {
        self.halo.directory.id(near)
    }

    /// Frees the list that [`id`](Self::id) has made of the ghosts.
    pub fn forget_ghost_ids(&mut self) {
        self.halo.directory = self.halo.directory.packed_copy();
    }

    /// The workers that have a ghost of the state, each with its number there. They need not have an edge to it.
    #[inline(always)]
    pub fn watchers(&self, state: LocalId) -> impl Iterator<Item = (WorkerId, Near)> {
        self.halo.watchers(self.numbering, state)
    }

    /// Loads the watchers of a few local states side by side.
    #[inline(always)]
    pub fn prefetch_watchers(&self, states: &[impl Copy + Into<Near>]) {
        self.halo.prefetch(states.iter().map(|&state| state.into().index()));
    }

    /// For each state and ghost, the local states that have such a step to it, with repeats. Made on first use.
    #[inline]
    pub fn sources(&self, steps: Steps) -> &Lists {
        self.sources[steps as usize].get_or_init(|| Arc::new(self.transposed(steps)))
    }

    /// Like [`sources`](Self::sources), but internal steps may come with self-loops where that saves making lists.
    #[inline]
    pub fn sources_with_loops(&self, steps: Steps) -> &Lists {
        self.sources(self.with_loops(steps))
    }

    /// Whether [`sources_with_loops`](Self::sources_with_loops) has its lists already.
    pub fn knows_sources(&self, steps: Steps) -> bool {
        self.sources[self.with_loops(steps) as usize].get().is_some()
    }

    #[inline]
    fn with_loops(&self, steps: Steps) -> Steps {
        if steps == Steps::Internal && !self.has_visible_steps() { Steps::All } else { steps }
    }

    /// Frees the lists that [`sources`](Self::sources) has made.
    pub fn forget_sources(&mut self) {
        self.sources = Default::default();
    }

    fn transposed(&self, steps: Steps) -> Lists {
        let is_chosen = |state, edge, target| steps.include(LocalId(state), self.actions.get(edge), Near(target));
        match steps {
            Steps::All => self.targets.transposed(self.near_len()),
            _ => self.targets.transposed_where(self.near_len(), is_chosen),
        }
    }
}
