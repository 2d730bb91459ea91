//! How many threads each rank should run, given the cores that the ranks of a node share.

use std::collections::BTreeMap;

use nix::unistd::{SysconfVar, gethostname, sysconf};
use serde::{Deserialize, Serialize};

pub fn host_name() -> String {
    gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

/// Where one rank runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub host: String,
    /// The cores it is bound to.
    cores: Vec<usize>,
    /// How many it can keep busy, which a control group's quota may make fewer.
    usable: usize,
    cores_of_host: usize,
}

impl Seat {
    pub fn of_this_process() -> Self {
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            host: host_name(),
            cores: core_affinity::get_core_ids().unwrap_or_default().iter().map(|core| core.id).collect(),
            usable,
            cores_of_host: sysconf(SysconfVar::_NPROCESSORS_ONLN).ok().flatten().map_or(usable, |cores| cores as usize),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The same on every rank, as workers get equal shares of the states.
    pub threads: usize,
    /// Whether this rank has more threads than cores of its own.
    pub(crate) crowded: bool,
    /// For a job of several ranks that leaves most cores of a node idle: what to tell the user.
    pub warning: Option<String>,
}

impl Placement {
    pub(crate) fn plan(seats: &[Seat], rank: usize, wanted_threads: Option<usize>) -> Self {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        seats.iter().for_each(|seat| hosts.entry(&seat.host).or_default().push(seat));
        let own_cores = |seat: &Seat| {
            let shares_a_core = |other: &&&Seat| other.cores.iter().any(|core| seat.cores.contains(core));
            seat.usable / hosts[&seat.host].iter().filter(shares_a_core).count().max(1)
        };
        let threads = wanted_threads.unwrap_or_else(|| seats.iter().map(own_cores).min().unwrap_or(1).max(1));
        let warning = hosts.iter().find_map(|(host, seats)| {
            let busy: usize = seats.iter().map(|seat| threads.min(seat.cores.len())).sum();
            let cores = seats[0].cores_of_host;
            (2 * busy < cores).then(|| {
                format!(
                    "this job uses {busy} of the {cores} cores of {host}; to use more, start more ranks, \
                     or let each use several cores (`mpirun --bind-to none`, `srun --cpus-per-task`)"
                )
            })
        });
        Self { threads, crowded: threads > own_cores(&seats[rank]), warning: warning.filter(|_| seats.len() > 1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seat(host: &str, cores: std::ops::Range<usize>) -> Seat {
        Seat { host: host.into(), usable: cores.len(), cores: cores.collect(), cores_of_host: 16 }
    }

    #[test]
    fn unbound_ranks_divide_their_node() {
        let seats = [seat("a", 0..16), seat("a", 0..16), seat("b", 0..16), seat("b", 0..16)];
        assert_eq!(Placement::plan(&seats, 0, None), Placement { threads: 8, crowded: false, warning: None });
        assert!(Placement::plan(&seats, 0, Some(9)).crowded);
    }

    #[test]
    fn ranks_bound_to_one_core_each_get_a_warning() {
        let placement = Placement::plan(&[seat("a", 0..1), seat("a", 1..2)], 1, None);
        assert_eq!(placement.threads, 1);
        assert!(placement.warning.unwrap().contains("2 of the 16 cores of a"));
    }
}
