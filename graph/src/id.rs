//! Names for states and actions.

use statemill_cluster::{Worker, WorkerId};

/// A state's number among those of the worker that owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

impl LocalId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A state's name in the whole job: its local number, followed by the bits of its owner. It is small when the graph is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateId(pub u64);

/// The label of an edge. All workers number actions alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Action(pub u32);

impl Action {
    pub const INTERNAL: Self = Self(0);
}

/// Converts between the two kinds of state name, for one worker.
#[derive(Clone, Copy, Debug)]
pub struct Numbering {
    me: WorkerId,
    owner_bits: u32,
}

impl Numbering {
    pub fn new(worker: &Worker) -> Self {
        Self { me: worker.id(), owner_bits: worker.count().next_power_of_two().ilog2() }
    }

    #[inline]
    pub(crate) fn me(self) -> WorkerId {
        self.me
    }

    /// The name of one of this worker's states.
    #[inline]
    pub fn global(self, state: LocalId) -> StateId {
        self.global_at(self.me, state)
    }

    #[inline]
    pub fn global_at(self, owner: WorkerId, state: LocalId) -> StateId {
        StateId(u64::from(state.0) << self.owner_bits | u64::from(owner.0))
    }

    #[inline]
    pub fn owner(self, state: StateId) -> WorkerId {
        WorkerId((state.0 & ((1 << self.owner_bits) - 1)) as u32)
    }

    /// The state's number at its owner.
    #[inline]
    pub fn local(self, state: StateId) -> LocalId {
        LocalId((state.0 >> self.owner_bits) as u32)
    }

    /// The state's local number, if this worker owns it.
    #[inline]
    pub fn owned(self, state: StateId) -> Option<LocalId> {
        (self.owner(state) == self.me).then(|| self.local(state))
    }
}
