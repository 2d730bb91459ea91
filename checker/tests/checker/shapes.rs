//! Graphs whose shape strains one part: deep ones, wide ones, and states with very many edges.

use statemill_checker::Ending;

use crate::support::{Formula, always, atom, eventually, exists, for_all, graph_of, verdicts};

const LENGTH: usize = 3000;

fn lengths(plain: &statemill_graph::testing::PlainGraph, formulas: &[Formula]) -> Vec<Option<(usize, Ending)>> {
    let length =
        |(_, path): (bool, Option<crate::support::PlainPath>)| path.map(|path| (path.states.len(), path.ending));
    verdicts(0, plain, formulas).into_iter().map(length).collect()
}

#[test]
fn a_chain_and_a_ring_give_their_one_run() {
    let chain = || (1..LENGTH).map(|to| (to - 1, to));
    let formulas = [eventually(atom(0)), for_all(eventually(atom(0)))];
    assert_eq!(lengths(&graph_of(chain(), &[&|_| false]), &formulas), [Some((LENGTH, Ending::Deadlock)); 2]);
    let ring = graph_of(chain().chain([(LENGTH - 1, 0)]), &[&|_| false]);
    assert_eq!(lengths(&ring, &formulas), [Some((LENGTH, Ending::Loop(0))); 2]);
}

#[test]
fn the_one_fair_cycle_among_many_is_found() {
    let chain = || (1..LENGTH).map(|to| (to - 1, to)).chain((0..LENGTH).step_by(2).map(|state| (state, state)));
    let is_odd = |state| state % 2 == 1 && state + 1 < LENGTH;
    let finitely_often = [always(eventually(atom(0))).negated()];
    assert_eq!(lengths(&graph_of(chain(), &[&is_odd]), &finitely_often), [None]);
    let with_one = graph_of(chain().chain([(1001, 1001)]), &[&is_odd]);
    assert_eq!(lengths(&with_one, &finitely_often), [Some((1002, Ending::Loop(1001)))]);
}

#[test]
fn every_edge_of_a_hub_counts() {
    // More edges than a byte counts, and than a superstep takes. Only the last spoke may stay off the rim.
    let spokes = 150_000;
    let edges = || (2..spokes).flat_map(|spoke| [(0, spoke), (spoke, 1)]);
    let formulas = [exists(always(atom(0).negated())), eventually(atom(0))];
    let holding = |plain| verdicts(0, &plain, &formulas).into_iter().map(|verdict| verdict.0).collect::<Vec<_>>();
    assert_eq!(holding(graph_of(edges(), &[&|state| state == 1])), [false, true]);
    assert_eq!(holding(graph_of(edges().chain([(0, spokes)]), &[&|state| state == 1])), [true, false]);
}
