//! LTL by the closure tableau. A node is a state with a guess, for each temporal subformula, of what the next
//! position will make of it. A formula can fail if a node where it does reaches a component that keeps all promises.

use statemill_graph::testing::PlainGraph;

use crate::support::Formula;

#[derive(Default)]
struct Facts {
    /// For each temporal subformula, what the position before must have guessed.
    expected_guess: usize,
    /// For each, whether nothing that has to happen one day is left waiting here.
    settled: usize,
    temporal: usize,
}

fn value(graph: &PlainGraph, state: usize, guess: usize, formula: &Formula, facts: &mut Facts) -> bool {
    let operands: Vec<_> =
        formula.operands().iter().map(|operand| value(graph, state, guess, operand, facts)).collect();
    let later = guess >> facts.temporal & 1 == 1;
    let (holds, settled) = match (formula, &operands[..]) {
        (Formula::Const(value), _) => return *value,
        (Formula::Atom(atom), _) => return graph.atoms[*atom][state],
        (Formula::Not(_), &[operand]) => return !operand,
        (Formula::And(_), _) => return !operands.contains(&false),
        (Formula::Or(_), _) => return operands.contains(&true),
        (Formula::Iff(_), &[left, right]) => return left == right,
        (Formula::Next(_), _) => (later, true),
        (Formula::Eventually(_), &[goal]) => (goal || later, goal || !later),
        (Formula::Always(_), &[kept]) => (kept && later, !kept || later),
        (Formula::Until(_), &[kept, goal]) => (goal || kept && later, goal || !kept || !later),
        (Formula::WeakUntil(_), &[kept, goal]) => (goal || kept && later, goal || !kept || later),
        (Formula::Release(_), &[release, kept]) => (kept && (release || later), release || !kept || later),
        _ => unreachable!(),
    };
    let guessed = if matches!(formula, Formula::Next(_)) { operands[0] } else { holds };
    facts.expected_guess |= usize::from(guessed) << facts.temporal;
    facts.settled |= usize::from(settled) << facts.temporal;
    facts.temporal += 1;
    holds
}

pub fn holds(graph: &PlainGraph, formula: &Formula) -> bool {
    let evaluate = |state, guess| {
        let mut facts = Facts::default();
        (value(graph, state, guess, formula, &mut facts), facts)
    };
    let guesses = 1 << evaluate(0, 0).1.temporal;
    let nodes: Vec<_> = (0..graph.states * guesses).map(|node| evaluate(node / guesses, node % guesses)).collect();
    let mut successors = vec![Vec::new(); nodes.len()];
    for state in 0..graph.states {
        let ends = graph.successors(state).next().is_none();
        for next in graph.successors(state).chain(ends.then_some(state)) {
            for (node, (_, facts)) in nodes.iter().enumerate().skip(next * guesses).take(guesses) {
                successors[state * guesses + facts.expected_guess].push(node);
            }
        }
    }
    let after = |node: usize| {
        let (mut seen, mut open) = (vec![false; nodes.len()], successors[node].clone());
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                open.extend(&successors[node]);
            }
        }
        seen
    };
    let reaches: Vec<_> = (0..nodes.len()).map(after).collect();
    let is_fair = |&node: &usize| {
        let component = (0..nodes.len()).filter(|&other| reaches[node][other] && reaches[other][node]);
        reaches[node][node] && component.fold(0, |settled, other| settled | nodes[other].1.settled) == guesses - 1
    };
    let fair: Vec<_> = (0..nodes.len()).filter(is_fair).collect();
    let mut failing = (0..nodes.len()).filter(|&node| graph.initial.contains(&(node / guesses)) && !nodes[node].0);
    !failing.any(|start| fair.iter().any(|&node| reaches[start][node]))
}
