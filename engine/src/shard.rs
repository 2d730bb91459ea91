//! The states that a worker owns, and the edges that end in them. They start in a table, and move to disk for good
//! when that would outgrow the worker's room. A state keeps its number.

use statemill_graph::{Action, GraphBuilder, LocalId, StateId};
use statemill_storage::{SpilledSet, StateLog, StateTable, WORD_BITS, with_width};

use crate::Room;
use crate::sieve::NumberingSieve;
use crate::stepper::Tags;

/// The most records that a worker makes in one superstep.
const MOST_IN_SLICE: usize = 1 << 20;
/// The room for arrivals holds at least this many slices of them.
const SLICES_IN_ROOM: usize = 32;

/// States by number.
#[allow(clippy::large_enum_variant, reason = "a worker has one, and reads its table in the hottest loops")]
pub(crate) enum States {
    Table(StateTable),
    Spilled(Box<SpilledSet>),
    /// What is left of a spilled set when the search is over.
    Log(Box<StateLog>),
}

macro_rules! wherever {
    ($states:expr, |$kept:ident| $body:expr) => {
        match $states {
            States::Table($kept) => $body,
            States::Spilled(set) => {
                let $kept = set.log();
                $body
            }
            States::Log($kept) => $body,
        }
    };
}

impl States {
    #[inline(always)]
    pub fn words(&self) -> usize {
        wherever!(self, |kept| kept.words())
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        wherever!(self, |kept| kept.len())
    }

    #[inline(always)]
    pub fn read(&self, number: u32, state: &mut [u64]) {
        wherever!(self, |kept| kept.read(number, state));
    }

    /// Frees what only finding duplicates needs.
    pub fn retired(self) -> Self {
        match self {
            Self::Table(mut table) => {
                table.drop_index();
                Self::Table(table)
            }
            Self::Spilled(set) => Self::Log(Box::new(set.into_log())),
            Self::Log(_) => self,
        }
    }
}

pub(crate) struct Shard<'g> {
    /// On disk, it lacks the arrivals since the last [`sift`](Self::sift). So do the edges.
    pub states: States,
    pub edges: Option<GraphBuilder>,
    pub tags: Tags,
    sieve: NumberingSieve,
    room: Option<&'g Room>,
}

#[inline(always)]
fn add_edge(edges: &mut GraphBuilder, tags: &[u64], target: u32) {
    let action = tags.get(1).map_or(Action::INTERNAL, |&action| Action(action as u32));
    edges.add_edge(StateId(tags[0]), action, LocalId(target));
}

impl<'g> Shard<'g> {
    pub fn new(words: usize, tags: Tags, room: Option<&'g Room>) -> Self {
        let edges = (tags != Tags::None).then(GraphBuilder::default);
        Self { states: States::Table(StateTable::new(words)), edges, tags, sieve: NumberingSieve::new(), room }
    }

    /// Starts again with states of `words` words.
    pub fn reset(&mut self, words: usize) {
        *self = Self::new(words, self.tags, self.room);
    }

    pub fn receive(&mut self, records: &[u64]) {
        let stride = self.states.words() + self.tags as usize;
        if !self.has_room_for(records.len() / stride) {
            self.make_room();
        }
        match (&mut self.states, &mut self.edges) {
            (States::Table(table), None) => table.insert_batch(records, stride, |_, _| {}),
            (States::Table(table), Some(edges)) => {
                let add = |tags: &[u64], target| add_edge(edges, tags, target);
                with_width!(table.words(), |width| self.sieve.insert_batch(width, table, records, stride, add));
            }
            (States::Spilled(set), _) => set.receive(records),
            (States::Log(_), _) => unreachable!("the search is over"),
        }
    }

    /// Receives bare states, and adds a word to `news` for every 64 of them, with a bit set for each that is new. On disk
    /// it cannot tell, and sets none.
    pub fn receive_telling(&mut self, states: &[u64], news: &mut Vec<u64>) {
        let count = states.len() / self.states.words();
        let has_room = self.has_room_for(count);
        match &mut self.states {
            States::Table(table) if has_room => table.insert_telling(states, news),
            _ => {
                self.receive(states);
                news.resize(news.len() + count.div_ceil(WORD_BITS), 0);
            }
        }
    }

    /// Adds states that are known to be new, each followed by one word, and calls `added` with that and the state's
    /// number. [`end_adding`](Self::end_adding) must come before anything is received.
    pub fn add(&mut self, records: &[u64], mut added: impl FnMut(u64, u32)) {
        let words = self.states.words();
        if !self.is_spilled() && !self.has_room_for(records.len() / (words + 1)) {
            self.make_room();
        }
        for record in records.chunks_exact(words + 1) {
            added(record[words], self.states.len() as u32);
            match &mut self.states {
                States::Table(table) => table.add_new(&record[..words]),
                States::Spilled(set) => set.add(&record[..words]),
                States::Log(_) => unreachable!("the search is over"),
            }
        }
    }

    pub fn end_adding(&mut self) {
        if let States::Spilled(set) = &mut self.states {
            set.flush_added();
        }
    }

    /// Gives every arrival its number.
    pub fn sift(&mut self) {
        if let States::Spilled(set) = &mut self.states {
            set.sift(|tags, target| add_edge(self.edges.as_mut().expect("only edges have tags"), tags, target));
        }
    }

    /// How many records to make in one superstep: few enough that all workers can make room at the same time. One that
    /// did so alone would hold up the others, and then be held up by each of them.
    pub fn slice(&self) -> usize {
        let bytes = match (self.room, &self.states) {
            (None, _) => return MOST_IN_SLICE,
            (Some(room), States::Table(_)) => room.memory,
            (Some(room), _) => SpilledSet::window_bytes(room.memory),
        };
        // In the table and while being sorted, and in the index.
        let record_bytes = size_of::<u64>() * (2 * (self.states.words() + self.tags as usize) + 2);
        (bytes / record_bytes / SLICES_IN_ROOM).clamp(1, MOST_IN_SLICE)
    }

    /// Whether the rest of this superstep and the next might not fit.
    pub fn is_tight(&self) -> bool {
        !self.has_room_for(3 * self.slice())
    }

    /// Likewise for the table, beside so many bytes and what those grow by in a superstep. On disk, it always is.
    pub fn is_tight_beside(&self, bytes: usize) -> bool {
        let growth = 4 * self.slice() * self.states.words() * size_of::<u64>();
        !self.has_table_room_for(3 * self.slice(), bytes + growth)
    }

    pub fn table(&mut self) -> Option<&mut StateTable> {
        if let States::Table(table) = &mut self.states { Some(table) } else { None }
    }

    pub fn is_spilled(&self) -> bool {
        !matches!(self.states, States::Table(_))
    }

    /// Whether the index would have to be rebuilt for so many more states.
    pub fn outgrows_index(&self, more: usize) -> bool {
        matches!(&self.states, States::Table(table) if more > table.spare_entries())
    }

    /// Rebuilds it ahead of need, if there is room for that beside so many bytes.
    pub fn grow_index(&mut self, beside: usize) {
        let States::Table(table) = &self.states else { return };
        let more = (table.spare_entries() + 1).min(StateTable::MAX_STATES - table.len());
        if self.has_table_room_for(more, beside)
            && let States::Table(table) = &mut self.states
        {
            table.reserve(more);
        }
    }

    fn has_room_for(&self, arrivals: usize) -> bool {
        match &self.states {
            States::Spilled(set) => set.has_room_for(arrivals),
            _ => self.has_table_room_for(arrivals, 0),
        }
    }

    fn has_table_room_for(&self, arrivals: usize, beside: usize) -> bool {
        let States::Table(table) = &self.states else { return false };
        self.room.is_none_or(|room| table.bytes_with(arrivals) + beside <= room.memory)
    }

    #[cold]
    pub fn make_room(&mut self) {
        self.sift();
        match (self.room, &mut self.states) {
            (Some(Room { memory, work_dir }), States::Table(table)) => {
                let table = std::mem::replace(table, StateTable::new(1));
                self.states = States::Spilled(Box::new(SpilledSet::new(table, self.tags as usize, *memory, work_dir)));
            }
            (_, States::Spilled(set)) => set.flush(),
            _ => {}
        }
    }

    /// Pads every state with zeros to `words` words, beside so many bytes.
    pub fn widen(&mut self, words: usize, beside: usize) {
        self.sift();
        // A table is copied to be widened, and the copy may be twice as large.
        if let (Some(room), States::Table(table)) = (self.room, &self.states)
            && 3 * table.bytes_with(0) + beside > room.memory
        {
            self.make_room();
        }
        match &mut self.states {
            States::Table(table) => table.widen(words),
            States::Spilled(set) => set.widen(words),
            States::Log(_) => unreachable!("the search is over"),
        }
    }
}
