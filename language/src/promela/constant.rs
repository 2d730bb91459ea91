//! The values that are known before the model runs. Arithmetic is that of C on 32 bits, as in the lowered model.

use statemill_model::BinaryOp;

use super::syntax::{Expression, Scalar};

/// The value of an expression, if `leaf` knows enough of what is not arithmetic and nothing faults.
pub fn evaluate(expression: &Expression, leaf: &dyn Fn(&Expression) -> Option<i64>) -> Option<i64> {
    let value = |operand| evaluate(operand, leaf);
    let finds = |wanted: bool, operands: &[Expression]| {
        for operand in operands {
            if (evaluate(operand, leaf)? != 0) == wanted {
                return Some(true);
            }
        }
        Some(false)
    };
    match expression {
        Expression::Number(number) => Some(*number),
        Expression::Not(operand) => Some(i64::from(value(operand)? == 0)),
        Expression::Binary(op, operands) => {
            let (left, right) = (value(&operands[0])?, value(&operands[1])?);
            let right = if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) { right & 31 } else { right };
            Some(i64::from(op.apply(left, right).ok()? as i32))
        }
        Expression::All(operands) => Some(i64::from(!finds(false, operands)?)),
        Expression::Any(operands) => Some(i64::from(finds(true, operands)?)),
        Expression::Conditional(parts) => value(&parts[if value(&parts[0])? != 0 { 1 } else { 2 }]),
        _ => leaf(expression),
    }
}

/// What a variable of this type reads as after `value` is assigned to it.
pub fn stored(value: i64, scalar: Scalar) -> i64 {
    match scalar {
        Scalar::Unsigned(bits) => i64::from((value & ((1 << bits) - 1)) as i32),
        Scalar::Signed(bits) => value << (64 - bits) >> (64 - bits),
        Scalar::Mtype(_) => value & 0xff,
        Scalar::Channel => value,
    }
}
