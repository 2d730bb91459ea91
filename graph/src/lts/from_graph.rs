//! The system of a graph. States keep their numbers.

use statemill_cluster::Worker;

use super::{Lts, Steps};
use crate::adjacency::NumberedRows;
use crate::{Graph, NarrowVec};

impl Lts {
    /// Collective. A graph that has made no rows yet shares the system's. On a worker that is alone, the two share what lists
    /// the graph has.
    pub fn from_graph(worker: &mut Worker, graph: &Graph, names: NarrowVec) -> Self {
        assert_eq!(names.len(), graph.len());
        let lts = graph.lend_successors(worker, |worker, successors| {
            Self::of_successors(worker, successors, names, graph.initial.clone(), graph.atoms.clone())
        });
        if let Some(sources) = graph.known_predecessors().filter(|_| worker.count() == 1) {
            lts.sources[Steps::All as usize].get_or_init(|| sources.rows.clone());
        }
        lts
    }

    pub(crate) fn numbered_rows(&self) -> NumberedRows {
        let (rows, actions) = (self.targets.clone(), self.actions.clone());
        actions.seal();
        NumberedRows { rows, actions, directory: self.halo.directory.packed_copy() }
    }

    /// Collective. It uses the graph's memory.
    pub fn instead_of_graph(worker: &mut Worker, mut graph: Graph, names: NarrowVec) -> Self {
        assert_eq!(names.len(), graph.len());
        worker.report(None, || "sorting transitions".into());
        let (initial, atoms) = (std::mem::take(&mut graph.initial), std::mem::take(&mut graph.atoms));
        let successors = graph.into_successors(worker);
        Self::of_successors(worker, successors, names, initial, atoms)
    }
}
