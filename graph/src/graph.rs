//! One worker's shard of a graph. Its edges are put in rows when those are first asked for, in either direction.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;

use crate::adjacency::NumberedRows;
use crate::chunk::Chunk;
use crate::reversing::Held;
use crate::{Action, Adjacency, LocalId, Lts, Numbering};

/// The edges as a builder or a system leaves them. All workers have the same form.
#[derive(Debug)]
pub(crate) enum Built {
    /// At their targets.
    Unsorted(Vec<Chunk>),
    Predecessors(Adjacency),
    Successors(Adjacency),
    Numbered(NumberedRows),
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
        let built = self.built.get_mut();
        *built = built.take().map(|built| match built {
            Built::Numbered(rows) => Built::Successors(Adjacency::of_numbered(rows)),
            other => other,
        });
        let built = match built {
            Some(Built::Unsorted(chunks)) => {
                let chunks = chunks.iter_mut().filter(|chunk| chunk.has_actions());
                return chunks.for_each(|chunk| chunk.relabel(|action| names[action.0 as usize]));
            }
            Some(Built::Predecessors(rows) | Built::Successors(rows)) => Some(rows),
            _ => None,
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
            Some(Built::Numbered(rows)) => {
                Held::Rows(Cow::Owned(Adjacency::of_numbered(rows))).reversed(worker, self.states)
            }
            None => held(&self.successors).reversed(worker, self.states),
        })
    }

    /// The edges that start at this worker's states. The first call is collective.
    pub fn successors(&self, worker: &mut Worker) -> &Adjacency {
        self.successors.get_or_init(|| self.take_successors(|held| held.reversed(worker, self.states)))
    }

    /// Sorted predecessors are kept, as memory was short and making them again would take long.
    fn take_successors(&self, reverse: impl FnOnce(Held) -> Adjacency) -> Adjacency {
        match self.built.take() {
            Some(Built::Unsorted(chunks)) => reverse(Held::Unsorted(chunks)),
            Some(Built::Predecessors(rows)) => {
                reverse(Held::Rows(Cow::Borrowed(self.predecessors.get_or_init(|| rows))))
            }
            Some(Built::Successors(rows)) => rows,
            Some(Built::Numbered(rows)) => Adjacency::of_numbered(rows),
            None => reverse(held(&self.predecessors)),
        }
    }

    /// Collective.
    pub(crate) fn into_successors(mut self, worker: &mut Worker) -> Adjacency {
        let known = self.successors.take();
        known.unwrap_or_else(|| self.take_successors(|held| held.reversed_directly(worker, self.states)))
    }

    /// Collective. The system that `make` makes of the successors. A graph with no other rows then shares the system's, and
    /// has none if that work is abandoned.
    pub(crate) fn lend_successors(&self, worker: &mut Worker, make: impl FnOnce(&mut Worker, Adjacency) -> Lts) -> Lts {
        if let Some(rows) = self.successors.get() {
            return make(worker, rows.clone());
        }
        let rows = self.take_successors(|held| held.reversed_directly(worker, self.states));
        if self.predecessors.get().is_some() {
            return make(worker, rows);
        }
        // Alone, a system leaves the rows as they are.
        let unchanged = (worker.count() == 1).then(|| Built::Successors(rows.clone()));
        let lts = make(worker, rows);
        self.built.replace(unchanged.or_else(|| Some(Built::Numbered(lts.numbered_rows()))));
        lts
    }

    pub(crate) fn known_predecessors(&self) -> Option<&Adjacency> {
        self.predecessors.get()
    }
}

fn held(rows: &OnceCell<Adjacency>) -> Held<'_> {
    Held::Rows(Cow::Borrowed(rows.get().expect("a graph is not used after work on its edges was abandoned")))
}
