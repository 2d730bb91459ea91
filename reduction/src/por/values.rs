//! The few values that some variables are confined to, such as a parameter that names a channel.

use statemill_model::{Expr, Interpreter, Model, Role, StepEnd, Valuation, VariableId};

const MOST_VALUES: usize = 4;
const LONGEST_PROLOGUE: usize = 256;
const MOST_PROLOGUE_NODES: usize = 1 << 18;

/// The states from which all is reached, but for a prologue of states with one step each, where nothing can be left
/// out. That is where processes are usually started and given their arguments.
pub(super) fn after_prologue(model: &Model) -> Vec<Valuation> {
    let (mut states, mut interpreter) = (model.initial_states.clone(), Interpreter::new(model));
    for _ in 0..LONGEST_PROLOGUE {
        let [state] = &mut states[..] else { break };
        let (mut steps, mut next) = (0, None);
        interpreter.steps(state, |step| {
            steps += 1;
            if let (1, StepEnd::State(successor)) = (steps, step.end) {
                next = Some(successor.to_vec());
            }
        });
        match next {
            Some(next) if steps == 1 && interpreter.nodes_entered() < MOST_PROLOGUE_NODES => *state = next,
            _ => break,
        }
    }
    states
}

/// For each variable, all the values of its elements, or `None` for any.
pub(super) struct Values {
    sets: Vec<Option<Vec<i64>>>,
    pub have_grown: bool,
}

impl Values {
    pub fn new(model: &Model, states: &[Valuation]) -> Self {
        let of = |id| {
            (model.variable(id).role == Role::Data).then_some(())?;
            few(states.iter().flat_map(|state| &state[model.cells(id)]).map(|&value| Some(value)))
        };
        Self { sets: model.variable_ids().map(of).collect(), have_grown: false }
    }

    /// Notes that a constant, or else anything, is stored.
    pub fn store(&mut self, variable: VariableId, value: Option<i64>) {
        let set = &mut self.sets[variable.index()];
        if let Some(known) = set.as_ref().filter(|known| value.is_none_or(|value| !known.contains(&value))) {
            *set = few(known.iter().map(|&value| Some(value)).chain([value]));
            self.have_grown = true;
        }
    }

    /// All that the expression can come to, unless it faults.
    pub fn of(&self, expr: &Expr) -> Option<Vec<i64>> {
        match expr {
            Expr::Const(value) => Some(vec![*value]),
            Expr::Load(cell) => self.sets[cell.variable.index()].clone(),
            Expr::Bounded { index, .. } => self.of(index),
            Expr::Wrap { value, bits, signed } => {
                few(self.of(value)?.into_iter().map(|value| Expr::wrap(Expr::Const(value), *bits, *signed).constant()))
            }
            Expr::Binary(op, sides) => {
                let (left, right) = (self.of(&sides[0])?, self.of(&sides[1])?);
                few(left.iter().flat_map(|&left| right.iter().map(move |&right| op.apply(left, right).ok())))
            }
            _ => None,
        }
    }
}

fn few(values: impl Iterator<Item = Option<i64>>) -> Option<Vec<i64>> {
    let mut set = Vec::new();
    for value in values {
        if !set.contains(&value?) {
            set.push(value.filter(|_| set.len() < MOST_VALUES)?);
        }
    }
    Some(set)
}
