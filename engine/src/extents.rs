//! How much of each variable the states seen so far really use.
//!
//! A value is stored as its *code*, a number that is small when the value is near the variable's resting value.

use statemill_model::{Model, Role, Variable, VariableId};

/// A value that an array holds only within a step gets no room if its elements up to that one would take more bits at
/// its width, as every state would pay for them.
const MOST_SCRATCH_BITS: u64 = 64;

/// Signed variables interleave their signs, so that small values of either sign have small codes.
pub(crate) fn is_interleaved(variable: &Variable) -> bool {
    variable.min < 0
}

pub(crate) fn encode(variable: &Variable, value: i64) -> u64 {
    if is_interleaved(variable) { ((value << 1) ^ (value >> 63)) as u64 } else { (value - variable.min) as u64 }
}

pub(crate) fn decode(variable: &Variable, code: u64) -> i64 {
    if is_interleaved(variable) { (code >> 1) as i64 ^ -((code & 1) as i64) } else { code as i64 + variable.min }
}

fn bits_of(code: u64) -> u32 {
    u64::BITS - code.leading_zeros()
}

/// The codes of the first `length` elements fit `bits` bits, and those of the others are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub length: u32,
    pub bits: u32,
}

impl Extent {
    pub fn declared(variable: &Variable) -> Self {
        let bits = bits_of(encode(variable, variable.min).max(encode(variable, variable.max)));
        Self { length: variable.length, bits }
    }

    pub fn of(variable: &Variable, values: &[i64]) -> Self {
        let length = values.iter().rposition(|&value| encode(variable, value) != 0).map_or(0, |last| last + 1);
        let bits = bits_of(values[..length].iter().fold(0, |all, &value| all | encode(variable, value)));
        Self { length: length as u32, bits }
    }

    fn of_cell(model: &Model, id: VariableId, cell: usize, value: i64) -> Self {
        let bits = bits_of(encode(model.variable(id), value));
        Self { length: if bits == 0 { 0 } else { (cell - model.cells(id).start) as u32 + 1 }, bits }
    }

    pub fn union(self, other: Self) -> Self {
        Self { length: self.length.max(other.length), bits: self.bits.max(other.bits) }
    }

    /// Says whether it grew.
    fn include(&mut self, other: Self) -> bool {
        std::mem::replace(self, self.union(other)) != *self
    }
}

/// An extent for each variable. Those of transient variables are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extents(pub Vec<Extent>);

impl Extents {
    /// Room for the initial states and for every control point.
    pub fn initial(model: &Model) -> Self {
        let least = |variable: &Variable| match variable.role {
            Role::Control => Extent::declared(variable),
            Role::Data | Role::Transient => Extent::default(),
        };
        let mut extents = Self(model.variables.iter().map(least).collect());
        for state in &model.initial_states {
            extents.include(model, state);
        }
        extents
    }

    /// Makes room for `state`, and says whether that took any.
    pub fn include(&mut self, model: &Model, state: &[i64]) -> bool {
        let mut grew = false;
        for id in stored_variables(model) {
            grew |= self.0[id.index()].include(Extent::of(model.variable(id), &state[model.cells(id)]));
        }
        grew
    }

    /// The same, but quicker, where there is room for an `earlier` state that is much like it.
    pub fn include_after(&mut self, model: &Model, variables: &[VariableId], earlier: &[i64], state: &[i64]) -> bool {
        let changed = variables.iter().enumerate().filter(|&(cell, _)| earlier[cell] != state[cell]);
        changed.fold(false, |grew, (cell, &id)| {
            grew | self.0[id.index()].include(Extent::of_cell(model, id, cell, state[cell]))
        })
    }

    /// Makes room for the values that a step held on its way, such as those of a loop counter that it ends by resetting.
    /// Native code works on the packed state, and would give up on every such step. Says whether that took any.
    pub fn include_overwritten(&mut self, model: &Model, variables: &[VariableId], cells: &[(usize, i64)]) -> bool {
        let mut grew = false;
        for &(cell, value) in cells {
            let Some(&id) = variables.get(cell) else { continue };
            let extent = Extent::of_cell(model, id, cell, value);
            if u64::from(extent.length) * u64::from(extent.bits) <= MOST_SCRATCH_BITS {
                grew |= self.0[id.index()].include(extent);
            }
        }
        grew
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(&own, &other)| own.union(other) == own)
    }

    pub fn to_words(&self) -> Vec<u64> {
        self.0.iter().map(|extent| u64::from(extent.length) << 32 | u64::from(extent.bits)).collect()
    }

    pub fn include_words(&mut self, words: &[u64]) {
        for (extent, &word) in self.0.iter_mut().zip(words) {
            extent.include(Extent { length: (word >> 32) as u32, bits: word as u32 });
        }
    }
}

pub(crate) fn stored_variables(model: &Model) -> impl Iterator<Item = VariableId> {
    model.variable_ids().filter(|&id| model.variable(id).role != Role::Transient)
}

/// For each cell of a state.
pub(crate) fn variables_of_cells(model: &Model) -> Vec<VariableId> {
    let mut ids = Vec::from_iter(stored_variables(model));
    ids.sort_unstable_by_key(|&id| model.cells(id).start);
    ids.into_iter().flat_map(|id| model.cells(id).map(move |_| id)).collect()
}
