//! Edges told apart by their actions.
//!
//! A [`Path`] names only states. Where several edges join two states of its loop, the laps can take them in turn, so
//! the loop meets whatever any of them meets. A [`Walk`] spells that out.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::search::{Layer, Node, NodeSet, Place, Route, Search};
use statemill_graph::{Action, Adjacency, Courier, Graph, LocalId, Numbering, StateId};

use crate::{Constraints, Ending, Path};

/// A set of actions, by their numbers.
pub type Actions = FixedBitSet;

/// A path with one edge for each step, the step that closes its loop included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walk {
    pub path: Path,
    /// Empty if actions play no part.
    pub actions: Vec<Action>,
    /// The steps that make the loop fair.
    pub(crate) needed: Vec<usize>,
}

impl From<Path> for Walk {
    fn from(path: Path) -> Self {
        Self { path, actions: Vec::new(), needed: Vec::new() }
    }
}

impl Walk {
    /// Collective. Takes the least actions, but for those that the constraints ask for, and adds laps where it must.
    pub fn along(worker: &mut Worker, graph: &Graph, mut path: Path, constraints: &Constraints) -> Self {
        let choices = choices_along(worker, graph, &path);
        let mut actions: Vec<_> = choices.iter().map(|choices| choices[0]).collect();
        let mut needed = Vec::<usize>::new();
        if let Ending::Loop(start) = path.ending {
            let lap = choices.len() - start;
            for wanted in constraints.steps() {
                let is_wanted = |action: &Action| wanted.contains(action.0 as usize);
                if needed.iter().any(|&step| is_wanted(&actions[step])) {
                    continue;
                }
                let choice = |step: usize| choices[start + (step - start) % lap].iter().copied().find(is_wanted);
                let mut free = (start..actions.len() + lap).filter(|step| !needed.contains(step));
                let Some((step, action)) = free.find_map(|step| Some((step, choice(step)?))) else { continue };
                if step >= actions.len() {
                    path.states.extend_from_within(start..start + lap);
                    actions.extend(choices[start..].iter().map(|choices| choices[0]));
                }
                actions[step] = action;
                needed.push(step);
            }
        }
        Self { path, actions, needed }
    }
}

/// For each step, the actions of its edges, in order.
fn choices_along(worker: &mut Worker, graph: &Graph, path: &Path) -> Vec<Vec<Action>> {
    let back = if let Ending::Loop(start) = path.ending { Some(&path.states[start]) } else { None };
    let steps = path.states.iter().zip(path.states[1..].iter().chain(back));
    let mut choices = vec![Vec::new(); steps.clone().count()];
    let (predecessors, mut own) = (graph.predecessors(worker), Vec::new());
    for (step, (&from, &to)) in (0..).zip(steps) {
        own.extend(
            actions_between(graph.numbering, predecessors, [from, to]).flat_map(|action| [step, action.0.into()]),
        );
    }
    for &[step, action] in worker.all_gather(&own).concat().as_chunks().0 {
        choices[step as usize].push(Action(action as u32));
    }
    choices.iter_mut().for_each(|choices| choices.sort_unstable());
    choices
}

/// Only the owner of `to` finds any.
pub(crate) fn actions_between(
    numbering: Numbering,
    predecessors: &Adjacency,
    [from, to]: [StateId; 2],
) -> impl Iterator<Item = Action> {
    let edges = numbering.owned(to).map_or(0..0, |to| predecessors.edges(to));
    edges.filter(move |&edge| predecessors.neighbour(edge) == from).map(|edge| predecessors.action(edge))
}

/// Collective. Takes the edges with these actions backwards from `nodes`, and calls `arrive` with the node at the other
/// end, in the same layer, and with the cargo of the node that was left.
pub(crate) fn step_back(
    worker: &mut Worker,
    graph: &Graph,
    nodes: &NodeSet,
    actions: &Actions,
    cargo: impl Fn(Node) -> u32,
    mut arrive: impl FnMut(Node, u32),
) {
    let (edges, numbering) = (graph.predecessors(worker), graph.numbering);
    let mut receive =
        |[node, cargo]: [u64; 2]| arrive(Layer((node >> 32) as u32).at(LocalId(node as u32)), cargo as u32);
    let mut courier = Courier::new(worker);
    for node in nodes.nodes() {
        for edge in edges.edges(node.state).filter(|&edge| actions.contains(edges.action(edge).0 as usize)) {
            let source = edges.neighbour(edge);
            let reached = u64::from(node.layer.0) << 32 | u64::from(numbering.local(source).0);
            courier.post(numbering.owner(source), [reached, cargo(node).into()], &mut receive);
        }
    }
    courier.finish([], receive);
}

/// Collective. The nodes that an edge with one of these actions leads from to one of `nodes`, within a layer.
pub(crate) fn sources_of(worker: &mut Worker, graph: &Graph, nodes: &NodeSet, actions: &Actions) -> NodeSet {
    let mut sources = NodeSet::empty(nodes.0.len(), graph.len());
    step_back(worker, graph, nodes, actions, |_| 0, |node, _| _ = sources.insert(node));
    sources
}

/// Collective. The least goal that a move and an edge with one of these actions lead to.
pub(crate) fn step_on<Layers: IntoIterator<Item = Layer>>(
    worker: &mut Worker,
    graph: &Graph,
    search: &mut Search,
    from: Place,
    actions: &Actions,
    moves: impl Fn(Node) -> Layers,
    is_goal: impl Fn(Node) -> bool,
) -> Option<Place> {
    let (edges, mut offers) = (graph.successors(worker), Vec::new());
    if let Some(node) = from.owned(graph.numbering) {
        for edge in edges.edges(node.state).filter(|&edge| actions.contains(edges.action(edge).0 as usize)) {
            offers.extend(moves(node).into_iter().flat_map(|layer| [layer.0.into(), edges.neighbour(edge).0]));
        }
    }
    let offers = worker.all_gather(&offers).concat();
    let places =
        offers.as_chunks().0.iter().map(|&[layer, id]| Place { layer: Layer(layer as u32), state: StateId(id) });
    let route = Route { moves: |_| [], within: |_| false, goal: |node, _| is_goal(node) };
    search.nearest(worker, places.filter_map(|place| place.owned(graph.numbering)), &route)
}
