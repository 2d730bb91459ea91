//! Searches of random models, compiled and interpreted, on several layouts of workers.

use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};
use statemill_engine::{Execution, Exploration, Goals, Sighting, explore};
use statemill_graph::StateId;
use statemill_model::{BinaryOp, Cell, Expr, Model, ModelBuilder, NodeId, Role, Statement, Valuation, Variable};

use crate::naive::{self, NaiveState};
use crate::random_model::Generator;

fn cases() -> u64 {
    std::env::var("STATEMILL_RANDOM_CASES").map_or(150, |count| count.parse().unwrap())
}

/// Every edge, as the two valuations and the truth of each atom in the target.
fn edges(worker: &mut Worker, found: &Exploration<'_>) -> Vec<(Valuation, Valuation, Vec<bool>)> {
    let graph = found.graph.as_ref().unwrap();
    let (predecessors, mut own) = (graph.predecessors(worker), Vec::new());
    for target in graph.states() {
        let atoms = graph.atoms.iter().rev().fold(0, |bits, atom| bits << 1 | u64::from(atom[target.index()]));
        own.extend(
            predecessors.neighbours(target).flat_map(|source| [source.0, graph.numbering.global(target).0, atoms]),
        );
    }
    let all = worker.all_gather(&own).concat();
    let ids: Vec<_> = all.chunks(3).flat_map(|edge| [StateId(edge[0]), StateId(edge[1])]).collect();
    let truths = |edge: &[u64]| (0..graph.atoms.len()).map(|atom| edge[2] >> atom & 1 == 1).collect();
    let valuations: Vec<_> = found.space.valuations(worker, &ids).states().collect();
    valuations
        .chunks(2)
        .zip(all.chunks(3))
        .map(|(ends, edge)| (ends[0].clone(), ends[1].clone(), truths(edge)))
        .collect()
}

/// The sighting is at the first level where `is_it` holds, and its path is a shortest one to such a state.
fn check_sighting(
    (worker, found): (&mut Worker, &mut Exploration<'_>),
    states: &[NaiveState],
    sighting: Option<Sighting>,
    is_it: impl Fn(&NaiveState) -> bool,
) {
    assert_eq!(
        sighting.as_ref().map(|seen| seen.level),
        states.iter().find(|state| is_it(state)).map(|first| first.level)
    );
    let Some(sighting) = sighting else { return };
    let path: Vec<_> = found.space.paths_to(worker, &[&sighting])[0].states().collect();
    if worker.is_leader() {
        let find = |cells: &Valuation| states.iter().find(|state| state.cells == *cells).unwrap();
        assert_eq!((path.len(), &path[0]), (sighting.level + 1, &states[0].cells));
        assert!(path.windows(2).all(|step| find(&step[0]).successors.contains(&step[1])));
        assert!(is_it(find(&path[sighting.level])));
    }
}

/// Each probe as an invariant and a maximum, and in the graph as an atom if it never faults.
pub fn all_goals(model: &Model, probes: &[Expr], states: &[NaiveState], has_graph: bool) -> Goals {
    let is_total = |probe: &&Expr| states.iter().all(|state| model.evaluate(probe, &state.cells).is_ok());
    let atoms = has_graph.then(|| probes.iter().filter(is_total).cloned().collect());
    Goals { whole_space: true, invariants: probes.into(), maxima: probes.into(), atoms, ..Goals::default() }
}

pub fn check_whole_space(
    worker: &mut Worker,
    model: &Model,
    goals: &Goals,
    states: &[NaiveState],
    found: &mut Exploration,
) {
    assert_eq!(found.states, states.len() as u64);
    assert_eq!(found.transitions, states.iter().map(|state| state.successors.len() as u64).sum::<u64>());
    assert_eq!(found.depth, states[states.len() - 1].level);
    let findings = found.findings.clone();
    let mut check =
        |sighting, is_it: &dyn Fn(&NaiveState) -> bool| check_sighting((worker, &mut *found), states, sighting, is_it);
    check(findings.assertion, &|state| state.fails_assertion);
    check(findings.fault, &|state| state.faults);
    check(findings.deadlock, &|state| state.is_deadlock(model));
    let values = |expr| states.iter().map(|state| model.evaluate(expr, &state.cells)).collect::<Result<Vec<_>, _>>();
    for (invariant, found) in goals.invariants.iter().zip(findings.invariants).filter(|(expr, _)| values(expr).is_ok())
    {
        check(found.violation, &|state| model.holds(invariant, &state.cells) == Ok(false));
    }
    for (maximum, found) in goals.maxima.iter().zip(findings.maxima) {
        match values(maximum) {
            Ok(values) => assert_eq!((found.largest, found.fault), (values.into_iter().max(), None)),
            Err(_) => check(found.fault, &|state| model.evaluate(maximum, &state.cells).is_err()),
        }
    }
    let Some(atoms) = &goals.atoms else { return };
    let mut edges = edges(worker, found);
    if worker.is_leader() {
        let truths = |cells: &Valuation| atoms.iter().map(|atom| model.holds(atom, cells).unwrap()).collect();
        let from = |state: &NaiveState| {
            state.successors.iter().map(|to| (state.cells.clone(), to.clone(), truths(to))).collect::<Vec<_>>()
        };
        let mut expected: Vec<_> = states.iter().flat_map(from).collect();
        expected.sort();
        edges.sort();
        assert!(edges == expected, "the edges differ");
    }
}

#[test]
fn compiled_code_finds_what_the_interpreter_finds() {
    let mut compared = 0;
    for seed in 0..cases() {
        let (model, probes) = Generator::model(seed);
        let Some(states) = naive::search(&model, 1500) else { continue };
        compared += u64::from(states.len() > 5);
        let execution = if seed % 7 == 0 { Execution::Adaptive } else { Execution::Compiled };
        let goals = Goals { execution, ..all_goals(&model, &probes, &states, seed % 3 != 0) };
        let (ranks, threads) = if seed % 5 == 0 { TEST_LAYOUTS[seed as usize / 5 % 4] } else { (1, 1) };
        eprintln!("seed {seed}");
        simulate(ranks, threads, |worker| {
            let mut found = explore(worker, &model, &goals).unwrap();
            check_whole_space(worker, &model, &goals, &states, &mut found);
        });
    }
    assert!(compared > cases() / 3, "only {compared} models had a state space worth comparing");
}

#[test]
fn an_early_stop_is_the_same_on_any_number_of_workers() {
    for seed in 1000..1025 {
        let (model, probes) = Generator::model(seed);
        let goals = Goals {
            safety: true,
            invariants: probes[..1].into(),
            execution: Execution::Interpreted,
            ..Goals::default()
        };
        if naive::search(&model, 1500).is_none() {
            continue;
        }
        let outcomes = TEST_LAYOUTS.map(|(ranks, threads)| {
            let outcome = |worker: &mut Worker| {
                let Exploration { states, transitions, findings, mut space, .. } =
                    explore(worker, &model, &goals).unwrap();
                let seen =
                    [&findings.assertion, &findings.deadlock, &findings.fault, &findings.invariants[0].violation];
                let paths = space.paths_to(worker, &seen.into_iter().flatten().collect::<Vec<_>>());
                (states, transitions, paths, findings)
            };
            simulate(ranks, threads, outcome).remove(0)
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "seed {seed}");
    }
}

/// Four counters, with probes. Its levels are so wide that workers lend states and keep their finds. In those the
/// counters outgrow their fields, and the states their words.
pub fn wide_model() -> (Model, [Expr; 2]) {
    let mut builder = ModelBuilder::default();
    let mut cell = |name: String, max| Cell::scalar(builder.variable(Variable::scalar(name, 0, max)));
    let cells = [0, 1, 2, 3].map(|index| (cell(format!("x{index}"), 255), cell(format!("flag{index}"), 1 << 40)));
    let compare = |op, cell: &Cell, value| Expr::binary(op, cell.load(), Expr::Const(value));
    let count = |((counter, flag), height): (&(Cell, Cell), i64)| {
        let step = Statement::Assign(counter.clone(), compare(BinaryOp::Add, counter, 1));
        let raised = Expr::binary(BinaryOp::Multiply, compare(BinaryOp::Equal, counter, height), Expr::Const(1 << 40));
        let effect = vec![step, Statement::Assign(flag.clone(), raised)];
        builder.rule(None, compare(BinaryOp::Less, counter, 8), effect, NodeId::DONE)
    };
    let rules = Vec::from_iter(cells.iter().zip([3, 5, 6, 7]).map(count));
    let root = builder.each(rules);
    let product = Expr::binary(BinaryOp::Multiply, cells[1].0.load(), cells[2].0.load());
    let probes = [compare(BinaryOp::Less, &cells[0].0, 7), Expr::binary(BinaryOp::Less, product, Expr::Const(40))];
    (builder.finish(root, Expr::FALSE), probes)
}

#[test]
fn borrowed_and_found_states_are_judged_and_put_off_like_any_other() {
    let (model, probes) = wide_model();
    let states = naive::search(&model, 7000).unwrap();
    for has_graph in [true, false] {
        let goals = Goals { execution: Execution::Compiled, ..all_goals(&model, &probes, &states, has_graph) };
        for (ranks, threads) in [(1, 2), (2, 1), (3, 2)] {
            simulate(ranks, threads, |worker| {
                let mut found = explore(worker, &model, &goals).unwrap();
                if cfg!(debug_assertions) {
                    assert!(found.sharing.lent_states > 0, "tests lend whatever the timing");
                    assert_eq!(found.sharing.found_levels > 10, !has_graph);
                    assert_eq!(found.sharing.early_states > 100, !has_graph);
                }
                check_whole_space(worker, &model, &goals, &states, &mut found);
            });
        }
    }
}

/// Three counters beside `words` words that never change.
#[test]
fn states_too_long_for_bundles_are_left_to_their_owners() {
    for (words, is_fit) in [(100, true), (300, false)] {
        let mut builder = ModelBuilder::default();
        let ballast = builder.variable(Variable::array("ballast", 0, 1 << 40, words));
        let cells = ["x", "y", "z"].map(|name| Cell::scalar(builder.variable(Variable::scalar(name, 0, 7))));
        let rules = cells.map(|cell| {
            let step = Statement::Assign(cell.clone(), Expr::binary(BinaryOp::Add, cell.load(), Expr::Const(1)));
            builder.rule(None, Expr::binary(BinaryOp::Less, cell.load(), Expr::Const(7)), vec![step], NodeId::DONE)
        });
        let root = builder.each(rules);
        let mut model = builder.finish(root, Expr::TRUE);
        let cells = model.cells(ballast);
        model.initial_states[0][cells].fill(1 << 40);
        let goals = Goals { whole_space: true, execution: Execution::Interpreted, ..Goals::default() };
        simulate(2, 2, |worker| {
            let found = explore(worker, &model, &goals).unwrap();
            assert_eq!((found.states, found.transitions), (512, 3 * 7 * 64));
            assert_eq!(found.sharing.found_levels > 0, is_fit);
        });
    }
}

/// Two counters, and a flag that first needs a bit in the level after the sixth: in one step from it, or in all.
#[test]
fn finders_outlast_a_widening_unless_it_has_put_off_much() {
    let found_levels = |first_x: i64| {
        let mut builder = ModelBuilder::default();
        let [x, y] = ["x", "y"].map(|name| Variable::scalar(name, 0, 7).with_role(Role::Control));
        let [x, y, flag] = [x, y, Variable::scalar("flag", 0, 1 << 20)].map(|it| Cell::scalar(builder.variable(it)));
        let with = |op, cell: &Cell, number| Expr::binary(op, cell.load(), Expr::Const(number));
        let is_down = with(BinaryOp::Equal, &flag, 0);
        let mut rules = Vec::from_iter([&x, &y].map(|cell| {
            let step = Statement::Assign(cell.clone(), with(BinaryOp::Add, cell, 1));
            builder.rule(None, Expr::all([is_down.clone(), with(BinaryOp::Less, cell, 7)]), vec![step], NodeId::DONE)
        }));
        let is_sixth = Expr::binary(BinaryOp::Equal, Expr::sum([x.load(), y.load()]), Expr::Const(6));
        let guard = Expr::all([is_down, is_sixth, with(BinaryOp::GreaterOrEqual, &x, first_x)]);
        for value in 1..=if first_x == 0 { 400 } else { 1 } {
            let step = Statement::Assign(flag.clone(), Expr::Const(value));
            rules.push(builder.rule(None, guard.clone(), vec![step], NodeId::DONE));
        }
        let root = builder.each(rules);
        let model = builder.finish(root, Expr::TRUE);
        let goals = Goals { whole_space: true, execution: Execution::Compiled, ..Goals::default() };
        simulate(1, 2, |worker| explore(worker, &model, &goals).map(|found| (found.states, found.sharing.found_levels)))
            .swap_remove(0)
            .unwrap()
    };
    let (states, unwidened) = found_levels(7);
    assert_eq!(found_levels(6), (states + 1, unwidened));
    if cfg!(debug_assertions) {
        assert_eq!(found_levels(0), (states + 7 * 400, unwidened - 1));
    }
}

/// Too wide for one function, and with more successors than the compiled code has room for.
#[test]
fn a_state_may_have_very_many_successors() {
    let mut builder = ModelBuilder::default();
    let cells = ["x", "y"].map(|name| Cell::scalar(builder.variable(Variable::scalar(name, 0, 1023))));
    let mut choose = |cell: &Cell, next| {
        let assign =
            |value| builder.rule(None, Expr::TRUE, vec![Statement::Assign(cell.clone(), Expr::Const(value))], next);
        let rules: Vec<_> = (1..=600).map(assign).collect();
        builder.each(rules)
    };
    let second = choose(&cells[1], NodeId::DONE);
    let first = choose(&cells[0], second);
    let root = builder.rule(None, Expr::binary(BinaryOp::Equal, cells[0].load(), Expr::FALSE), Vec::new(), first);
    let model = builder.finish(root, Expr::TRUE);
    let goals = Goals { whole_space: true, execution: Execution::Compiled, ..Goals::default() };
    let counts =
        simulate(1, 2, |worker| explore(worker, &model, &goals).map(|found| (found.states, found.transitions)));
    assert_eq!(counts[0], Ok((360_001, 360_000)));
}
