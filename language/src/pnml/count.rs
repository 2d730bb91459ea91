//! The numbers in formulas: weighted sums of tokens. Models compute in 64 bits, so a sum that might not fit there is
//! computed only in markings where it does, and faults in the others.

use statemill_model::{BinaryOp, Expr};

use super::MAX_COUNT;

const TOO_LARGE: &str = "a sum of tokens may pass the limit of 64 bits";

#[derive(Default)]
pub(super) struct Count {
    /// Each a factor and the tokens of a place.
    terms: Vec<(i64, Expr)>,
    constant: i128,
}

impl Count {
    pub fn constant(value: i64) -> Self {
        Self { terms: Vec::new(), constant: value.into() }
    }

    pub fn tokens(factor: i64, places: Vec<Expr>) -> Self {
        Self { terms: places.into_iter().map(|place| (factor, place)).collect(), constant: 0 }
    }

    pub fn sum(counts: Vec<Self>) -> Self {
        let constant = counts.iter().map(|count| count.constant).sum();
        Self { terms: counts.into_iter().flat_map(|count| count.terms).collect(), constant }
    }

    pub fn negated(self) -> Self {
        let terms = self.terms.into_iter().map(|(factor, place)| (-factor, place));
        Self { terms: terms.collect(), constant: -self.constant }
    }

    pub fn compare(self, op: BinaryOp, other: Self) -> Expr {
        Expr::binary(op, self.into_expr(), other.into_expr())
    }

    pub fn into_expr(self) -> Expr {
        let room = i128::from(i64::MAX) - self.constant.abs();
        if room < 0 {
            return Expr::Fail(TOO_LARGE.into());
        }
        let weight: i128 = self.terms.iter().map(|(factor, _)| i128::from(factor.abs())).sum();
        let most = (room / weight.max(1)) as i64;
        let watched = self.terms.iter().filter(|_| most < MAX_COUNT);
        let fits =
            Expr::all(watched.map(|(_, place)| Expr::binary(BinaryOp::LessOrEqual, place.clone(), Expr::Const(most))));
        let products =
            self.terms.into_iter().map(|(factor, place)| Expr::binary(BinaryOp::Multiply, Expr::Const(factor), place));
        let sum = Expr::binary(BinaryOp::Add, Expr::sum(products), Expr::Const(self.constant as i64));
        Expr::conditional(fits, sum, Expr::Fail(TOO_LARGE.into()))
    }
}
