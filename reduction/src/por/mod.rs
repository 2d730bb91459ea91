//! Partial-order reduction by ample sets (Peled; Valmari) with a static cycle proviso (Kurshan, Levin, Minea, Peled
//! and Yenigün).
//!
//! The new root is `First(candidate, …, old root)`. A candidate yields steps only in states where:
//!
//! - whatever other steps are taken first, they stay enabled, disable none of those, and commute with them;
//! - none of them changes what a condition reads;
//! - none of them is *sticky*, and every cycle has a sticky step;
//! - for CTL, they are one step.
//!
//! Whether a step faults, fails an assertion or lacks room depends only on what it reads. So such a step can be put
//! off, but the proviso sees to it that it is taken.

mod footprint;
mod nets;
mod processes;
mod proviso;
mod queues;
mod survey;
mod trial;
mod turns;
mod values;
mod walk;

use rustc_hash::FxHashSet;
use statemill_model::{Expr, Model, Node, NodeId, NodeKind};

use crate::{Horizon, Observation, Safeguards};

pub(crate) struct Ample {
    /// A state's steps are some of those that it had. The choice is right only in states that the given model reaches.
    pub model: Model,
    /// For each node of the given model, what the cycle proviso has made of it. It holds for the cycles of a symmetry
    /// quotient too, if the group maps nodes to nodes with the same mark. Empty if there is no proviso.
    pub marks: Vec<u32>,
}

struct Candidates {
    /// New nodes, in the order in which they are tried.
    nodes: Vec<NodeId>,
    /// The alternatives that a candidate may take, if there is a proviso. No cycle consists of them alone.
    free: Option<FxHashSet<NodeId>>,
}

/// The reduced model, or why there is none.
pub(crate) fn reduce(model: &Model, observation: &Observation, safeguards: Safeguards) -> Result<Ample, String> {
    if observation.horizon == Horizon::Steps {
        return Err("a property counts steps".into());
    }
    let mut reduced = model.clone();
    let Candidates { mut nodes, free } = match nets::Net::of(model) {
        Some(net) => net.candidates(observation, safeguards, &mut reduced),
        None => processes::candidates(model, observation, safeguards, &mut reduced)?,
    };
    if nodes.is_empty() {
        return Err("every step depends on another, is observed, or closes a loop".into());
    }
    nodes.push(model.root);
    reduced.root = add(&mut reduced, NodeKind::First(nodes));
    if trial::is_futile(model, &reduced) {
        return Err("hardly any state has independent steps".into());
    }
    let marks = |free: FxHashSet<_>| (0..model.nodes.len() as u32).map(move |at| free.contains(&NodeId(at)).into());
    Ok(Ample { model: reduced, marks: free.into_iter().flat_map(marks).collect() })
}

fn add(model: &mut Model, kind: NodeKind) -> NodeId {
    model.nodes.push(Node { kind, origin: None });
    NodeId(model.nodes.len() as u32 - 1)
}

fn guarded(model: &mut Model, guard: Expr, next: NodeId) -> NodeId {
    match guard.constant() {
        Some(0) => NodeId::BLOCKED,
        Some(_) => next,
        None => add(model, NodeKind::Rule { guard, effect: Vec::new(), next }),
    }
}

/// Each must hold for the guard to hold, and they are evaluated in this order.
fn conjuncts(guard: &Expr) -> &[Expr] {
    match guard {
        Expr::All(all) => all,
        _ if *guard == Expr::TRUE => &[],
        _ => std::slice::from_ref(guard),
    }
}

/// The node's alternatives, through any nesting of `Each`.
fn alternatives(model: &Model, node: NodeId) -> Vec<NodeId> {
    let (mut found, mut open, mut seen) = (Vec::new(), vec![node], FxHashSet::default());
    while let Some(node) = open.pop() {
        match &model.node(node).kind {
            NodeKind::Each(children) if children.is_empty() || seen.insert(node) => open.extend(children.iter().rev()),
            _ => found.push(node),
        }
    }
    found
}

/// The work that an analysis may still do.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, work: usize) -> Result<(), String> {
        self.0 = self.0.checked_sub(work).ok_or("the model is too large to work out which steps are independent")?;
        Ok(())
    }
}
