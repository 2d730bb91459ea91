//! The order of records on disk: by their first word, then their second, and so on. Padding with zeros keeps it.

use std::cmp::Ordering;
use std::ops::Range;

use super::coding::Shape;
use crate::{HugeVec, Width};

/// Longer records are sorted through their positions.
const MOVED_WORDS: usize = 6;

/// The memory that sorting takes for each record, beside the record itself.
pub(super) fn spare_bytes(stride: usize) -> usize {
    if stride > MOVED_WORDS { size_of::<u32>() } else { 0 }
}

/// Compares as many words as the shorter has, without a branch.
#[inline(always)]
pub(super) fn is_less(one: &[u64], other: &[u64]) -> bool {
    let joined = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
    if let (&[one_high, one_low], &[other_high, other_low]) = (one, other) {
        return joined(one_high, one_low) < joined(other_high, other_low);
    }
    one.iter().zip(other).rev().fold(false, |is_less, (one, other)| (one < other) | ((one == other) & is_less))
}

/// The first number from `start` on that `is_past`, as all later ones are. It is found sooner if it is near.
#[inline(always)]
pub(super) fn first_past(start: usize, is_past: impl Fn(usize) -> bool) -> usize {
    let (mut first, mut step) = (start, 1);
    while !is_past(first + step - 1) {
        (first, step) = (first + step, 2 * step);
    }
    while step > 1 {
        step /= 2;
        first += std::hint::select_unpredictable(is_past(first + step - 1), 0, step);
    }
    first
}

/// Moves those of the `sought` words of `records` that `held` lacks to `absent` and on, and gives their end. Both are
/// sorted. If states are numbered, `found` gets the last word of each of the others, and its number.
#[inline(always)]
pub(super) fn strike_held(
    width: impl Width,
    shape: Shape,
    held: &[u64],
    records: &mut [u64],
    sought: Range<usize>,
    mut absent: usize,
    found: &mut impl FnMut(u64, u64),
) -> usize {
    let (words, stride) = (width.words(), shape.stride());
    let (state_at, mut at) = (|at: usize| held.get(at * stride..at * stride + words), 0);
    for start in sought.step_by(stride) {
        let state = &records[start..][..words];
        at = first_past(at, |at| state_at(at).is_none_or(|held| !is_less(held, state)));
        if state_at(at).is_none_or(|held| is_less(state, held)) {
            records.copy_within(start..start + words, absent);
            records[absent + stride - 1] = records[start + stride - 1];
            absent += stride;
        } else if shape.is_numbered {
            found(records[start + words], held[at * stride + words]);
        }
    }
    absent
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
