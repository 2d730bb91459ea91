//! The value of an LTL formula on one lasso, straight from the definitions. It confirms counterexamples, so it shares
//! nothing with the automata that found them.

use statemill_model::Formula;

/// Whether the formula holds on the run that goes through positions `0..length` and then repeats those from
/// `loop_start` for ever. For a run that ends, that is its last position. `truth` takes an atom and a position.
pub fn holds_on_lasso<Atom>(
    formula: &Formula<Atom>,
    length: usize,
    loop_start: usize,
    truth: impl Fn(&Atom, usize) -> bool,
) -> bool {
    assert!(loop_start < length, "a lasso loops back to one of its positions");
    Lasso { length, loop_start, truth }.values(formula)[0]
}

struct Lasso<Truth> {
    length: usize,
    loop_start: usize,
    truth: Truth,
}

impl<Truth> Lasso<Truth> {
    fn values<Atom>(&self, formula: &Formula<Atom>) -> Vec<bool>
    where
        Truth: Fn(&Atom, usize) -> bool,
    {
        let operands: Vec<_> = formula.operands().iter().map(|operand| self.values(operand)).collect();
        let (first, second) = (|at: usize| operands[0][at], |at: usize| operands[1][at]);
        match formula {
            Formula::Const(value) => self.each(|_| *value),
            Formula::Atom(atom) => self.each(|at| (self.truth)(atom, at)),
            Formula::Not(_) => self.each(|at| !first(at)),
            Formula::And(_) => self.each(|at| operands.iter().all(|operand| operand[at])),
            Formula::Or(_) => self.each(|at| operands.iter().any(|operand| operand[at])),
            Formula::Iff(_) => self.each(|at| first(at) == second(at)),
            Formula::Next(_) => self.each(|at| first(if at + 1 < self.length { at + 1 } else { self.loop_start })),
            Formula::Eventually(_) => self.fixpoint(false, |at, later| first(at) || later),
            Formula::Always(_) => self.fixpoint(true, |at, later| first(at) && later),
            Formula::Until(_) => self.fixpoint(false, |at, later| second(at) || first(at) && later),
            Formula::WeakUntil(_) => self.fixpoint(true, |at, later| second(at) || first(at) && later),
            Formula::Release(_) => self.fixpoint(true, |at, later| second(at) && (first(at) || later)),
            Formula::Exists(_) | Formula::ForAll(_) => panic!("an LTL formula has no path quantifier"),
        }
    }

    fn each(&self, value: impl Fn(usize) -> bool) -> Vec<bool> {
        (0..self.length).map(value).collect()
    }

    /// One lap settles the start of the loop, and a second pass all the rest.
    fn fixpoint(&self, if_undecided: bool, step: impl Fn(usize, bool) -> bool) -> Vec<bool> {
        let mut values = vec![false; self.length];
        let mut later = if_undecided;
        for at in (self.loop_start..self.length).rev().chain((0..self.length).rev()) {
            later = step(at, later);
            values[at] = later;
        }
        values
    }
}
