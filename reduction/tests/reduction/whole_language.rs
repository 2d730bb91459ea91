//! Programs that use all of Promela, from the generator of the comparison with SPIN.

use statemill_model::{BinaryOp, Cell, Expr, Role};
use statemill_reduction::{Reduction, Safeguards};

use crate::agreement::{Case, HORIZONS, seeds};
use crate::generator;

/// Comparisons of cells, control points among them, with values that they take.
fn conditions(case: &Case, random: &mut fastrand::Rng) -> Vec<Expr> {
    let stored: Vec<_> =
        case.model.variable_ids().filter(|&id| case.model.variable(id).role != Role::Transient).collect();
    let condition = |_| {
        let (variable, state) = (stored[random.usize(..stored.len())], random.choice(&case.space.states).unwrap());
        let cells = &state[case.model.cells(variable)];
        let element = random.usize(..cells.len());
        let cell = Cell::element(variable, Expr::Const(element as i64));
        Expr::binary(BinaryOp::Equal, cell.load(), Expr::Const(cells[element]))
    };
    (0..2).map(condition).collect()
}

#[test]
fn each_reduction_and_all_together_preserve_what_is_observed() {
    let mut cases = 0;
    for seed in seeds(120) {
        let (text, random) = (generator::program(seed), &mut fastrand::Rng::with_seed(seed));
        // A jump to itself is refused.
        if (0..99).any(|label| text.contains(&format!("L{label}: goto L{label}"))) {
            continue;
        }
        let Some(mut case) = Case::new("m.pml", &text, &[] as &[&str]) else { continue };
        case.conditions = conditions(&case, random)[..random.usize(..=2)].to_vec();
        for permitted in Reduction::ALL.chunks(1).chain([&Reduction::ALL[..]]) {
            let observation = case.observation(HORIZONS[random.usize(..4)], random.bool());
            if let Err(fault) = case.try_out(&observation, permitted, Safeguards::ALL, seed) {
                panic!("seed {seed}: {fault}\n{:?}\n{text}", case.conditions);
            }
        }
        cases += 1;
    }
    assert!(cases > 40, "only {cases} programs were small enough");
}
