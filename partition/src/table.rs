//! The distinct signatures that one worker has met in a round. They are compared whole; hashes only find them.

use statemill_cluster::{Worker, WorkerId};
use statemill_storage::{memory, prefetch};

const LEAST_SLOTS: usize = 16;
/// Before each signature: its length and the number of local states that have it, then its note.
const HEADER_WORDS: usize = 2;

/// The states of one block that stay together in this round: a clock reading, then the bits of the group's owner.
/// A group's reading is later than that of every group that its signature has an inert step to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GroupId(pub u64);

/// Where a signature starts among the table's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EntryId(pub u32);

pub(crate) struct Table {
    words: Vec<u64>,
    entries: usize,
    /// The low half of a hash, then its entry; 0 while free. At most half are in use.
    slots: Vec<u64>,
    /// In bytes. Past it, the table may be paged.
    pub limit: usize,
}

impl Table {
    pub fn new(limit: usize) -> Self {
        Self { words: Vec::new(), entries: 0, slots: vec![0; LEAST_SLOTS], limit }
    }

    /// The index starts at the size that the last round needed, so clearing costs no more than that round did.
    pub fn clear(&mut self) {
        self.words.clear();
        self.slots.clear();
        // What a round without a limit has grown may be paged.
        if size_of_val(self.words.spare_capacity_mut()) / 2 > self.limit {
            (self.words, self.slots, self.entries) = Default::default();
        }
        let slots = (2 * std::mem::take(&mut self.entries)).next_power_of_two().max(LEAST_SLOTS);
        memory::pinned(|| self.slots.resize(slots, 0));
    }

    /// With the most slots that its entries can have.
    #[inline]
    pub fn bytes(&self) -> usize {
        (self.words.len() + 4 * self.entries) * size_of::<u64>()
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    pub fn prefetch_slot(&self, hash: u64) {
        prefetch(self.slots.as_ptr().wrapping_add(self.home(hash as u32)));
    }

    #[inline(always)]
    pub fn prefetch_entry(&self, hash: u64) {
        let slot = self.slots[self.home(hash as u32)];
        let entry = std::hint::select_unpredictable(slot >> 32 == u64::from(hash as u32), slot as u32, 0);
        prefetch(self.words.as_ptr().wrapping_add(entry as usize));
    }

    /// Starts loading the entry's count and note.
    #[inline(always)]
    pub fn prefetch(&self, entry: EntryId) {
        prefetch(self.words.as_ptr().wrapping_add(entry.0 as usize - HEADER_WORDS));
    }

    /// The entry of a signature, and whether it is new.
    #[inline(always)]
    pub fn intern(&mut self, signature: &[u64], hash: u64) -> (EntryId, bool) {
        let (half, mut at) = (u64::from(hash as u32), self.home(hash as u32));
        while self.slots[at] != 0 {
            let entry = EntryId(self.slots[at] as u32);
            if self.slots[at] >> 32 == half && is_same(self.signature(entry), signature) {
                return (entry, false);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        if self.words.capacity() < self.words.len() + HEADER_WORDS + signature.len() {
            self.reserve(HEADER_WORDS + signature.len());
        }
        self.words.extend([(signature.len() as u64) << 32, 0]);
        let entry = u32::try_from(self.words.len()).expect("a worker's signatures of a round take less than 32 GiB");
        self.words.extend(signature.iter().copied());
        self.slots[at] = half << 32 | u64::from(entry);
        self.entries += 1;
        if 2 * self.entries > self.slots.len() {
            self.grow();
        }
        (EntryId(entry), true)
    }

    /// Memory for the table is not paged while it keeps to its limit.
    fn allocate<T>(is_within_limit: bool, allocate: impl FnOnce() -> T) -> T {
        if is_within_limit { memory::pinned(allocate) } else { allocate() }
    }

    #[cold]
    fn reserve(&mut self, words: usize) {
        let room = (self.limit / size_of::<u64>()).saturating_sub(self.words.len());
        let more = if room > 0 { self.words.len().min(room) } else { self.words.len() / 4 };
        Self::allocate(room > 0, || self.words.reserve_exact(more.max(words)));
    }

    #[cold]
    fn grow(&mut self) {
        let factor = if self.slots.len() < 1 << 16 { 4 } else { 2 };
        let larger = Self::allocate(self.bytes() / 2 <= self.limit, || vec![0; factor * self.slots.len()]);
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|&slot| slot != 0) {
            let mut at = self.home((slot >> 32) as u32);
            while self.slots[at] != 0 {
                at = (at + 1) & (self.slots.len() - 1);
            }
            self.slots[at] = slot;
        }
    }

    #[inline(always)]
    pub fn signature(&self, entry: EntryId) -> &[u64] {
        let start = entry.0 as usize;
        &self.words[start..start + (self.words[start - HEADER_WORDS] >> 32) as usize]
    }

    /// How many local states have the signature.
    #[inline(always)]
    pub fn states(&self, entry: EntryId) -> u32 {
        self.words[entry.0 as usize - HEADER_WORDS] as u32
    }

    #[inline(always)]
    pub fn count_state(&mut self, entry: EntryId) {
        self.words[entry.0 as usize - HEADER_WORDS] += 1;
    }

    /// A word for the caller's use, at first 0.
    #[inline(always)]
    pub fn note(&self, entry: EntryId) -> u64 {
        self.words[entry.0 as usize - 1]
    }

    #[inline(always)]
    pub fn set_note(&mut self, entry: EntryId, note: u64) {
        self.words[entry.0 as usize - 1] = note;
    }

    pub fn entries(&self) -> impl Iterator<Item = EntryId> {
        let mut start = HEADER_WORDS;
        (0..self.entries).map(move |_| {
            let entry = EntryId(start as u32);
            start += self.signature(entry).len() + HEADER_WORDS;
            entry
        })
    }
}

/// Most signatures are too short to be worth a call to `memcmp`.
#[inline(always)]
fn is_same(one: &[u64], other: &[u64]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one == other)
}

/// The groups that one worker owns, oldest first.
pub(crate) struct Groups {
    me: WorkerId,
    owner_bits: u32,
    pub entries: Vec<EntryId>,
    clock: u64,
    /// Wherever the clock jumped: its reading, and the position in `entries`.
    jumps: Vec<(u64, usize)>,
}

impl Groups {
    pub fn new(worker: &Worker) -> Self {
        let owner_bits = worker.count().next_power_of_two().ilog2();
        Self { me: worker.id(), owner_bits, entries: Vec::new(), clock: 0, jumps: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.jumps.clear();
        self.clock = 0;
    }

    #[inline]
    pub fn owner(&self, group: GroupId) -> WorkerId {
        WorkerId((group.0 & ((1 << self.owner_bits) - 1)) as u32)
    }

    /// A new group, which is younger than `older` and is not 0.
    #[inline]
    pub fn found(&mut self, entry: EntryId, older: Option<GroupId>) -> GroupId {
        let reading = self.clock.max(older.map_or(0, |group| group.0 >> self.owner_bits)) + 1;
        if reading != self.clock + 1 {
            self.jumps.push((reading, self.entries.len()));
        }
        self.clock = reading;
        self.entries.push(entry);
        GroupId(reading << self.owner_bits | u64::from(self.me.0))
    }

    /// Where one of this worker's groups is among its entries.
    #[inline]
    pub fn position(&self, group: GroupId) -> usize {
        let reading = group.0 >> self.owner_bits;
        let jumps_before = &self.jumps[..self.jumps.partition_point(|&(jump, _)| jump <= reading)];
        let (jump, position) = jumps_before.last().copied().unwrap_or((1, 0));
        position + (reading - jump) as usize
    }
}
