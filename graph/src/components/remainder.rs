//! Moves the few states that are still open to the leader, which finds their components without further rounds.

use rustc_hash::FxHashMap;
use statemill_cluster::Worker;

use super::{Search, depth_first};
use crate::{Action, Courier, GraphBuilder, LocalId, NarrowVec, StateId};

impl Search<'_> {
    pub(super) fn finish_on_leader(&mut self, worker: &mut Worker) {
        let (numbering, edges) = (self.graph.numbering, &self.graph.predecessors);
        let (mut own_states, mut own_edges) = (Vec::new(), Vec::new());
        for state in self.open_states() {
            let id = numbering.global(state).0;
            own_states.extend([id, self.regions.get(state.index())]);
            let internal = edges.edges(state).filter(|&edge| edges.action(edge) == Action::INTERNAL);
            own_edges.extend(internal.flat_map(|edge| [edges.neighbour(edge).0, id]));
        }
        let (states, edges) = (worker.gather(&own_states).concat(), worker.gather(&own_edges).concat());
        let states: &[[u64; 2]] = states.as_chunks().0;
        let positions: FxHashMap<u64, u32> = states.iter().map(|&[id, _]| id).zip(0..).collect();
        let mut builder = GraphBuilder::default();
        for [source, target] in edges.as_chunks().0 {
            if let Some(&source) = positions.get(source) {
                builder.add_edge(StateId(source.into()), Action::INTERNAL, LocalId(positions[target]));
            }
        }
        let mut regions = NarrowVec::default();
        states.iter().for_each(|&[_, region]| regions.push(region));
        let components = depth_first::search(worker, &builder.into_rows(states.len()), &regions);

        let names: Vec<StateId> = (0..components.owned).map(|_| self.found.add(numbering)).collect();
        let mut record = |[state, component]: [u64; 2]| self.found.of_state.set(state as usize, component);
        let mut courier = Courier::new(worker);
        for (position, &[id, _]) in states.iter().enumerate() {
            let (id, component) = (StateId(id), names[components.of_state.get(position) as usize]);
            courier.post(numbering.owner(id), [numbering.local(id).0.into(), component.0], &mut record);
        }
        courier.finish([], record);
    }
}
