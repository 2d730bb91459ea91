//! The distinct signatures that one worker has met in a round. They are compared whole; hashes only find them.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use statemill_cluster::{Worker, WorkerId};

/// An index that is larger than this is replaced, not cleared, after a round that left it mostly empty.
const SMALL_INDEX: usize = 64;

/// The states of one block that stay together in this round: a clock reading, then the bits of the group's owner.
/// A group's reading is later than that of every group that its signature mentions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GroupId(pub u64);

impl GroupId {
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EntryId(pub u32);

pub(crate) struct Entry {
    /// Where the signature ends among the table's words.
    end: usize,
    /// `NONE` until the answer has come.
    pub group: GroupId,
    /// How many local states have this signature.
    pub states: u32,
    /// The last local state that began to wait for the answer, plus 1.
    pub last_waiting: u32,
}

pub(crate) struct Table {
    me: WorkerId,
    workers: u64,
    owner_bits: u32,
    words: Vec<u64>,
    entries: Vec<Entry>,
    /// With each entry, the low half of its hash.
    index: HashTable<(EntryId, u32)>,
    /// The entries of the groups that this worker owns, oldest first.
    groups: Vec<EntryId>,
    clock: u64,
    /// Wherever the clock jumped: its reading, and the position in `groups`.
    jumps: Vec<(u64, usize)>,
}

#[inline]
pub(crate) fn hash(signature: &[u64]) -> u64 {
    signature.iter().fold(0, |hash: u64, word| FxBuildHasher.hash_one(hash ^ word ^ 0x243f_6a88_85a3_08d3))
}

#[inline]
fn widen(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

impl Table {
    pub fn new(worker: &Worker) -> Self {
        Self {
            me: worker.id(),
            workers: worker.count() as u64,
            owner_bits: worker.count().next_power_of_two().ilog2(),
            words: Vec::new(),
            entries: Vec::new(),
            index: HashTable::new(),
            groups: Vec::new(),
            clock: 0,
            jumps: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        if self.index.capacity() > SMALL_INDEX.max(8 * self.entries.len()) {
            self.index = HashTable::new();
        }
        self.index.clear();
        self.words.clear();
        self.entries.clear();
        self.groups.clear();
        self.jumps.clear();
        self.clock = 0;
    }

    /// The entry of a signature, and whether it is new.
    #[inline]
    pub fn intern(&mut self, signature: &[u64]) -> (EntryId, bool) {
        let half = hash(signature) as u32;
        let matches = |&(entry, other): &(EntryId, u32)| other == half && self.signature(entry).iter().eq(signature);
        if let Some(&(entry, _)) = self.index.find(widen(half), matches) {
            return (entry, false);
        }
        let entry = EntryId(u32::try_from(self.entries.len()).expect("a worker has fewer than 2^32 signatures"));
        self.words.extend_from_slice(signature);
        self.entries.push(Entry { end: self.words.len(), group: GroupId::NONE, states: 0, last_waiting: 0 });
        self.index.insert_unique(widen(half), (entry, half), |&(_, half)| widen(half));
        (entry, true)
    }

    #[inline]
    pub fn signature(&self, entry: EntryId) -> &[u64] {
        let start = entry.0.checked_sub(1).map_or(0, |before| self.entries[before as usize].end);
        &self.words[start..self[entry].end]
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = EntryId> + use<> {
        (0..self.entries.len() as u32).map(EntryId)
    }

    pub fn groups(&self) -> &[EntryId] {
        &self.groups
    }

    /// The worker that names the group of a signature that joins no other.
    #[inline]
    pub fn home(&self, signature: &[u64]) -> WorkerId {
        if self.workers == 1 { self.me } else { WorkerId((((hash(signature) >> 32) * self.workers) >> 32) as u32) }
    }

    #[inline]
    pub fn owner(&self, group: GroupId) -> WorkerId {
        WorkerId((group.0 & ((1 << self.owner_bits) - 1)) as u32)
    }

    /// The group of an entry at its home. If it has none yet, it founds one that is younger than `older`.
    #[inline]
    pub fn found_group(&mut self, entry: EntryId, older: Option<GroupId>) -> GroupId {
        if self[entry].group == GroupId::NONE {
            let reading = self.clock.max(older.map_or(0, |group| group.0 >> self.owner_bits)) + 1;
            if self.groups.is_empty() || reading != self.clock + 1 {
                self.jumps.push((reading, self.groups.len()));
            }
            self.clock = reading;
            self.groups.push(entry);
            self[entry].group = GroupId(reading << self.owner_bits | u64::from(self.me.0));
        }
        self[entry].group
    }

    /// Where one of this worker's groups is among [`groups`](Self::groups).
    #[inline]
    pub fn position(&self, group: GroupId) -> usize {
        let reading = group.0 >> self.owner_bits;
        let (jump, position) = self.jumps[self.jumps.partition_point(|&(jump, _)| jump <= reading) - 1];
        position + (reading - jump) as usize
    }
}

impl std::ops::Index<EntryId> for Table {
    type Output = Entry;

    #[inline]
    fn index(&self, entry: EntryId) -> &Entry {
        &self.entries[entry.0 as usize]
    }
}

impl std::ops::IndexMut<EntryId> for Table {
    #[inline]
    fn index_mut(&mut self, entry: EntryId) -> &mut Entry {
        &mut self.entries[entry.0 as usize]
    }
}
