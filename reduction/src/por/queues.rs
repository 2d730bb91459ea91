//! Recognises, by their shape alone, the rules that work on one end of a queue: a length and an array for each field.
//!
//! Taking from a queue that is not empty commutes with putting into it, and so does putting into one that is not full
//! with taking. Any other use of its variables is an ordinary read or write of the whole queue.

use rustc_hash::FxHashMap;
use statemill_model::{BinaryOp, Cell, Expr, Model, NodeKind, Role, Statement, VariableId};

use super::conjuncts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum End {
    Put,
    Take,
}

pub(super) struct Operation<'m> {
    /// A queue is named by its length.
    pub queue: VariableId,
    pub end: End,
    /// The first conjunct of the guard: there is room, or there is a message.
    pub ready: &'m Expr,
    /// The positions of the statements that change the queue, ascending.
    pub statements: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Queues {
    fields: FxHashMap<VariableId, Vec<VariableId>>,
    owners: FxHashMap<VariableId, VariableId>,
}

impl Queues {
    pub fn of(model: &Model) -> Self {
        let mut queues = Self::default();
        for node in &model.nodes {
            let NodeKind::Rule { guard, effect, .. } = &node.kind else { continue };
            let Some((queue, End::Take, ..)) = count_change(model, guard, effect) else { continue };
            let fields: Vec<_> = removals(effect).map(|(_, field)| field).collect();
            let all = || fields.iter().chain([&queue]);
            let is_new =
                |variable| !queues.owners.contains_key(variable) && model.variable(*variable).role == Role::Data;
            if all().all(is_new) && fields.is_sorted_by(|one, next| one < next) && !fields.contains(&queue) {
                queues.owners.extend(all().map(|&variable| (variable, queue)));
                queues.fields.insert(queue, fields);
            }
        }
        queues
    }

    /// The queue that the variable is a part of.
    pub fn owner(&self, variable: VariableId) -> Option<VariableId> {
        self.owners.get(&variable).copied()
    }

    pub fn is_head(&self, queue: VariableId, cell: &Cell) -> bool {
        self.is_field(queue, cell.variable) && *cell.index == Expr::Const(0)
    }

    fn is_field(&self, queue: VariableId, variable: VariableId) -> bool {
        variable != queue && self.owner(variable) == Some(queue)
    }

    pub fn operation<'m>(&self, model: &Model, guard: &'m Expr, effect: &[Statement]) -> Option<Operation<'m>> {
        let (queue, end, bound, counted) = count_change(model, guard, effect)?;
        let (fields, before) = (self.fields.get(&queue)?, &effect[..counted]);
        let mut statements: Vec<_> = match end {
            End::Take => {
                removals(before).map(|(_, field)| field).eq(fields.iter().copied()).then_some(())?;
                removals(before).map(|(position, _)| position).collect()
            }
            End::Put => {
                fields.iter().all(|&field| bound <= model.variable(field).length.into()).then_some(())?;
                let is_tail =
                    |index: &Expr| *index == Cell::scalar(queue).load() || (bound, index) == (1, &Expr::Const(0));
                let fills_tail = |&position: &usize| {
                    matches!(&before[position], Statement::Assign(cell, _)
                        if self.is_field(queue, cell.variable) && is_tail(&cell.index))
                };
                (0..counted).filter(fills_tail).collect()
            }
        };
        statements.push(counted);
        Some(Operation { queue, end, ready: &conjuncts(guard)[0], statements })
    }
}

fn removals(effect: &[Statement]) -> impl Iterator<Item = (usize, VariableId)> {
    effect.iter().enumerate().filter_map(|(position, statement)| match statement {
        Statement::Remove(cell) if *cell.index == Expr::Const(0) => Some((position, cell.variable)),
        _ => None,
    })
}

/// For a rule that tests a count against a bound and moves it one towards that: the count, the end, the bound, and
/// the position of the assignment.
fn count_change(model: &Model, guard: &Expr, effect: &[Statement]) -> Option<(VariableId, End, i64, usize)> {
    let Expr::Binary(op, sides) = conjuncts(guard).first()? else { return None };
    let [count @ Expr::Load(cell), Expr::Const(bound)] = &**sides else { return None };
    let variable = model.variable(cell.variable);
    let (end, step, only_result) = match op {
        BinaryOp::Greater if *bound == 0 => (End::Take, BinaryOp::Subtract, (variable.max == 1).then_some(0)),
        BinaryOp::Less if *bound <= variable.max => (End::Put, BinaryOp::Add, (*bound == 1).then_some(1)),
        _ => return None,
    };
    let stepped = Expr::binary(step, count.clone(), Expr::Const(1));
    let position = effect.iter().position(|statement| {
        matches!(statement, Statement::Assign(target, value)
            if target == cell && (*value == stepped || only_result.is_some_and(|result| *value == Expr::Const(result))))
    })?;
    let is_count = variable.min == 0 && variable.length == 1 && *cell.index == Expr::Const(0);
    is_count.then_some((cell.variable, end, *bound, position))
}
