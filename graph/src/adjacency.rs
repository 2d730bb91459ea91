//! The edges at each of a worker's states, in compressed rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::actions::Actions;
use crate::chunk::{Chunk, Edge};
use crate::lists::{Lengths, transposed_with};
use crate::lts::Directory;
use crate::{Action, Lists, LocalId, NarrowVec, Near, StateId};

/// In a longer row, repeats are found by sorting.
const SHORT_ROW: usize = 16;

/// Edges in one direction. An edge is known by its position, which further columns can be indexed by.
#[derive(Clone, Debug)]
pub struct Adjacency {
    /// The low half of each neighbour. On a worker that is alone, an [`Lts`](crate::Lts) shares them.
    pub(crate) rows: Arc<Lists>,
    high_halves: HighHalves,
    pub(crate) actions: Actions,
}

/// The successors as an [`Lts`](crate::Lts) has them. The rows are shared with it, and the actions are a copy.
#[derive(Debug)]
pub(crate) struct NumberedRows {
    pub rows: Arc<Lists>,
    pub actions: Actions,
    pub directory: Directory,
}

/// Empty until a neighbour needs one.
#[derive(Clone, Debug, Default)]
struct HighHalves(Vec<u32>);

impl HighHalves {
    /// Keeps the high half of one of so many edges, and gives the low half.
    #[inline(always)]
    fn split(&mut self, edge: usize, edges: usize, neighbour: StateId) -> u32 {
        if neighbour.0 >> 32 != 0 {
            self.0.resize(edges, 0);
            self.0[edge] = (neighbour.0 >> 32) as u32;
        }
        neighbour.0 as u32
    }

    #[inline(always)]
    fn joined(&self, edge: usize, low_half: u32) -> StateId {
        StateId(self.0.get(edge).map_or(0, |&half| u64::from(half) << 32) | u64::from(low_half))
    }
}

impl Adjacency {
    fn new(rows: Lists, high_halves: HighHalves, actions: Actions) -> Self {
        rows.seal();
        actions.seal();
        statemill_storage::memory::seal(&high_halves.0);
        Self { rows: Arc::new(rows), high_halves, actions }
    }

    /// On a worker that is alone.
    pub(crate) fn of_rows(rows: Lists, actions: Actions) -> Self {
        Self::new(rows, HighHalves::default(), actions)
    }

    /// Undoes [`into_numbered`](Self::into_numbered).
    pub(crate) fn of_numbered(NumberedRows { rows, actions, directory }: NumberedRows) -> Self {
        let (edges, mut high_halves) = (rows.item_count(), HighHalves::default());
        let mut rows = Arc::unwrap_or_clone(rows);
        for (edge, item) in rows.parts_mut().1.iter_mut().enumerate() {
            *item = high_halves.split(edge, edges, directory.id(Near(*item)));
        }
        Self::new(rows, high_halves, actions)
    }

    /// From at most so many edges in the order of their rows. Every array is written from its start to its end.
    pub(crate) fn of_sorted(states: usize, most_edges: usize, edges: impl Iterator<Item = Edge>) -> Self {
        let mut rows = RowWriter::new(states, most_edges);
        for (neighbour, action, state) in edges {
            (rows.starts.len()..=state.index()).for_each(|_| rows.begin_row());
            rows.add(action, neighbour);
        }
        assert!(rows.starts.len() <= states, "every edge is at a state");
        (rows.starts.len()..states).for_each(|_| rows.begin_row());
        rows.finish()
    }

    /// Each row keeps the order of its edges.
    pub(crate) fn of_chunks(states: usize, chunks: Vec<Chunk>) -> Self {
        let mut lengths = Lengths::new(states);
        chunks.iter().for_each(|chunk| chunk.count_rows(&mut lengths));
        let mut filler = RowFiller::new(lengths);
        chunks.into_iter().rev().for_each(|chunk| filler.add_all(chunk.len(), |position| chunk.edge(position)));
        filler.finish()
    }

    /// These edges together with at most so many more, each once. `more` gives those of a state.
    #[inline]
    pub fn joined_with<More: ExactSizeIterator<Item = (Action, StateId)>>(
        &self,
        most_more: usize,
        mut more: impl FnMut(LocalId) -> More,
    ) -> Self {
        let (mut rows, mut row) = (RowWriter::new(self.rows.rows(), self.edge_count() + most_more), Vec::new());
        for state in (0..self.rows.rows() as u32).map(LocalId) {
            let (more, own) = (more(state), self.edges(state));
            let is_short = more.len() + own.len() <= SHORT_ROW;
            let own = own.map(|edge| (self.action(edge), self.neighbour(edge)));
            rows.begin_row();
            if is_short {
                let (start, mut taken) = (rows.items.len(), [0; 4]);
                for edge in more {
                    rows.add_once(edge, start, &mut taken);
                }
                for edge in own {
                    rows.add_once(edge, start, &mut taken);
                }
            } else {
                row.extend(more.chain(own));
                row.sort_unstable();
                row.dedup();
                row.drain(..).for_each(|(action, neighbour)| rows.add(action, neighbour));
            }
        }
        rows.finish()
    }

    /// The rows with a number in the place of each neighbour, and their actions.
    pub(crate) fn into_numbered(self, number: impl Fn(StateId) -> u32) -> (Arc<Lists>, Actions) {
        let mut rows = Arc::unwrap_or_clone(self.rows);
        let items = rows.parts_mut().1.iter_mut().enumerate();
        items.for_each(|(edge, item)| *item = number(self.high_halves.joined(edge, *item)));
        (rows.into(), self.actions)
    }

    /// The other direction, on a worker that is alone. Rows that nothing else holds are freed on the way. It calls `pause`
    /// now and then.
    pub(crate) fn transposed(edges: Cow<Self>, pause: impl FnMut()) -> Self {
        let states = edges.rows.rows();
        let (rows, actions) = match edges {
            Cow::Owned(Self { rows, actions, .. }) if Arc::strong_count(&rows) == 1 => {
                transposed_with(Cow::Owned(Arc::unwrap_or_clone(rows)), &actions, states, pause)
            }
            shared => transposed_with(Cow::Borrowed(&shared.rows), &shared.actions, states, pause),
        };
        Self::of_rows(rows, actions)
    }

    #[inline]
    pub fn edges(&self, state: LocalId) -> Range<usize> {
        self.rows.range(state.index())
    }

    #[inline]
    pub fn neighbour(&self, edge: usize) -> StateId {
        self.high_halves.joined(edge, self.rows.item(edge))
    }

    /// Starts loading what [`edges`](Self::edges) reads.
    #[inline]
    pub fn prefetch_edges(&self, state: LocalId) {
        self.rows.prefetch_start(state.index());
    }

    /// Starts loading the first neighbours, and so is best called a while after [`prefetch_edges`](Self::prefetch_edges).
    #[inline]
    pub fn prefetch_neighbours(&self, state: LocalId) {
        self.rows.prefetch_items(state.index());
    }

    #[inline]
    pub fn action(&self, edge: usize) -> Action {
        self.actions.get(edge)
    }

    /// With repeats, and in an order that depends on timing.
    #[inline]
    pub fn neighbours(&self, state: LocalId) -> impl ExactSizeIterator<Item = StateId> + '_ {
        self.edges(state).map(|edge| self.neighbour(edge))
    }

    pub(crate) fn rename_actions(&mut self, names: &[Action]) {
        if self.actions.largest() != Action::INTERNAL {
            (0..self.edge_count()).for_each(|edge| self.actions.set(edge, names[self.action(edge).0 as usize]));
            self.actions.seal();
        }
    }

    pub fn edge_count(&self) -> usize {
        self.rows.item_count()
    }
}

/// Writes rows one after the other.
struct RowWriter {
    starts: NarrowVec,
    items: Vec<u32>,
    high_halves: HighHalves,
    actions: Actions,
    most_edges: usize,
}

impl RowWriter {
    fn new(states: usize, most_edges: usize) -> Self {
        let (starts, items) = (NarrowVec::with_capacity(states + 1), Vec::with_capacity(most_edges));
        let actions = Actions::new(most_edges, Action::INTERNAL);
        Self { starts, items, high_halves: HighHalves::default(), actions, most_edges }
    }

    #[inline(always)]
    fn begin_row(&mut self) {
        self.starts.push(self.items.len() as u64);
    }

    #[inline(always)]
    fn add(&mut self, action: Action, neighbour: StateId) {
        let edge = self.items.len();
        self.items.push(self.high_halves.split(edge, self.most_edges, neighbour));
        self.actions.set(edge, action);
    }

    /// For a row that begins at `start`. Its edges have each taken a bit, and only one whose bit is taken can be a repeat.
    #[inline(always)]
    fn add_once(&mut self, (action, neighbour): (Action, StateId), start: usize, taken: &mut [u64; 4]) {
        let hash = (neighbour.0 ^ u64::from(action.0) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56;
        let (word, bit) = (&mut taken[hash as usize / 64], 1 << (hash % 64));
        if *word & bit == 0 || !self.has(start, action, neighbour) {
            *word |= bit;
            self.add(action, neighbour);
        }
    }

    /// Whether the edge is among those from this position on.
    #[inline(never)]
    fn has(&self, start: usize, action: Action, neighbour: StateId) -> bool {
        let is_it =
            |edge| self.high_halves.joined(edge, self.items[edge]) == neighbour && self.actions.get(edge) == action;
        (start..self.items.len()).any(is_it)
    }

    fn finish(mut self) -> Adjacency {
        self.begin_row();
        self.items.shrink_to_fit();
        self.actions.resize(self.items.len());
        Adjacency::new(Lists::from_parts(self.starts, self.items), self.high_halves, self.actions)
    }
}

/// Fills rows whose lengths are known, in any order.
pub(crate) struct RowFiller {
    rows: Lists,
    high_halves: HighHalves,
    actions: Actions,
}

impl RowFiller {
    pub fn new(lengths: Lengths) -> Self {
        let rows = lengths.into_lists();
        Self { actions: Actions::new(rows.item_count(), Action::INTERNAL), rows, high_halves: HighHalves::default() }
    }

    /// So many edges, from the last to the first.
    #[inline]
    pub fn add_all(&mut self, edges: usize, edge: impl Fn(usize) -> Edge) {
        let (count, mut rows) = (self.rows.item_count(), self.rows.filler());
        for position in (0..edges).rev() {
            rows.prepare(position, |position| edge(position).2.0);
            let (neighbour, action, state) = edge(position);
            self.actions.set(rows.fill(state.index(), |edge| self.high_halves.split(edge, count, neighbour)), action);
        }
    }

    pub fn finish(self) -> Adjacency {
        Adjacency::new(self.rows, self.high_halves, self.actions)
    }
}
