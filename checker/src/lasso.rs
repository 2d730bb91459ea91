//! Finds a short lasso among nodes that are known to lead to a fair cycle.
//!
//! An anchor moves down the product's strongly connected components until it is in a fair one. What lies behind it is
//! never searched again, and its strides grow with the way it has come, so a long chain costs one walk along it.

use rustc_hash::FxHashSet;
use statemill_cluster::Worker;
use statemill_graph::search::{Node, NodeSet, Place, Route, Search};
use statemill_graph::{Action, StateId};

use crate::automaton::Mark;
use crate::fair_cycles::compassionate_core;
use crate::fairness::Duty;
use crate::product::{Ancestors, Product};
use crate::steps::{actions_between, sources_of, step_on};
use crate::{Checker, Ending, Path};

/// A stride may pass a nearer cycle, so it is at most the way so far divided by this.
const STRIDE_DIVISOR: usize = 4;

/// A cycle that meets every mark and duty and can be reached from `anchor`. Each node of `fair` leads to one within it.
pub(crate) fn fair_cycle(
    worker: &mut Worker,
    product: &Product,
    marks: &[Mark],
    mut fair: NodeSet,
    mut anchor: Place,
) -> Vec<Place> {
    let numbering = product.checker.graph.numbering;
    let mut search = Search::new(product.forward(worker), product.states.len(), product.checker.key);
    let moves = |node| product.moves(node, None);
    if let Some(core) = compassionate_core(worker, product, marks, &fair) {
        let way_in = Route { moves, within: |node| fair.contains(node), goal: |node, _| core.contains(node) };
        anchor = search.nearest(worker, anchor.owned(numbering), &way_in).expect("a fair cycle lies ahead");
        fair = core;
    }
    let mut travelled = 0;
    loop {
        let mut goal = product.no_nodes();
        if let Some(node) = anchor.owned(numbering) {
            goal.insert(node);
        }
        let behind = product.ancestors(worker, &goal, &fair);
        if let Some(cycle) = tour(worker, product, &mut search, marks, &behind, anchor) {
            return cycle;
        }
        let way_out = Route { moves, within: |node| fair.contains(node), goal: |node, _| !behind.nodes.contains(node) };
        anchor = search.nearest(worker, anchor.owned(numbering), &way_out).expect("a fair cycle lies ahead");
        travelled += search.depth();
        fair = fair.without(&behind.nodes);

        let mut stride = travelled / STRIDE_DIVISOR;
        anchor = loop {
            let ahead = Route { moves, within: |node| fair.contains(node), goal: |_, depth| depth == stride };
            match search.nearest(worker, anchor.owned(numbering), &ahead) {
                Some(place) => break place,
                None => stride = search.depth(),
            }
        };
        travelled += stride;
    }
}

/// A cycle from the anchor that meets every mark and duty, if it finds one. `behind` are the anchor's ancestors, so a search
/// from the anchor that keeps to them stays in its strongly connected component.
fn tour(
    worker: &mut Worker,
    product: &Product,
    search: &mut Search,
    marks: &[Mark],
    behind: &Ancestors,
    anchor: Place,
) -> Option<Vec<Place>> {
    let numbering = product.checker.graph.numbering;
    let (moves, within) = (|node| product.moves(node, None), |node| behind.nodes.contains(node));
    let mut path = vec![anchor];
    let mut forbidden = Vec::new();
    for duty in product.checker.duties(worker) {
        if !fulfil(worker, product, search, duty, &behind.nodes, &mut path) {
            forbidden.push(duty.triggers.as_ref()?);
        }
    }
    // The last turn, without a mark, sees to it that the cycle has a step.
    for mark in marks.iter().copied().map(Some).chain([None]) {
        // Where two transitions fit a step, the laps of the cycle can take them in turn, so the marks of both count.
        let meets = |step: &[Place]| {
            step[0].owned(numbering).is_some_and(|node| product.moves(node, mark).any(|to| to == step[1].layer))
        };
        if worker.any(path.windows(2).any(meets)) {
            continue;
        }
        let can_meet = |node: Node, _| product.can_move(node, mark, &behind.onward);
        let marked_step = Route { moves: |node| product.moves(node, mark), within, goal: |_, depth| depth == 1 };
        if !(search.extend(worker, &mut path, &Route { moves, within, goal: can_meet })
            && search.extend(worker, &mut path, &marked_step))
        {
            return None;
        }
    }
    let home = Route { moves, within, goal: |node, _| Some(node) == anchor.owned(numbering) };
    assert!(search.extend(worker, &mut path, &home), "the anchor's ancestors lead to it");
    path.pop();
    let mut owned = path.iter().filter_map(|place| place.owned(numbering));
    let is_unfair = owned.any(|node| forbidden.iter().any(|triggers| triggers[node.state.index()]));
    (forbidden.is_empty() || !worker.any(is_unfair)).then_some(path)
}

/// Continues the path within `component` until it has met the duty, and says whether it can.
fn fulfil(
    worker: &mut Worker,
    product: &Product,
    search: &mut Search,
    duty: &Duty,
    component: &NodeSet,
    path: &mut Vec<Place>,
) -> bool {
    let graph = product.checker.graph;
    let predecessors = graph.predecessors(worker);
    let actions_of = |step: &[Place]| actions_between(graph.numbering, predecessors, [step[0].state, step[1].state]);
    let is_met = |path: &[Place]| {
        let is_wanted = |action: Action| duty.steps.as_ref().is_some_and(|steps| steps.contains(action.0 as usize));
        path.iter().filter_map(|place| place.owned(graph.numbering)).any(|node| duty.is_met_in(node.state))
            || path.windows(2).any(|step| actions_of(step).any(is_wanted))
    };
    if worker.any(is_met(path)) {
        return true;
    }
    let (moves, within) = (|node| product.moves(node, None), |node| component.contains(node));
    let onward = duty.steps.as_ref().map(|actions| sources_of(worker, graph, component, actions));
    let can_meet = |node: Node, _| {
        duty.is_met_in(node.state) || onward.as_ref().is_some_and(|onward| product.can_move(node, None, onward))
    };
    if !search.extend(worker, path, &Route { moves, within, goal: can_meet }) {
        return false;
    }
    if let Some(actions) = duty.steps.as_ref().filter(|_| !worker.any(is_met(path))) {
        let next = step_on(worker, graph, search, path[path.len() - 1], actions, moves, within);
        path.push(next.expect("the search has ended before such a step"));
    }
    true
}

/// A shortest path from one of `starts` to the cycle, then the cycle; and the index where the cycle begins.
pub(crate) fn join(
    worker: &mut Worker,
    product: &Product,
    starts: Vec<Node>,
    within: &NodeSet,
    cycle: &[Place],
) -> (Vec<StateId>, usize) {
    let numbering = product.checker.graph.numbering;
    let on_cycle: FxHashSet<_> = cycle.iter().filter_map(|place| place.owned(numbering)).collect();
    let route = Route {
        moves: |node| product.moves(node, None),
        within: |node| within.contains(node),
        goal: |node, _| on_cycle.contains(&node),
    };
    let mut search = Search::new(product.forward(worker), product.states.len(), product.checker.key);
    let mut stem = search.path(worker, starts, &route).expect("the cycle was found from a start");
    let entry = stem.pop();
    let (before, after) = cycle.split_at(cycle.iter().position(|&place| Some(place) == entry).expect("it is a goal"));
    (stem.iter().chain(after).chain(before).map(|place| place.state).collect(), stem.len())
}

/// The path for a lasso that may end in the loop that a product adds at a deadlock.
pub(crate) fn finish(worker: &mut Worker, checker: &Checker, states: Vec<StateId>, loop_start: usize) -> Path {
    let deadlocks = &checker.degrees(worker).deadlocks;
    let owned = checker.graph.numbering.owned(states[loop_start]);
    let is_deadlock = worker.any(owned.is_some_and(|state| deadlocks.contains(state.index())));
    let path = Path::lasso(states, loop_start);
    if is_deadlock { Path { ending: Ending::Deadlock, ..path } } else { path }
}
