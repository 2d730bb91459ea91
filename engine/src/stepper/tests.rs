use statemill_cluster::simulate;
use statemill_model::{Cell, ModelBuilder, NodeId, Statement, Variable};

use super::*;

#[test]
fn a_large_scratch_array_is_left_to_the_interpreter() {
    let mut builder = ModelBuilder::default();
    let scratch = builder.variable(Variable::array("scratch", 0, 255, 100));
    let effect = [255, 0].map(|value| Statement::Fill(scratch, Expr::Const(value)));
    let root = builder.rule(None, Expr::TRUE, effect.into(), NodeId::DONE);
    let model = builder.finish(root, Expr::TRUE);
    let words = simulate(1, 1, |worker| {
        Stepper::new(worker, &model, Vec::new(), Tags::None, Execution::Adaptive, WhenStuck::Backtrack).layout.words()
    });
    assert_eq!(words, [1]);
}

#[test]
fn steps_with_a_common_start_tell_of_its_values_once() {
    let mut builder = ModelBuilder::default();
    let cell = Cell::scalar(builder.variable(Variable::scalar("x", 0, 9)));
    let assign = |value| Statement::Assign(cell.clone(), Expr::Const(value));
    let ends = [3, 5].map(|value| builder.rule(None, Expr::TRUE, vec![assign(value), assign(0)], NodeId::DONE));
    let choice = builder.each(ends);
    let root = builder.rule(None, Expr::TRUE, vec![assign(7), assign(1)], choice);
    let (model, mut told) = (builder.finish(root, Expr::TRUE), Vec::new());
    Interpreter::new(&model).steps(&[0], |step| told.push(Vec::from_iter(step.overwritten.iter().map(|cell| cell.1))));
    assert_eq!(told, [vec![0, 7, 1, 3], vec![1, 5]]);
}

#[test]
fn a_step_that_resets_its_scratch_variable_ends_up_in_native_code() {
    let mut builder = ModelBuilder::default();
    let scratch = Cell::element(builder.variable(Variable::array("scratch", -99, 99, 4)), Expr::Const(2));
    let effect = [-7, 0].map(|value| Statement::Assign(scratch.clone(), Expr::Const(value)));
    let root = builder.rule(None, Expr::TRUE, effect.into(), NodeId::DONE);
    let model = builder.finish(root, Expr::TRUE);
    simulate(1, 1, |worker| {
        let sampled = Stepper::new(worker, &model, Vec::new(), Tags::None, Execution::Adaptive, WhenStuck::Backtrack);
        let mut stepper =
            Stepper::new(worker, &model, Vec::new(), Tags::None, Execution::Compiled, WhenStuck::Backtrack);
        stepper.load_words(AnyWidth(1), &[0], 0);
        assert!(!stepper.expand().needs_room && stepper.wants_room());
        stepper.drain(|records| assert_eq!(records, [0]));
        stepper.widen();
        assert!(!stepper.wants_room() && stepper.layout.extents() == sampled.layout.extents());
        stepper.compile(worker);
        stepper.load_words(AnyWidth(1), &[0], 0);
        assert!(stepper.native.as_mut().unwrap().expand().is_some());
    });
}
