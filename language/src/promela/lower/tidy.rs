//! Leaves a model with only the nodes that the root leads to, and without those that merely stand for another.

use statemill_model::{Model, Node, NodeId, NodeKind};

pub fn tidy(model: &mut Model) {
    let resolved: Vec<_> = (0..model.nodes.len() as u32).map(|node| resolve(model, NodeId(node))).collect();
    let mut order = vec![NodeId::DONE, NodeId::BLOCKED];
    let mut renamed = vec![None; model.nodes.len()];
    order.iter().for_each(|&node| renamed[node.index()] = Some(node));
    let mut rename = |node: NodeId, order: &mut Vec<NodeId>| {
        let node = resolved[node.index()];
        *renamed[node.index()].get_or_insert_with(|| {
            order.push(node);
            NodeId(order.len() as u32 - 1)
        })
    };
    model.root = rename(model.root, &mut order);
    let mut nodes = Vec::new();
    while let Some(&old) = order.get(nodes.len()) {
        let mut node = std::mem::replace(&mut model.nodes[old.index()], Node { kind: NodeKind::Done, origin: None });
        match &mut node.kind {
            NodeKind::Rule { next, .. } => *next = rename(*next, &mut order),
            NodeKind::Each(children) | NodeKind::First(children) | NodeKind::Switch { cases: children, .. } => {
                children.iter_mut().for_each(|child| *child = rename(*child, &mut order));
            }
            NodeKind::Done | NodeKind::Fail(_) | NodeKind::Outgrown(_) => {}
        }
        nodes.push(node);
    }
    model.nodes = nodes;
}

/// Every cycle passes a rule, so this ends.
fn resolve(model: &Model, mut node: NodeId) -> NodeId {
    while let NodeKind::Each(children) = &model.node(node).kind
        && let [only] = children[..]
    {
        node = only;
    }
    node
}
