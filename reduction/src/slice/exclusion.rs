//! Whether one guard rules out another.

use statemill_model::{BinaryOp, Expr, Model};

use super::ranges::Ranges;

static ZERO: Expr = Expr::Const(0);

/// Any condition, read as a comparison. A lone constant stands on the right.
pub(super) struct Comparison<'e> {
    pub left: &'e Expr,
    pub right: &'e Expr,
    /// Whether it holds when `left` is less, equal, greater.
    pub admits: [bool; 3],
}

impl<'e> Comparison<'e> {
    pub fn of(condition: &'e Expr) -> Self {
        use BinaryOp::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        match condition {
            Expr::Not(operand) => {
                let inner = Self::of(operand);
                Self { admits: inner.admits.map(|admits| !admits), ..inner }
            }
            Expr::Binary(op @ (Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual), pair) => {
                let admits = [-1, 0, 1].map(|left| op.apply(left, 0) == Ok(1));
                let plain = Self { left: &pair[0], right: &pair[1], admits };
                if plain.left.constant().is_some() { plain.mirrored() } else { plain }
            }
            _ => Self { left: condition, right: &ZERO, admits: [true, false, true] },
        }
    }

    fn mirrored(&self) -> Self {
        let [less, equal, greater] = self.admits;
        Self { left: self.right, right: self.left, admits: [greater, equal, less] }
    }

    fn contradicts(&self, other: &Self) -> bool {
        let bounds = match (self.right.constant(), other.right.constant()) {
            _ if self.left != other.left => return false,
            (Some(one), Some(another)) => [one, another].map(i128::from),
            _ if self.right == other.right => [0, 0],
            _ => return false,
        };
        let holds = |test: &Self, value: i128, bound| test.admits[(value.cmp(&bound) as i8 + 1) as usize];
        let mut samples = bounds.into_iter().flat_map(|bound| bound - 1..=bound + 1);
        !samples.any(|value| holds(self, value, bounds[0]) && holds(other, value, bounds[1]))
    }
}

/// Whether `other` is false, without a fault, wherever `known` is true. Says no once the fuel is spent.
pub(super) fn denies(model: &Model, known: &Expr, other: &Expr, fuel: &mut usize) -> bool {
    let Some(left) = fuel.checked_sub(1) else { return false };
    *fuel = left;
    let (test, other_test) = (Comparison::of(known), Comparison::of(other));
    if test.contradicts(&other_test) || test.mirrored().contradicts(&other_test) {
        return true;
    }
    match (known, other) {
        (Expr::Any(cases), _) => cases.iter().all(|case| denies(model, case, other, fuel)),
        (_, Expr::Any(cases)) => cases.iter().all(|case| denies(model, known, case, fuel)),
        (_, Expr::All(parts)) => (parts.iter().position(|part| denies(model, known, part, fuel)))
            .is_some_and(|denied| !Ranges::new(model).may_fault(&Expr::All(parts[..denied].into()))),
        (Expr::All(parts), _) => parts.iter().any(|part| denies(model, part, other, fuel)),
        _ => false,
    }
}
