//! Checkpoints inside one formula: the sets of states that its fixpoints have reached, saved by the states' names.

use std::cell::RefCell;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use statemill_checkpoint::{Checkpoints, Fit, Halt, NamedRows};
use statemill_cluster::Worker;
use statemill_graph::Graph;
use statemill_graph::search::Key;
use statemill_storage::WORD_BITS;

const SECTION: &str = "formula";

pub(crate) struct Journal<'a> {
    pub checkpoints: RefCell<&'a mut Checkpoints>,
    graph: &'a Graph,
    /// Unless a name may stand for other states in another launch.
    names: Option<Key<'a>>,
    formula: RefCell<String>,
    steps: RefCell<BTreeMap<String, Vec<FixedBitSet>>>,
    halt: RefCell<Option<Halt>>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    formula: String,
    /// With the number of sets of each. A state's row has one bit for each set, in this order.
    steps: Vec<(String, usize)>,
    rows: NamedRows,
}

/// Leaves the fixpoints of the present scope out of later checkpoints. All workers call it.
pub(crate) fn discard_fixpoints(checkpoints: &mut Checkpoints) {
    checkpoints.discard(SECTION);
}

impl<'a> Journal<'a> {
    pub fn new(checkpoints: &'a mut Checkpoints, graph: &'a Graph, names: Option<Key<'a>>) -> Self {
        let (formula, steps, halt) = Default::default();
        Self { checkpoints: checkpoints.into(), graph, names, formula, steps, halt }
    }

    /// Collective. Runs `decide`, which keeps its steps here, on from where the formula at this position was left.
    pub fn follow<T>(
        &self,
        worker: &mut Worker,
        position: usize,
        decide: impl FnOnce(&mut Worker) -> T,
    ) -> Result<T, Halt> {
        // Another version may take other steps.
        self.formula.replace(format!("{position} in {}", env!("CARGO_PKG_VERSION")));
        self.steps.replace(self.load(worker)?);
        let flag = self.checkpoints.borrow().stop_flag();
        let Some(result) = worker.abandonable(&flag, decide) else {
            let saved = self.halt.take().map_or_else(|| self.save(worker), Err);
            return Err(saved.expect_err("work is abandoned only for a stop"));
        };
        self.steps.take();
        self.checkpoints.borrow_mut().discard(SECTION);
        Ok(result)
    }

    fn load(&self, worker: &mut Worker) -> Result<BTreeMap<String, Vec<FixedBitSet>>, Halt> {
        let checkpoints = self.checkpoints.borrow();
        let saved =
            checkpoints.saved::<Description>(SECTION)?.filter(|saved| saved[0].formula == *self.formula.borrow());
        let Some((saved, name)) = saved.zip(self.names) else { return Ok(BTreeMap::new()) };
        let empty =
            |(step, sets): &(String, usize)| (step.clone(), vec![FixedBitSet::with_capacity(self.graph.len()); *sets]);
        let mut steps: BTreeMap<_, _> = saved[0].steps.iter().map(empty).collect();
        let mut sets: Vec<_> = steps.values_mut().flatten().collect();
        let rows: Vec<_> = saved.iter().map(|description| &description.rows).collect();
        let names = (0..self.graph.len() as u32).map(|state| name(statemill_graph::LocalId(state)));
        let fit = NamedRows::read(worker, &checkpoints, &rows, names, |state, row| {
            sets.iter_mut()
                .enumerate()
                .for_each(|(at, set)| set.set(state, row[at / WORD_BITS] >> (at % WORD_BITS) & 1 == 1));
        })?;
        if fit != Fit::Exact {
            checkpoints.log(worker, "states cannot be told apart by their names, so this formula starts afresh");
            steps.clear();
        }
        Ok(steps)
    }

    fn save(&self, worker: &mut Worker) -> Result<(), Halt> {
        let (mut checkpoints, kept) = (self.checkpoints.borrow_mut(), self.steps.borrow());
        let Some(name) = self.names.filter(|_| !kept.is_empty()) else { return checkpoints.save_notes(worker) };
        let sets: Vec<_> = kept.values().flatten().collect();
        let members = worker.sum([sets.iter().map(|set| set.count_ones(..) as u64).sum()]);
        checkpoints.note("fixpoints", &(&*self.formula.borrow(), sets.len(), members));
        let fill = |state: usize, row: &mut [u64]| {
            for (word, sets) in row.iter_mut().zip(sets.chunks(WORD_BITS)) {
                *word = sets.iter().rev().fold(0, |bits, set| bits << 1 | u64::from(set[state]));
            }
        };
        checkpoints.save(worker, SECTION, |draft| {
            let rows = NamedRows::write(draft, self.graph.states().map(name), sets.len().div_ceil(WORD_BITS), fill)?;
            let steps = kept.iter().map(|(step, sets)| (step.clone(), sets.len())).collect();
            Ok(Description { formula: self.formula.borrow().clone(), steps, rows })
        })?;
        Ok(())
    }
}

impl statemill_checker::Journal for Journal<'_> {
    fn recall(&self, step: &str) -> Option<Vec<FixedBitSet>> {
        self.steps.borrow().get(step).cloned()
    }

    fn keep(&self, worker: &mut Worker, step: &str, sets: &[FixedBitSet]) {
        // The superstep comes first, so that wherever the formula is abandoned, all workers have kept the same.
        let is_due = worker.any(self.checkpoints.borrow().is_due());
        self.steps.borrow_mut().insert(step.into(), sets.to_vec());
        if is_due && let Err(halt) = self.save(worker) {
            self.halt.replace(Some(halt));
            worker.abandon();
        }
    }
}
