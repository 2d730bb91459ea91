//! A chain without its loops: from where a strongly connected component is entered, one hop leads out of it.
//!
//! [`elimination`](crate::elimination) finds a few numbers for every state. Here only the entries need a result, but one
//! for each exit, so they go last and rows stay sparse.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use petgraph::graph::DiGraph;
use statemill_chain::{Rational, to_f64};
use statemill_graph::StateId;

use super::{Bundle, Effort, Row, TooLarge};

pub(super) struct Folded {
    rows: Vec<Row>,
    component_of: Vec<usize>,
    pub goal: usize,
    /// For each state where a component is entered, the probability of each first state outside it.
    pub hops: Vec<Row>,
    /// For those states, the probability of the goal.
    pub total: Vec<Rational>,
    /// For those states, the greatest product of hops to the goal, and the first of these hops.
    pub best: Vec<(Rational, usize)>,
}

impl Folded {
    /// Every state with a transition can reach the goal.
    pub fn new(rows: Vec<Row>, initial: &[usize], goal: usize, effort: &mut Effort) -> Result<Self, TooLarge> {
        let edges = || rows.iter().enumerate().flat_map(|(from, row)| row.keys().map(move |&to| (from, to)));
        let mut graph = DiGraph::<(), (), usize>::default();
        rows.iter().for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(edges());
        // Each comes after all that it leads to.
        let components = petgraph::algo::kosaraju_scc(&graph);
        drop(graph);
        let (mut component_of, mut is_entry) = (vec![0; rows.len()], vec![false; rows.len()]);
        for (number, members) in components.iter().enumerate() {
            members.iter().for_each(|member| component_of[member.index()] = number);
        }
        let entered = edges().filter(|&(from, to)| component_of[from] != component_of[to]).map(|(_, to)| to);
        entered.chain(initial.iter().copied()).for_each(|state| is_entry[state] = true);

        let (mut hops, mut total) = (vec![Row::new(); rows.len()], vec![Rational::ZERO; rows.len()]);
        let mut best = vec![(Rational::ZERO, goal); rows.len()];
        (total[goal], best[goal].0) = (Rational::ONE, Rational::ONE);
        for members in components {
            let inside = members.iter().map(|member| (member.index(), rows[member.index()].clone())).collect();
            for (entry, exits) in exits(inside, &is_entry, effort)? {
                for (&exit, probability) in &exits {
                    total[entry] = &total[entry] + effort.product(probability, &total[exit])?;
                    let product = effort.product(probability, &best[exit].0)?;
                    if product > best[entry].0 {
                        best[entry] = (product, exit);
                    }
                }
                hops[entry] = exits;
            }
        }
        Ok(Self { rows, component_of, goal, hops, total, best })
    }

    /// The paths that make these hops, and then any.
    pub fn bundle(&self, entries: &[usize], mass: Rational, ids: &[StateId]) -> Bundle {
        let (mut states, mut loops) = (vec![entries[0]], Vec::new());
        for hop in entries.windows(2) {
            let start = states.len() - 1;
            states.extend(self.likeliest_way(hop[0], hop[1]));
            if self.rows[hop[0]].keys().any(|&next| self.component_of[next] == self.component_of[hop[0]]) {
                loops.push([start, states.len() - 1]);
            }
        }
        let open_from = (states.last() != Some(&self.goal)).then(|| states.len() - 1);
        while let Some(&last) = states.last().filter(|&&last| last != self.goal) {
            states.extend(self.likeliest_way(last, self.best[last].1));
        }
        Bundle { states: states.into_iter().map(|state| ids[state]).collect(), mass, loops, open_from }
    }

    /// The states of a hop after its first, by Dijkstra's algorithm. The bits of lengths are ordered as those are.
    fn likeliest_way(&self, entry: usize, exit: usize) -> Vec<usize> {
        let (mut parents, mut open) = (BTreeMap::new(), BinaryHeap::from([Reverse((0, entry, entry))]));
        while !parents.contains_key(&exit) {
            let Reverse((length, state, parent)) = open.pop().expect("a hop has a path");
            if parents.contains_key(&state) {
                continue;
            }
            parents.insert(state, parent);
            for (&next, probability) in &self.rows[state] {
                if next == exit || self.component_of[next] == self.component_of[entry] {
                    let length = f64::from_bits(length) + to_f64(probability).ln().abs();
                    open.push(Reverse((length.to_bits(), next, state)));
                }
            }
        }
        let backwards = std::iter::successors(Some(exit), |state| Some(parents[state]));
        let mut way = Vec::from_iter(backwards.take_while(|&state| state != entry));
        way.reverse();
        way
    }
}

/// The hops from the entries of one component, by eliminating its states: the entries last, and else the cheapest first.
fn exits(
    mut rows: BTreeMap<usize, Row>,
    is_entry: &[bool],
    effort: &mut Effort,
) -> Result<BTreeMap<usize, Row>, TooLarge> {
    let mut sources: BTreeMap<_, _> = rows.keys().map(|&state| (state, BTreeSet::new())).collect();
    for (&state, row) in &rows {
        row.keys().for_each(|target| _ = sources.get_mut(target).map(|sources| sources.insert(state)));
    }
    let mut open = BinaryHeap::from_iter(rows.keys().map(|&state| Reverse((is_entry[state], 0, state))));
    let mut of_entries = Vec::new();
    while let Some(Reverse((_, guess, state))) = open.pop() {
        let cost = rows[&state].len() * sources[&state].len();
        if cost > guess {
            open.push(Reverse((is_entry[state], cost, state)));
            continue;
        }
        let mut row = rows.remove(&state).expect("a state is eliminated once");
        if let Some(stay) = row.remove(&state) {
            let turns = Rational::ONE / (Rational::ONE - stay);
            for probability in row.values_mut() {
                *probability = effort.product(probability, &turns)?;
            }
        }
        for source in sources.remove(&state).expect("a state is eliminated once") {
            let Some(of_source) = rows.get_mut(&source) else { continue };
            substitute(of_source, state, &row, effort)?;
            row.keys().for_each(|target| _ = sources.get_mut(target).map(|sources| sources.insert(source)));
        }
        row.keys().for_each(|target| _ = sources.get_mut(target).map(|sources| sources.remove(&state)));
        of_entries.extend(is_entry[state].then_some((state, row)));
    }
    let mut hops = BTreeMap::new();
    for (entry, mut row) in of_entries.into_iter().rev() {
        for later in Vec::from_iter(row.keys().copied().filter(|target| hops.contains_key(target))) {
            substitute(&mut row, later, &hops[&later], effort)?;
        }
        hops.insert(entry, row);
    }
    Ok(hops)
}

/// Replaces the transition to `state` by where that leads.
fn substitute(row: &mut Row, state: usize, onwards: &Row, effort: &mut Effort) -> Result<(), TooLarge> {
    let there = row.remove(&state).expect("it is a target");
    for (&target, probability) in onwards {
        *row.entry(target).or_default() += effort.product(&there, probability)?;
    }
    Ok(())
}
