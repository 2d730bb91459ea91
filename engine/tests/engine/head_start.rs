//! What a worker expands before its level has come is judged as if it had waited.

use statemill_cluster::{Worker, simulate};
use statemill_engine::{Execution, Exploration, Goals, explore};
use statemill_model::{BinaryOp, Cell, Expr, Model, ModelBuilder, NodeId, Role, Statement, Variable};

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
