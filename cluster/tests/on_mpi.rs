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

#[test]
fn each_rank_has_a_shelf_at_every_other() {
    assert_job_exits_with(0, |mut cluster| {
        cluster.place(None);
        assert_eq!(std::fs::read_to_string("/proc/self/maps").unwrap().matches("/memfd:statemill-").count(), RANKS);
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
