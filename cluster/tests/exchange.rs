//! Whatever is sent arrives: once, whole, in order, and in the superstep it was sent in.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use statemill_cluster::{Recipient, TEST_LAYOUTS, WorkerId, simulate};

/// The records that one worker sends another in a step: its number, their length, then noise.
fn records(from: u32, to: u32, step: u64, counts: &[usize]) -> Vec<Vec<u64>> {
    let mut random = fastrand::Rng::with_seed(u64::from(from * 100 + to) * 1000 + step);
    let count = counts[random.usize(..counts.len())];
    let record = |_| {
        let length = random.u64(..12);
        [u64::from(from), length].into_iter().chain((0..length).map(|_| random.u64(..))).collect()
    };
    (0..count).map(record).collect()
}

#[test]
fn hurried_records_arrive_before_their_sender_ends_the_superstep() {
    for (ranks, threads) in [(1, 2), (2, 1), (3, 1), (2, 2)] {
        simulate(ranks, threads, |worker| {
            let (me, count) = (worker.id().0, worker.count() as u32);
            let (next, mut heard) = (WorkerId((me + 1) % count), Vec::new());
            worker.send(next, &[me.into()]);
            worker.hurry(next);
            while heard.is_empty() {
                worker.poll(|words| heard.extend_from_slice(words));
                std::thread::yield_now();
            }
            worker.finish([], |words| heard.extend_from_slice(words));
            assert_eq!(heard, [u64::from((me + count - 1) % count)]);
        });
    }
}

#[test]
fn records_arrive_whole_and_in_order() {
    let few = TEST_LAYOUTS.into_iter().chain([(2, 1)]).map(|layout| (layout, &[0, 1, 30, 60_000][..]));
    // Two and three stages of the relay, with packets alone, behind full batches, and too long to be packets.
    let many = [(9, 1), (11, 3), (67, 1)].map(|layout| (layout, &[0, 0, 0, 0, 1, 1, 2, 9, 12, 17, 30, 275][..]));
    for ((ranks, threads), counts) in few.chain(many).chain([((10, 2), &[0, 3, 550, 1100][..])]) {
        simulate(ranks, threads, |worker| {
            for step in 0..6 {
                let mut arrived = vec![Vec::new(); worker.count()];
                let mut receive = |mut batch: &[u64]| {
                    while let [from, length, ..] = *batch {
                        arrived[from as usize].push(batch.split_off(..2 + length as usize).unwrap().to_vec());
                    }
                };
                for to in worker.all() {
                    for chunk in records(worker.id().0, to.0, step, counts).chunks(500) {
                        chunk.iter().for_each(|record| worker.send(to, record));
                        worker.poll(&mut receive);
                    }
                }
                assert_eq!(worker.finish([1, step], &mut receive), [1, step].map(|each| each * worker.count() as u64));
                for from in worker.all() {
                    assert_eq!(arrived[from.index()], records(from.0, worker.id().0, step, counts));
                }
            }
        });
    }
}

#[test]
fn long_records_keep_their_place_among_short_ones() {
    for (ranks, threads) in TEST_LAYOUTS.into_iter().chain([(2, 1)]) {
        simulate(ranks, threads, |worker| {
            let record = |from: u32, number: u64| {
                let mut random = fastrand::Rng::with_seed(number << 8 | u64::from(from));
                let length = [1, 300, 1000, 4000, 13_000][random.usize(..5)];
                Vec::from_iter([from.into(), length].into_iter().chain(number..number + length))
            };
            let (me, mut counts) = (worker.id().0, vec![0; worker.count()]);
            let mut receive = |mut batch: &[u64]| {
                while let [from, length, ..] = *batch {
                    assert!(
                        batch.split_off(..2 + length as usize).unwrap() == record(from as u32, counts[from as usize])
                    );
                    counts[from as usize] += 1;
                }
            };
            for (number, to) in (0..200).flat_map(|number| (0..ranks * threads).map(move |to| (number, to as u32))) {
                match record(me, number) {
                    short if short.len() < 9 => worker.send(WorkerId(to), &short),
                    long => worker.send_long(WorkerId(to), &long[..2], &long[2..]),
                }
                worker.poll(&mut receive);
            }
            worker.finish([], receive);
            assert_eq!(counts, vec![200; worker.count()]);
        });
    }
}

#[test]
fn asides_arrive_in_order_and_within_their_superstep() {
    for (ranks, threads) in TEST_LAYOUTS.into_iter().chain([(2, 1), (9, 2)]) {
        simulate(ranks, threads, |worker| {
            let (me, count) = (worker.id().0, worker.count() as u32);
            let (next, previous) = (WorkerId((me + 1) % count), u64::from((me + count - 1) % count));
            for step in 0..50 {
                let mut records = Vec::new();
                worker.send(next, &[step]);
                (0..5).for_each(|number| worker.send_aside(next, |words| words.extend([me.into(), step, number])));
                // The rest are left unread, and must not turn up in the next superstep.
                for number in 0..step % 6 {
                    worker.await_aside(&mut |words: &[u64]| records.extend_from_slice(words));
                    assert_eq!(worker.next_aside(), Some(vec![previous, step, number]));
                }
                worker.finish([], |words| records.extend_from_slice(words));
                assert_eq!(records, [step]);
            }
        });
    }
}

struct Chores<'a> {
    done: &'a AtomicUsize,
    left: usize,
    received: Vec<u64>,
}

impl Recipient for Chores<'_> {
    fn receive(&mut self, words: &[u64]) {
        self.received.extend(words);
    }

    fn work_ahead(&mut self, _idle: Duration) -> bool {
        let count = self.left.min(1);
        self.left -= count;
        self.done.fetch_add(count, Ordering::Relaxed);
        count > 0
    }
}

#[test]
fn workers_work_ahead_while_they_wait_for_the_last() {
    for (ranks, threads) in [(1, 2), (2, 1), (3, 2), (5, 1)] {
        for last in [0, ranks * threads - 1] {
            let done = AtomicUsize::new(0);
            simulate(ranks, threads, |worker| {
                let mut chores = Chores { done: &done, left: 50, received: Vec::new() };
                if worker.id().index() == last {
                    while done.load(Ordering::Relaxed) < 50 * (worker.count() - 1) {
                        worker.poll(|_| unreachable!("nobody else sends"));
                    }
                    worker.all().for_each(|to| worker.send(to, &[7]));
                }
                assert_eq!(worker.finish_with([1], &mut chores), [worker.count() as u64]);
                assert_eq!(chores.received, [7]);
            });
        }
    }
}

#[test]
fn collectives_give_every_worker_the_same_answer() {
    simulate(2, 3, |worker| {
        let me = u64::from(worker.id().0);
        assert_eq!(worker.sum([me]), [15]);
        assert_eq!(worker.least((me > 2).then_some(&[9 - me, me])), Some(vec![4, 5]));
        assert_eq!(worker.least(None), None);
        assert_eq!(worker.all_gather_values(&format!("w{me}"))[4], "w4");
        let gathered = worker.gather(&[me]).concat();
        assert_eq!(gathered, if worker.is_leader() { vec![0, 1, 2, 3, 4, 5] } else { vec![] });
    });
}

#[test]
fn thin_supersteps_and_gathers_take_few_messages_among_many_ranks() {
    // Ranks, threads, and the messages of one rank in a superstep.
    for (ranks, threads, messages) in [(8, 2, 7), (20, 3, 7 + 2), (64, 1, 7 + 7), (130, 1, 7 + 7 + 2)] {
        let sent = simulate(ranks, threads, |worker| {
            let (me, count) = (u64::from(worker.id().0), worker.count() as u64);
            worker.all().for_each(|to| worker.send(to, &[me]));
            let mut total = 0;
            worker.finish([], |words| total += words.iter().sum::<u64>());
            assert_eq!(total, (0..count).sum::<u64>());
            let words = |from: u64| vec![from; (from % 3 * 100) as usize];
            assert_eq!(worker.all_gather(&words(me)), Vec::from_iter((0..count).map(words)));
            assert_eq!(worker.traffic().supersteps, 2);
            worker.traffic().messages
        });
        assert!(sent.chunks(threads).all(|rank| rank.iter().sum::<u64>() == 2 * messages), "{ranks} ranks: {sent:?}");
    }
}

#[test]
#[should_panic]
fn a_failing_worker_ends_the_job_instead_of_hanging_it() {
    simulate(2, 2, |worker| {
        assert_ne!(worker.id(), WorkerId(3));
        worker.sum([1])
    });
}
