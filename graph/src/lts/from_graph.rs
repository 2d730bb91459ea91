//! Takes the edges of a graph from their targets to their sources.

use std::borrow::Cow;
use std::cell::{Cell, LazyCell};

use statemill_cluster::{Worker, WorkerId};

use super::halo::Halo;
use super::{Lts, Steps};
use crate::actions::Actions;
use crate::lists::transposed_with;
use crate::{Action, Graph, Lists, LocalId, NarrowVec, hear_stop};

impl Lts {
    /// Collective. States keep their numbers.
    pub fn from_graph(worker: &mut Worker, graph: &Graph, names: NarrowVec) -> Self {
        assert_eq!(names.len(), graph.len());
        if worker.count() == 1 {
            return Self::from_whole_graph(worker, graph, names);
        }
        let edges = &*graph.predecessors;
        let halo = match Halo::ring_for_predecessors(worker, edges) {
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
fn rows_at_sources<const WORDS: usize>(worker: &mut Worker, graph: &Graph, halo: &Halo) -> (Lists, Actions) {
    let (numbering, edges, me) = (graph.numbering, &*graph.predecessors, worker.id());
    let mut targets = graph.out_degrees(worker).into_lists();
    let mut actions = Actions::new(targets.item_count(), edges.actions.largest());
    let receive = |records: &[[u64; WORDS]]| {
        let mut rows = targets.filler();
        let source = |record: &[u64; WORDS]| (record[0] >> 32) as u32;
        for (position, record) in records.iter().enumerate().rev() {
            rows.prepare(records, position, source);
            let edge = rows.fill(source(record) as usize, |_| record[0] as u32);
            record.get(1).into_iter().for_each(|&action| actions.set(edge, Action(action as u32)));
        }
    };
    let number_at = vec![Cell::new(0); worker.count()];
    let begin = |target: LocalId| {
        number_at[me.index()].set(target.0);
        for (watcher, ghost) in halo.watchers(numbering, target) {
            number_at[watcher.index()].set(ghost.0);
        }
    };
    let record = |_, edge, owner: WorkerId, source: LocalId| {
        let ends = u64::from(source.0) << 32 | u64::from(number_at[owner.index()].get());
        std::array::from_fn(|word| if word == 0 { ends } else { edges.action(edge).0.into() })
    };
    graph.send_to_sources(worker, begin, record, receive);
    (targets, actions)
}
