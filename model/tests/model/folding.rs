//! The constructors that fold constants, against the same expressions built without them.

use std::sync::Arc;

use fastrand::Rng;
use statemill_model::{BinaryOp, Cell, Expr, Fault, ModelBuilder, NodeId, Variable, VariableId};

const VALUES: [i64; 9] = [0, 0, 1, 1, 2, -1, 200, i64::MIN, i64::MAX];
const OPERATORS: [BinaryOp; 16] = {
    use BinaryOp::*;
    [
        Add,
        Subtract,
        Multiply,
        Divide,
        Remainder,
        BitAnd,
        BitOr,
        BitXor,
        ShiftLeft,
        ShiftRight,
        Equal,
        NotEqual,
        Less,
        LessOrEqual,
        Greater,
        GreaterOrEqual,
    ]
};

/// One random expression, folded and plain.
fn twins(random: &mut Rng, array: VariableId, depth: u32) -> (Expr, Expr) {
    if depth == 0 || random.u8(..5) == 0 {
        let leaf = match random.u8(..10) {
            0 => Expr::Fail("stated".into()),
            1..4 => Cell::element(array, Expr::Const(random.i64(0..2))).load(),
            _ => Expr::Const(VALUES[random.usize(..VALUES.len())]),
        };
        return (leaf.clone(), leaf);
    }
    let [(a, x), (b, y), (c, z)] = [(); 3].map(|()| twins(random, array, depth - 1));
    let (count, op) = (random.usize(..=3), OPERATORS[random.usize(..OPERATORS.len())]);
    let folded = [&a, &b, &c].into_iter().take(count).cloned().collect::<Vec<_>>();
    let plain = [&x, &y, &z].into_iter().take(count).cloned().collect::<Arc<[_]>>();
    let (bits, signed) = ([1, 2, 8, 63][random.usize(..4)], random.bool());
    match random.u8(..12) {
        0 => (Expr::negation(a), Expr::Not(x.into())),
        1 => (Expr::all(folded), Expr::All(plain)),
        2 => (Expr::any(folded), Expr::Any(plain)),
        3 => (Expr::sum(folded), Expr::Sum(plain)),
        4 => (Expr::conditional(a, b, c), Expr::If([x, y, z].into())),
        5 => (Expr::select(a, vec![b, c]), Expr::Select { on: x.into(), cases: [y, z].into() }),
        6 => (Expr::bounded(a, 2), Expr::Bounded { index: x.into(), length: 2 }),
        7 | 8 => (Expr::wrap(a, bits, signed), Expr::Wrap { value: x.into(), bits, signed }),
        _ => (Expr::binary(op, a, b), Expr::Binary(op, [x, y].into())),
    }
}

#[test]
fn folding_changes_no_value_and_no_fault() {
    let mut builder = ModelBuilder::default();
    let array = builder.variable(Variable::array("a", -300, 300, 2));
    let model = builder.finish(NodeId::BLOCKED, Expr::TRUE);
    let (mut random, mut changed, mut faults) = (Rng::with_seed(1), 0, 0);
    for _ in 0..10_000 {
        let (folded, plain) = twins(&mut random, array, 3);
        changed += usize::from(folded != plain);
        for state in [[0, 1], [1, 0], [-3, 300]] {
            let expected = model.evaluate(&plain, &state);
            assert_eq!(model.evaluate(&folded, &state), expected, "{plain:?} in {state:?}");
            faults += usize::from(expected.is_err());
        }
    }
    assert!(changed > 3000 && (3000..20_000).contains(&faults), "{changed} were folded, {faults} faulted");
}

#[test]
fn arithmetic_is_defined_at_its_edges() {
    assert_eq!(BinaryOp::Divide.apply(-7, 2), Ok(-3));
    assert_eq!(BinaryOp::Remainder.apply(-7, 2), Ok(-1));
    assert_eq!(BinaryOp::Divide.apply(i64::MIN, -1), Ok(i64::MIN));
    assert_eq!(BinaryOp::Remainder.apply(1, 0), Err(Fault::DivisionByZero));
    assert_eq!(BinaryOp::ShiftLeft.apply(1, 65), Ok(2));
    assert_eq!(BinaryOp::ShiftRight.apply(-8, 1), Ok(-4));
    assert_eq!(Expr::wrap(Expr::Const(200), 8, true), Expr::Const(-56));
    assert_eq!(Expr::wrap(Expr::Const(-1), 8, false), Expr::Const(255));
}
