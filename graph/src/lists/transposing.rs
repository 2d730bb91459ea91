//! For each number below some bound, the rows that have it as an item, in rising order.

use std::borrow::Cow;

use statemill_storage::memory;

use super::{Lengths, Lists};
use crate::Action;
use crate::actions::Actions;
use crate::chunk::CHUNK_EDGES;

impl Lists {
    pub(crate) fn transposed(&self, rows: usize) -> Self {
        transposed_with(Cow::Borrowed(self), &Actions::default(), rows, || {}).0
    }

    /// For the items that `keeps` picks by row, position and value.
    #[inline]
    pub(crate) fn transposed_where(&self, rows: usize, keeps: impl Fn(u32, usize, u32) -> bool) -> Self {
        let mut lengths = Lengths::new(rows);
        for row in 0..self.rows() {
            self.prefetch_ahead(row, |item| lengths.0.prefetch(item as usize));
            let kept = self.range(row).filter(|&position| keeps(row as u32, position, self.items[position]));
            kept.for_each(|position| lengths.count(self.items[position] as usize));
        }
        fill(Cow::Borrowed(self), lengths, keeps, |_, _| {}, &mut || {})
    }
}

/// With the action of each item. Lists that are owned are freed on the way. It calls `pause` now and then.
pub(crate) fn transposed_with(
    lists: Cow<Lists>,
    actions: &Actions,
    rows: usize,
    mut pause: impl FnMut(),
) -> (Lists, Actions) {
    let mut lengths = Lengths::new(rows);
    for items in lists.items.chunks(CHUNK_EDGES) {
        lengths.count_all(items, |&item| item);
        pause();
    }
    let mut moved = Actions::new(lists.item_count(), actions.largest());
    let transposed = match actions.largest() {
        Action::INTERNAL => fill(lists, lengths, |_, _, _| true, |_, _| {}, &mut pause),
        _ => fill(lists, lengths, |_, _, _| true, |old, new| moved.set(new, actions.get(old)), &mut pause),
    };
    moved.seal();
    (transposed, moved)
}

/// `moved` is told each item's old position and its new one.
#[inline(always)]
fn fill(
    mut lists: Cow<Lists>,
    lengths: Lengths,
    keeps: impl Fn(u32, usize, u32) -> bool,
    mut moved: impl FnMut(usize, usize),
    pause: &mut impl FnMut(),
) -> Lists {
    let (mut transposed, mut row, mut end) = (lengths.into_lists(), lists.rows(), lists.item_count());
    while end > 0 {
        let (mut filler, (starts, items)) = (transposed.filler(), lists.parts());
        let first = (end - 1) / CHUNK_EDGES * CHUNK_EDGES;
        for (position, &item) in (first..end).zip(&items[first..end]).rev() {
            // A loop over each row would end in a mispredicted branch. This one is only for empty rows.
            row -= usize::from(starts.get(row) > position as u64);
            while starts.get(row) > position as u64 {
                row -= 1;
            }
            filler.prepare(position, |position| items[position]);
            if keeps(row as u32, position, item) {
                moved(position, filler.fill(item as usize, |_| row as u32));
            }
        }
        end = first;
        // To shrink a paged array is to copy it.
        if let Cow::Owned(Lists { items, .. }) = &mut lists
            && !memory::is_paged(items)
        {
            items.truncate(end);
            items.shrink_to_fit();
        }
        pause();
    }
    transposed.seal();
    transposed
}
