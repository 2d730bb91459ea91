//! Code for expressions, as values and as conditions that branch.

use std::hash::Hash;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, JumpTableData, Value, types};
use rustc_hash::FxHashMap;
use statemill_model::{BinaryOp, Expr};

use super::emitter::Emitter;
use super::operand::{Bounds, Operand};

/// With so few values to tell from the commonest case, comparisons are quicker than a jump table.
const COMPARED_CASES: usize = 2;

fn comparison(op: BinaryOp) -> Option<IntCC> {
    Some(match op {
        BinaryOp::Equal => IntCC::Equal,
        BinaryOp::NotEqual => IntCC::NotEqual,
        BinaryOp::Less => IntCC::SignedLessThan,
        BinaryOp::LessOrEqual => IntCC::SignedLessThanOrEqual,
        BinaryOp::Greater => IntCC::SignedGreaterThan,
        BinaryOp::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
        _ => return None,
    })
}

impl Emitter<'_, '_> {
    pub fn expression(&mut self, expr: &Expr) -> Operand {
        match expr {
            Expr::Const(value) => self.constant(*value),
            Expr::Load(cell) => {
                let index = self.index(cell);
                self.element(cell.variable, index)
            }
            Expr::Binary(op, operands) if comparison(*op).is_none() => {
                let (left, right) = (self.expression(&operands[0]), self.expression(&operands[1]));
                self.arithmetic(*op, left, right)
            }
            Expr::Binary(..) | Expr::Not(_) => {
                let truth = self.truth(expr);
                Operand { value: self.ins().uextend(types::I64, truth), bounds: Bounds::BOOLEAN }
            }
            Expr::All(_) | Expr::Any(_) => self.conditional(expr, &Expr::TRUE, &Expr::FALSE),
            Expr::Sum(terms) => terms.iter().fold(self.constant(0), |sum, term| {
                let term = self.expression(term);
                self.arithmetic(BinaryOp::Add, sum, term)
            }),
            Expr::If(parts) => self.conditional(&parts[0], &parts[1], &parts[2]),
            Expr::Select { on, cases } => {
                let on = self.expression(on);
                let branches = self.branch_on(on, cases.iter());
                self.merge(branches)
            }
            Expr::Wrap { value, bits, signed } => {
                let operand = self.expression(value);
                self.wrap(operand, u32::from(*bits), *signed)
            }
            Expr::Bounded { index, length } => {
                let index = self.expression(index);
                self.require(index, Bounds::indices(*length as usize))
            }
            Expr::Fail(_) => {
                self.give_up();
                self.constant(0)
            }
        }
    }

    /// Jumps to `target` if the truth of the condition is `when`, and goes on otherwise.
    pub fn leave_when(&mut self, condition: &Expr, when: bool, target: Block) {
        match condition {
            Expr::Const(value) if (*value != 0) != when => {}
            Expr::Not(operand) => self.leave_when(operand, !when, target),
            Expr::All(operands) | Expr::Any(operands) => {
                let decisive = matches!(condition, Expr::Any(_));
                if when == decisive {
                    operands.iter().for_each(|operand| self.leave_when(operand, when, target));
                } else {
                    let rest = self.builder.create_block();
                    operands.iter().for_each(|operand| self.leave_when(operand, decisive, rest));
                    self.ins().jump(target, &[]);
                    self.enter(rest);
                }
            }
            _ => {
                let (truth, rest) = (self.truth(condition), self.builder.create_block());
                let (if_true, if_false) = if when { (target, rest) } else { (rest, target) };
                self.ins().brif(truth, if_true, &[], if_false, &[]);
                self.enter(rest);
            }
        }
    }

    /// Ends the block with a branch on `on`, and gives a block for each distinct case that it can reach.
    pub fn branch_on<Case: Copy + Eq + Hash>(
        &mut self,
        on: Operand,
        cases: impl ExactSizeIterator<Item = Case>,
    ) -> Vec<(Case, Block)> {
        let on = self.require(on, Bounds::indices(cases.len()));
        let (mut branches, mut uses) = (Vec::new(), FxHashMap::<Case, (Block, usize)>::default());
        let mut table = Vec::new();
        for case in cases.take(on.bounds.max as usize + 1).skip(on.bounds.min as usize) {
            let (block, count) = uses.entry(case).or_insert_with(|| {
                branches.push((case, self.builder.create_block()));
                (branches[branches.len() - 1].1, 0)
            });
            *count += 1;
            table.push(*block);
        }
        let Some((commonest, count)) = uses.into_values().max_by_key(|&(block, count)| (count, block)) else {
            self.ins().trap(cranelift_codegen::ir::TrapCode::unwrap_user(1));
            return branches;
        };
        if table.len() - count <= COMPARED_CASES {
            for (value, &block) in (on.bounds.min..).zip(&table).filter(|(_, block)| **block != commonest) {
                let is_it = self.ins().icmp_imm_s(IntCC::Equal, on.value, value);
                self.leave_if(is_it, block);
            }
            self.ins().jump(commonest, &[]);
        } else {
            let position = self.ins().iadd_imm_s(on.value, -on.bounds.min);
            let position = self.ins().ireduce(types::I32, position);
            let graph = &mut self.builder.func.dfg;
            let calls: Vec<_> = table.iter().map(|&block| graph.block_call(block, &[])).collect();
            let jumps = JumpTableData::new(graph.block_call(commonest, &[]), &calls);
            let jumps = self.builder.create_jump_table(jumps);
            self.ins().br_table(position, jumps);
        }
        branches
    }

    /// A byte that is 1 if the expression is true, else 0.
    fn truth(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Not(operand) => {
                let truth = self.truth(operand);
                self.ins().icmp_imm_s(IntCC::Equal, truth, 0)
            }
            Expr::Binary(op, operands) if let Some(code) = comparison(*op) => {
                if let [Expr::Load(cell), Expr::Const(constant)] = &**operands
                    && let Some(truth) = self.compare_in_place(cell, code, *constant)
                {
                    return truth;
                }
                let (left, right) = (self.expression(&operands[0]), self.expression(&operands[1]));
                self.ins().icmp(code, left.value, right.value)
            }
            _ => {
                let value = self.expression(expr).value;
                self.ins().icmp_imm_s(IntCC::NotEqual, value, 0)
            }
        }
    }

    fn conditional(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Operand {
        let (then_block, otherwise_block) = (self.builder.create_block(), self.builder.create_block());
        self.leave_when(condition, false, otherwise_block);
        self.ins().jump(then_block, &[]);
        self.merge(vec![(then, then_block), (otherwise, otherwise_block)])
    }

    /// The value of whichever branch was taken.
    fn merge(&mut self, branches: Vec<(&Expr, Block)>) -> Operand {
        let after = self.builder.create_block();
        let value = self.builder.append_block_param(after, types::I64);
        let evaluate = |(expr, block)| {
            self.enter(block);
            let result = self.expression(expr);
            self.ins().jump(after, &[BlockArg::Value(result.value)]);
            result.bounds
        };
        let bounds = branches.into_iter().map(evaluate).reduce(Bounds::hull).unwrap_or(Bounds::ANY);
        self.enter(after);
        Operand { value, bounds }
    }

    fn wrap(&mut self, operand: Operand, bits: u32, signed: bool) -> Operand {
        let bounds = Bounds::of_bits(bits, signed);
        if bounds.covers(operand.bounds) {
            return operand;
        }
        let value = if signed {
            let raised = self.ins().ishl_imm_u(operand.value, i64::from(64 - bits));
            self.ins().sshr_imm_u(raised, i64::from(64 - bits))
        } else {
            self.ins().band_imm_s(operand.value, bounds.max)
        };
        Operand { value, bounds }
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        let (x, y) = (left.value, right.value);
        let value = match op {
            BinaryOp::Add => self.ins().iadd(x, y),
            BinaryOp::Subtract => self.ins().isub(x, y),
            BinaryOp::Multiply => self.ins().imul(x, y),
            BinaryOp::BitAnd => self.ins().band(x, y),
            BinaryOp::BitOr => self.ins().bor(x, y),
            BinaryOp::BitXor => self.ins().bxor(x, y),
            BinaryOp::ShiftLeft => self.ins().ishl(x, y),
            BinaryOp::ShiftRight => self.ins().sshr(x, y),
            BinaryOp::Divide | BinaryOp::Remainder => self.divide(op, left, right),
            _ => unreachable!("comparisons are not arithmetic"),
        };
        Operand { value, bounds: left.bounds.after(op, right.bounds) }
    }

    fn divide(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Value {
        // The machine traps on a zero divisor, and on the least integer divided by -1.
        let left = self.require(left, Bounds::new(i64::MIN + 1, i64::MAX));
        if right.bounds.contains(0) {
            let is_zero = self.ins().icmp_imm_s(IntCC::Equal, right.value, 0);
            self.give_up_if(is_zero);
        }
        match (op, left.bounds.min >= 0 && right.bounds.min >= 0) {
            (BinaryOp::Divide, true) => self.ins().udiv(left.value, right.value),
            (BinaryOp::Divide, false) => self.ins().sdiv(left.value, right.value),
            (_, true) => self.ins().urem(left.value, right.value),
            (_, false) => self.ins().srem(left.value, right.value),
        }
    }
}
