//! Takes the edges of a graph from their targets to their sources.
//!
//! The owner of a state has all its predecessors, and so knows who watches it. It numbers the ghosts itself, and writes
//! each worker's part of the row straight to its place there. Turning those rows around needs no more messages.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use statemill_cluster::{Worker, WorkerId};

use super::ghosts::Halo;
use super::{Lts, Steps};
use crate::actions::Actions;
use crate::lists::transposed_with;
use crate::{Action, Courier, Graph, Lists, LocalId, NarrowVec, hear_stop};

/// With the position of its first edge, then the state or ghost and its number at its owner: a row. Any other record
/// is an edge: its position, then its action and its source.
const ROW: u64 = 1 << 63;

/// A number of rows and edges, or a place among them.
#[derive(Clone, Copy, Default)]
struct Extent {
    rows: u64,
    edges: u64,
}

impl Lts {
    /// Collective. States keep their numbers.
    pub fn from_graph(worker: &mut Worker, graph: &Graph, names: NarrowVec) -> Self {
        assert_eq!(names.len(), graph.len());
        let is_alone = worker.count() == 1;
        let (sources, edges, halo) = if is_alone {
            let edges = match graph.known_successors() {
                Some(edges) => (edges.rows.clone(), edges.actions.clone()),
                None => {
                    let (edges, pause) = (&*graph.predecessors, || hear_stop(worker));
                    let (targets, actions) =
                        transposed_with(Cow::Borrowed(&edges.rows), &edges.actions, graph.len(), pause);
                    (targets.into(), actions)
                }
            };
            (LazyCell::get(&graph.predecessors).map(|edges| edges.rows.clone()), edges, Halo::default())
        } else {
            let (sources, actions, halo) = deal_rows(worker, graph);
            let (targets, actions) = transposed_with(Cow::Borrowed(&sources), &actions, graph.len(), || {});
            (Some(Arc::new(sources)), (targets.into(), actions), halo)
        };
        let lts = Self::new(worker, names, graph.initial.clone(), graph.atoms.clone(), edges, halo);
        if let Some(sources) = sources.filter(|_| is_alone || !lts.has_visible_steps()) {
            lts.sources[Steps::All as usize].get_or_init(|| sources);
        }
        lts
    }
}

/// For each state and ghost, the local states with an edge to it, and the actions of those edges.
fn deal_rows(worker: &mut Worker, graph: &Graph) -> (Lists, Actions, Halo) {
    let (numbering, edges, me) = (graph.numbering, &*graph.predecessors, worker.id());
    let outgoing = outgoing_extents(worker, graph);
    let incoming = exchange(worker, &outgoing);
    // This worker's own rows come first.
    let (mut places, mut end) = (vec![Extent::default(); worker.count()], incoming[me.index()]);
    for owner in worker.all().filter(|&owner| owner != me).map(WorkerId::index) {
        places[owner] = end;
        end = Extent { rows: end.rows + incoming[owner].rows, edges: end.edges + incoming[owner].edges };
    }
    assert!(end.rows < 1 << 32, "one worker holds at most 2^32 states and ghosts");
    let mut cursors = exchange(worker, &places);

    let (mut starts, mut sources) = (NarrowVec::zeros(end.rows as usize + 1), vec![0; end.edges as usize]);
    let mut actions = Actions::new(sources.len(), edges.actions.largest());
    let mut ghosts = NarrowVec::zeros(end.rows as usize - graph.len());
    let mut write = |[position, halves]: [u64; 2]| {
        let (high, low) = ((halves >> 32) as u32, halves as u32);
        if position & ROW == 0 {
            sources[position as usize] = low;
            return actions.set(position as usize, Action(high));
        }
        starts.set(high as usize, position & !ROW);
        if let Some(ghost) = (high as usize).checked_sub(graph.len()) {
            ghosts.set(ghost, low.into());
        }
    };
    let watched: u64 = outgoing.iter().map(|extent| extent.rows).sum();
    let mut watchers = NarrowVec::with_capacity(watched as usize - graph.len());
    let (mut watcher_starts, mut latest) = (NarrowVec::with_capacity(graph.len() + 1), vec![None; worker.count()]);
    let mut courier = Courier::new(worker);
    for state in graph.states() {
        let row = |place: Extent| [ROW | place.edges, place.rows << 32 | u64::from(state.0)];
        watcher_starts.push(watchers.len() as u64);
        latest[me.index()] = Some(state);
        write(row(Extent { rows: state.0.into(), ..cursors[me.index()] }));
        for edge in edges.edges(state) {
            let (owner, source) = (numbering.owner(edges.neighbour(edge)), numbering.local(edges.neighbour(edge)));
            let cursor = &mut cursors[owner.index()];
            if latest[owner.index()].replace(state) != Some(state) {
                watchers.push(numbering.global_at(owner, LocalId(cursor.rows as u32)).0);
                courier.post(owner, row(*cursor), &mut write);
                cursor.rows += 1;
            }
            courier.post(
                owner,
                [cursor.edges, u64::from(edges.action(edge).0) << 32 | u64::from(source.0)],
                &mut write,
            );
            cursor.edges += 1;
        }
    }
    courier.finish([], write);
    starts.set(end.rows as usize, end.edges);
    watcher_starts.push(watchers.len() as u64);

    for owner in worker.all().filter(|&owner| owner != me) {
        let first = places[owner.index()].rows as usize - graph.len();
        for ghost in first..first + incoming[owner.index()].rows as usize {
            ghosts.set(ghost, numbering.global_at(owner, LocalId(ghosts.get(ghost) as u32)).0);
        }
    }
    let sources = Lists::from_parts(starts, sources);
    sources.seal();
    (sources, actions, Halo { ghost_count: ghosts.len(), ghosts, starts: watcher_starts, watchers })
}

/// What each worker gets from this one, which keeps a row for every state of its own.
fn outgoing_extents(worker: &Worker, graph: &Graph) -> Vec<Extent> {
    let (mut extents, mut latest) = (vec![Extent::default(); worker.count()], vec![None; worker.count()]);
    let edges = &*graph.predecessors;
    for state in graph.states() {
        for owner in edges.neighbours(state).map(|source| graph.numbering.owner(source).index()) {
            extents[owner].rows += u64::from(latest[owner].replace(state) != Some(state));
            extents[owner].edges += 1;
        }
    }
    extents[worker.id().index()].rows = graph.len() as u64;
    extents
}

/// From one for each worker to one from each worker.
fn exchange(worker: &mut Worker, extents: &[Extent]) -> Vec<Extent> {
    let (me, mut received) = (u64::from(worker.id().0), vec![Extent::default(); worker.count()]);
    let mut receive = |[from, rows, edges]: [u64; 3]| received[from as usize] = Extent { rows, edges };
    let mut courier = Courier::new(worker);
    for (to, extent) in (0..).map(WorkerId).zip(extents) {
        courier.post(to, [me, extent.rows, extent.edges], &mut receive);
    }
    courier.finish([], receive);
    received
}
