//! Splits a formula into what it asks of the present state and what of the rest of the run.
//!
//! After Couvreur, "On-the-fly verification of linear temporal logic" (1999): a formula holds if one of its terms does,
//! and no promise may be made in every step from some point on.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::TooLarge;
use super::normal_form::{FormulaId, Formulas, Shape};

/// The work allowed for one formula, in comparisons of terms. It takes about a second.
const MAX_WORK: usize = 500_000_000;
/// The cost of building a term, in comparisons for each of its demands.
const DEMAND_WORK: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Demand {
    /// A condition on the present state.
    Now(FormulaId),
    /// A formula that holds from the next state on.
    Later(FormulaId),
    /// An until that is put off, or a `G F c` that is put off unless `c` holds.
    Promise(FormulaId),
}

/// Demands in order, without repeats.
pub(super) type Term = Vec<Demand>;

pub(super) struct Tableau {
    pub formulas: Formulas,
    expansions: FxHashMap<FormulaId, Rc<Vec<Term>>>,
    work: usize,
}

impl Tableau {
    pub fn new(formulas: Formulas) -> Self {
        Self { formulas, expansions: FxHashMap::default(), work: 0 }
    }

    /// The terms of a conjunction.
    pub fn expand_all(&mut self, conjuncts: &[FormulaId]) -> Result<Vec<Term>, TooLarge> {
        let mut terms = vec![Term::new()];
        for &conjunct in conjuncts {
            let factor = self.expand(conjunct)?;
            terms = self.both(&terms, &factor)?;
        }
        Ok(terms)
    }

    fn expand(&mut self, formula: FormulaId) -> Result<Rc<Vec<Term>>, TooLarge> {
        if let Some(known) = self.expansions.get(&formula) {
            return Ok(known.clone());
        }
        let terms = Rc::new(self.unfold(formula)?);
        self.expansions.insert(formula, terms.clone());
        Ok(terms)
    }

    fn unfold(&mut self, formula: FormulaId) -> Result<Vec<Term>, TooLarge> {
        let put_off = vec![vec![Demand::Later(formula), Demand::Promise(formula)]];
        let each =
            |formulas: &Formulas, of, demand: fn(_) -> _| formulas.conjuncts(of).into_iter().map(demand).collect();
        match self.formulas[formula].shape.clone() {
            Shape::Or(operands) if operands.is_empty() => Ok(Vec::new()),
            _ if self.formulas.recurring_condition(formula).is_some() => Ok(put_off),
            Shape::And(operands) if !self.formulas[formula].is_condition => self.expand_all(&operands),
            Shape::Or(operands) if !self.formulas[formula].is_condition => {
                let mut terms = Vec::new();
                for operand in operands {
                    terms.extend_from_slice(&self.expand(operand)?);
                }
                self.either(terms)
            }
            Shape::Atom { .. } | Shape::And(_) | Shape::Or(_) => Ok(vec![each(&self.formulas, formula, Demand::Now)]),
            Shape::Next(operand) => Ok(vec![each(&self.formulas, operand, Demand::Later)]),
            Shape::Until(left, right) => {
                let (left, right) = (self.expand(left)?, self.expand(right)?);
                let waiting = self.both(&left, &put_off)?;
                self.either([&right[..], &waiting].concat())
            }
            Shape::Release(left, right) => {
                let (left, right) = (self.expand(left)?, self.expand(right)?);
                let terms = self.both(&right, &[&left[..], &[vec![Demand::Later(formula)]]].concat())?;
                self.either(terms)
            }
        }
    }

    fn both(&mut self, first: &[Term], second: &[Term]) -> Result<Vec<Term>, TooLarge> {
        let mut terms = Vec::new();
        for (one, other) in first.iter().flat_map(|one| second.iter().map(move |other| (one, other))) {
            self.spend((one.len() + other.len() + 1) * DEMAND_WORK)?;
            let contradicts = |demand: &Demand| match *demand {
                Demand::Now(now) => self.formulas[now].opposite.is_some_and(|not| one.contains(&Demand::Now(not))),
                _ => false,
            };
            if !other.iter().any(contradicts) {
                let mut term = [&one[..], other].concat();
                term.sort();
                term.dedup();
                terms.push(term);
            }
        }
        self.undominated(terms)
    }

    /// Terms that differ only in what they ask of the present become one.
    fn either(&mut self, terms: Vec<Term>) -> Result<Vec<Term>, TooLarge> {
        let mut guards = BTreeMap::<Term, Vec<FormulaId>>::new();
        for mut term in self.undominated(terms)? {
            self.spend((term.len() + 1) * DEMAND_WORK)?;
            let rest = term.split_off(term.partition_point(|demand| matches!(demand, Demand::Now(_))));
            let guard =
                self.formulas.and(term.into_iter().map(|(Demand::Now(f) | Demand::Later(f) | Demand::Promise(f))| f));
            guards.entry(rest).or_default().push(guard);
        }
        let join = |(rest, guards): (Term, Vec<_>)| {
            let guard = self.formulas.or(guards);
            self.formulas.conjuncts(guard).into_iter().map(Demand::Now).chain(rest).collect()
        };
        Ok(guards.into_iter().map(join).collect())
    }

    /// Drops each term that asks for all that another one does.
    fn undominated(&mut self, mut terms: Vec<Term>) -> Result<Vec<Term>, TooLarge> {
        terms.sort_by_key(Vec::len);
        let (mut kept, mut summaries) = (Vec::<Term>::new(), Vec::<u64>::new());
        for term in terms {
            let summary = term.iter().fold(0, |summary, demand| summary | summary_bit(demand));
            let mut work = kept.len();
            let mut candidates = summaries.iter().zip(&kept).filter(|(other, _)| *other & !summary == 0);
            let dominated = candidates.any(|(_, other)| {
                work += term.len();
                let mut demands = term.iter();
                other.iter().all(|wanted| demands.any(|demand| demand == wanted))
            });
            self.spend(work)?;
            if !dominated {
                kept.push(term);
                summaries.push(summary);
            }
        }
        Ok(kept)
    }

    pub fn spend(&mut self, work: usize) -> Result<(), TooLarge> {
        self.work += work;
        if self.work > MAX_WORK { Err(TooLarge::Transitions) } else { Ok(()) }
    }
}

/// One of 64 bits, so that most pairs of terms are told apart in one instruction.
fn summary_bit(demand: &Demand) -> u64 {
    use std::hash::BuildHasher;
    1 << (rustc_hash::FxBuildHasher.hash_one(demand) % 64)
}
