//! Small graphs held whole, for tests that compare a distributed algorithm with a naive one.

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};

use crate::{Action, Graph, GraphBuilder, LocalId, Lts, Numbering, StateId};

/// States are numbered from 0, and dealt to workers in turn.
#[derive(Clone, Debug, PartialEq)]
pub struct PlainGraph {
    pub states: usize,
    pub initial: Vec<usize>,
    pub edges: Vec<(usize, Action, usize)>,
    /// For each atom and state, whether it holds there.
    pub atoms: Vec<Vec<bool>>,
}

impl PlainGraph {
    /// Has deadlocks, self-loops and repeated edges. Every state is reachable. With one action, all edges are internal.
    pub fn random(random: &mut fastrand::Rng, max_states: usize, atoms: usize, actions: u32) -> Self {
        let states = random.usize(1..=max_states);
        let reach = random.usize(1..=states);
        let mut pairs: Vec<_> = (1..states).map(|to| (random.usize(to.saturating_sub(reach)..to), to)).collect();
        let forward_only = random.u8(..4) == 0;
        for _ in 0..random.usize(..=states * 3 / 2) {
            let (one, other) = (random.usize(..states), random.usize(..states));
            pairs.push(if forward_only { (one.min(other), one.max(other)) } else { (one, other) });
        }
        let mut action = || if random.bool() { Action::INTERNAL } else { Action(random.u32(..actions)) };
        let edges = pairs.into_iter().map(|(from, to)| (from, action(), to)).collect();
        let mut initial = vec![0];
        initial.extend((1..states).filter(|_| random.u8(..24) == 0));
        let mut atom = || {
            let share = random.f32();
            (0..states).map(|_| random.f32() < share).collect()
        };
        Self { states, initial, edges, atoms: (0..atoms).map(|_| atom()).collect() }
    }

    pub fn successors(&self, state: usize) -> impl Iterator<Item = usize> + '_ {
        self.edges.iter().filter(move |edge| edge.0 == state).map(|edge| edge.2)
    }

    pub fn id_of(worker: &Worker, state: usize) -> StateId {
        let (owner, local) = (state % worker.count(), state / worker.count());
        Numbering::new(worker).global_at(WorkerId(owner as u32), LocalId(local as u32))
    }

    pub fn number_of(worker: &Worker, state: StateId) -> usize {
        let numbering = Numbering::new(worker);
        numbering.local(state).index() * worker.count() + numbering.owner(state).index()
    }

    /// This worker's shard with edges at their sources. A state's name is its number.
    pub fn lts(&self, worker: &mut Worker) -> Lts {
        let graph = self.shard(worker);
        let names = graph.states().map(|state| Self::number_of(worker, graph.numbering.global(state)) as u64).collect();
        Lts::from_graph(worker, &graph, names)
    }

    /// This worker's shard.
    pub fn shard(&self, worker: &mut Worker) -> Graph {
        let owned = |state| Numbering::new(worker).owned(Self::id_of(worker, state));
        let mut builder = GraphBuilder::default();
        for &(from, action, to) in &self.edges {
            if let Some(to) = owned(to) {
                builder.add_edge(Self::id_of(worker, from), action, to);
            }
        }
        let states = (0..self.states).filter_map(owned).count();
        let local_set = |holds: &Vec<bool>| {
            let mut set = FixedBitSet::with_capacity(states);
            set.extend((0..self.states).filter(|&state| holds[state]).filter_map(owned).map(LocalId::index));
            set
        };
        let initial = self.initial.iter().copied().filter_map(owned).collect();
        let atoms = self.atoms.iter().map(local_set).collect();
        builder.finish(worker, states, initial, atoms)
    }
}
