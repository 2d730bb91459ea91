//! The reference interpreter, on models small enough to work out from the definitions.

use statemill_model::{
    BinaryOp, Cell, Expr, Fault, Interpreter, ModelBuilder, NodeId, NodeKind, Role, Statement, StepEnd, Valuation,
    Variable,
};

const DONE: NodeId = NodeId::DONE;

/// How a step ends, and the node whose assertion failed on the way.
type Outcome = (Result<Valuation, Fault>, Option<NodeId>);

/// A model of one array of digits.
struct Digits {
    builder: ModelBuilder,
    first: Cell,
}

impl Digits {
    fn new(length: u32) -> Self {
        let mut builder = ModelBuilder::default();
        let first = Cell::scalar(builder.variable(Variable::array("a", 0, 9, length)));
        Self { builder, first }
    }

    fn at(&self, index: i64) -> Cell {
        Cell::element(self.first.variable, Expr::Const(index))
    }

    fn run(&mut self, effect: Vec<Statement>, next: NodeId) -> NodeId {
        self.builder.rule(None, Expr::TRUE, effect, next)
    }

    fn set(&mut self, index: i64, value: i64, next: NodeId) -> NodeId {
        self.run(vec![Statement::Assign(self.at(index), Expr::Const(value))], next)
    }

    fn when_first_is(&mut self, value: i64, next: NodeId) -> NodeId {
        self.builder.rule(None, Expr::binary(BinaryOp::Equal, self.first.load(), Expr::Const(value)), Vec::new(), next)
    }

    /// Asks one interpreter twice, so whatever a call leaves behind shows.
    fn outcomes(self, root: NodeId, state: &[i64]) -> Vec<Outcome> {
        let model = self.builder.finish(root, Expr::FALSE);
        let mut interpreter = Interpreter::new(&model);
        let [first, second] = [(); 2].map(|()| {
            let mut outcomes = Vec::new();
            interpreter.steps(state, |step| {
                let end = match step.end {
                    StepEnd::State(successor) => Ok(successor.to_vec()),
                    StepEnd::Fault(fault) => Err(fault),
                    StepEnd::Outgrown(_) => unreachable!("these models have room"),
                };
                outcomes.push((end, step.failed_assertion.map(|position| step.path[position])));
            });
            outcomes
        });
        assert_eq!(first, second);
        first
    }

    fn ends(self, root: NodeId, state: &[i64]) -> Vec<Result<Valuation, Fault>> {
        self.outcomes(root, state).into_iter().map(|(end, _)| end).collect()
    }
}

#[test]
fn first_takes_all_of_the_first_alternative_that_yields() {
    let mut model = Digits::new(2);
    let blocked = model.when_first_is(7, DONE);
    let blocked_later = model.set(1, 9, blocked);
    let [before, one, two, three] = [4, 1, 2, 3].map(|value| model.set(0, value, DONE));
    let both = model.builder.each([one, two]);
    let first = model.builder.first([blocked_later, both, three]);
    let root = model.builder.each([before, first]);
    assert_eq!(model.ends(root, &[0, 0]), [Ok(vec![4, 0]), Ok(vec![1, 0]), Ok(vec![2, 0])]);
}

#[test]
fn a_fault_keeps_first_from_its_next_alternative() {
    let mut model = Digits::new(1);
    let (faulty, otherwise) = (model.set(1, 0, DONE), model.set(0, 1, DONE));
    let root = model.builder.first([faulty, otherwise]);
    assert_eq!(model.ends(root, &[0]), [Err(Fault::BadIndex { index: 1, length: 1 })]);
}

#[test]
fn each_fault_ends_one_step_and_is_undone() {
    let mut model = Digits::new(2);
    let quotient = Expr::binary(BinaryOp::Divide, Expr::TRUE, model.first.load());
    let alternatives = [
        model.run([5, 10].map(|value| Statement::Assign(model.at(0), Expr::Const(value))).into(), DONE),
        model.set(-1, 0, DONE),
        model.builder.rule(None, quotient, Vec::new(), DONE),
        model.builder.node(None, NodeKind::Switch { on: model.at(1).load(), cases: vec![DONE; 2] }),
        model.builder.node(None, NodeKind::Fail("stated".into())),
        DONE,
    ];
    let root = model.builder.each(alternatives);
    let expected = [
        Err(Fault::OutOfRange { variable: "a".into(), value: 10 }),
        Err(Fault::BadIndex { index: -1, length: 2 }),
        Err(Fault::DivisionByZero),
        Err(Fault::BadIndex { index: 2, length: 2 }),
        Err(Fault::Stated("stated".into())),
        Ok(vec![0, 2]),
    ];
    assert_eq!(model.ends(root, &[0, 2]), expected);
}

#[test]
fn a_failed_assertion_marks_only_the_steps_that_pass_it() {
    let mut model = Digits::new(1);
    let fails = || vec![Statement::Assert(Expr::FALSE)];
    let (again, one) = (model.run(fails(), DONE), model.set(0, 1, DONE));
    let choice = model.builder.each([again, one]);
    let (failing, leads_nowhere) = (model.run(fails(), choice), model.run(fails(), NodeId::BLOCKED));
    let root = model.builder.each([failing, leads_nowhere, one]);
    let expected = [(Ok(vec![0]), Some(failing)), (Ok(vec![1]), Some(failing)), (Ok(vec![1]), None)];
    assert_eq!(model.outcomes(root, &[0]), expected);
}

#[test]
fn insert_remove_and_fill_move_elements_and_are_undone() {
    let mut model = Digits::new(3);
    let statements = [
        Statement::Insert(model.at(0), model.at(2).load()),
        Statement::Insert(model.at(2), Expr::Const(9)),
        Statement::Remove(model.at(0)),
        Statement::Remove(model.at(2)),
        Statement::Fill(model.first.variable, model.at(1).load()),
    ];
    let rules = statements.map(|statement| model.run(vec![statement], DONE));
    let root = model.builder.each(rules);
    let expected = [[3, 1, 2], [1, 2, 9], [2, 3, 0], [1, 2, 0], [2, 2, 2]];
    assert_eq!(model.ends(root, &[1, 2, 3]), expected.map(|state| Ok(state.to_vec())));
}

#[test]
fn a_long_step_ends_if_only_a_transient_tells_its_laps_apart() {
    let mut model = Digits::new(1);
    let laps = Cell::scalar(model.builder.variable(Variable::scalar("laps", 0, 1000).with_role(Role::Transient)));
    let root = model.builder.reserve();
    let count = Statement::Assign(laps.clone(), Expr::binary(BinaryOp::Add, laps.load(), Expr::TRUE));
    let lap = model.builder.rule(None, Expr::binary(BinaryOp::Less, laps.load(), Expr::Const(1000)), vec![count], root);
    let exit = model.set(0, 1, DONE);
    model.builder.define(root, None, NodeKind::First(vec![lap, exit]));
    assert_eq!(model.ends(root, &[0]), [Ok(vec![1])]);
}

#[test]
fn an_endless_step_is_a_fault_and_hides_no_other_step() {
    for begins_with_rule in [false, true] {
        let mut model = Digits::new(1);
        let head = model.builder.reserve();
        let laps = [1, 2].map(|value| model.set(0, value, head));
        model.builder.define(head, None, NodeKind::Each(laps.into()));
        let endless = if begins_with_rule { model.set(0, 3, head) } else { head };
        let other = model.when_first_is(0, DONE);
        let root = model.builder.each([endless, other]);
        assert_eq!(model.ends(root, &[0]), [Err(Fault::EndlessStep), Ok(vec![0])]);
    }
}
