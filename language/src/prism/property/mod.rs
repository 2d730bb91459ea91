//! PRISM's property language: PCTL and CSL with rewards and filters, one formula at a time or in a file.

mod meaning;
mod measures;
mod names;
mod parser;
mod syntax;

use rustc_hash::FxHashMap;
use statemill_model::{Expr, Property, Question};

use self::meaning::{Meaning, Meant, Obstacle};
use self::names::{Labels, Names};
use self::parser::Reader;
use super::lexer::TokenKind;
use super::parser::Parser;
use super::scope::Scope;
use super::syntax::{Definition, Expression, Kind};
use crate::stack::on_large_stack;
use crate::{Diagnostic, Source};

/// A property without a name is called by its position. One that has no meaning refuses only the jobs that ask for it.
pub(super) fn file(scope: &mut Scope, source: &Source) -> Result<Vec<Property>, Diagnostic> {
    let (mut parser, mut operations, mut written) = (Parser::new(source)?, Vec::new(), Vec::new());
    let mut positions = FxHashMap::default();
    while !parser.is_at_end() {
        if let Some(definition) = parser.definition()? {
            scope.define(definition)?;
        } else if !parser.eat(";") {
            let mut name = format!("property{}", written.len() + 1);
            if parser.peek().kind == TokenKind::Quoted && parser.ahead(1).text == ":" {
                name = parser.quoted()?.text.to_string();
                parser.advance();
                positions.entry(name.clone()).or_insert(written.len());
            }
            let first = parser.next;
            let expression = Reader { names: scope, operations: &mut operations }.state(&mut parser)?;
            written.push((name, parser.text_since(first), expression));
        }
    }
    // A label keeps its meaning beside a property of its name.
    positions.retain(|name, _| !scope.has_label(name));
    let property = |(name, text, expression): &(String, String, _)| {
        let named = |name: &str| positions.get(name).map(|&position| &written[position].2);
        let formula = Meaning::new(scope, &operations, &named).value(expression);
        let question = question(formula).unwrap_or_else(|error| Question::Refused(error.to_string()));
        Property { name: name.clone(), text: text.clone(), question }
    };
    Ok(written.iter().map(property).collect())
}

pub(super) fn formula(scope: &mut Scope, source: &Source, name: &str) -> Result<Property, Diagnostic> {
    single(scope, source, name)
}

/// `enabled` gives the condition that a label is enabled, or for none, that nothing is.
pub(crate) fn of_interactive_chain(
    enabled: &mut (dyn FnMut(Option<&str>) -> Expr + Send),
    source: &Source,
    name: &str,
) -> Result<Property, Diagnostic> {
    on_large_stack(|| single(&mut Labels(enabled), source, name))
}

/// `deadlock` and the model's labels, but for those that lack the value of a constant.
pub(super) fn labels(scope: &mut Scope, definitions: &[Definition], source: &Source) -> Vec<(String, Expr)> {
    let defined =
        definitions.iter().filter_map(|it| if let Definition::Label(name, _) = it { Some(&*name.text) } else { None });
    let label = |name: &str| {
        let condition = scope.condition(&Expression { kind: Kind::Label(name.into()), position: source.end() });
        Some((name.to_owned(), condition.ok()?))
    };
    std::iter::once("deadlock").chain(defined).filter_map(label).collect()
}

fn single(names: &mut dyn Names, source: &Source, name: &str) -> Result<Property, Diagnostic> {
    let (mut parser, mut operations) = (Parser::new(source)?, Vec::new());
    let expression = Reader { names, operations: &mut operations }.formula(&mut parser)?;
    let text = parser.text_since(0);
    parser.eat(";");
    if !parser.is_at_end() {
        return Err(parser.expected("an operator or the end"));
    }
    let question = question(Meaning::new(names, &operations, &|_| None).value(&expression))?;
    Ok(Property { name: name.into(), text, question })
}

fn question(formula: Meant) -> Result<Question, Diagnostic> {
    match formula {
        Ok(formula) => Ok(Question::Pctl(formula)),
        Err(Obstacle::Unsupported(reason)) => Ok(Question::Unsupported(reason)),
        Err(Obstacle::Outgrown(demand)) => Ok(Question::Outgrown(demand)),
        Err(Obstacle::Bad(diagnostic)) => Err(diagnostic),
    }
}
