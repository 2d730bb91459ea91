//! CTL verdicts equal those of plain labelling, and paths are there when they can be and show what they claim.

use fastrand::Rng;
use statemill_checker::Ending;
use statemill_graph::testing::PlainGraph;

use crate::naive_ctl::label;
use crate::support::{
    ATOMS, Formula, PlainPath, always, atom, eventually, exists, for_all, graph_of, next, random_ctl, seeds, verdicts,
};

/// Whether the path, from `at` on, gives a reason why the formula has the value that it has there.
fn explains(graph: &PlainGraph, path: &PlainPath, at: usize, formula: &Formula) -> bool {
    let value = |formula: &Formula, at: usize| label(graph, formula)[path.states[at]];
    let after = |at: &usize| match path.ending {
        _ if at + 1 < path.states.len() => Some(at + 1),
        Ending::Loop(start) => Some(start),
        _ => None,
    };
    let holds = value(formula, at);
    let stops_here = path.ending == Ending::Stop && after(&at).is_none();
    let operands = formula.operands();
    match formula {
        Formula::Exists(_) | Formula::ForAll(_) if holds == matches!(formula, Formula::Exists(_)) => {}
        Formula::Const(_) | Formula::Atom(_) | Formula::Exists(_) | Formula::ForAll(_) => return stops_here,
        _ => {
            let is_reason =
                |operand| !matches!(formula, Formula::And(_) | Formula::Or(_)) || value(operand, at) == holds;
            return operands.iter().any(|operand| is_reason(operand) && explains(graph, path, at, operand));
        }
    }
    let (temporal, parts) = (&operands[0], operands[0].operands());
    if let Formula::Next(operand) = temporal {
        return after(&at).is_some_and(|at| value(operand, at) == holds && explains(graph, path, at, operand));
    }
    for at in std::iter::successors(Some(at), after).take(path.states.len()) {
        let (first, last) = (value(&parts[0], at), value(&parts[parts.len() - 1], at));
        let decided = match temporal {
            Formula::Eventually(_) => first.then_some(true),
            Formula::Always(_) => (!first).then_some(false),
            Formula::Until(_) | Formula::WeakUntil(_) => (last || !first).then_some(last),
            _ => (!last || first).then_some(last),
        };
        if let Some(outcome) = decided {
            return outcome == holds
                && parts.iter().any(|part| value(part, at) == holds && explains(graph, path, at, part));
        }
    }
    path.ending != Ending::Stop && holds != matches!(temporal, Formula::Eventually(_) | Formula::Until(_))
}

#[test]
fn random_formulas_agree_with_plain_labelling() {
    for seed in seeds(200) {
        let mut random = Rng::with_seed(seed);
        let plain = PlainGraph::random(&mut random, 30, ATOMS, 1);
        let formulas: Vec<_> = [0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7].map(|size| random_ctl(&mut random, size)).into();
        for (formula, (holds, path)) in formulas.iter().zip(verdicts(seed, &plain, &formulas)) {
            let context = format!("seed {seed}: {formula:?} {path:?}");
            let labels = label(&plain, formula);
            assert_eq!(holds, plain.initial.iter().all(|&state| labels[state]), "{context}");
            if formula.is_quantifier() {
                let is_existential = holds == matches!(formula, Formula::Exists(_));
                assert_eq!(path.is_some(), is_existential && (!holds || plain.initial.len() == 1), "{context}");
            }
            if let Some(path) = path {
                assert!(labels[path.states[0]] == holds && explains(&plain, &path, 0, formula), "{context}");
            }
        }
    }
}

#[test]
fn paths_to_a_bad_state_are_shortest() {
    for seed in seeds(60) {
        let mut random = Rng::with_seed(seed);
        let mut plain = PlainGraph::random(&mut random, 200, 0, 1);
        let bad = [random.usize(..plain.states), plain.states - 1];
        plain.atoms = vec![(0..plain.states).map(|state| !bad.contains(&state)).collect()];
        let (mut near, mut length) = (std::collections::BTreeSet::from_iter(plain.initial.clone()), 1);
        while !bad.iter().any(|state| near.contains(state)) {
            (near, length) = (near.iter().flat_map(|&state| plain.successors(state)).collect(), length + 1);
        }
        let (_, path) = verdicts(seed, &plain, &[for_all(always(atom(0)))]).remove(0);
        assert_eq!(path.unwrap().states.len(), length, "seed {seed}");
    }
}

#[test]
fn paths_follow_nested_operators() {
    // From 1, one branch ends in the deadlock 5, and the other circles between 3 and 4.
    let edges = [(0, 1), (1, 0), (1, 2), (2, 3), (3, 4), (4, 3), (1, 5)];
    let plain = graph_of(edges, &[&|state| state == 0, &|state| state == 2, &|state| state == 5]);
    let (start, request, end) = (|| atom(0), || atom(1), || atom(2));
    let path = |states: &[usize], ending| Some(PlainPath { states: states.to_vec(), ending });
    let both = Formula::And(vec![exists(eventually(request())), exists(eventually(end()))]);
    let (formulas, expected): (Vec<_>, Vec<_>) = [
        (
            for_all(always(request().implies(for_all(eventually(start()))))),
            (false, path(&[0, 1, 2, 3, 4], Ending::Loop(3))),
        ),
        (
            for_all(always(exists(eventually(Formula::Or(vec![start(), end()]))))),
            (false, path(&[0, 1, 2], Ending::Stop)),
        ),
        (
            exists(eventually(Formula::And(vec![request(), exists(next(Formula::Const(true)))]))),
            (true, path(&[0, 1, 2, 3], Ending::Stop)),
        ),
        (exists(eventually(exists(always(end())))), (true, path(&[0, 1, 5], Ending::Deadlock))),
        (for_all(always(exists(next(Formula::Const(true))))), (false, path(&[0, 1, 5], Ending::Stop))),
        (for_all(always(end().implies(for_all(next(Formula::Const(false)))))), (true, None)),
        (both, (true, None)),
    ]
    .into_iter()
    .unzip();
    assert_eq!(verdicts(0, &plain, &formulas), expected);
}
