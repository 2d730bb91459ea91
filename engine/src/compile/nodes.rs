//! Code for nodes and statements. A node with one parent is inlined there; a shared one is a function.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use statemill_model::{Cell, Expr, GateId, NodeId, NodeKind, Statement};

use super::Unit;
use super::emitter::{Emitter, Word};
use crate::actions::{PACKED_BITS, field_bits, gate_bits};

/// Past this many instructions a function calls others for the rest, as register allocation is worse than linear.
const FUNCTION_SIZE: usize = 4000;

impl Emitter<'_, '_> {
    pub fn probe(&mut self, probe: &Expr) {
        let value = self.expression(probe).value;
        self.store(Word::At(self.program.frame.result()), value);
    }

    pub fn unit(&mut self, Unit { node, from }: Unit) {
        match &self.model().node(node).kind {
            NodeKind::Done => self.write_successor(),
            NodeKind::Fail(_) | NodeKind::Outgrown(_) => self.give_up(),
            _ if node != NodeId::BLOCKED && !self.program.source.wanted[node.index()] => self.give_up(),
            NodeKind::Rule { guard, effect, next } => self.rule(guard, effect, *next),
            NodeKind::Each(_) => self.alternatives(Unit { node, from }, |_| {}),
            NodeKind::First(_) => self.first(Unit { node, from }),
            NodeKind::Switch { on, cases } => self.switch(on, cases),
        }
    }

    fn child(&mut self, node: NodeId) {
        let is_tiny = self.model().node(node).kind.children().is_empty() || !self.program.source.wanted[node.index()];
        if is_tiny || (self.program.parents[node.index()] == 1 && self.size < FUNCTION_SIZE) {
            self.unit(Unit { node, from: 0 });
        } else {
            self.call(Unit { node, from: 0 });
        }
    }

    fn rule(&mut self, guard: &Expr, effect: &[Statement], next: NodeId) {
        let after = self.builder.create_block();
        self.leave_when(guard, false, after);
        self.scope(|this| {
            effect.iter().for_each(|statement| this.statement(statement));
            this.child(next);
        });
        self.fall_into(after);
    }

    fn alternatives(&mut self, unit: Unit, mut between: impl FnMut(&mut Self)) {
        for (from, &child) in self.model().node(unit.node).kind.children().iter().enumerate().skip(unit.from) {
            if from > unit.from {
                between(self);
                if self.size >= FUNCTION_SIZE {
                    return self.call(Unit { from, ..unit });
                }
            }
            self.child(child);
        }
    }

    fn first(&mut self, unit: Unit) {
        let after = self.builder.create_block();
        let before = self.builder.use_var(self.output);
        self.alternatives(unit, |this| {
            let now = this.builder.use_var(this.output);
            let has_yielded = this.ins().icmp(IntCC::NotEqual, now, before);
            this.leave_if(has_yielded, after);
        });
        self.fall_into(after);
    }

    fn switch(&mut self, on: &Expr, cases: &[NodeId]) {
        let after = self.builder.create_block();
        let on = self.expression(on);
        // Cases that are left out are all alike: they give up.
        let wanted = self.program.source.wanted;
        let target = |&case: &NodeId| Some(case).filter(|case| *case == NodeId::BLOCKED || wanted[case.index()]);
        for (case, block) in self.branch_on(on, cases.iter().map(target)) {
            self.enter(block);
            match case {
                Some(case) => self.child(case),
                None => self.give_up(),
            }
            self.ins().jump(after, &[]);
        }
        self.enter(after);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(cell, value) => {
                let value = self.expression(value);
                let index = self.index(cell);
                self.assign(cell.variable, index, value);
            }
            Statement::Assert(condition) => {
                let after = self.builder.create_block();
                self.leave_when(condition, true, after);
                let one = self.constant(1).value;
                self.store(Word::At(self.program.frame.failed_assertion()), one);
                self.fall_into(after);
            }
            Statement::Fill(variable, value) => {
                let value = self.expression(value);
                self.fill(*variable, value);
            }
            Statement::Remove(cell) => {
                let index = self.index(cell);
                self.remove(cell.variable, index);
            }
            Statement::Insert(cell, value) => {
                let value = self.expression(value);
                let index = self.index(cell);
                self.insert(cell.variable, index, value);
            }
            Statement::Announce(gate, index) => self.announce(*gate, index),
        }
    }

    fn announce(&mut self, gate: GateId, index: &Expr) {
        let Some(word) = self.program.source.action_word else { return };
        let model = self.model();
        let fields = model.gate(gate).fields.iter().map(|&(field, _)| (field, field_bits(model.variable(field))));
        let bits = fields.clone().fold(gate_bits(model), |sum, (_, bits)| sum.saturating_add(bits));
        let Some(room) = PACKED_BITS.checked_sub(bits) else { return self.give_up() };
        let mut packed = self.read(Word::At(word));
        let overflow = self.ins().ushr_imm_u(packed, i64::from(room));
        self.give_up_if(overflow);
        for (field, bits) in fields {
            let index = self.index(&Cell::element(field, index.clone()));
            let value = self.element(field, index);
            let (earlier, code) = (self.shift_up(packed, bits), self.code_of(field, value));
            packed = self.ins().bor(earlier, code);
        }
        let earlier = self.shift_up(packed, gate_bits(model));
        let packed = self.add_constant(earlier, i64::from(gate.0) + 1);
        self.write_pending(word, packed);
    }
}
