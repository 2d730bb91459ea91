//! Expressions with bounds on their values, so that arithmetic is cut to a type only where it can overflow it.

use statemill_model::{BinaryOp, Expr};

#[derive(Clone, Copy)]
pub struct Width {
    pub bits: u8,
    pub signed: bool,
}

impl Width {
    pub const BYTE: Self = Self { bits: 8, signed: false };
    pub const INT: Self = Self { bits: 32, signed: true };

    pub fn bounds(self) -> (i64, i64) {
        if self.signed { (-1 << (self.bits - 1), (1 << (self.bits - 1)) - 1) } else { (0, (1 << self.bits) - 1) }
    }
}

/// The bounds are within those of an `int`.
#[derive(Clone)]
pub struct Value {
    pub expr: Expr,
    pub min: i64,
    pub max: i64,
}

impl Value {
    pub fn within(expr: Expr, (min, max): (i64, i64)) -> Self {
        let (min, max) = expr.constant().map_or((min, max), |value| (value, value));
        Self { expr, min, max }
    }

    pub fn number(value: i64) -> Self {
        Self::within(Expr::Const(value), (value, value))
    }

    /// For an expression that is 0 or 1.
    pub fn truth(expr: Expr) -> Self {
        Self::within(expr, (0, 1))
    }

    /// `join` makes an expression that has the value of one of the alternatives.
    pub fn one_of(alternatives: Vec<Self>, join: impl FnOnce(Vec<Expr>) -> Expr) -> Self {
        let min = alternatives.iter().map(|value| value.min).min().unwrap_or(0);
        let max = alternatives.iter().map(|value| value.max).max().unwrap_or(0);
        Self::within(join(alternatives.into_iter().map(|value| value.expr).collect()), (min, max))
    }

    pub fn conditional(condition: Expr, then: Self, otherwise: Self) -> Self {
        let bounds = (then.min.min(otherwise.min), then.max.max(otherwise.max));
        Self::within(Expr::conditional(condition, then.expr, otherwise.expr), bounds)
    }

    pub fn is_within(&self, (min, max): (i64, i64)) -> bool {
        min <= self.min && self.max <= max
    }

    pub fn cut(self, width: Width) -> Self {
        if self.is_within(width.bounds()) {
            return self;
        }
        Self::within(Expr::wrap(self.expr, width.bits, width.signed), width.bounds())
    }

    pub fn binary(op: BinaryOp, left: Self, mut right: Self) -> Self {
        if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) {
            right = right.cut(Width { bits: 5, signed: false });
        }
        let (min, max) = bounds(op, &left, &right);
        let (int_min, int_max) = Width::INT.bounds();
        let overflows = min < int_min || max > int_max;
        // The low bits of a sum or product depend only on the low bits of the operands, so one cut serves a chain.
        let operand = |value: Self| match value.expr {
            Expr::Wrap { value, bits: 32, .. }
                if overflows && matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply) =>
            {
                (*value).clone()
            }
            expr => expr,
        };
        Self::within(Expr::binary(op, operand(left), operand(right)), (min, max)).cut(Width::INT)
    }
}

fn bounds(op: BinaryOp, left: &Value, right: &Value) -> (i64, i64) {
    let magnitude = |value: &Value| value.min.abs().max(value.max.abs());
    let corners = || {
        let corners = [(left.min, right.min), (left.min, right.max), (left.max, right.min), (left.max, right.max)];
        let values = corners.map(|(left, right)| op.apply(left, right).expect("no corner divides by zero"));
        values.into_iter().fold((i64::MAX, i64::MIN), |(min, max), value| (min.min(value), max.max(value)))
    };
    match op {
        BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
            corners()
        }
        BinaryOp::Divide if right.min > 0 || right.max < 0 => corners(),
        BinaryOp::Divide if left.min >= 0 && right.min >= 0 => (0, left.max),
        BinaryOp::Divide => (-magnitude(left), magnitude(left)),
        BinaryOp::Remainder => {
            let largest = (magnitude(right) - 1).max(0);
            (left.min.clamp(-largest, 0), left.max.clamp(0, largest))
        }
        BinaryOp::BitAnd if left.min >= 0 || right.min >= 0 => {
            let limit = |value: &Value| if value.min >= 0 { value.max } else { i64::MAX };
            (0, limit(left).min(limit(right)))
        }
        BinaryOp::BitOr | BinaryOp::BitXor if left.min >= 0 && right.min >= 0 => {
            (0, ((left.max | right.max) as u64 + 1).next_power_of_two() as i64 - 1)
        }
        BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => Width::INT.bounds(),
        _ => (0, 1),
    }
}

pub fn compare(op: BinaryOp, left: Expr, right: i64) -> Expr {
    Expr::binary(op, left, Expr::Const(right))
}

/// Errs towards yes.
pub fn may_fault(expr: &Expr, length: &dyn Fn(statemill_model::VariableId) -> u32) -> bool {
    let any = |operands: &[Expr]| operands.iter().any(|operand| may_fault(operand, length));
    match expr {
        Expr::Const(_) => false,
        Expr::Load(cell) => !cell.index.constant().is_some_and(|at| (0..length(cell.variable).into()).contains(&at)),
        Expr::Not(value) | Expr::Wrap { value, .. } => may_fault(value, length),
        Expr::Binary(BinaryOp::Divide | BinaryOp::Remainder, pair) if pair[1].constant().is_none_or(|by| by == 0) => {
            true
        }
        Expr::Binary(_, pair) => any(&pair[..]),
        Expr::All(operands) | Expr::Any(operands) | Expr::Sum(operands) => any(operands),
        Expr::If(parts) => any(&parts[..]),
        Expr::Select { .. } | Expr::Bounded { .. } | Expr::Fail(_) => true,
    }
}
