//! A count for each state, in one byte while it fits, so that more of them stay in the cache.

use rustc_hash::FxHashMap;
use statemill_graph::LocalId;

#[derive(Clone)]
pub(crate) struct Counters {
    bytes: Vec<u8>,
    /// What is left over where the byte is full.
    excess: FxHashMap<LocalId, u64>,
}

impl Counters {
    pub fn zeros(states: usize) -> Self {
        Self { bytes: vec![0; states], excess: FxHashMap::default() }
    }

    pub fn is_zero(&self, state: LocalId) -> bool {
        self.bytes[state.index()] == 0
    }

    #[inline]
    pub fn increment(&mut self, state: LocalId) {
        match &mut self.bytes[state.index()] {
            &mut u8::MAX => *self.excess.entry(state).or_default() += 1,
            byte => *byte += 1,
        }
    }

    /// Whether the count has reached 0.
    #[inline]
    pub fn decrement(&mut self, state: LocalId) -> bool {
        let byte = &mut self.bytes[state.index()];
        if *byte == u8::MAX
            && let Some(excess @ 1..) = self.excess.get_mut(&state)
        {
            *excess -= 1;
        } else {
            *byte -= 1;
        }
        *byte == 0
    }
}
