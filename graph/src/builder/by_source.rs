//! Edges that come in the order of their sources, as those of a search on one worker do. They are rows of successors
//! as they stand, and take half the room of a chunk's.
//!
//! A few may come late, like those of states that waited for a wider layout.

use crate::actions::Actions;
use crate::chunk::{CHUNK_EDGES, Chunk, Edge};
use crate::{Action, Adjacency, Lists, LocalId, NarrowVec, StateId};

/// Edges are taken at most so many at a time.
pub(super) const BATCH_EDGES: usize = if cfg!(test) { 6 } else { 1 << 9 };
/// So many edges may be late, and so many sources without an edge, however few edges there are.
const SLACK: usize = if cfg!(test) { 4 } else { 1 << 12 };
/// Beyond that, one edge in so many may be late.
const LATE_SHARE: usize = 16;

#[derive(Default)]
pub(super) struct BySource {
    /// Of each row up to the latest source's.
    starts: NarrowVec,
    targets: Vec<u32>,
    /// As long as there is room.
    actions: Actions,
    room: usize,
    /// Each after the number of all edges that came before it.
    late: Vec<(usize, Edge)>,
}

impl BySource {
    pub fn len(&self) -> usize {
        self.targets.len() + self.late.len()
    }

    /// For how many more edges.
    pub fn room(&self) -> usize {
        self.room - self.targets.len()
    }

    /// For how many more edges [`grow`](Self::grow) makes room.
    pub fn growth(&self) -> usize {
        if self.room < CHUNK_EDGES { self.room.max(BATCH_EDGES) } else { (self.room / 8).next_multiple_of(CHUNK_EDGES) }
    }

    pub fn grow(&mut self) {
        self.room += self.growth();
        self.targets.reserve_exact(self.room - self.targets.len());
        self.actions.resize(self.room);
    }

    /// Takes a batch that it has room for, until edges are too far from being in order. Says how many it took.
    pub fn take(&mut self, batch: &Chunk) -> usize {
        let mut taken = 0;
        loop {
            taken += batch.plain_pairs().map_or(0, |pairs| self.take_in_turn(&pairs[taken..]));
            if taken == batch.len() || !self.push(batch.edge(taken)) {
                return taken;
            }
            taken += 1;
        }
    }

    /// Takes edges while each has the latest source or the next, with no branch on which.
    fn take_in_turn(&mut self, pairs: &[[u32; 2]]) -> usize {
        let Some(mut latest) = (self.starts.len() as u64).checked_sub(1) else { return 0 };
        let (mut firsts, mut rows, mut taken) = ([0u16; BATCH_EDGES], 0, 0);
        for &[_, source] in pairs {
            let step = u64::from(source).wrapping_sub(latest);
            if step > 1 {
                break;
            }
            firsts[rows] = taken as u16;
            (latest, rows, taken) = (source.into(), rows + step as usize, taken + 1);
        }
        let before = self.targets.len() as u64;
        firsts[..rows].iter().for_each(|&first| self.starts.push(before + u64::from(first)));
        self.targets.extend(pairs[..taken].iter().map(|&[target, _]| target));
        taken
    }

    #[inline(always)]
    fn push(&mut self, edge @ (source, action, target): Edge) -> bool {
        let (rows, position) = (self.starts.len() as u64, self.targets.len());
        if source.0 == rows {
            self.starts.push(position as u64);
        } else if rows.checked_sub(1) != Some(source.0) {
            return self.push_out_of_turn(edge);
        }
        self.targets.push(target.0);
        if action != Action::INTERNAL {
            self.actions.set(position, action);
        }
        true
    }

    #[inline(never)]
    fn push_out_of_turn(&mut self, edge @ (source, ..): Edge) -> bool {
        if source.0 < self.starts.len() as u64 {
            let has_room = self.late.len() < SLACK + self.targets.len() / LATE_SHARE;
            has_room.then(|| self.late.push((self.len(), edge)));
            return has_room;
        }
        // A search has found each source by an edge, but for the initial ones.
        if source.0 > (self.len() + SLACK) as u64 {
            return false;
        }
        (self.starts.len() as u64..source.0).for_each(|_| self.starts.push(self.targets.len() as u64));
        self.push(edge)
    }

    /// In the order in which they came, without the first `skipped`.
    pub fn edges_from(&self, skipped: usize) -> impl Iterator<Item = Edge> {
        let earlier_late = self.late.partition_point(|&(before, _)| before < skipped);
        let (mut late, mut position) = (self.late[earlier_late..].iter().peekable(), skipped - earlier_late);
        let mut rows_begun = 0;
        (skipped..self.len()).map(move |number| {
            if let Some(&(_, edge)) = late.next_if(|&&(before, _)| before == number) {
                return edge;
            }
            while rows_begun < self.starts.len() && self.starts.get(rows_begun) <= position as u64 {
                rows_begun += 1;
            }
            position += 1;
            (StateId(rows_begun as u64 - 1), self.actions.get(position - 1), LocalId(self.targets[position - 1]))
        })
    }

    /// For a worker that is alone.
    pub fn into_successors(mut self, states: usize) -> Adjacency {
        assert!(self.starts.len() <= states, "every edge is at a state");
        let (rows_begun, edges) = (self.starts.len(), self.len());
        self.starts.resize(states + 1);
        (rows_begun..=states).for_each(|row| self.starts.set(row, self.targets.len() as u64));
        self.actions.resize(edges);
        self.insert_late();
        self.targets.shrink_to_fit();
        Adjacency::of_rows(Lists::from_parts(self.starts, self.targets), self.actions)
    }

    /// From the last to the first, so that each other edge moves once.
    fn insert_late(&mut self) {
        let Self { starts, targets, actions, late, .. } = self;
        late.sort_unstable_by_key(|&(before, (source, ..))| (source, before));
        let (mut unmoved_rows, mut unmoved_edges) = (starts.len(), targets.len());
        targets.reserve_exact(late.len());
        targets.resize(unmoved_edges + late.len(), 0);
        for (earlier, &(_, (source, action, target))) in late.iter().enumerate().rev() {
            let (next_row, shift) = (source.0 as usize + 1, earlier + 1);
            let end = if next_row < unmoved_rows { starts.get(next_row) as usize } else { unmoved_edges };
            (next_row..unmoved_rows).for_each(|row| starts.set(row, starts.get(row) + shift as u64));
            targets.copy_within(end..unmoved_edges, end + shift);
            actions.copy_within(end..unmoved_edges, end + shift);
            targets[end + earlier] = target.0;
            actions.set(end + earlier, action);
            (unmoved_rows, unmoved_edges) = (next_row, end);
        }
    }
}
