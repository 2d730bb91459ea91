//! Signs the states that are due, each after its inert successors.
//!
//! The orders of all workers are parts of one. So a worker that meets an unsigned ghost only has to wait for the next
//! superstep, and some other worker gets on meanwhile.

use std::hint::select_unpredictable;

use statemill_cluster::Worker;
use statemill_graph::{Courier, LocalId, Lts, Near, Rows, STEP_STATES, hear_stop};
use statemill_storage::prefetch;

use super::census::Census;
use super::{BLOCK, DIVERGES, FIRST_EXIT, UNSIGNED};

/// States are taken from the order this many at a time, so that their cache misses overlap.
const BATCH: usize = if cfg!(debug_assertions) { 16 } else { 256 };

/// Counts the signatures in `census`, tells the ghosts, and gives the number of supersteps. Collective.
pub(super) fn sweep(
    worker: &mut Worker,
    lts: &Lts,
    mut order: &[LocalId],
    divergence: bool,
    words: &mut [u32],
    census: &mut Census,
) -> u64 {
    let (of_loop, mut supersteps) = (if divergence { DIVERGES } else { 0 }, 0);
    let (mut batch, mut left, mut signed) = ([LocalId(0); BATCH], 0..0, Vec::new());
    loop {
        let mut taken = 0;
        while signed.len() < STEP_STATES && taken < 8 * STEP_STATES && !(left.is_empty() && order.is_empty()) {
            if left.is_empty() {
                let states = order.split_off(..order.len().min(BATCH)).expect("it has so many");
                (left, taken) = (0..pick_due(states, words, &mut batch), taken + states.len());
            }
            let states = &batch[left.clone()];
            let done = match lts.rows().plain() {
                Some(rows) => sign(states, rows, of_loop, words, census),
                None => sign(states, lts.rows(), of_loop, words, census),
            };
            signed.extend_from_slice(&states[..done]);
            left.start += done;
            if done < states.len() {
                break;
            }
        }
        let (got_on, is_unfinished) = (taken + signed.len() > 0, !left.is_empty() || !order.is_empty());
        let [got_on, unfinished] = tell(worker, lts, &signed, words, [got_on, is_unfinished].map(u64::from));
        signed.clear();
        supersteps += 1;
        if unfinished == 0 {
            return supersteps;
        }
        assert!(got_on > 0, "inert steps have no cycles");
        hear_stop(worker);
    }
}

/// Puts those that are due at the start of `batch`, and gives their number.
#[inline(always)]
fn pick_due(states: &[LocalId], words: &[u32], batch: &mut [LocalId; BATCH]) -> usize {
    let mut due = 0;
    for &state in states {
        batch[due % BATCH] = state;
        due += usize::from(words[state.index()] & UNSIGNED != 0);
    }
    due
}

/// Goes as far as the first state with an unsigned inert successor, and gives the number that it has signed.
#[inline(always)]
fn sign(states: &[LocalId], rows: Rows, of_loop: u32, words: &mut [u32], census: &mut Census) -> usize {
    let (first_word, mut done, mut is_held_up) = (words.as_ptr(), 0, false);
    rows.visit(
        states,
        |near| prefetch(first_word.wrapping_add(near.index())),
        #[inline(always)]
        |state| {
            if is_held_up {
                return;
            }
            let own = words[state.index()] & BLOCK;
            // This is what a self-loop reads.
            words[state.index()] = own | of_loop;
            let mut word = own;
            rows.steps_in_fours(
                state,
                #[inline(always)]
                |steps| {
                    for (_, target) in steps {
                        let offered = words[target.index()];
                        word |= select_unpredictable(offered & BLOCK == own, offered, exit(offered));
                    }
                },
            );
            is_held_up = word & UNSIGNED != 0;
            if is_held_up {
                words[state.index()] = own | UNSIGNED;
            } else {
                words[state.index()] = word;
                census.add(word, 1);
                done += 1;
            }
        },
    );
    done
}

/// The bit for a step out of a block, to a state with this word.
#[inline(always)]
fn exit(word: u32) -> u32 {
    (1 << FIRST_EXIT) << (word & BLOCK)
}

/// Ends a superstep in which these states were signed.
fn tell(worker: &mut Worker, lts: &Lts, signed: &[LocalId], words: &mut [u32], tally: [u64; 2]) -> [u64; 2] {
    if worker.count() == 1 {
        return tally;
    }
    let learn = |words: &mut [u32], [halves]: [u64; 1]| words[Near(halves as u32).index()] = (halves >> 32) as u32;
    let mut courier = Courier::new(worker);
    for states in signed.chunks(BATCH) {
        lts.prefetch_watchers(states);
        for &state in states {
            let word = u64::from(words[state.index()]) << 32;
            for (watcher, ghost) in lts.watchers(state) {
                courier.post(watcher, [word | u64::from(ghost.0)], |record| learn(words, record));
            }
        }
    }
    courier.finish(tally, |record| learn(words, record))
}
