//! Work is abandoned on all workers or on none, and leaves nothing under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use statemill_cluster::{TEST_LAYOUTS, Worker, WorkerId, simulate};

fn chatter(worker: &mut Worker, mut at_each_step: impl FnMut()) {
    for _superstep in 0..4 {
        for record in 0..5000 {
            worker.send(WorkerId(record % worker.count() as u32), &[7; 8]);
            if record % 1000 == 0 {
                at_each_step();
                worker.poll(|_| {});
            }
        }
        worker.finish([], |_| {});
    }
}

#[test]
fn one_workers_flag_ends_the_work_of_all_unless_it_is_shielded() {
    for (ranks, threads) in TEST_LAYOUTS {
        for (raised_at, is_shielded) in (1..=21).flat_map(|step| [(step, false), (step, true)]) {
            let outcomes = simulate(ranks, threads, |worker| {
                let (flag, mut steps) = (Arc::<AtomicBool>::default(), 0);
                let is_last = worker.id().index() + 1 == worker.count();
                let raise = || {
                    steps += 1;
                    flag.store(is_last && steps >= raised_at, Ordering::Release);
                };
                let outcome = worker.abandonable(&flag, |worker| {
                    if is_shielded { worker.shielded(|worker| chatter(worker, raise)) } else { chatter(worker, raise) }
                });
                (outcome.is_some(), worker.sum([1]))
            });
            let workers = ranks * threads;
            assert_eq!(outcomes, vec![(is_shielded || raised_at > 20, [workers as u64]); workers], "at {raised_at}");
        }
    }
}
