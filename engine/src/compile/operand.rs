//! A value in generated code, with what is known of its range. Ranges are what lets most checks be left out.

use cranelift_codegen::ir::Value;
use statemill_model::BinaryOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bounds {
    pub min: i64,
    pub max: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: Value,
    pub bounds: Bounds,
}

impl Bounds {
    pub const ANY: Self = Self::new(i64::MIN, i64::MAX);
    pub const BOOLEAN: Self = Self::new(0, 1);

    pub const fn new(min: i64, max: i64) -> Self {
        Self { min, max }
    }

    pub fn indices(length: usize) -> Self {
        Self::new(0, length as i64 - 1)
    }

    pub fn of_bits(bits: u32, signed: bool) -> Self {
        let max = i64::MAX >> (63 + u32::from(signed) - bits);
        Self::new(if signed { -max - 1 } else { 0 }, max)
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn contains(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    pub fn covers(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        Some(Self::new(self.min.max(other.min), self.max.min(other.max))).filter(|both| both.min <= both.max)
    }

    /// The bounds of `self op other`, where that does not fault.
    pub fn after(self, op: BinaryOp, other: Self) -> Self {
        let corners = |apply: fn(i64, i64) -> Option<i64>| {
            let pairs = [(self.min, other.min), (self.min, other.max), (self.max, other.min), (self.max, other.max)];
            let corner = |(left, right)| apply(left, right).map_or(Self::ANY, |value| Self::new(value, value));
            pairs.map(corner).into_iter().reduce(Self::hull).unwrap_or(Self::ANY)
        };
        let natural = self.min >= 0 && other.min >= 0;
        match op {
            BinaryOp::Add => corners(i64::checked_add),
            BinaryOp::Subtract => corners(i64::checked_sub),
            BinaryOp::Multiply => corners(i64::checked_mul),
            BinaryOp::Divide | BinaryOp::ShiftRight if natural => Self::new(0, self.max),
            BinaryOp::Remainder if natural => Self::new(0, self.max.min(other.max - 1).max(0)),
            BinaryOp::BitAnd if natural => Self::new(0, self.max.min(other.max)),
            BinaryOp::BitOr | BinaryOp::BitXor if natural => {
                Self::of_bits(i64::BITS - (self.max | other.max).leading_zeros(), false)
            }
            _ => Self::ANY,
        }
    }
}
