//! Formulas about nets, from contest files and from the command line.

use statemill_language::{Diagnostic, Logic};
use statemill_model::{Formula, Property, Question, Specification};

use crate::support::{assert_refused, load, net, place};

/// `p` holds 3 tokens and `q` 5; `on` is enabled and `off` is not.
fn specify(file: Option<&str>, formulas: &[(Logic, &str)]) -> Result<Specification, Diagnostic> {
    let transitions = "<transition id='on'/><transition id='off'><name><text>stop</text></name></transition>";
    let content = place("p", 3) + &place("q", 5) + transitions + "<place id='e\"'/><arc source='e\"' target='off'/>";
    load(net(&content), file, formulas)?.lower(&[])
}

fn file(id: &str, formula: &str) -> String {
    format!("<property-set><property><id>{id}</id><formula>\n{formula}</formula></property></property-set>")
}

/// Each of `tags` around the next, and the last around `content`.
fn wrap(tags: &str, content: &str) -> String {
    tags.rsplit(' ').fold(content.into(), |inner, tag| format!("<{tag}>{inner}</{tag}>"))
}

fn property(id: &str, formula: &str) -> Property {
    specify(Some(&file(id, formula)), &[]).unwrap().properties.remove(1)
}

fn initial_value(specification: &Specification) -> i64 {
    let (Question::Invariant(value) | Question::Bound(value)) = &specification.properties[1].question else { panic!() };
    specification.model.evaluate(value, &specification.model.initial_states[0]).unwrap()
}

#[test]
fn atoms_of_the_command_line_have_their_values() {
    for (text, expected) in [
        (r#"tokens("p") + tokens("q") == 8"#, 1),
        (r#"(tokens("q") - tokens("p")) - 1 = 1"#, 1),
        (r#"-tokens(p) + 2 * tokens('p', 'q') != 13"#, 0),
        (r#"fireable("off") | tokens("e\"") > 0"#, 0),
        (r#"fireable("off", "on") & !deadlock & !tokens("p") < 3"#, 1),
    ] {
        assert_eq!(initial_value(&specify(None, &[(Logic::Invariant, text)]).unwrap()), expected, "{text}");
    }
}

#[test]
fn atoms_of_a_file_and_their_texts_have_the_same_values() {
    let [p, q, empty] = ["p", "q", "e\""].map(|id| wrap("tokens-count place", id));
    let number = |value: i64| wrap("integer-constant", &value.to_string());
    for (atom, expected) in [
        (wrap("integer-le", &(q.clone() + &p)), 0),
        (wrap("integer-eq", &(wrap("integer-sum", &format!("{p}{q}{empty}")) + &number(8))), 1),
        (wrap("integer-eq", &(wrap("integer-difference", &format!("{p}{q}{p}")) + &number(-5))), 1),
        (wrap("is-fireable", "<transition>off</transition><transition> on </transition>"), 1),
        (wrap("disjunction", "<deadlock/><false/><negation><true/></negation>"), 0),
        (wrap("implication", "<deadlock/><false/>"), 1),
    ] {
        assert_eq!(initial_value(&specify(Some(&file("f", &wrap("invariant", &atom))), &[]).unwrap()), expected);
        let text = property("f", &atom).text;
        assert_eq!(initial_value(&specify(None, &[(Logic::Invariant, &text)]).unwrap()), expected, "{text}");
    }
    let bound = file("f", &wrap("place-bound", "<place>p</place><place>q</place>"));
    assert_eq!(initial_value(&specify(Some(&bound), &[]).unwrap()), 8);
}

#[test]
fn the_shape_of_a_formula_and_then_its_id_tell_its_logic() {
    let question = |id, tags| property(id, &wrap(tags, "<deadlock/>")).question;
    assert!(matches!(question("f", "all-paths globally"), Question::Invariant(_)));
    assert!(matches!(question("f", "exists-path finally"), Question::Ctl(Formula::Exists(_))));
    assert!(matches!(question("f", "all-paths finally globally"), Question::Ltl(Formula::Eventually(_))));
    assert!(matches!(question("f", "exists-path finally globally"), Question::Unsupported(_)));
    assert!(matches!(question("CTL-net-LTLFireability-00", "all-paths next"), Question::Ltl(Formula::Next(_))));
    assert!(matches!(question("LTL-net-CTLFireability-00", "all-paths next"), Question::Ctl(Formula::ForAll(_))));
    let until = wrap("exists-path until", &(wrap("reach", "<deadlock/>") + &wrap("before", "<true/>")));
    assert_eq!(property("f", &until).text, "E (true U deadlock)");
}

#[test]
fn bad_formulas_are_refused() {
    for (formula, cause) in [
        (wrap("is-fireable transition", "stop"), "has the id `off`"),
        (wrap("place-bound place", "on"), "no place with the id `on`"),
        (wrap("negation", "<true/><true/>"), "must be 1, not 2"),
        (wrap("conjunction", ""), "is empty"),
        (wrap("is-live", ""), "not supported"),
        (wrap("integer-le", &wrap("integer-constant", "1.5").repeat(2)), "whole number"),
    ] {
        assert_refused(specify(Some(&file("f", &formula)), &[]), "formulas.xml:2:", cause);
    }
    for (text, place, cause) in [
        (r#"G tokens("x") > 0"#, "--ltl:1:10", "no place with the id `x`"),
        (r#"G tokens("p")"#, "--ltl:1:13", "expected a comparison"),
        ("G p > 0", "--ltl:1:3", "expected tokens("),
    ] {
        assert_refused(specify(None, &[(Logic::Ltl, text)]), place, cause);
    }
}
