//! The states that a search stored, and paths through them.
//!
//! No state remembers its parent. A path is rebuilt backwards, by expanding each earlier level once more.

use std::ops::Range;

use statemill_cluster::Worker;
use statemill_graph::{Courier, LocalId, NarrowVec, Numbering, StateId, Stretch};
use statemill_model::{Expr, Run, Valuation};
use statemill_storage::{AnyWidth, Width, hash_state, with_width};

use crate::Sighting;
use crate::shard::States;
use crate::stepper::Stepper;

/// Levels are sorted together until they hold this many states of some worker.
const NAMING_BATCH: u32 = 1 << 14;

/// The most states that a worker looks at before it considers compiling, and perhaps asks what the others have found.
const SCANNING_BATCH: u32 = 1 << 12;
/// A batch of states ends when its successors fill so many words, which stay in the cache.
const SUCCESSOR_WORDS: usize = 2048;

pub struct StateSpace<'m> {
    owned: States,
    level_ends: Vec<u32>,
    stepper: Stepper<'m>,
    /// Of the states of a graph, if they are on disk, where reading them in any order is slow.
    hashes: Vec<u64>,
}

impl<'m> StateSpace<'m> {
    pub(crate) fn new(owned: States, level_ends: Vec<u32>, mut stepper: Stepper<'m>, has_graph: bool) -> Self {
        stepper.confirms_assertions = false;
        let mut space = Self { owned, level_ends, stepper, hashes: Vec::new() };
        if has_graph && matches!(space.owned, States::Log(_)) {
            space.hashes = (0..space.owned.len() as u32).map(|number| space.tie_breaker(LocalId(number))).collect();
        }
        space
    }

    /// How many states this worker owns.
    pub fn owned_states(&self) -> usize {
        self.owned.len()
    }

    /// Names and tie-breakers mean the same states in two searches of a model only if this is the same.
    pub fn layout_fingerprint(&self) -> u64 {
        self.stepper.layout.fingerprint()
    }

    /// A number for breaking ties that, unlike the state's id, does not depend on the number of workers.
    pub fn tie_breaker(&self, state: LocalId) -> u64 {
        if let Some(&hash) = self.hashes.get(state.index()) {
            return hash;
        }
        let (mut short, mut long) = ([0; 8], Vec::new());
        let packed = short.get_mut(..self.owned.words()).unwrap_or_else(|| {
            long.resize(self.owned.words(), 0);
            &mut long
        });
        self.owned.read(state.0, packed);
        hash_state(packed)
    }

    /// Collective. Numbers the states of a complete search from 0, by level and then by their packed words.
    pub fn names(&self, worker: &mut Worker) -> NarrowVec {
        let (words, numbering) = (self.owned.words(), Numbering::new(worker));
        let mut names = NarrowVec::zeros(self.owned.len());
        let (mut levels, mut first, mut named) = (0, 0, 0);
        while levels < self.level_ends.len() {
            let wanted = self.level_ends.partition_point(|&end| end - first.min(end) < NAMING_BATCH) + 1;
            let agreed = worker.least(Some(&[wanted as u64])).expect("all offer")[0];
            let level_ends = &self.level_ends[levels..self.level_ends.len().min(agreed as usize)];
            let end = level_ends[level_ends.len() - 1];
            let stretch = Stretch::sort(worker, (end - first) as usize, [1 + words, 1], |index, record| {
                let state = first + index as u32;
                record[0] = level_ends.partition_point(|&end| end <= state) as u64;
                self.owned.read(state, &mut record[1..=words]);
                record[1 + words] = numbering.global(LocalId(state)).0;
            });
            let before = named + Stretch::sum_before(worker, stretch.records().len() as u64);
            let mut set_name = |[state, name]: [u64; 2]| names.set(state as usize, name);
            let mut courier = Courier::new(worker);
            for (name, id) in (before..).zip(stretch.records().map(|record| StateId(record[1 + words]))) {
                courier.post(numbering.owner(id), [numbering.local(id).0.into(), name], &mut set_name);
            }
            named += courier.finish([(end - first).into()], set_name)[0];
            (levels, first) = (levels + level_ends.len(), end);
            worker.report(Some(f64::from(first) / self.owned.len().max(1) as f64), || "numbering states".into());
        }
        names
    }

    /// The states with these ids, which all workers pass, on the leader. Other workers get none.
    pub fn valuations(&self, worker: &mut Worker, ids: &[StateId]) -> Run {
        let numbering = Numbering::new(worker);
        let owned: Vec<_> =
            ids.iter().filter_map(|&id| numbering.owned(id)).flat_map(|state| self.packed(state.0)).collect();
        let gathered = worker.gather(&owned);
        let mut by_owner: Vec<_> = gathered.iter().map(|words| words.chunks_exact(self.owned.words())).collect();
        let states = ids.iter().map_while(|&id| by_owner[numbering.owner(id).index()].next());
        states.map(|packed| self.unpack(packed)).collect()
    }

    /// Collective. Whether the condition is false in every state. It looks no further than it must.
    pub fn never_holds(&mut self, worker: &mut Worker, condition: &Expr) -> bool {
        self.stepper.replace_probes(vec![condition.clone()]);
        let (width, mut left) = (AnyWidth(self.owned.words()), 0..self.owned.len() as u32);
        loop {
            self.stepper.compile_alone_if_due(worker);
            let holds = left.by_ref().take(SCANNING_BATCH as usize).any(|number| {
                self.stepper.load(width, &self.owned, number, 0);
                self.stepper.probe(0) != Some(0)
            });
            let [found, unfinished] = worker.sum([holds, !left.is_empty()].map(u64::from));
            if found > 0 || unfinished == 0 {
                return found == 0;
            }
        }
    }

    /// For each sighting, a shortest path from an initial state to it, on the leader. Other workers get empty ones.
    pub fn paths_to(&mut self, worker: &mut Worker, sightings: &[&Sighting]) -> Vec<Run> {
        let words = self.owned.words();
        let padded =
            |sighting: &&Sighting| sighting.state.iter().copied().chain(std::iter::repeat(0)).take(words).collect();
        // Each path grows from its end, so its last `words` words are the state whose parent is sought.
        let mut paths: Vec<Vec<u64>> = sightings.iter().map(padded).collect();
        let deepest = sightings.iter().map(|sighting| sighting.level).max().unwrap_or(0);
        for level in (0..deepest).rev() {
            worker.report(Some(1.0 - level as f64 / deepest as f64), || format!("back to level {level}"));
            let open: Vec<_> = (0..paths.len()).filter(|&path| sightings[path].level > level).collect();
            let children: Vec<_> = open.iter().map(|&path| &paths[path][paths[path].len() - words..]).collect();
            let offers = self.least_parents(worker, level, &children);
            let mut offers: Vec<_> =
                worker.all_gather(&offers).concat().chunks_exact(1 + words).map(Vec::from).collect();
            offers.sort_unstable();
            offers.dedup_by_key(|offer| offer[0]);
            assert_eq!(offers.len(), open.len(), "every state has a parent in the level before");
            open.iter().zip(offers).for_each(|(&path, offer)| paths[path].extend(&offer[1..]));
        }
        let kept = if worker.is_leader() { usize::MAX } else { 0 };
        paths
            .iter()
            .map(|path| path.rchunks_exact(words).take(kept).map(|packed| self.unpack(packed)).collect())
            .collect()
    }

    /// For each child that has a parent among this worker's states of the level: its position, then the least parent.
    fn least_parents(&mut self, worker: &Worker, level: usize, children: &[&[u64]]) -> Vec<u64> {
        let (words, record_words) = (self.owned.words(), self.stepper.record_words());
        let mut left = level.checked_sub(1).map_or(0, |before| self.level_ends[before])..self.level_ends[level];
        let (mut parents, mut ends) = (Vec::new(), Vec::new());
        while !left.is_empty() {
            self.stepper.compile_alone_if_due(worker);
            let (first, mut start) = (left.start, 0);
            with_width!(words, |width| self.expand_batch(width, &mut left, &mut ends));
            self.stepper.drain(|records| {
                for (position, &child) in children.iter().enumerate() {
                    for (index, record) in records.chunks_exact(record_words).enumerate() {
                        if record[0] == child[0] && record[..words] == *child {
                            let earlier = ends.partition_point(|&end| end <= start + index * record_words);
                            parents.push((position, first + earlier as u32));
                        }
                    }
                }
                start += records.len();
            });
        }
        let mut parents: Vec<_> = parents.into_iter().map(|(child, number)| (child, self.packed(number))).collect();
        parents.sort_unstable();
        parents.dedup_by_key(|(child, _)| *child);
        parents.into_iter().flat_map(|(child, parent)| std::iter::once(child as u64).chain(parent)).collect()
    }

    /// Expands some of `numbers`. For each, `ends` gets the word at which its successors end as they are drained.
    #[inline(never)]
    fn expand_batch(&mut self, width: impl Width, numbers: &mut Range<u32>, ends: &mut Vec<usize>) {
        ends.clear();
        for number in numbers.take(SCANNING_BATCH as usize) {
            self.stepper.load(width, &self.owned, number, 0);
            self.stepper.expand();
            ends.push(self.stepper.held_words());
            if self.stepper.held_words() >= SUCCESSOR_WORDS || self.stepper.would_reorder() {
                break;
            }
        }
    }

    pub(crate) fn pack(&self, state: &[i64]) -> Option<Vec<u64>> {
        let mut packed = vec![0; self.owned.words()];
        self.stepper.layout.pack(state, &mut Vec::new(), &mut packed).then_some(packed)
    }

    pub(crate) fn packed(&self, number: u32) -> Vec<u64> {
        let mut packed = vec![0; self.owned.words()];
        self.owned.read(number, &mut packed);
        packed
    }

    fn unpack(&self, packed: &[u64]) -> Valuation {
        let mut state = Vec::new();
        self.stepper.layout.unpack(packed, &mut state);
        state
    }
}
