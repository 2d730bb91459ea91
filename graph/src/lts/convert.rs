//! The same system in another form: with edges at their targets, or whole on one worker.

use statemill_cluster::Worker;

use super::{Halo, Lts};
use crate::actions::Actions;
use crate::{Action, Courier, Graph, GraphBuilder, Lists, LocalId, NarrowVec, Shares, StateId};

impl Lts {
    /// Collective. States keep their numbers.
    pub fn to_graph(&self, worker: &mut Worker) -> Graph {
        let mut builder = GraphBuilder::default();
        let mut add = |[source, end]: [u64; 2]| {
            builder.add_edge(StateId(source), Action((end >> 32) as u32), LocalId(end as u32));
        };
        let mut courier = Courier::new(worker);
        for state in self.states() {
            for (action, target) in self.steps(state) {
                let target = self.id(target);
                let end = u64::from(action.0) << 32 | u64::from(self.numbering.local(target).0);
                courier.post(self.numbering.owner(target), [self.numbering.global(state).0, end], &mut add);
            }
        }
        courier.finish([], add);
        builder.finish(worker, self.len(), self.initial.clone(), self.atoms.clone())
    }

    /// On the leader, the states of all workers one after another with their edges, as the system of a worker that is
    /// [alone](Worker::alone). It has no names, initial states or atoms. Elsewhere it is empty. Collective.
    pub fn gather_edges(&self, worker: &mut Worker, states: &Shares) -> Self {
        let edges = Shares::new(worker, self.targets.item_count());
        let steps = || self.states().flat_map(|state| self.steps(state));
        let lengths = states.concatenate(worker, self.states().map(|state| self.steps(state).len() as u32));
        let numbers = edges.concatenate(worker, steps().map(|(action, _)| action.0));
        let actions = Actions::of(numbers.len(), |edge| Action(numbers[edge]));
        drop(numbers);
        let targets = edges.concatenate(worker, steps().map(|(_, target)| states.position(self.id(target))));
        let (names, edges) = (NarrowVec::zeros(lengths.len()), (Lists::new(lengths, targets).into(), actions));
        let alone = &mut worker.alone();
        let halo = Halo::none(alone, names.len());
        Self::new(alone, names, Vec::new(), Vec::new(), edges, halo)
    }
}
