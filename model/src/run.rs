//! A sequence of states, kept as the changes from each to the next: it may have a million states of many cells.

use crate::Valuation;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// Cells and their new values. The first state's changes are those from all zeros.
    changes: Vec<(u32, i64)>,
    /// For each state, where its changes end.
    ends: Vec<usize>,
    last: Valuation,
}

impl Run {
    pub fn push(&mut self, state: &[i64]) {
        self.last.resize(state.len(), 0);
        for (cell, (old, &new)) in (0..).zip(self.last.iter_mut().zip(state)) {
            if std::mem::replace(old, new) != new {
                self.changes.push((cell, new));
            }
        }
        self.ends.push(self.changes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn last(&self) -> Option<&[i64]> {
        self.ends.last().map(|_| &self.last[..])
    }

    pub fn states(&self) -> impl Iterator<Item = Valuation> {
        let (mut state, mut start) = (vec![0; self.last.len()], 0);
        self.ends.iter().map(move |&end| {
            let changes = &self.changes[std::mem::replace(&mut start, end)..end];
            changes.iter().for_each(|&(cell, value)| state[cell as usize] = value);
            state.clone()
        })
    }
}

impl FromIterator<Valuation> for Run {
    fn from_iter<States: IntoIterator<Item = Valuation>>(states: States) -> Self {
        let mut run = Self::default();
        states.into_iter().for_each(|state| run.push(&state));
        run
    }
}
