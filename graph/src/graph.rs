//! One worker's shard of a graph. Edges are stored where they end; successor lists are made when first asked for.
//! On a worker that is alone it may be the other way round.

use std::borrow::Cow;
use std::cell::{LazyCell, OnceCell};
use std::sync::{Arc, Weak};

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};

use crate::adjacency::RowFiller;
use crate::lists::Lengths;
use crate::{Action, Adjacency, GraphBuilder, LocalId, Numbering, StateId, hear_stop};

/// How many states a lone worker goes through between two polls, and how many edges one sends.
const POLL_INTERVAL: u32 = 512;
const EDGES_A_POLL: usize = 4096;

type LazyAdjacency = LazyCell<Adjacency, Box<dyn FnOnce() -> Adjacency + Send>>;

/// A state without an edge is left so: the checker applies the rule at deadlocks.
#[derive(Debug)]
pub struct Graph {
    pub numbering: Numbering,
    /// This worker's initial states.
    pub initial: Vec<LocalId>,
    /// For each atom, this worker's states where it holds. Each set is as long as the worker has states.
    pub atoms: Vec<FixedBitSet>,
    pub predecessors: LazyAdjacency,
    pub total_states: u64,
    pub total_edges: u64,
    states: usize,
    successors: OnceCell<Arc<Adjacency>>,
    /// The successors that the predecessors are yet to be made from. Those take their place, unless both are asked for.
    as_built: Weak<Adjacency>,
}

impl Graph {
    pub(crate) fn new(worker: &mut Worker, initial: Vec<LocalId>, atoms: Vec<FixedBitSet>, edges: Adjacency) -> Self {
        let sizes = [edges.rows.rows(), edges.edge_count()];
        let graph = Self::with_sizes(worker, sizes, initial, atoms, LazyCell::new(Box::new(|| edges)));
        LazyCell::force(&graph.predecessors);
        graph
    }

    /// For a worker that is alone.
    pub(crate) fn of_successors(
        worker: &mut Worker,
        initial: Vec<LocalId>,
        atoms: Vec<FixedBitSet>,
        edges: Adjacency,
    ) -> Self {
        let (sizes, edges) = ([edges.rows.rows(), edges.edge_count()], Arc::new(edges));
        let as_built = Arc::downgrade(&edges);
        let predecessors: LazyAdjacency = LazyCell::new(Box::new(|| match Arc::try_unwrap(edges) {
            Ok(edges) => Adjacency::reversed(Cow::Owned(edges)),
            Err(edges) => Adjacency::reversed(Cow::Borrowed(&edges)),
        }));
        Self { as_built, ..Self::with_sizes(worker, sizes, initial, atoms, predecessors) }
    }

    fn with_sizes(
        worker: &mut Worker,
        [states, edges]: [usize; 2],
        initial: Vec<LocalId>,
        atoms: Vec<FixedBitSet>,
        predecessors: LazyAdjacency,
    ) -> Self {
        assert!(atoms.iter().all(|atom| atom.len() == states));
        atoms.iter().for_each(|atom| statemill_storage::memory::seal(atom.as_slice()));
        let [total_states, total_edges] = worker.sum([states as u64, edges as u64]);
        Self {
            numbering: Numbering::new(worker),
            initial,
            atoms,
            predecessors,
            total_states,
            total_edges,
            states,
            successors: OnceCell::new(),
            as_built: Weak::new(),
        }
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
        self.successors.take();
        self.predecessors.rename_actions(names);
    }

    pub(crate) fn known_successors(&self) -> Option<Arc<Adjacency>> {
        self.as_built.upgrade().or_else(|| self.successors.get().cloned())
    }

    /// The edges that start at this worker's states. The first call is collective.
    pub fn successors(&self, worker: &mut Worker) -> &Adjacency {
        self.successors.get_or_init(|| {
            if worker.count() == 1 {
                return self
                    .as_built
                    .upgrade()
                    .unwrap_or_else(|| Adjacency::reversed(Cow::Borrowed(&self.predecessors)).into());
            }
            // A worker has about as many edges in one direction as in the other.
            let mut reversed = GraphBuilder::for_rows();
            if worker.any(reversed.overflow_of_rows(self.states, self.predecessors.edge_count()).is_some()) {
                self.at_sources(worker, |source, action, target| reversed.add_edge(target, action, source));
                return reversed.into_rows(self.states).into();
            }
            let mut rows = RowFiller::new(self.out_degrees(worker));
            self.at_sources(worker, |source, action, target| rows.add(source, action, target));
            rows.finish().into()
        })
    }

    /// Collective.
    pub(crate) fn out_degrees(&self, worker: &mut Worker) -> Lengths {
        let (numbering, edges, mut lengths) = (self.numbering, &*self.predecessors, Lengths::new(self.states));
        let mut count = |sources: &[u64]| lengths.count_all(sources, |&source| source as u32);
        for first in (0..edges.edge_count()).step_by(EDGES_A_POLL) {
            for source in (first..edges.edge_count().min(first + EDGES_A_POLL)).map(|edge| edges.neighbour(edge)) {
                worker.send(numbering.owner(source), &[numbering.local(source).0.into()]);
            }
            worker.poll(&mut count);
        }
        worker.finish([], count);
        lengths
    }

    /// Calls `visit` for every edge, at the worker that owns its source.
    pub fn at_sources(&self, worker: &mut Worker, mut visit: impl FnMut(LocalId, Action, StateId)) {
        if let Some(edges) = self.known_successors().filter(|_| worker.count() == 1) {
            for state in self.states() {
                edges.edges(state).for_each(|edge| visit(state, edges.action(edge), edges.neighbour(edge)));
                if state.0 % POLL_INTERVAL == 0 {
                    hear_stop(worker);
                }
            }
            return;
        }
        let record = |target, edge, _, source: LocalId| {
            [u64::from(self.predecessors.action(edge).0) << 32 | u64::from(source.0), self.numbering.global(target).0]
        };
        self.send_to_sources(
            worker,
            |_| {},
            record,
            |records| {
                for &[from, target] in records {
                    visit(LocalId(from as u32), Action((from >> 32) as u32), StateId(target));
                }
            },
        );
    }

    /// A superstep with a record for each edge, which is made from its target, its position, and its source's owner and
    /// number. `begin` is told of each target first. Records that stay here go the same way, which needs no branch.
    #[inline(always)]
    pub(crate) fn send_to_sources<const WORDS: usize>(
        &self,
        worker: &mut Worker,
        mut begin: impl FnMut(LocalId),
        record: impl Fn(LocalId, usize, WorkerId, LocalId) -> [u64; WORDS],
        mut receive: impl FnMut(&[[u64; WORDS]]),
    ) {
        let (numbering, edges) = (self.numbering, &*self.predecessors);
        let mut receive = |words: &[u64]| receive(words.as_chunks().0);
        for state in self.states() {
            begin(state);
            for edge in edges.edges(state) {
                let (owner, source) = (numbering.owner(edges.neighbour(edge)), numbering.local(edges.neighbour(edge)));
                worker.send(owner, &record(state, edge, owner, source));
                if edge.is_multiple_of(EDGES_A_POLL) {
                    worker.poll(&mut receive);
                }
            }
        }
        worker.finish([], receive);
    }
}
