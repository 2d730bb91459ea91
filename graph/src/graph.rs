//! One worker's shard of a graph. Its edges are put in rows when those are first asked for, in either direction.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;

use crate::chunk::Chunk;
use crate::reversing::Held;
use crate::{Action, Adjacency, LocalId, Numbering};

/// The edges as a builder leaves them. All workers have the same form.
#[derive(Debug)]
pub(crate) enum Built {
    /// At their targets.
    Unsorted(Vec<Chunk>),
    Predecessors(Adjacency),
    Successors(Adjacency),
}

/// A state without an edge is left so: the checker applies the rule at deadlocks.
#[derive(Debug)]
pub struct Graph {
    pub numbering: Numbering,
    /// This worker's initial states.
    pub initial: Vec<LocalId>,
    /// For each atom, this worker's states where it holds. Each set is as long as the worker has states.
    pub atoms: Vec<FixedBitSet>,
    pub total_states: u64,
    pub total_edges: u64,
    states: usize,
    /// The first rows that are asked for take its place, so a direction that nobody wants takes no memory.
    built: RefCell<Option<Built>>,
    predecessors: OnceCell<Adjacency>,
    successors: OnceCell<Adjacency>,
}

impl Graph {
    /// Of this worker's `states` states, with so many `edges`.
    pub(crate) fn new(
        worker: &mut Worker,
        [states, edges]: [usize; 2],
        initial: Vec<LocalId>,
        atoms: Vec<FixedBitSet>,
        built: Built,
    ) -> Self {
        assert!(atoms.iter().all(|atom| atom.len() == states));
        atoms.iter().for_each(|atom| statemill_storage::memory::seal(atom.as_slice()));
        let [total_states, total_edges] = worker.sum([states as u64, edges as u64]);
        let (numbering, built, (predecessors, successors)) =
            (Numbering::new(worker), RefCell::new(Some(built)), Default::default());
        Self { numbering, initial, atoms, total_states, total_edges, states, built, predecessors, successors }
    }

    /// How many states this worker has.
    pub fn len(&self) -> usize {
        self.states
    }

    pub fn is_empty(&self) -> bool {
        self.states == 0
    }

    pub fn states(&self) -> impl DoubleEndedIterator<Item = LocalId> + ExactSizeIterator + use<> {
        (0..self.states as u32).map(LocalId)
    }

    /// Gives each action the name at its index. The internal one keeps its own.
    pub fn rename_actions(&mut self, names: &[Action]) {
        let built = match self.built.get_mut() {
            Some(Built::Unsorted(chunks)) => {
                let chunks = chunks.iter_mut().filter(|chunk| chunk.has_actions());
                return chunks.for_each(|chunk| chunk.relabel(|action| names[action.0 as usize]));
            }
            Some(Built::Predecessors(rows) | Built::Successors(rows)) => Some(rows),
            None => None,
        };
        let all = [built, self.predecessors.get_mut(), self.successors.get_mut()];
        all.into_iter().flatten().for_each(|rows| rows.rename_actions(names));
    }

    /// The edges that end at this worker's states. The first call is collective.
    pub fn predecessors(&self, worker: &mut Worker) -> &Adjacency {
        self.predecessors.get_or_init(|| match self.built.take() {
            Some(Built::Unsorted(chunks)) => Adjacency::of_chunks(self.states, chunks),
            Some(Built::Predecessors(rows)) => rows,
            Some(Built::Successors(rows)) => Held::Rows(Cow::Owned(rows)).reversed(worker, self.states),
            None => self.reversed(worker, &self.successors),
        })
    }

    /// The edges that start at this worker's states. The first call is collective.
    pub fn successors(&self, worker: &mut Worker) -> &Adjacency {
        self.successors.get_or_init(|| self.take_successors(worker))
    }

    fn take_successors(&self, worker: &mut Worker) -> Adjacency {
        match self.built.take() {
            Some(Built::Unsorted(chunks)) => Held::Unsorted(chunks).reversed(worker, self.states),
            Some(Built::Predecessors(rows)) => Held::Rows(Cow::Owned(rows)).reversed(worker, self.states),
            Some(Built::Successors(rows)) => rows,
            None => self.reversed(worker, &self.predecessors),
        }
    }

    fn reversed(&self, worker: &mut Worker, rows: &OnceCell<Adjacency>) -> Adjacency {
        let rows = rows.get().expect("a graph is not used after work on its edges was abandoned");
        Held::Rows(Cow::Borrowed(rows)).reversed(worker, self.states)
    }

    /// Collective.
    pub(crate) fn into_successors(mut self, worker: &mut Worker) -> Adjacency {
        self.successors.take().unwrap_or_else(|| self.take_successors(worker))
    }

    /// Collective. The graph keeps successors for this only if it has no other rows. Theirs are shared until changed.
    pub(crate) fn copy_of_successors(&self, worker: &mut Worker) -> Adjacency {
        if let Some(rows) = self.successors.get() {
            return rows.clone();
        }
        let rows = self.take_successors(worker);
        if self.predecessors.get().is_none() {
            self.built.replace(Some(Built::Successors(rows.clone())));
        }
        rows
    }

    pub(crate) fn known_predecessors(&self) -> Option<&Adjacency> {
        self.predecessors.get()
    }
}
