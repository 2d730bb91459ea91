//! A net, read from its document. Pages and references are gone, and parallel arcs are merged.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_COUNT;
use super::label::{check_children, check_labels, check_net_type, check_tool_data, count, label};
use super::xml::Element;
use crate::Diagnostic;

#[derive(Default)]
pub(super) struct Net<'a> {
    pub places: Vec<Place<'a>>,
    pub transitions: Vec<Transition<'a>>,
    nodes: FxHashMap<&'a str, Node<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PlaceId(pub usize);

#[derive(Clone, Copy)]
pub(super) struct TransitionId(pub usize);

#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Place(PlaceId),
    Transition(TransitionId),
    /// Only until references are resolved.
    Reference(&'a Element),
}

pub(super) struct Place<'a> {
    pub id: &'a str,
    pub element: &'a Element,
    pub marking: i64,
    pub capacity: Option<i64>,
}

pub(super) struct Transition<'a> {
    pub id: &'a str,
    pub element: &'a Element,
    pub links: BTreeMap<PlaceId, Link>,
}

/// All arcs between one place and one transition.
#[derive(Default)]
pub(super) struct Link {
    pub consumed: i64,
    pub produced: i64,
    pub read: i64,
    /// This many tokens, or more, disable the transition.
    pub inhibiting: Option<i64>,
    /// The place is emptied before tokens are produced.
    pub resets: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ArcKind {
    Normal,
    Inhibitor,
    Read,
    Reset,
}

const PAGE_CONTENT: [&str; 6] = ["page", "place", "transition", "arc", "referencePlace", "referenceTransition"];
/// PIPE's token classes, rates and state groups, and ProM's goal of a workflow.
const PAGE_EXTRAS: [&str; 5] = ["token", "tokenclass", "definition", "stategroup", "finalmarkings"];

impl<'a> Net<'a> {
    pub fn read(root: &'a Element) -> Result<Self, Diagnostic> {
        if root.name != "pnml" {
            return Err(root.error(format!("expected a PNML file, which starts with <pnml>, found <{}>", root.name)));
        }
        let element = root.child(&["net"])?.ok_or_else(|| root.error("the file has no <net>"))?;
        check_net_type(element)?;
        let mut content = Vec::new();
        flatten_pages(element, &mut content)?;
        let (arcs, nodes): (Vec<_>, Vec<_>) = content.into_iter().partition(|item| item.name == "arc");

        let mut net = Self::default();
        nodes.iter().try_for_each(|node| net.add_node(node))?;
        nodes.iter().try_for_each(|node| net.resolve(node))?;
        let mut seen = FxHashSet::default();
        for arc in arcs {
            let (ends, kind) = ([arc.required("source")?, arc.required("target")?], arc_kind(arc)?);
            // Editors reuse the ids of arcs, which nothing refers to; only a whole copy is in doubt.
            if let Some(id) = arc.attribute("id").filter(|&id| !seen.insert((id, ends, kind))) {
                return Err(arc.error(format!("the arc `{id}` is there twice; remove one, or give it its own id")));
            }
            net.add_arc(arc, ends, kind)?;
        }
        net.check_total_marking()?;
        net.check_equal_urgency("priority")?;
        net.check_equal_urgency("timed")?;
        Ok(net)
    }

    pub fn node(&self, id: &str) -> Option<Node<'a>> {
        self.nodes.get(id).copied()
    }

    fn add_node(&mut self, element: &'a Element) -> Result<(), Diagnostic> {
        let id = element.required("id")?;
        let node = match element.name.as_str() {
            "place" => {
                self.places.push(read_place(id, element)?);
                Node::Place(PlaceId(self.places.len() - 1))
            }
            "transition" => {
                check_labels(element, &["priority", "timed"])?;
                check_tool_data(element, &["priority"])?;
                self.transitions.push(Transition { id, element, links: BTreeMap::new() });
                Node::Transition(TransitionId(self.transitions.len() - 1))
            }
            _ => {
                check_labels(element, &["ref"])?;
                Node::Reference(element)
            }
        };
        match self.nodes.insert(id, node) {
            Some(earlier) => {
                let line = self.element(earlier).position.line();
                Err(element.error(format!("the id `{id}` is already used on line {line}")))
            }
            None => Ok(()),
        }
    }

    fn element(&self, node: Node<'a>) -> &'a Element {
        match node {
            Node::Place(place) => self.places[place.0].element,
            Node::Transition(transition) => self.transitions[transition.0].element,
            Node::Reference(element) => element,
        }
    }

    fn known(&self, id: &str, user: &Element) -> Result<Node<'a>, Diagnostic> {
        self.node(id).ok_or_else(|| user.error(format!("no place or transition has the id `{id}`")))
    }

    /// Points every reference on the chain from `start` at the chain's end, so that each is followed once.
    fn resolve(&mut self, start: &'a Element) -> Result<(), Diagnostic> {
        let mut chain = Vec::new();
        let mut node = self.known(start.required("id")?, start)?;
        while let Node::Reference(reference) = node {
            if chain.len() == self.nodes.len() {
                return Err(start.error("this reference leads into a cycle of references"));
            }
            chain.push(reference);
            node = self.known(reference.required("ref")?, reference)?;
        }
        for reference in chain {
            if matches!(node, Node::Place(_)) != (reference.name == "referencePlace") {
                return Err(reference.error(format!(
                    "a <{}> cannot refer to a {}",
                    reference.name,
                    self.element(node).name
                )));
            }
            self.nodes.insert(reference.required("id")?, node);
        }
        Ok(())
    }

    fn add_arc(&mut self, arc: &Element, [source, target]: [&str; 2], kind: ArcKind) -> Result<(), Diagnostic> {
        let (place, transition, is_input) = match (self.known(source, arc)?, self.known(target, arc)?) {
            (Node::Place(place), Node::Transition(transition)) => (place, transition, true),
            (Node::Transition(transition), Node::Place(place)) => (place, transition, false),
            _ => {
                return Err(
                    arc.error(format!("an arc must join a place and a transition, unlike `{source}` and `{target}`"))
                );
            }
        };
        let weight = count(arc, &["inscription", "weight"], 1)?.unwrap_or(1);
        let link = self.transitions[transition.0].links.entry(place).or_default();
        match kind {
            ArcKind::Normal if is_input => link.consumed += weight,
            ArcKind::Normal => link.produced += weight,
            ArcKind::Read => link.read = link.read.max(weight),
            ArcKind::Reset => link.resets = true,
            ArcKind::Inhibitor if is_input => link.inhibiting = Some(link.inhibiting.unwrap_or(weight).min(weight)),
            ArcKind::Inhibitor => return Err(arc.error("an inhibitor arc must lead from a place to a transition")),
        }
        if link.consumed.max(link.produced) > MAX_COUNT {
            return Err(arc.error("the weights of these parallel arcs add up to more than 2^60"));
        }
        if link.read > 0 && link.consumed > 0 {
            let doubt = "tools differ on whether their weights add up; use plain arcs in both directions";
            return Err(arc.error(format!("a read arc and an input arc join `{source}` and `{target}`, and {doubt}")));
        }
        Ok(())
    }

    fn check_total_marking(&self) -> Result<(), Diagnostic> {
        let mut total = 0;
        for place in &self.places {
            total += place.marking;
            if total > MAX_COUNT {
                return Err(place.element.error("the initial marking has more than 2^60 tokens in all"));
            }
        }
        Ok(())
    }

    /// Editors write these labels on every transition; they matter only where they differ.
    fn check_equal_urgency(&self, name: &str) -> Result<(), Diagnostic> {
        let Some((first, others)) = self.transitions.split_first() else { return Ok(()) };
        let value = |transition: &Transition<'a>| Ok(label(transition.element, &[name])?.map(|label| label.text));
        let expected: Option<&str> = value(first)?;
        for other in others {
            if value(other)? != expected {
                let difference = format!("`{}` and `{}` differ in <{name}>", first.id, other.id);
                return Err(other
                    .element
                    .error(format!("priorities between transitions are not supported: {difference}")));
            }
        }
        Ok(())
    }
}

fn flatten_pages<'a>(page: &'a Element, content: &mut Vec<&'a Element>) -> Result<(), Diagnostic> {
    check_children(page, &[&PAGE_CONTENT[..], &PAGE_EXTRAS].concat())?;
    for child in page.children.iter().filter(|child| PAGE_CONTENT.contains(&child.name.as_str())) {
        if child.name == "page" {
            flatten_pages(child, content)?;
        } else {
            content.push(child);
        }
    }
    Ok(())
}

fn read_place<'a>(id: &'a str, element: &'a Element) -> Result<Place<'a>, Diagnostic> {
    check_labels(element, &["initialMarking", "capacity"])?;
    check_tool_data(element, &["capacity"])?;
    let marking = count(element, &["initialMarking"], 0)?.unwrap_or(0);
    // PIPE writes 0 for no limit.
    let capacity = count(element, &["capacity"], 0)?.filter(|&capacity| capacity > 0);
    if capacity.is_some_and(|capacity| marking > capacity) {
        return Err(element.error(format!("the place `{id}` starts with more tokens than its capacity")));
    }
    Ok(Place { id, element, marking, capacity })
}

fn arc_kind(arc: &Element) -> Result<ArcKind, Diagnostic> {
    check_labels(arc, &["source", "target", "inscription", "weight", "type", "arctype"])?;
    let kind = label(arc, &["type", "arctype"])?.map_or("normal", |label| label.text);
    match kind.to_ascii_lowercase().as_str() {
        "normal" | "regular" => {
            check_tool_data(arc, &["inhibitor", "read", "test", "reset", "biflow"]).map(|()| ArcKind::Normal)
        }
        "inhibitor" | "inhibition" => Ok(ArcKind::Inhibitor),
        "read" | "test" => Ok(ArcKind::Read),
        "reset" => Ok(ArcKind::Reset),
        _ => Err(arc.error(format!("arcs of type `{kind}` are not supported; only normal, inhibitor, read and reset"))),
    }
}
