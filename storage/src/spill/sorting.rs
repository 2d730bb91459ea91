//! The order of records on disk: by their first word, then their second, and so on. Padding with zeros keeps it.

use std::cmp::Ordering;

use crate::HugeVec;

/// Longer records are sorted through their positions.
const MOVED_WORDS: usize = 6;

/// The memory that sorting takes for each record.
pub(super) fn record_bytes(stride: usize) -> usize {
    size_of::<u64>() * stride + if stride > MOVED_WORDS { size_of::<u32>() } else { 0 }
}

/// Compares as many words as the shorter has, without a branch.
#[inline(always)]
pub(super) fn is_less(one: &[u64], other: &[u64]) -> bool {
    one.iter().zip(other).rev().fold(false, |is_less, (one, other)| (one < other) | ((one == other) & is_less))
}

pub(super) fn sort_records(records: &mut [u64], stride: usize) {
    match stride {
        _ if records.len() <= stride => {}
        1 => records.sort_unstable(),
        2 => sort_moving::<2>(records),
        3 => sort_moving::<3>(records),
        4 => sort_moving::<4>(records),
        5 => sort_moving::<5>(records),
        MOVED_WORDS => sort_moving::<MOVED_WORDS>(records),
        _ => sort_by_position(records, stride),
    }
}

fn sort_moving<const STRIDE: usize>(records: &mut [u64]) {
    records.as_chunks_mut::<STRIDE>().0.sort_unstable_by(|one, other| {
        if is_less(one, other) { Ordering::Less } else { is_less(other, one).cmp(&false) }
    });
}

fn sort_by_position(records: &mut [u64], stride: usize) {
    let span = |position: usize| position * stride..(position + 1) * stride;
    let mut order = HugeVec::<u32>::zeros(records.len() / stride);
    order.iter_mut().zip(0..).for_each(|(entry, position)| *entry = position);
    order.sort_unstable_by_key(|&position| &records[span(position as usize)]);
    let mut first = vec![0; stride];
    for start in 0..order.len() {
        first.copy_from_slice(&records[span(start)]);
        let mut hole = start;
        loop {
            let from = std::mem::replace(&mut order[hole], hole as u32) as usize;
            if from == start {
                break records[span(hole)].copy_from_slice(&first);
            }
            records.copy_within(span(from), span(hole).start);
            hole = from;
        }
    }
}
