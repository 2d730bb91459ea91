//! The exchange over a real MPI, whose launcher `MPIRUN` names. Each test starts itself as the ranks of a job.
#![cfg(feature = "mpi")]

mod launcher;

use std::process::Stdio;

use statemill_cluster::{Cluster, Launch, WorkerId};

const RANKS: usize = 3;
const IS_RANK: &str = "STATEMILL_TEST_RANK";

fn assert_job_exits_with(status: i32, program: impl FnOnce(Cluster)) {
    if std::env::var_os(IS_RANK).is_some() {
        return program(Cluster::join(Launch::from_environment()).unwrap());
    }
    let mut launcher = launcher::launcher();
    launcher.args(["-n", &RANKS.to_string()]).arg(std::env::current_exe().unwrap());
    launcher.args(["--exact", std::thread::current().name().unwrap()]);
    let output = launcher.env(IS_RANK, "1").stdin(Stdio::null()).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
}

#[test]
fn every_word_arrives() {
    assert_job_exits_with(0, |mut cluster| {
        let (placement, words) = (cluster.place(Some(2)), 200_000);
        let totals = cluster.run(&placement, |worker| {
            let mut total = 0;
            for word in 0..words {
                worker.send(WorkerId::LEADER, &[word]);
                worker.poll(|words| total += words.iter().sum::<u64>());
            }
            worker.finish([], |words| total += words.iter().sum::<u64>());
            worker.sum([total])
        });
        assert_eq!(totals, [[RANKS as u64 * words * (words - 1)]; 2]);
        cluster.leave();
    });
}

fn lies_on_shelves(words: &[u64]) -> bool {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let start_of = |line: &str| usize::from_str_radix(line.split_once('-').unwrap().0, 16).unwrap();
    maps.lines().rfind(|line| start_of(line) <= words.as_ptr().addr()).unwrap().contains("/memfd:statemill-")
}

#[test]
fn long_batches_are_read_where_their_sender_has_left_them() {
    assert_job_exits_with(0, |mut cluster| {
        let placement = cluster.place(Some(1));
        cluster.run(&placement, |worker| {
            let (me, mut batches) = (worker.id(), Vec::new());
            for to in worker.all().filter(|&to| to != me) {
                worker.send(to, &[1; 5000]);
                worker.send_long(to, &[2], &[2; 2999]);
            }
            worker.finish([], |words| batches.push((words[0], words.len(), lies_on_shelves(words))));
            batches.sort();
            let of_each = [(1, 5000, true), (2, 3000, true)];
            assert_eq!(batches, of_each.map(|batch| [batch; RANKS - 1]).concat());
        });
        cluster.leave();
    });
}

#[test]
fn a_rank_is_heard_while_it_sends_nothing() {
    assert_job_exits_with(0, |cluster| {
        let pulse = cluster.pulse().unwrap();
        assert_eq!((pulse.rank + 1) % RANKS, cluster.rank());
        while pulse.beats() == Some(0) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        cluster.leave();
        assert_eq!(pulse.beats(), None);
    });
}

#[test]
fn one_rank_ends_the_job_with_its_status() {
    assert_job_exits_with(70, |mut cluster| {
        if cluster.broadcast(1) == cluster.rank() {
            Cluster::abort(70);
        }
        cluster.broadcast(());
    });
}
