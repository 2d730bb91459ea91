//! Formulas as text. Negations move inwards, and a part that is used twice gets a name unless it is short.

use std::borrow::Cow;

use statemill_graph::Action;

use super::formula::{Formula, Formulas, Node};

/// A part with at most this many operators is repeated.
const SHORT: u8 = 5;

/// The formula, and the definitions of `F1`, `F2`, ...
pub(super) fn write(formulas: &Formulas, root: Formula, labels: &[String]) -> (String, Vec<String>) {
    let nodes = root.node as usize + 1;
    let operands = |node: usize| formulas.node(node as u32).operands().map(|operand| operand.node as usize);
    let (mut uses, mut sizes) = (vec![0u8; nodes], vec![0u8; nodes]);
    uses[nodes - 1] = 1;
    for node in (0..nodes).rev() {
        if uses[node] > 0 {
            operands(node).for_each(|operand| uses[operand] = uses[operand].saturating_add(1));
        }
    }
    for node in 1..nodes {
        sizes[node] = operands(node).fold(1, |size, operand| sizes[operand].saturating_add(size));
    }
    let (mut writer, mut definitions) = (Writer { formulas, labels, names: vec![None; nodes] }, Vec::new());
    for node in (0..nodes).filter(|&node| uses[node] > 1 && sizes[node] > SHORT) {
        definitions.push(writer.text(Formula { node: node as u32, negated: false }));
        writer.names[node] = Some(definitions.len() as u32);
    }
    (writer.text(root), definitions)
}

/// An action as formulas show it: in quotes, unless it is a plain word.
pub fn action_text(action: Action, labels: &[String]) -> Cow<'_, str> {
    if action == Action::INTERNAL {
        return "tau".into();
    }
    let label = &labels[action.0 as usize];
    let is_word = !label.is_empty() && label.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_word && label != "tau" { label.into() } else { format!("{label:?}").into() }
}

struct Writer<'a> {
    formulas: &'a Formulas,
    labels: &'a [String],
    names: Vec<Option<u32>>,
}

enum Piece {
    Text(&'static str),
    /// With the operator that needs no brackets here.
    Formula(Formula, &'static str),
}

const ANY_OPERATOR: &str = "any";

impl Writer<'_> {
    fn text(&self, root: Formula) -> String {
        let (mut text, mut pieces) = (String::new(), vec![Piece::Formula(root, ANY_OPERATOR)]);
        while let Some(piece) = pieces.pop() {
            match piece {
                Piece::Text(words) => text += words,
                Piece::Formula(formula, outer) => self.start(formula, outer, &mut text, &mut pieces),
            }
        }
        text
    }

    /// Writes the start of the formula, and leaves the rest in `pieces`, last first.
    fn start(&self, formula: Formula, outer: &str, text: &mut String, pieces: &mut Vec<Piece>) {
        let signed = |operand: Formula| if formula.negated { !operand } else { operand };
        let choose = |plain, negated| if formula.negated { negated } else { plain };
        let mut modality = |steps: &str, then| {
            text.extend([choose("<", "["), steps, choose(">", "]")]);
            pieces.push(Piece::Formula(signed(then), ""));
        };
        if let Some(name) = self.names[formula.node as usize] {
            return text.extend([choose("F", "!F"), &name.to_string()]);
        }
        match self.formulas.node(formula.node) {
            Node::True => *text += choose("true", "false"),
            Node::Step(action, then) => modality(&action_text(action, self.labels), then),
            Node::Optional(then) => modality("tau?", then),
            Node::Until(Formula::TRUE, then) => modality("tau*", then),
            Node::And(one, other) => {
                let operator = choose(" && ", " || ");
                if outer != operator && outer != ANY_OPERATOR {
                    *text += "(";
                    pieces.push(Piece::Text(")"));
                }
                let operand = |operand| Piece::Formula(signed(operand), operator);
                pieces.extend([operand(other), Piece::Text(operator), operand(one)]);
            }
            Node::Until(guard, goal) => {
                *text += choose("until(", "!until(");
                let operand = |operand| Piece::Formula(operand, ANY_OPERATOR);
                pieces.extend([Piece::Text(")"), operand(goal), Piece::Text(", "), operand(guard)]);
            }
            Node::Diverges(along) => {
                *text += choose("diverges(", "!diverges(");
                pieces.extend([Piece::Text(")"), Piece::Formula(along, ANY_OPERATOR)]);
            }
        }
    }
}
