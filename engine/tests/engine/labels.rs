//! The labels of edges and the names of states, of random models with announcements added.

use std::collections::BTreeMap;

use fastrand::Rng;
use statemill_checkpoint::Checkpoints;
use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};
use statemill_engine::{Execution, Exploration, Goals, explore_resumably};
use statemill_graph::{Action, StateId};
use statemill_model::{Expr, Gate, GateId, Interpreter, Model, NodeKind, Statement, StepEnd, Valuation};

use crate::naive;
use crate::random_model::Generator;

type Edge = (Valuation, String, Valuation);

/// Some gates have fields too wide for one word, and some steps pass many.
pub fn announcing_model(seed: u64) -> Model {
    let (mut model, mut random) = (Generator::model(seed).0, Rng::with_seed(seed));
    let variables: Vec<_> = model.variable_ids().collect();
    for gate in 0..4 {
        let fields = (0..random.usize(..3)).map(|_| (variables[random.usize(..variables.len())], None)).collect();
        model.gates.push(Gate { name: format!("g{gate}").into(), fields });
    }
    for node in &mut model.nodes {
        if let (NodeKind::Rule { effect, .. }, gate @ 0..4) = (&mut node.kind, random.u32(..7)) {
            effect.insert(random.usize(..=effect.len()), Statement::Announce(GateId(gate), Expr::Const(0)));
        }
    }
    model
}

fn explored(worker: &mut Worker, model: &Model, execution: Execution) -> (Vec<Edge>, BTreeMap<u64, Valuation>) {
    let goals = Goals { whole_space: true, atoms: Some(Vec::new()), execution, ..Goals::default() };
    let mut labels = vec![String::new()];
    let mut number = |label: &str| {
        labels.push(label.to_owned());
        Action(labels.len() as u32 - 1)
    };
    let found = explore_resumably(worker, model, &goals, Some(&mut number), &mut Checkpoints::none()).unwrap();
    edges_and_names(worker, &found, &labels)
}

/// On the leader: the sorted edges, and the states by name.
pub fn edges_and_names(
    worker: &mut Worker,
    found: &Exploration,
    labels: &[String],
) -> (Vec<Edge>, BTreeMap<u64, Valuation>) {
    let (graph, mut own) = (found.graph.as_ref().unwrap(), Vec::new());
    let edges = graph.successors(worker);
    for (source, edge) in graph.states().flat_map(|source| edges.edges(source).map(move |edge| (source, edge))) {
        let label = labels[edges.action(edge).0 as usize].clone();
        own.push((graph.numbering.global(source).0, label, edges.neighbour(edge).0));
    }
    let edges = worker.all_gather_values(&own).concat();
    let names = found.space.names(worker);
    let own: Vec<_> = graph.states().map(|state| (graph.numbering.global(state).0, names.get(state.index()))).collect();
    let (ids, names): (Vec<_>, Vec<_>) = worker.all_gather_values(&own).concat().into_iter().unzip();
    let states = found.space.valuations(worker, &ids.iter().copied().map(StateId).collect::<Vec<_>>());
    let by_id: BTreeMap<_, _> = ids.into_iter().zip(states.states()).collect();
    let edge = |(from, label, to)| Some((by_id.get(&from)?.clone(), label, by_id.get(&to)?.clone()));
    let mut edges: Vec<_> = edges.into_iter().filter_map(edge).collect();
    edges.sort();
    (edges, names.into_iter().zip(states.states()).collect())
}

#[test]
fn edges_have_the_interpreters_labels_and_states_the_same_names_everywhere() {
    let mut visible = 0;
    for seed in 0..40 {
        let model = announcing_model(seed);
        let Some(states) = naive::search(&model, 1000) else { continue };
        let (mut interpreter, mut expected) = (Interpreter::new(&model), Vec::new());
        for state in &states {
            interpreter.steps(&state.cells, |step| {
                if let StepEnd::State(successor) = step.end {
                    expected.push((state.cells.clone(), model.label(step.announced), successor.to_vec()));
                }
            });
        }
        expected.sort();
        visible += expected.iter().filter(|edge| edge.1.contains(';')).count();
        let execution = if seed % 4 == 0 { Execution::Adaptive } else { Execution::Compiled };
        let [alone, shared] = [(1, 1), TEST_LAYOUTS[1 + seed as usize % 3]]
            .map(|(ranks, threads)| simulate(ranks, threads, |worker| explored(worker, &model, execution)).remove(0));
        assert!(alone.0 == expected && alone == shared, "seed {seed}");
        let level = |cells: &Valuation| states.iter().find(|state| state.cells == *cells).unwrap().level;
        assert!(alone.1.keys().copied().eq(0..states.len() as u64) && alone.1.values().map(level).is_sorted());
    }
    assert!(visible > 1000, "only {visible} steps had several announcements");
}
