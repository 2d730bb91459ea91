//! From a net to a model: a variable for each place and a rule for each transition, which writes only what it changes.

use statemill_model::{
    BinaryOp, Cell, Expr, Gate, Model, ModelBuilder, NodeId, Origin, Shape, Statement, Variable, View,
};

use super::MAX_COUNT;
use super::net::{Link, Net, Node, Place};
use super::xml::Element;
use crate::{Diagnostic, Position};

/// What formulas can say about a net.
pub(super) struct Vocabulary<'a> {
    net: &'a Net<'a>,
    cells: Vec<Cell>,
    guards: Vec<Expr>,
    pub deadlock: Expr,
}

pub(super) fn lower<'a>(net: &'a Net<'a>) -> (Model, Vocabulary<'a>) {
    let mut builder = ModelBuilder::default();
    let cells: Vec<_> = net.places.iter().map(|place| declare(place, &mut builder)).collect();
    let (mut guards, mut rules) = (Vec::new(), Vec::new());
    for transition in &net.transitions {
        let links = transition.links.iter().map(|(place, link)| (&net.places[place.0], &cells[place.0], link));
        let guard = Expr::all(links.clone().flat_map(|(place, cell, link)| tests(place, cell, link)).flatten());
        let effect = links.filter_map(|(_, cell, link)| Some(Statement::Assign(cell.clone(), changed(cell, link)?)));
        let gate = builder.gate(Gate { name: transition.id.into(), fields: Vec::new() });
        let effect = effect.chain([Statement::Announce(gate, Expr::Const(0))]);
        let position = &transition.element.position;
        let origin = Origin { actor: None, file: position.file(), line: position.line(), text: transition.id.into() };
        let origin = builder.origin(origin);
        rules.push(builder.rule(Some(origin), guard.clone(), effect.collect(), NodeId::DONE));
        guards.push(guard);
    }
    let root = builder.each(rules);
    let deadlock = Expr::negation(Expr::any(guards.iter().cloned()));
    (builder.finish(root, Expr::FALSE), Vocabulary { net, cells, guards, deadlock })
}

fn declare(place: &Place, builder: &mut ModelBuilder) -> Cell {
    let variable = builder.variable(Variable::scalar(place.id, 0, MAX_COUNT));
    builder.initial_values(variable)[0] = place.marking;
    let cell = Cell::scalar(variable);
    builder.view(View { name: place.id.into(), present: Expr::TRUE, shape: Shape::Value(cell.load(), None) });
    cell
}

fn tests(place: &Place, cell: &Cell, link: &Link) -> [Option<Expr>; 3] {
    let compare = |op, tokens, bound| Expr::binary(op, tokens, Expr::Const(bound));
    let needed = link.consumed.max(link.read);
    let may_grow = link.resets || link.produced > link.consumed;
    let capacity = place.capacity.filter(|_| may_grow);
    [
        (needed > 0).then(|| compare(BinaryOp::GreaterOrEqual, cell.load(), needed)),
        link.inhibiting.map(|threshold| compare(BinaryOp::Less, cell.load(), threshold)),
        capacity.and_then(|capacity| Some(compare(BinaryOp::LessOrEqual, changed(cell, link)?, capacity))),
    ]
}

/// The place's tokens after firing, if they can differ from those before.
fn changed(cell: &Cell, link: &Link) -> Option<Expr> {
    match link.produced - link.consumed {
        _ if link.resets => Some(Expr::Const(link.produced)),
        0 => None,
        gain => Some(Expr::binary(BinaryOp::Add, cell.load(), Expr::Const(gain))),
    }
}

impl Vocabulary<'_> {
    pub fn tokens(&self, id: &str, position: &Position) -> Result<Expr, Diagnostic> {
        match self.net.node(id) {
            Some(Node::Place(place)) => Ok(self.cells[place.0].load()),
            _ => Err(position.error(unknown("place", id, self.net.places.iter().map(|place| place.element)))),
        }
    }

    pub fn fireable(&self, id: &str, position: &Position) -> Result<Expr, Diagnostic> {
        match self.net.node(id) {
            Some(Node::Transition(transition)) => Ok(self.guards[transition.0].clone()),
            _ => Err(position.error(unknown("transition", id, self.net.transitions.iter().map(|each| each.element)))),
        }
    }
}

/// An editor shows names, so that is what a user may have typed.
fn unknown<'a>(kind: &str, id: &str, mut nodes: impl Iterator<Item = &'a Element>) -> String {
    let is_the_name = |label: &Element| label.name == "name" && label.find(&|inner| inner.text() == id).is_some();
    let namesake = nodes.find(|node| node.children.iter().any(is_the_name)).and_then(|node| node.attribute("id"));
    let hint = namesake.map(|real| format!("; the {kind} of that name has the id `{real}`")).unwrap_or_default();
    format!("the net has no {kind} with the id `{id}`{hint}")
}
