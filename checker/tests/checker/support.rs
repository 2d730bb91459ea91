//! Random formulas, and running the checker at every test layout with results in a plain graph's own numbers.

use std::fmt::Debug;

use fastrand::Rng;
use statemill_checker::{Checker, Ending, Path, Verdict};
use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};
use statemill_graph::testing::PlainGraph;
use statemill_graph::{Action, Graph, LocalId};

pub type Formula = statemill_model::Formula<usize>;

pub const ATOMS: usize = 3;

/// `STATEMILL_TEST_SCALE=100` makes the random tests a hundred times as long.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("STATEMILL_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"))
}

pub fn atom(atom: usize) -> Formula {
    Formula::Atom(atom)
}

pub fn next(operand: Formula) -> Formula {
    Formula::Next(Box::new(operand))
}

pub fn eventually(operand: Formula) -> Formula {
    Formula::Eventually(Box::new(operand))
}

pub fn always(operand: Formula) -> Formula {
    Formula::Always(Box::new(operand))
}

pub fn exists(operand: Formula) -> Formula {
    Formula::Exists(Box::new(operand))
}

pub fn for_all(operand: Formula) -> Formula {
    Formula::ForAll(Box::new(operand))
}

pub fn random_ltl(random: &mut Rng, size: usize) -> Formula {
    random_formula(random, size, |_, temporal| temporal)
}

pub fn random_ctl(random: &mut Rng, size: usize) -> Formula {
    random_formula(random, size, |random, temporal| if random.bool() { exists(temporal) } else { for_all(temporal) })
}

fn random_formula(random: &mut Rng, size: usize, quantify: fn(&mut Rng, Formula) -> Formula) -> Formula {
    if size == 0 {
        let leaf = if random.u8(..12) == 0 { Formula::Const(true) } else { atom(random.usize(..ATOMS)) };
        return if random.u8(..3) == 0 { leaf.negated() } else { leaf };
    }
    let one = |random: &mut Rng| random_formula(random, size - 1, quantify);
    let two = |random: &mut Rng| {
        let left = random.usize(..size);
        Box::new([left, size - 1 - left].map(|size| random_formula(random, size, quantify)))
    };
    let temporal = match random.u8(..17) {
        0 => return Formula::Not(Box::new(one(random))),
        1..=2 => return Formula::And(two(random).to_vec()),
        3..=4 => return Formula::Or(two(random).to_vec()),
        5 => return Formula::Iff(two(random)),
        6..=7 => next(one(random)),
        8..=10 => eventually(one(random)),
        11..=13 => always(one(random)),
        14 => Formula::Until(two(random)),
        15 => Formula::WeakUntil(two(random)),
        _ => Formula::Release(two(random)),
    };
    quantify(random, temporal)
}

/// A graph that starts in state 0, with the states where each atom holds.
pub fn graph_of(edges: impl IntoIterator<Item = (usize, usize)>, atoms: &[&dyn Fn(usize) -> bool]) -> PlainGraph {
    let edges: Vec<_> = edges.into_iter().map(|(from, to)| (from, Action::INTERNAL, to)).collect();
    let states = edges.iter().map(|edge| edge.0.max(edge.2) + 1).max().unwrap_or(1);
    PlainGraph {
        states,
        initial: vec![0],
        edges,
        atoms: atoms.iter().map(|atom| (0..states).map(atom).collect()).collect(),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlainPath {
    pub states: Vec<usize>,
    pub ending: Ending,
}

impl PlainPath {
    pub fn of(worker: &Worker, path: &Path) -> Self {
        let states = path.states.iter().map(|&state| PlainGraph::number_of(worker, state)).collect();
        Self { states, ending: path.ending }
    }

    pub fn is_path_of(&self, graph: &PlainGraph) -> bool {
        let edges: std::collections::HashSet<_> = graph.edges.iter().map(|edge| (edge.0, edge.2)).collect();
        let last = self.states[self.states.len() - 1];
        graph.initial.contains(&self.states[0])
            && self.states.windows(2).all(|step| edges.contains(&(step[0], step[1])))
            && match self.ending {
                Ending::Stop => true,
                Ending::Loop(start) => edges.contains(&(last, self.states[start])),
                Ending::Deadlock => graph.successors(last).next().is_none(),
            }
    }

    /// Whether an LTL formula holds on it.
    pub fn satisfies(&self, graph: &PlainGraph, formula: &Formula) -> bool {
        let loop_start = match self.ending {
            Ending::Loop(start) => start,
            Ending::Deadlock => self.states.len() - 1,
            Ending::Stop => panic!("a run is endless"),
        };
        let truth = |&atom: &usize, at: usize| graph.atoms[atom][self.states[at]];
        statemill_checker::holds_on_lasso(formula, self.states.len(), loop_start, truth)
    }
}

/// Scrambles the states' numbers, one to one.
pub fn key_of(worker: &Worker, graph: &Graph) -> impl Fn(LocalId) -> u64 + use<> {
    let number = |state| PlainGraph::number_of(worker, graph.numbering.global(state)) as u64;
    let keys: Vec<_> = graph.states().map(|state| number(state).wrapping_mul(0x9E37_79B9_7F4A_7C15)).collect();
    move |state| keys[state.index()]
}

/// What every worker gives, on one worker and on one of the other layouts. They must all agree.
pub fn agreed<T: Send + PartialEq + Debug>(seed: u64, program: impl Fn(&mut Worker) -> T + Sync) -> T {
    let (ranks, threads) = TEST_LAYOUTS[1 + seed as usize % (TEST_LAYOUTS.len() - 1)];
    let alone = simulate(1, 1, &program).remove(0);
    for result in simulate(ranks, threads, &program) {
        assert_eq!(result, alone, "seed {seed}, {ranks} ranks of {threads} threads");
    }
    alone
}

pub fn decide(worker: &mut Worker, checker: &Checker, formula: &Formula) -> Verdict {
    if formula.is_ctl() { checker.check_ctl(worker, formula) } else { checker.check_ltl(worker, formula).unwrap() }
}

/// Whether each formula holds, and its path, which is checked to be a real one.
pub fn verdicts(seed: u64, plain: &PlainGraph, formulas: &[Formula]) -> Vec<(bool, Option<PlainPath>)> {
    let verdicts = agreed(seed, |worker| {
        let graph = plain.shard(worker);
        let key = key_of(worker, &graph);
        let checker = Checker::new(&graph, &key);
        let verdict = |formula| {
            let Verdict { holds, path } = decide(worker, &checker, formula);
            (holds, path.map(|path| PlainPath::of(worker, &path)))
        };
        formulas.iter().map(verdict).collect::<Vec<_>>()
    });
    for path in verdicts.iter().filter_map(|verdict| verdict.1.as_ref()) {
        assert!(path.is_path_of(plain), "seed {seed}: {path:?}");
    }
    verdicts
}
