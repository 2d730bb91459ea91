//! What a worker expands before its level has come is judged as if it had waited.

use std::collections::BTreeSet;
use std::sync::Arc;

use statemill_cluster::{Worker, simulate};
use statemill_engine::{Execution, Exploration, Goals, explore};
use statemill_model::{
    BinaryOp, Cell, Expr, Markov, MarkovKind, Model, ModelBuilder, NodeId, Role, Statement, Variable, Weigher,
};

use crate::naive;
use crate::search::{all_goals, check_whole_space};

const TOP: i64 = 7;

/// Three counters. Every kind of event happens in just one state, which is drawn, and in which nothing else does.
fn needles(seed: u64) -> (Model, [Expr; 3]) {
    let (mut builder, mut random) = (ModelBuilder::default(), fastrand::Rng::with_seed(seed));
    let counters = ["x", "y", "z"].map(|name| Variable::scalar(name, 0, TOP).with_role(Role::Control));
    let counters = counters.map(|counter| Cell::scalar(builder.variable(counter)));
    let late = Cell::scalar(builder.variable(Variable::scalar("late", 0, 1 << 20)));
    let with = |op, cell: &Cell, number| Expr::binary(op, cell.load(), Expr::Const(number));
    let mut needle = || Expr::all(counters.iter().map(|cell| with(BinaryOp::Equal, cell, random.i64(1..TOP))));
    let not = |condition| Expr::binary(BinaryOp::Equal, condition, Expr::Const(0));
    let faults_at = |condition| Expr::binary(BinaryOp::Divide, Expr::Const(1), not(condition));

    let (stuck, ended) = (needle(), needle());
    let goes_on = Expr::all([not(stuck), not(ended.clone()), with(BinaryOp::Equal, &late, 0)]);
    let mut rules = Vec::from_iter(counters.iter().map(|cell| {
        let step = Statement::Assign(cell.clone(), with(BinaryOp::Add, cell, 1));
        builder.rule(None, Expr::all([goes_on.clone(), with(BinaryOp::Less, cell, TOP)]), vec![step], NodeId::DONE)
    }));
    let widen = Statement::Assign(late.clone(), Expr::conditional(needle(), Expr::Const(1 << 19), Expr::Const(0)));
    let effect = vec![Statement::Assert(not(needle())), Statement::Assert(faults_at(needle())), widen];
    rules.push(builder.rule(None, goes_on, effect, NodeId::DONE));
    let root = builder.each(rules);
    let valid_end = Expr::sum([ended, late.load()]);
    (builder.finish(root, valid_end), [not(needle()), faults_at(needle()), Expr::sum([Expr::Const(1), needle()])])
}

#[test]
fn a_lone_event_is_found_in_its_own_level() {
    let mut early_states = 0;
    for seed in 0..30 {
        let (model, probes) = needles(seed);
        let states = naive::search(&model, 1000).unwrap();
        let goals = all_goals(&model, &probes, &states, false);
        let goals = Goals { execution: Execution::Compiled, maxima: probes[2..].into(), ..goals };
        let (ranks, threads) = [(1, 2), (2, 1), (3, 1)][seed as usize % 3];
        early_states += simulate(ranks, threads, |worker| {
            let mut found = explore(worker, &model, &goals).unwrap();
            check_whole_space(worker, &model, &goals, &states, &mut found);
            found.sharing.early_states
        })[0];
    }
    assert!(early_states > 3000 || !cfg!(debug_assertions), "tests work ahead whatever the timing");
}

#[test]
fn nothing_is_counted_of_the_level_after_an_early_stop() {
    for seed in 0..20 {
        let (model, probes) = needles(seed);
        let (safety, invariants) = (seed % 2 == 0, probes[..seed as usize % 2].into());
        let goals = Goals { safety, invariants, execution: Execution::Compiled, ..Goals::default() };
        let outcome = |worker: &mut Worker| {
            let Exploration { states, transitions, is_complete, findings, .. } =
                explore(worker, &model, &goals).unwrap();
            (states, transitions, is_complete, findings)
        };
        assert_eq!(simulate(1, 2, outcome)[0], simulate(1, 1, outcome)[0], "seed {seed}");
    }
}

#[test]
fn a_lone_fault_of_an_invariant_is_found_in_its_own_level() {
    for seed in 0..10 {
        let (model, [_, faulting, _]) = needles(seed);
        let states = naive::search(&model, 1000).unwrap();
        let level = states.iter().find(|state| model.holds(&faulting, &state.cells).is_err()).map(|state| state.level);
        let invariants = vec![faulting];
        let goals = Goals { whole_space: true, invariants, execution: Execution::Compiled, ..Goals::default() };
        let found = simulate(1, 2, |worker| explore(worker, &model, &goals).unwrap().findings).remove(0);
        assert_eq!(found.invariants[0].fault.as_ref().map(|fault| fault.level), level, "seed {seed}");
    }
}

#[test]
fn an_end_whose_condition_faults_is_a_deadlock() {
    for seed in 0..10 {
        let (mut model, _) = needles(seed);
        model.valid_end = Expr::binary(BinaryOp::Divide, Expr::Const(1), model.valid_end);
        let states = naive::search(&model, 1000).unwrap();
        let level = states.iter().find(|state| state.is_deadlock(&model)).map(|state| state.level);
        let goals = Goals { whole_space: true, execution: Execution::Compiled, ..Goals::default() };
        let found = simulate(1, 2, |worker| explore(worker, &model, &goals).unwrap().findings).remove(0);
        assert_eq!(found.deadlock.map(|deadlock| deadlock.level), level, "seed {seed}");
    }
}

#[derive(Debug)]
struct Unweighed;

impl Weigher for Unweighed {
    fn label(&self, _announced: &[i64]) -> String {
        unreachable!("a search without edges needs no weights")
    }
}

#[test]
fn only_steps_of_one_state_are_merged_into_a_transition() {
    let mut builder = ModelBuilder::default();
    let counters = ["x", "y", "z"].map(|name| Variable::scalar(name, 0, TOP).with_role(Role::Control));
    let [x, y, z] = counters.map(|counter| Cell::scalar(builder.variable(counter)));
    let rules = [&x, &y, &z, &x].map(|cell| {
        let is_below_top = Expr::binary(BinaryOp::Less, cell.load(), Expr::Const(TOP));
        let step = Statement::Assign(cell.clone(), Expr::sum([cell.load(), is_below_top]));
        builder.rule(None, Expr::Const(1), vec![step], NodeId::DONE)
    });
    let root = builder.each(rules);
    let mut model = builder.finish(root, Expr::FALSE);
    model.markov = Some(Markov {
        kind: MarkovKind::Dtmc,
        rewards: Vec::new(),
        symbols: Vec::new(),
        is_rounded: false,
        weigher: Arc::new(Unweighed),
        labels: Vec::new(),
        outline: Arc::new(model.clone()),
    });
    let states = naive::search(&model, 1000).unwrap();
    let transitions: usize = states.iter().map(|state| BTreeSet::from_iter(&state.successors).len()).sum();
    let goals = Goals { whole_space: true, execution: Execution::Compiled, ..Goals::default() };
    simulate(1, 2, |worker| {
        let found = explore(worker, &model, &goals).unwrap();
        assert_eq!(found.transitions, transitions as u64);
        assert!(found.sharing.early_states > 100 || !cfg!(debug_assertions), "tests work ahead whatever the timing");
    });
}
