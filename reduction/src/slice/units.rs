//! What the analyses tell apart: each cell of a short array that only constants index, and other variables as wholes.

use std::ops::Range;

use statemill_model::{Cell, Expr, Model, NodeKind, Statement, VariableId};

use crate::access::{expressions, loads};

const LONGEST_SPLIT: u32 = 256;

pub(super) struct Units {
    /// For each variable its first unit, and then the number of units.
    firsts: Vec<usize>,
}

impl Units {
    pub fn of(model: &Model) -> Self {
        let mut is_split: Vec<_> = model.variables.iter().map(|variable| variable.length <= LONGEST_SPLIT).collect();
        let mut note = |cell: &Cell, shifts: bool| {
            let elements = 0..i64::from(model.variable(cell.variable).length);
            is_split[cell.variable.index()] &=
                !shifts && cell.index.constant().is_some_and(|at| elements.contains(&at));
        };
        for node in &model.nodes {
            expressions(&node.kind, &mut |expr| loads(expr, &mut |cell| note(cell, false)));
            for statement in effect(&node.kind) {
                match statement {
                    Statement::Assign(cell, _) => note(cell, false),
                    Statement::Remove(cell) | Statement::Insert(cell, _) => note(cell, true),
                    _ => {}
                }
            }
        }
        let mut firsts = vec![0];
        for (variable, is_split) in model.variables.iter().zip(is_split) {
            firsts.push(firsts[firsts.len() - 1] + if is_split { variable.length as usize } else { 1 });
        }
        Self { firsts }
    }

    pub fn count(&self) -> usize {
        self.firsts[self.firsts.len() - 1]
    }

    pub fn of_variable(&self, variable: VariableId) -> Range<usize> {
        self.firsts[variable.index()]..self.firsts[variable.index() + 1]
    }

    pub fn of_cell(&self, cell: &Cell) -> Range<usize> {
        let all = self.of_variable(cell.variable);
        match cell.index.constant().and_then(|at| usize::try_from(at).ok()).filter(|&at| at < all.len()) {
            Some(at) => all.start + at..all.start + at + 1,
            None => all,
        }
    }

    /// The unit's variable, and its element unless it is the whole.
    pub fn place(&self, unit: usize) -> (VariableId, Option<usize>) {
        let variable = VariableId(self.firsts.partition_point(|&first| first <= unit) as u32 - 1);
        let all = self.of_variable(variable);
        (variable, (all.len() > 1).then(|| unit - all.start))
    }

    pub fn cells(&self, model: &Model, unit: usize) -> Range<usize> {
        let (variable, element) = self.place(unit);
        let all = model.cells(variable);
        element.map_or(all.clone(), |at| all.start + at..all.start + at + 1)
    }

    pub fn read(&self, expr: &Expr, found: &mut impl FnMut(usize)) {
        loads(expr, &mut |cell| self.of_cell(cell).for_each(&mut *found));
    }

    pub fn written(&self, statement: &Statement) -> Range<usize> {
        match statement {
            Statement::Assign(cell, _) | Statement::Remove(cell) | Statement::Insert(cell, _) => self.of_cell(cell),
            Statement::Fill(variable, _) => self.of_variable(*variable),
            Statement::Assert(_) | Statement::Announce(..) => 0..0,
        }
    }

    /// Whether nothing is left of what the written units held.
    pub fn overwrites(&self, model: &Model, statement: &Statement) -> bool {
        match statement {
            Statement::Assign(cell, _) => self.of_variable(cell.variable).len() == model.cells(cell.variable).len(),
            Statement::Fill(..) => true,
            _ => false,
        }
    }
}

pub(super) fn effect(node: &NodeKind) -> &[Statement] {
    match node {
        NodeKind::Rule { effect, .. } => effect,
        _ => &[],
    }
}

/// The statement's value and the index of its target.
pub(super) fn inputs(statement: &Statement) -> impl Iterator<Item = &Expr> {
    let (value, cell) = match statement {
        Statement::Assign(cell, value) | Statement::Insert(cell, value) => (Some(value), Some(cell)),
        Statement::Remove(cell) => (None, Some(cell)),
        Statement::Assert(value) | Statement::Fill(_, value) | Statement::Announce(_, value) => (Some(value), None),
    };
    value.into_iter().chain(cell.map(|cell| &*cell.index))
}

pub(super) fn target(statement: &Statement) -> Option<VariableId> {
    match statement {
        Statement::Assign(cell, _) | Statement::Remove(cell) | Statement::Insert(cell, _) => Some(cell.variable),
        Statement::Fill(variable, _) => Some(*variable),
        Statement::Assert(_) | Statement::Announce(..) => None,
    }
}
