//! From a Markov model to its quotient, in exact arithmetic.

mod quotient;

use std::rc::Rc;

use statemill_chain::{Chain, ChainKind};
use statemill_checkpoint::{Checkpoints, Fit, Halt};
use statemill_cluster::Worker;
use statemill_graph::{LocalId, look_up};
use statemill_storage::hash_state;

use self::quotient::{Inert, collapse};
use crate::minimize::own_blocks;
use crate::partition::Partition;
use crate::refinement::Refinement;
use crate::saving::{Effort, Saver};
use crate::signature::{Weights, words_of};
use crate::{Equivalence, Kind, Options, Quotient};

/// The quotient by the coarsest lumping that respects the chosen atoms and all rewards that the chain has. Collective.
///
/// The equivalence is strong, or for an interactive chain strong or branching. The result's `lts` is the quotient
/// [`Chain`], with its `counts` unless each block is one state; `blocks` maps the states of the input to it.
pub fn lump(
    worker: &mut Worker,
    mut chain: Chain,
    options: &Options,
    checkpoints: &mut Checkpoints,
) -> Result<Quotient<Chain>, Halt> {
    let (equivalence @ Equivalence { kind, divergence }, atoms) = (options.equivalence, &options.atoms[..]);
    let is_branching = kind == Kind::Branching && chain.kind == ChainKind::Imc;
    assert!(kind == Kind::Strong || is_branching, "a {} has no {} lumping", chain.kind.name(), kind.name());
    chain.strip(worker);
    let (mut refinement, input_states) = (Refinement::new(worker, &chain.lts, options), chain.lts.total_states);

    let mut blocks = None;
    if is_branching {
        let partition = first_partition(worker, &chain, atoms);
        if let Some((cycles, _)) = refinement.internal_cycles(worker, &chain.lts, &partition) {
            drop(partition);
            worker.report(None, || "contracting internal cycles".into());
            let (contracted, ids) = collapse(worker, chain, &cycles, Some(Inert::All), atoms);
            (chain, blocks) = (contracted, Some(ids));
        }
    }

    refinement.weights = Some(Rc::new(Weights::new(worker, &chain)));
    let mut saver = Saver::new(checkpoints, options, equivalence).of_chain(weights_hash(worker, &chain));
    let (partition, resumed_states, is_coarsest) = match saver.load(worker, &chain.lts)? {
        Some((mut partition, effort, fit)) => {
            refinement.effort = effort;
            if fit != Fit::Exact {
                split_by_rewards(worker, &chain, &mut partition);
            }
            (partition, input_states, fit == Fit::Exact)
        }
        None => (first_partition(worker, &chain, atoms), 0, true),
    };
    let (classes, count) = refinement.run(worker, &mut chain.lts, partition, &mut saver)?;

    worker.report(None, || "building the quotient".into());
    let ids;
    if count == chain.lts.total_states && !is_branching {
        ids = own_blocks(&mut chain.lts, atoms);
    } else {
        let inert = is_branching.then_some(if divergence { Inert::SelfLoops } else { Inert::None });
        (chain, ids) = collapse(worker, chain, &classes, inert, atoms);
    }
    drop(classes);
    chain.merge_parallel_edges(worker);
    let blocks = match blocks {
        Some(earlier) => look_up(worker, &ids, &earlier),
        None => ids,
    };
    let Effort { rounds, k, least_k } = refinement.effort;
    Ok(Quotient { lts: chain, rounds, k, least_k, resumed_states, is_coarsest, blocks })
}

fn first_partition(worker: &mut Worker, chain: &Chain, atoms: &[usize]) -> Partition {
    let mut partition = Partition::by_atoms(worker, &chain.lts, atoms);
    split_by_rewards(worker, chain, &mut partition);
    partition
}

fn split_by_rewards(worker: &mut Worker, chain: &Chain, partition: &mut Partition) {
    if chain.reward_lists.len() > 1 {
        partition.split_by(worker, &chain.lts, |state, words| words.push(chain.reward_list_of.get(state.index())));
    }
}

/// A checkpoint's partition is of no use for the same graph with other weights or rewards.
fn weights_hash(worker: &Worker, chain: &Chain) -> u64 {
    let add_text = |hash, text: String| hash_state(&Vec::from_iter(words_of(&text).chain([hash])));
    let table = chain.table.iter().filter(|_| worker.is_leader()).map(ToString::to_string).fold(0, add_text);
    let of_state =
        |state: LocalId| hash_state(&[chain.lts.names.get(state.index()), chain.reward_list_of.get(state.index()), 1]);
    chain.lts.states().filter(|_| chain.reward_lists.len() > 1).map(of_state).fold(table, u64::wrapping_add)
}
