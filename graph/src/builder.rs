//! Collects the edges that end at a worker, in any order, for a graph.
//!
//! They stay in memory while the budget has room. From then on they go to sorted runs on disk, and merging those gives
//! the rows in order. While they come in the order of their sources, they need no sorting at all.

mod by_source;
#[cfg(test)]
mod tests;

use std::path::Path;

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_storage::{SortedRuns, memory};

use self::by_source::{BATCH_EDGES, BySource};
use crate::chunk::{CHUNK_EDGES, Chunk, Edge, edges_of_chunk};
use crate::graph::Built;
use crate::{Action, Adjacency, Graph, LocalId, StateId};

/// A sorted run has at most so many edges.
const RUN_EDGES: usize = 2 * CHUNK_EDGES;
/// So many are held however short memory is.
const LEAST_EDGES: usize = if cfg!(test) { 2 } else { 1 << 15 };
/// At most, in a chunk and in a row.
const CHUNK_EDGE_BYTES: usize = 16;
const ROW_EDGE_BYTES: usize = 12;

/// Sorts by the target.
#[inline]
fn packed((source, action, target): Edge) -> u128 {
    u128::from(target.0) << 96 | u128::from(action.0) << 64 | u128::from(source.0)
}

#[inline]
fn unpacked(edge: u128) -> Edge {
    (StateId(edge as u64), Action((edge >> 64) as u32), LocalId((edge >> 96) as u32))
}

pub struct GraphBuilder {
    /// While there is one, it has all edges but the few in the open chunk.
    by_source: Option<BySource>,
    /// The earliest edges. While there are any, no chunk is full.
    spilled: Option<SortedRuns>,
    full: Vec<Chunk>,
    open: Chunk,
    /// The counts of edges at which a run must end, in rising order.
    marks: Vec<usize>,
    /// Where to spill, if memory has no room for so many more bytes.
    overflow: fn(usize) -> Option<&'static Path>,
}

impl Default for GraphBuilder {
    fn default() -> Self {
        Self { by_source: Some(BySource::default()), ..Self::for_rows() }
    }
}

impl GraphBuilder {
    /// One that is to end in [`into_rows`](Self::into_rows), and so gains nothing by the order of the sources.
    pub(crate) fn for_rows() -> Self {
        let (by_source, spilled, full, open, marks) = Default::default();
        Self { by_source, spilled, full, open, marks, overflow: memory::overflow }
    }

    /// It is inlined in the search's innermost loop, and so leaves all decisions to whole chunks.
    #[inline(always)]
    pub fn add_edge(&mut self, source: StateId, action: Action, target: LocalId) {
        if self.open.is_full() {
            self.make_room();
        }
        self.open.push((source, action, target));
    }

    /// Empties the open chunk into the rows by source, or else gives those up.
    fn pass_on(&mut self) {
        let Some(rows) = &mut self.by_source else { return };
        if rows.room() < self.open.len() && (self.overflow)((rows.len() + rows.growth()) * size_of::<u32>()).is_none() {
            rows.grow();
        }
        match if rows.room() < self.open.len() { 0 } else { rows.take(&self.open) } {
            taken if taken == self.open.len() => self.open.clear(),
            taken => self.move_to_chunks(taken),
        }
    }

    /// The rows by source have `taken` edges of the open chunk already.
    fn move_to_chunks(&mut self, taken: usize) {
        if let Some(rows) = self.by_source.take() {
            let latest = std::mem::take(&mut self.open);
            let edges = rows.edges_from(0).chain(latest.edges().skip(taken));
            edges.for_each(|(source, action, target)| self.add_edge(source, action, target));
        }
    }

    /// Empties the open chunk, lets it double, begins another, or spills.
    #[cold]
    fn make_room(&mut self) {
        self.pass_on();
        if self.by_source.is_some() {
            return self.open.grow(BATCH_EDGES);
        } else if !self.open.is_full() {
            return;
        }
        let length = self.open.len();
        let most = if self.spilled.is_some() { RUN_EDGES } else { edges_of_chunk(self.full.len()) };
        // There must be room left for sorting, too.
        let bytes = length * (CHUNK_EDGE_BYTES + 2 * size_of::<u128>());
        if let Some(directory) = (length > 0).then(|| (self.overflow)(bytes)).flatten() {
            self.spilled.get_or_insert_with(|| SortedRuns::new(directory));
        } else if length < most {
            return self.open.grow(LEAST_EDGES.max(2 * length));
        } else if self.spilled.is_none() {
            self.full.push(std::mem::take(&mut self.open));
            return self.open.grow(edges_of_chunk(self.full.len()));
        }
        self.spill();
        self.open.grow(LEAST_EDGES);
    }

    fn spill(&mut self) {
        let runs = self.spilled.as_mut().expect("there is a place to spill to");
        let longest = self.full.first().unwrap_or(&self.open).len();
        let mut run = memory::pinned(|| Vec::with_capacity(longest.min(RUN_EDGES)));
        for chunk in self.full.drain(..).chain([std::mem::take(&mut self.open)]) {
            let mut edges = chunk.edges().map(packed);
            while edges.len() > 0 {
                let next_mark = self.marks.get(self.marks.partition_point(|&mark| mark <= runs.len()));
                let length = next_mark.map_or(usize::MAX, |mark| mark - runs.len()).min(run.capacity());
                run.clear();
                run.extend(edges.by_ref().take(length));
                runs.add_run(&mut run);
            }
        }
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.full.iter().chain([&self.open])
    }

    fn edges_before_chunks(&self) -> usize {
        self.by_source.as_ref().map_or(0, BySource::len) + self.spilled.as_ref().map_or(0, SortedRuns::len)
    }

    pub fn edge_count(&self) -> usize {
        self.edges_before_chunks() + self.chunks().map(Chunk::len).sum::<usize>()
    }

    /// Keeps the edges so far apart from later ones, for [`edges_from`](Self::edges_from).
    pub fn mark(&mut self) {
        self.marks.push(self.edge_count());
    }

    /// In any order, the edges that were added after the first `skipped`, which is 0 or the count at a mark.
    pub fn edges_from(&self, skipped: usize) -> impl Iterator<Item = Edge> {
        assert!(skipped == 0 || self.marks.contains(&skipped), "there is a mark at {skipped} edges");
        let on_disk = self.spilled.iter().flat_map(move |runs| runs.after(skipped.min(runs.len()))).map(unpacked);
        let mut to_skip = skipped.saturating_sub(self.edges_before_chunks());
        let by_source = self.by_source.iter().flat_map(move |rows| rows.edges_from(skipped.min(rows.len())));
        by_source.chain(on_disk).chain(self.chunks().flat_map(move |chunk| {
            let first = to_skip.min(chunk.len());
            to_skip -= first;
            (first..chunk.len()).map(|edge| chunk.edge(edge))
        }))
    }

    /// The graph of this worker's `states` states. `atoms` has, for each atom, the states where it holds.
    pub fn finish(
        mut self,
        worker: &mut Worker,
        states: usize,
        initial: Vec<LocalId>,
        atoms: Vec<FixedBitSet>,
    ) -> Graph {
        self.pass_on();
        if worker.count() > 1 {
            self.move_to_chunks(0);
        }
        let edges = self.edge_count();
        let built = if worker.any(self.spilled.is_some() || self.overflow_of_rows(states, edges).is_some()) {
            Built::Predecessors(self.into_rows(states))
        } else if let Some(rows) = self.by_source {
            Built::Successors(rows.into_successors(states))
        } else {
            self.full.push(self.open);
            Built::Unsorted(self.full)
        };
        Graph::new(worker, [states, edges], initial, atoms, built)
    }

    /// Where to sort rows that would be paged, and so are not to be filled at random.
    pub(crate) fn overflow_of_rows(&self, states: usize, edges: usize) -> Option<&'static Path> {
        (edges > LEAST_EDGES).then(|| (self.overflow)(states * size_of::<u32>() + edges * ROW_EDGE_BYTES))?
    }

    pub(crate) fn into_rows(mut self, states: usize) -> Adjacency {
        self.move_to_chunks(0);
        let edges = self.edge_count();
        if let Some(directory) = self.overflow_of_rows(states, edges) {
            self.spilled.get_or_insert_with(|| SortedRuns::new(directory));
        }
        if self.spilled.is_some() {
            self.marks.clear();
            self.spill();
        }
        if let Some(runs) = self.spilled {
            return Adjacency::of_sorted(states, edges, runs.into_sorted().map(unpacked));
        }
        self.full.push(self.open);
        Adjacency::of_chunks(states, self.full)
    }
}
