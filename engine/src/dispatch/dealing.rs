//! The loop that deals records into trays, by the owners of their states.

use std::hint::select_unpredictable;

use statemill_cluster::WorkerId;
use statemill_storage::Width;

use crate::ownership::owner;

/// Calls `put` with each record, its owner, and that worker's entry in `places`. `put` gives the next entry, and whether
/// to stop. If it stops, the rest of the records are given back.
#[inline(always)]
pub(super) fn deal<'a>(
    width: impl Width,
    stride: usize,
    places: &mut [usize],
    mut records: &'a [u64],
    mut put: impl FnMut(&[u64], WorkerId, usize) -> (usize, bool),
) -> Option<&'a [u64]> {
    let mut stops = false;
    // Among two, every other record would wait for the store of the one before. So their places stay in registers.
    if let [first, second] = places {
        let (mut low, mut high, mut next);
        (low, high) = (*first, *second);
        while !stops && let Some(record) = records.split_off(..stride) {
            let to = owner(&record[..width.words()], 2);
            (next, stops) = put(record, to, select_unpredictable(to.0 == 0, low, high));
            (low, high) = (select_unpredictable(to.0 == 0, next, low), select_unpredictable(to.0 == 0, high, next));
        }
        (*first, *second) = (low, high);
    } else {
        while !stops && let Some(record) = records.split_off(..stride) {
            let to = owner(&record[..width.words()], places.len());
            (places[to.index()], stops) = put(record, to, places[to.index()]);
        }
    }
    stops.then_some(records)
}
