//! The formula files of the Model Checking Contest. A property's text is its formula as the command line takes it.

use rustc_hash::FxHashSet;
use statemill_model::{Expr, Formula, Property, Question};

use super::MAX_COUNT;
use super::atom::{COMPARISONS, quoted};
use super::count::Count;
use super::lower::Vocabulary;
use super::xml::{self, Element};
use crate::{Diagnostic, Source};

/// A meaning and its text. A text with a binary operator at its top is in parentheses.
type Read<Meaning> = Result<(Meaning, String), Diagnostic>;

pub(super) fn read(source: &Source, vocabulary: &Vocabulary) -> Result<Vec<Property>, Diagnostic> {
    let root = xml::parse(source)?;
    if root.name != "property-set" || root.children.is_empty() {
        return Err(root.error("expected a Model Checking Contest formula file: a <property-set> of <property>"));
    }
    let mut names = FxHashSet::default();
    let mut properties = Vec::new();
    for property in &root.children {
        if property.name != "property" {
            return Err(property.error(format!("expected <property>, found <{}>", property.name)));
        }
        let id = part(property, "id")?;
        if id.text().is_empty() || !names.insert(id.text()) {
            return Err(id.error(format!("each property needs an id of its own, unlike `{}`", id.text())));
        }
        let [top] = operands(part(property, "formula")?)?;
        let (question, text) = if top.name == "place-bound" {
            let (sum, ids) = tokens(top, vocabulary)?;
            (Question::Bound(sum.into_expr()), format!("max tokens({ids})"))
        } else {
            let (formula, text) = formula(top, vocabulary)?;
            let named_ltl = names_ltl(id.text()).or_else(|| names_ltl(&id.position.file()));
            let question = classify(formula, named_ltl.unwrap_or(false));
            let path = text.strip_prefix("A ").filter(|_| matches!(question, Question::Ltl(_)));
            let text = path.unwrap_or(&text).to_owned();
            (question, text)
        };
        properties.push(Property { name: id.text().into(), text, question });
    }
    Ok(properties)
}

/// Whether the examination in a name, such as `Net-LTLFireability-03`, is one of LTL; `None` if it tells no logic.
fn names_ltl(name: &str) -> Option<bool> {
    let name = name.to_ascii_uppercase();
    let (ltl, ctl) = (name.rfind("LTL"), name.rfind("CTL"));
    ltl.or(ctl).map(|_| ltl > ctl)
}

/// `A X p` is in both logics and means another thing in each at a deadlock, so the name has to decide.
fn classify(formula: Formula<Expr>, named_ltl: bool) -> Question {
    let path = if let Formula::ForAll(path) = &formula { path } else { &formula };
    if let Formula::Always(operand) = path
        && let Some(condition) = operand.as_condition()
    {
        Question::Invariant(condition)
    } else if path.is_ltl() && (named_ltl || !formula.is_ctl()) {
        Question::Ltl(path.clone())
    } else if formula.is_ctl() {
        Question::Ctl(formula)
    } else {
        Question::Unsupported("the formula is neither CTL nor LTL".into())
    }
}

fn part<'a>(element: &'a Element, name: &str) -> Result<&'a Element, Diagnostic> {
    element.child(&[name])?.ok_or_else(|| element.error(format!("<{}> lacks its <{name}>", element.name)))
}

fn operands<const N: usize>(element: &Element) -> Result<&[Element; N], Diagnostic> {
    let (name, found) = (&element.name, element.children.len());
    let wrong = |_| element.error(format!("the number of elements in <{name}> must be {N}, not {found}"));
    element.children[..].try_into().map_err(wrong)
}

fn formula(element: &Element, vocabulary: &Vocabulary) -> Read<Formula<Expr>> {
    let prefix = |symbol: &str, make: fn(Box<Formula<Expr>>) -> Formula<Expr>| {
        let (operand, text) = formula(&operands::<1>(element)?[0], vocabulary)?;
        Ok((make(Box::new(operand)), format!("{symbol} {text}")))
    };
    let infix = |symbol: &str, [left, right]: [&Element; 2], make: fn([Formula<Expr>; 2]) -> Formula<Expr>| {
        let ((left, left_text), (right, right_text)) = (formula(left, vocabulary)?, formula(right, vocabulary)?);
        Ok((make([left, right]), format!("({left_text} {symbol} {right_text})")))
    };
    let junction = |symbol: &str, make: fn(Vec<Formula<Expr>>) -> Formula<Expr>| {
        each(element, symbol, |child| formula(child, vocabulary)).map(|(all, text)| (make(all), format!("({text})")))
    };
    let pair = || operands(element).map(<[_; 2]>::each_ref);
    match element.name.as_str() {
        "all-paths" => prefix("A", Formula::ForAll),
        "exists-path" => prefix("E", Formula::Exists),
        "globally" => prefix("G", Formula::Always),
        "finally" => prefix("F", Formula::Eventually),
        "next" => prefix("X", Formula::Next),
        "negation" => prefix("!", Formula::Not),
        "invariant" => prefix("A G", |operand| Formula::ForAll(Box::new(Formula::Always(operand)))),
        "possibility" => prefix("E F", |operand| Formula::Exists(Box::new(Formula::Eventually(operand)))),
        "impossibility" => {
            prefix("A G !", |operand| Formula::ForAll(Box::new(Formula::Always(Box::new(Formula::Not(operand))))))
        }
        "conjunction" => junction(" && ", Formula::And),
        "disjunction" => junction(" || ", Formula::Or),
        "implication" => infix("->", pair()?, |[premise, conclusion]| premise.implies(conclusion)),
        "equivalence" => infix("<->", pair()?, |sides| Formula::Iff(Box::new(sides))),
        "until" => {
            pair()?;
            let ([before], [reach]) = (operands(part(element, "before")?)?, operands(part(element, "reach")?)?);
            infix("U", [before, reach], |sides| Formula::Until(Box::new(sides)))
        }
        name @ ("true" | "false") => operands::<0>(element).map(|_| (Formula::Const(name == "true"), name.into())),
        _ => condition(element, vocabulary).map(|(condition, text)| (Formula::Atom(condition), text)),
    }
}

fn condition(element: &Element, vocabulary: &Vocabulary) -> Read<Expr> {
    if let Some(&(symbol, _, op)) = COMPARISONS.iter().find(|(_, name, _)| *name == element.name) {
        let [left, right] = operands(element)?;
        let ((left, left_text), (right, right_text)) = (integer(left, vocabulary)?, integer(right, vocabulary)?);
        return Ok((left.compare(op, right), format!("({left_text} {symbol} {right_text})")));
    }
    match element.name.as_str() {
        "deadlock" => operands::<0>(element).map(|_| (vocabulary.deadlock.clone(), "deadlock".into())),
        "is-fireable" => {
            let (guards, ids) = ids(element, "transition", |id| vocabulary.fireable(id.text(), &id.position))?;
            Ok((Expr::any(guards), format!("fireable({ids})")))
        }
        name => Err(element.error(format!("<{name}> is not supported where a formula is expected"))),
    }
}

fn integer(element: &Element, vocabulary: &Vocabulary) -> Read<Count> {
    let terms = |symbol| each(element, symbol, |child| integer(child, vocabulary));
    match element.name.as_str() {
        "integer-constant" => {
            let text = element.text();
            let value = text.parse().ok().filter(|value| (-MAX_COUNT..=MAX_COUNT).contains(value));
            let value =
                value.ok_or_else(|| element.error(format!("expected a whole number up to 2^60, found `{text}`")))?;
            Ok((Count::constant(value), if value < 0 { format!("({value})") } else { value.to_string() }))
        }
        "tokens-count" => tokens(element, vocabulary).map(|(sum, ids)| (sum, format!("tokens({ids})"))),
        "integer-sum" => terms(" + ").map(|(terms, text)| (Count::sum(terms), format!("({text})"))),
        "integer-difference" => {
            let (mut terms, text) = terms(" - ")?;
            Ok((Count::sum(vec![terms.remove(0), Count::sum(terms).negated()]), format!("({text})")))
        }
        name => Err(element.error(format!("<{name}> is not supported where a number is expected"))),
    }
}

fn tokens(element: &Element, vocabulary: &Vocabulary) -> Read<Count> {
    let (counts, ids) = ids(element, "place", |id| vocabulary.tokens(id.text(), &id.position))?;
    Ok((Count::tokens(1, counts), ids))
}

fn ids(element: &Element, kind: &str, meaning: impl Fn(&Element) -> Result<Expr, Diagnostic>) -> Read<Vec<Expr>> {
    each(element, ", ", |child| match &child.name {
        name if name == kind => Ok((meaning(child)?, quoted(child.text()))),
        name => Err(child.error(format!("expected <{kind}>, found <{name}>"))),
    })
}

/// Reads the children, of which there is at least one, and joins their texts.
fn each<Meaning>(element: &Element, separator: &str, read: impl Fn(&Element) -> Read<Meaning>) -> Read<Vec<Meaning>> {
    if element.children.is_empty() {
        return Err(element.error(format!("<{}> is empty", element.name)));
    }
    let (meanings, texts): (Vec<_>, Vec<_>) = element.children.iter().map(read).collect::<Result<_, _>>()?;
    Ok((meanings, texts.join(separator)))
}
