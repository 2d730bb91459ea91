//! CTL by plain labelling: each operator is its own fixpoint equation, iterated over all states.

use statemill_graph::testing::PlainGraph;

use crate::support::Formula;

pub fn label(graph: &PlainGraph, formula: &Formula) -> Vec<bool> {
    let each = |value: &dyn Fn(usize) -> bool| (0..graph.states).map(value).collect();
    let labels = |of: &Formula| of.operands().iter().map(|operand| label(graph, operand)).collect::<Vec<_>>();
    let (Formula::Exists(path) | Formula::ForAll(path)) = formula else {
        let operands = labels(formula);
        return each(&|state| match formula {
            Formula::Const(value) => *value,
            Formula::Atom(atom) => graph.atoms[*atom][state],
            Formula::Not(_) => !operands[0][state],
            Formula::And(_) => operands.iter().all(|operand| operand[state]),
            Formula::Or(_) => operands.iter().any(|operand| operand[state]),
            Formula::Iff(_) => operands[0][state] == operands[1][state],
            _ => unreachable!(),
        });
    };
    let operands = labels(path);
    let step = |state, set: &[bool]| match formula {
        Formula::Exists(_) => graph.successors(state).any(|next| set[next]),
        _ => graph.successors(state).all(|next| set[next]),
    };
    let is_greatest = matches!(**path, Formula::Always(_) | Formula::WeakUntil(_) | Formula::Release(_));
    let mut set = vec![is_greatest; graph.states];
    loop {
        let updated: Vec<bool> = each(&|state| {
            let later = if graph.successors(state).next().is_none() { is_greatest } else { step(state, &set) };
            let (first, last) = (operands[0][state], operands[operands.len() - 1][state]);
            match **path {
                Formula::Next(_) => step(state, &operands[0]),
                Formula::Eventually(_) => first || later,
                Formula::Always(_) => first && later,
                Formula::Until(_) | Formula::WeakUntil(_) => last || first && later,
                Formula::Release(_) => last && (first || later),
                _ => unreachable!(),
            }
        });
        if updated == set {
            return set;
        }
        set = updated;
    }
}
