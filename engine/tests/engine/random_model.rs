//! Random models that use every kind of node, statement and expression, faults and loops included.

use fastrand::Rng;
use statemill_model::{
    BinaryOp, Cell, Expr, Model, ModelBuilder, NodeId, NodeKind, Role, Statement, Variable, VariableId,
};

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
const RANGES: [(i64, i64); 9] =
    [(0, 1), (0, 3), (0, 255), (0, 255), (-128, 127), (-(1 << 31), (1 << 31) - 1), (3, 9), (-9, -2), (0, 1 << 60)];
/// A state has at most so many steps before it, which keeps state spaces small.
const CLOCK: i64 = 6;

pub struct Generator {
    random: Rng,
    builder: ModelBuilder,
    stored: Vec<VariableId>,
    transient: Vec<VariableId>,
    nodes: Vec<NodeId>,
    /// One in so many indices, divisors and stored values is left to chance.
    carelessness: u32,
}

impl Generator {
    /// A model, and expressions over its state.
    pub fn model(seed: u64) -> (Model, Vec<Expr>) {
        let mut random = Rng::with_seed(seed);
        let carelessness = [4, 30, 1000][random.usize(..3)];
        let (stored, transient, nodes) = Default::default();
        let mut this = Self { random, builder: ModelBuilder::default(), stored, transient, nodes, carelessness };
        let clock = Cell::scalar(this.builder.variable(Variable::scalar("clock", 0, CLOCK).with_role(Role::Control)));
        this.stored = (0..this.random.usize(1..7)).map(|_| this.variable(Role::Data)).collect();
        let probes: Vec<_> = (0..4).map(|_| this.expr(2)).collect();
        let valid_end = this.expr(1);
        this.transient = (0..this.random.usize(..3)).map(|_| this.variable(Role::Transient)).collect();
        let moves: Vec<_> = (0..3).map(|_| this.node(3)).collect();
        let body = this.builder.each(moves);
        let tick = Statement::Assign(clock.clone(), Expr::binary(BinaryOp::Add, clock.load(), Expr::Const(1)));
        let running = Expr::binary(BinaryOp::Less, clock.load(), Expr::Const(CLOCK));
        let root = this.builder.rule(None, running, vec![tick], body);
        (this.builder.finish(root, valid_end), probes)
    }

    fn variable(&mut self, role: Role) -> VariableId {
        let (min, max) = RANGES[self.random.usize(..if role == Role::Transient { 6 } else { RANGES.len() })];
        let length = [1, 1, 1, 2, 5, 9, 40][self.random.usize(..7)];
        let id = self.builder.variable(Variable::array("v", min, max, length).with_role(role));
        if role == Role::Data && self.random.u8(..3) == 0 {
            self.builder.initial_values(id).fill_with(|| self.random.i64(min..=max));
        }
        id
    }

    fn is_careless(&mut self) -> bool {
        self.random.u32(..self.carelessness) == 0
    }

    /// An expression whose value is in `min..=max`, mostly.
    fn within(&mut self, min: i64, max: i64, depth: u32) -> Expr {
        if self.is_careless() {
            return self.expr(depth);
        }
        if self.random.u8(..3) == 0 {
            return Expr::Const(self.random.i64(min..=max));
        }
        let natural = Expr::wrap(self.expr(depth), 62, false);
        let offset = Expr::binary(BinaryOp::Remainder, natural, Expr::Const(max - min + 1));
        Expr::binary(BinaryOp::Add, offset, Expr::Const(min))
    }

    fn cell(&mut self, depth: u32) -> Cell {
        let choices = [&self.stored[..], &self.transient].concat();
        let variable = choices[self.random.usize(..choices.len())];
        let length = self.builder.declaration(variable).length;
        Cell::element(variable, self.within(0, i64::from(length) - 1, depth))
    }

    fn expr(&mut self, depth: u32) -> Expr {
        let Some(below) = depth.checked_sub(1) else {
            let variable = self.stored[self.random.usize(..self.stored.len())];
            let element = self.random.u32(..self.builder.declaration(variable).length);
            return match self.random.u8(..30) {
                0 => Expr::Const([i64::MIN, i64::MAX, -1][self.random.usize(..3)]),
                1..10 => Expr::Const(self.random.i64(-2..6)),
                _ => Cell::element(variable, Expr::Const(element.into())).load(),
            };
        };
        let mut several = |count| (0..count).map(|_| self.expr(below)).collect::<Vec<_>>();
        let [one, other, third] = several(3).try_into().unwrap();
        match self.random.u8(..16) {
            0 => Expr::negation(one),
            1 => Expr::all([one, other]),
            2 => Expr::any([one, other, third]),
            3 => Expr::sum([one, other, third]),
            4 => Expr::conditional(one, other, third),
            5 => Expr::select(self.within(0, 5, below), vec![one.clone(), other, third, one, Expr::TRUE, Expr::TRUE]),
            6 => Expr::wrap(one, self.random.u8(1..64), self.random.bool()),
            7 => Expr::bounded(self.within(0, 3, below), 4),
            8 if self.is_careless() => Expr::conditional(one, other, Expr::Fail("fails".into())),
            8..11 => self.cell(below).load(),
            _ => match OPERATORS[self.random.usize(..OPERATORS.len())] {
                op @ (BinaryOp::Divide | BinaryOp::Remainder) if !self.is_careless() => {
                    Expr::binary(op, one, Expr::binary(BinaryOp::BitOr, other, Expr::TRUE))
                }
                op => Expr::binary(op, one, other),
            },
        }
    }

    fn statement(&mut self) -> Statement {
        let cell = self.cell(1);
        let &Variable { min, max, .. } = self.builder.declaration(cell.variable);
        let value = if self.random.bool() {
            self.within(min, max, 2)
        } else {
            self.within(min.max(max.min(0) - 3), max.min(min.max(0) + 3), 1)
        };
        match self.random.u8(..12) {
            0 => Statement::Assert(self.expr(2)),
            1 => Statement::Fill(cell.variable, value),
            2 | 3 if (min..=max).contains(&0) || self.is_careless() => Statement::Remove(cell),
            4 | 5 => Statement::Insert(cell, value),
            _ => Statement::Assign(cell, value),
        }
    }

    fn node(&mut self, depth: u32) -> NodeId {
        let Some(below) = depth.checked_sub(1) else { return self.rule(NodeId::DONE) };
        let kind = match self.random.u8(..12) {
            0 => NodeKind::Each(vec![self.node(below), self.node(below)]),
            1 | 2 => NodeKind::First(
                vec![self.node(below), self.node(below), NodeId::DONE][..self.random.usize(2..4)].into(),
            ),
            3 | 4 => {
                let mut cases: Vec<_> = (0..self.random.usize(1..4)).map(|_| self.node(below)).collect();
                cases.extend([NodeId::BLOCKED, cases[0]]);
                NodeKind::Switch { on: self.within(0, cases.len() as i64 - 1, 1), cases }
            }
            5 if !self.nodes.is_empty() => return self.nodes[self.random.usize(..self.nodes.len())],
            6 if self.is_careless() => NodeKind::Fail("fails".into()),
            6 | 7 => return self.counted_loop(),
            _ => {
                let next = self.node(below);
                return self.rule(next);
            }
        };
        self.nodes.push(self.builder.node(None, kind));
        self.nodes[self.nodes.len() - 1]
    }

    fn rule(&mut self, next: NodeId) -> NodeId {
        let guard = if self.random.bool() { Expr::TRUE } else { self.expr(2) };
        let effect = (0..self.random.usize(1..4)).map(|_| self.statement()).collect();
        self.builder.rule(None, guard, effect, next)
    }

    /// Runs a statement three times or, by carelessness, for ever.
    fn counted_loop(&mut self) -> NodeId {
        let count = Cell::scalar(self.builder.variable(Variable::scalar("count", 0, 3).with_role(Role::Transient)));
        let head = self.builder.reserve();
        let more = Expr::binary(BinaryOp::Less, count.load(), Expr::Const(3));
        let increment = Statement::Assign(count.clone(), Expr::binary(BinaryOp::Add, count.load(), Expr::TRUE));
        let effect = if self.is_careless() { Vec::new() } else { vec![self.statement(), increment] };
        let body = self.builder.rule(None, more, effect, head);
        self.builder.define(head, None, NodeKind::First(vec![body, NodeId::DONE]));
        head
    }
}
