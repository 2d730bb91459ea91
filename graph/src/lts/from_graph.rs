//! Takes the edges of a graph from their targets to their sources.

use std::borrow::Cow;
use std::cell::LazyCell;

use statemill_cluster::Worker;

use super::halo::Halo;
use super::{Lts, Steps};
use crate::actions::Actions;
use crate::graph::POLL_INTERVAL;
use crate::lists::transposed_with;
use crate::{Action, Graph, Lists, NarrowVec, hear_stop};

impl Lts {
    /// Collective. States keep their numbers.
    pub fn from_graph(worker: &mut Worker, graph: &Graph, names: NarrowVec) -> Self {
        assert_eq!(names.len(), graph.len());
        if worker.count() == 1 {
            return Self::from_whole_graph(worker, graph, names);
        }
        let edges = &*graph.predecessors;
        let halo = match Halo::ring(worker, edges) {
            Some(ring) => Halo::full(worker, ring),
            None => Halo::of_predecessors(worker, edges),
        };
        let (targets, actions) = match worker.any(edges.actions.largest() != Action::INTERNAL) {
            true => rows_at_sources::<2>(worker, graph, &halo),
            false => rows_at_sources::<1>(worker, graph, &halo),
        };
        let (initial, atoms) = (graph.initial.clone(), graph.atoms.clone());
        let mut lts = Self::new(worker, names, initial, atoms, (targets.into(), actions), halo);
        lts.fetch_ghost_ids(worker);
        lts
    }

    /// The two share what lists the graph has.
    fn from_whole_graph(worker: &mut Worker, graph: &Graph, names: NarrowVec) -> Self {
        let edges = match graph.known_successors() {
            Some(edges) => (edges.rows.clone(), edges.actions.clone()),
            None => {
                let (edges, pause) = (&*graph.predecessors, || hear_stop(worker));
                let (targets, actions) =
                    transposed_with(Cow::Borrowed(&edges.rows), &edges.actions, graph.len(), pause);
                (targets.into(), actions)
            }
        };
        let lts = Self::new(worker, names, graph.initial.clone(), graph.atoms.clone(), edges, Halo::default());
        if let Some(sources) = LazyCell::get(&graph.predecessors) {
            lts.sources[Steps::All as usize].get_or_init(|| sources.rows.clone());
        }
        lts
    }
}

/// An edge travels in `WORDS` words: its source and its target, as their worker knows them, and perhaps its action.
/// Those that stay here go the same way, which needs no branch.
fn rows_at_sources<const WORDS: usize>(worker: &mut Worker, graph: &Graph, halo: &Halo) -> (Lists, Actions) {
    let (numbering, edges, me) = (graph.numbering, &*graph.predecessors, worker.id());
    let mut targets = graph.out_degrees(worker).into_lists();
    let mut actions = Actions::new(targets.item_count(), edges.actions.largest());
    let mut receive = |words: &[u64]| {
        let (mut rows, records) = (targets.filler(), words.as_chunks::<WORDS>().0);
        let source = |record: &[u64; WORDS]| (record[0] >> 32) as u32;
        for (position, record) in records.iter().enumerate().rev() {
            rows.prepare(records, position, source);
            let edge = rows.fill(source(record) as usize, |_| record[0] as u32);
            record.get(1).into_iter().for_each(|&action| actions.set(edge, Action(action as u32)));
        }
    };
    let mut number_at = vec![0; worker.count()];
    for state in graph.states() {
        number_at[me.index()] = state.0;
        halo.watchers(numbering, state).for_each(|(watcher, ghost)| number_at[watcher.index()] = ghost.0);
        for edge in edges.edges(state) {
            let (owner, source) = (numbering.owner(edges.neighbour(edge)), numbering.local(edges.neighbour(edge)));
            let ends = u64::from(source.0) << 32 | u64::from(number_at[owner.index()]);
            let action = if WORDS > 1 { edges.action(edge).0.into() } else { 0 };
            worker.send(owner, &[ends, action][..WORDS]);
        }
        if state.0 % POLL_INTERVAL == 0 {
            worker.poll(&mut receive);
        }
    }
    worker.finish([], receive);
    (targets, actions)
}
