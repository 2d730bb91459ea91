//! Bounds on values, from the variables' ranges and a rule's guard, to show that something cannot fault.

use statemill_model::{BinaryOp, Cell, Expr, Model, Statement};

use super::exclusion::Comparison;
use super::units::target;

type Interval = (i64, i64);

const ANY: Interval = (i64::MIN, i64::MAX);
const MOST_FACTS: usize = 16;

pub(super) struct Ranges<'m> {
    model: &'m Model,
    /// Bounds on cells with constant indices.
    facts: Vec<(Cell, Interval)>,
}

impl<'m> Ranges<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, facts: Vec::new() }
    }

    pub fn given(model: &'m Model, guard: &Expr) -> Self {
        let mut ranges = Self::new(model);
        ranges.assume(guard);
        ranges
    }

    fn assume(&mut self, condition: &Expr) {
        if let Expr::All(operands) = condition {
            return operands.iter().for_each(|operand| self.assume(operand));
        }
        let comparison = Comparison::of(condition);
        if let (Expr::Load(cell), Some(bound)) = (comparison.left, comparison.right.constant())
            && cell.index.constant().is_some()
            && self.facts.len() < MOST_FACTS
        {
            let [less, equal, greater] = comparison.admits;
            let min = if less { i64::MIN } else { bound.saturating_add((!equal).into()) };
            let max = if greater { i64::MAX } else { bound.saturating_sub((!equal).into()) };
            self.facts.push((cell.clone(), (min, max)));
        }
    }

    /// Moves on to the next statement of the effect.
    pub fn pass(&mut self, statement: &Statement) {
        self.facts.retain(|(cell, _)| Some(cell.variable) != target(statement));
    }

    pub fn may_fault(&mut self, expr: &Expr) -> bool {
        self.of(expr).is_none()
    }

    pub fn is_inside(&mut self, cell: &Cell) -> bool {
        self.is_index(&cell.index, self.model.cells(cell.variable).len())
    }

    fn is_index(&mut self, index: &Expr, length: usize) -> bool {
        self.of(index).is_some_and(|(min, max)| 0 <= min && max < length as i64)
    }

    /// Whether what the statement stores, if it gets that far, is in the range of its target.
    pub fn fits(&mut self, statement: &Statement) -> bool {
        let Some(variable) = target(statement).map(|variable| self.model.variable(variable)) else { return true };
        let (min, max) = match statement {
            Statement::Assign(_, value) | Statement::Insert(_, value) | Statement::Fill(_, value) => {
                self.bounds(value, &mut false)
            }
            _ => (0, 0),
        };
        variable.admits(min) && variable.admits(max)
    }

    pub fn is_safe(&mut self, statement: &Statement) -> bool {
        self.fits(statement)
            && match statement {
                Statement::Assign(cell, value) | Statement::Insert(cell, value) => {
                    self.is_inside(cell) && !self.may_fault(value)
                }
                Statement::Remove(cell) => self.is_inside(cell),
                Statement::Assert(value) | Statement::Fill(_, value) | Statement::Announce(_, value) => {
                    !self.may_fault(value)
                }
            }
    }

    /// `None` if the expression may fault.
    fn of(&mut self, expr: &Expr) -> Option<Interval> {
        let mut may_fault = false;
        Some(self.bounds(expr, &mut may_fault)).filter(|_| !may_fault)
    }

    fn bounds(&mut self, expr: &Expr, may_fault: &mut bool) -> Interval {
        let mut index = |this: &mut Self, index, length: usize| {
            let (min, max) = this.bounds(index, may_fault);
            *may_fault |= min < 0 || max >= length as i64;
        };
        match expr {
            Expr::Const(value) => (*value, *value),
            Expr::Load(cell) => {
                let variable = self.model.variable(cell.variable);
                index(self, &cell.index, variable.length as usize);
                let facts = self.facts.iter().filter(|(known, _)| known == cell);
                facts.fold((variable.min, variable.max), |(min, max), (_, fact)| {
                    (fact.0.clamp(min, max), fact.1.clamp(fact.0.clamp(min, max), max))
                })
            }
            Expr::Bounded { index: value, length } => {
                index(self, value, *length as usize);
                (0, i64::from(length.saturating_sub(1)))
            }
            Expr::Select { on, cases } => {
                index(self, on, cases.len());
                self.hull(cases, may_fault)
            }
            Expr::Not(operand) => {
                self.bounds(operand, may_fault);
                (0, 1)
            }
            Expr::All(operands) => {
                let known = self.facts.len();
                for operand in operands.iter() {
                    self.bounds(operand, may_fault);
                    self.assume(operand);
                }
                self.facts.truncate(known);
                (0, 1)
            }
            Expr::Any(operands) => {
                self.hull(operands, may_fault);
                (0, 1)
            }
            Expr::If(parts) => {
                self.bounds(&parts[0], may_fault);
                self.hull(&parts[1..], may_fault)
            }
            Expr::Sum(terms) => {
                terms.iter().fold((0, 0), |sum, term| combine(BinaryOp::Add, sum, self.bounds(term, may_fault)))
            }
            Expr::Binary(op, pair) => {
                let (left, right) = (self.bounds(&pair[0], may_fault), self.bounds(&pair[1], may_fault));
                *may_fault |= matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && right.0 <= 0 && 0 <= right.1;
                combine(*op, left, right)
            }
            Expr::Wrap { value, bits, signed } => {
                let (min, max) = self.bounds(value, may_fault);
                let top = i64::MAX >> (63 - bits + u8::from(*signed));
                let bottom = if *signed { -top - 1 } else { 0 };
                if bottom <= min && max <= top { (min, max) } else { (bottom, top) }
            }
            Expr::Fail(_) => {
                *may_fault = true;
                (0, 0)
            }
        }
    }

    fn hull(&mut self, cases: &[Expr], may_fault: &mut bool) -> Interval {
        let bounds = cases.iter().map(|case| self.bounds(case, may_fault));
        bounds.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1))).unwrap_or((0, 0))
    }
}

fn combine(op: BinaryOp, left: Interval, right: Interval) -> Interval {
    let corners = |apply: fn(i64, i64) -> Option<i64>| {
        let corners = [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)];
        let widen = |(min, max): Interval, (left, right)| apply(left, right).map(|at| (min.min(at), max.max(at)));
        corners.into_iter().try_fold((i64::MAX, i64::MIN), widen).unwrap_or(ANY)
    };
    let (are_natural, is_distance) = (left.0 >= 0 && right.0 >= 0, right.0 >= 0 && right.1 < 63);
    match op {
        BinaryOp::Add => corners(i64::checked_add),
        BinaryOp::Subtract => corners(i64::checked_sub),
        BinaryOp::Multiply => corners(i64::checked_mul),
        BinaryOp::Divide if right.0 > 0 || right.1 < 0 => corners(i64::checked_div),
        BinaryOp::Divide if are_natural => (0, left.1),
        BinaryOp::Remainder => {
            let largest = (right.0.unsigned_abs().max(right.1.unsigned_abs()).saturating_sub(1)) as i64;
            (left.0.clamp(-largest, 0), left.1.clamp(0, largest))
        }
        BinaryOp::ShiftLeft if is_distance => corners(|value, by| value.checked_mul(1 << by)),
        BinaryOp::ShiftRight if is_distance => corners(|value, by| Some(value >> by)),
        BinaryOp::BitAnd if are_natural => (0, left.1.min(right.1)),
        BinaryOp::BitAnd if left.0 >= 0 => (0, left.1),
        BinaryOp::BitAnd if right.0 >= 0 => (0, right.1),
        BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => {
            let magnitude = [left.0, left.1, right.0, right.1].iter().fold(1, |all, &end| all | end.max(!end));
            let top = i64::MAX >> (magnitude.leading_zeros() - 1);
            (if are_natural { 0 } else { !top }, top)
        }
        BinaryOp::Divide | BinaryOp::ShiftLeft | BinaryOp::ShiftRight => ANY,
        BinaryOp::Equal
        | BinaryOp::NotEqual
        | BinaryOp::Less
        | BinaryOp::LessOrEqual
        | BinaryOp::Greater
        | BinaryOp::GreaterOrEqual => (0, 1),
    }
}
