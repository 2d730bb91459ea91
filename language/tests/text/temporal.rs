//! The formula parser, over Promela's tokens with atoms kept as text.

use fastrand::Rng;
use statemill_language::promela::lexer::tokenize;
use statemill_language::promela::token::{Token, spell};
use statemill_language::temporal::{self, Dialect};
use statemill_language::{Diagnostic, Logic};
use statemill_model::Formula;

use crate::support::assert_refused;

struct Declared(&'static [&'static str]);

impl Dialect for Declared {
    type Token = Token;
    type Atom = String;

    const HAS_C_OPERATORS: bool = true;

    fn declares(&self, name: &str) -> bool {
        self.0.contains(&name)
    }

    fn is_process(&self, name: &str) -> bool {
        name == "P"
    }

    fn atom(&mut self, tokens: &[Token]) -> Result<String, Diagnostic> {
        Ok(spell(tokens))
    }
}

fn parse(logic: Logic, text: &str, names: &'static [&'static str]) -> Result<Formula<String>, Diagnostic> {
    let source = logic.source(text);
    temporal::parse(&mut Declared(names), logic, &tokenize(&source)?, &source.end())
}

fn tree(formula: &Formula<String>) -> String {
    let operator = match formula {
        Formula::Atom(text) => return format!("{{{text}}}"),
        Formula::Const(value) => return value.to_string(),
        _ => format!("{formula:?}").split('(').next().unwrap().to_owned(),
    };
    format!("{operator}({})", formula.operands().iter().map(tree).collect::<Vec<_>>().join(" "))
}

fn assert_trees(logic: Logic, names: &'static [&'static str], cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(tree(&parse(logic, text, names).unwrap()), *expected, "{text}");
    }
}

#[test]
fn ltl_has_the_precedence_of_spin() {
    let cases = [
        ("[] a U b", "Until(Always({a}) {b})"),
        ("a U b V c", "Release(Until({a} {b}) {c})"),
        ("a -> b -> c", "Or(Not(Or(Not({a}) {b})) {c})"),
        ("a <-> b implies c \\/ d /\\ e", "Or(Not(Iff({a} {b})) Or({c} And({d} {e})))"),
        ("always a && b weakuntil next c && true", "And(Always({a}) WeakUntil({b} Next({c})) true)"),
        ("a & b U c | d", "Until({a & b} {c | d})"),
        ("GF a -> ![]<>!b", "Or(Not(Always(Eventually({a}))) Not(Always(Eventually({!b}))))"),
        ("! a == b U !(c U d)", "Until({! a == b} Not(Until({c} {d})))"),
        ("[] a > 1", "Always({a > 1})"),
        ("i < 3 && a[i] && b && F p && q", "And(And({i < 3} {a[i]} {b}) Eventually({p}) {q})"),
    ];
    assert_trees(Logic::Ltl, &[], &cases);
}

#[test]
fn a_parenthesis_opens_an_atom_or_a_formula() {
    let cases = [
        ("G ((a+b) > 2)", "Always({(a+b) > 2})"),
        ("F !(a || b) == 1", "Eventually({!(a || b) == 1})"),
        ("F ((c -> a : b) == 1 -> (c -> a : b))", "Eventually(Or(Not({(c -> a : b) == 1}) {(c -> a : b)}))"),
        ("(c -> F P[0]:x == P:y)", "Or(Not({c}) Eventually({P[0]:x == P:y}))"),
        ("X q?[a,b] U len(q) > v[i && j]", "Until(Next({q?[a,b]}) {len(q) > v[i && j]})"),
    ];
    assert_trees(Logic::Ltl, &[], &cases);
}

#[test]
fn ctl_has_every_spelling() {
    let cases = [
        ("AG EF p", "ForAll(Always(Exists(Eventually({p}))))"),
        ("A G E<> p", "ForAll(Always(Exists(Eventually({p}))))"),
        ("A[] (p -> AX q)", "ForAll(Always(Or(Not({p}) ForAll(Next({q})))))"),
        ("A[p U E(q W r)] && s", "And(ForAll(Until({p} Exists(WeakUntil({q} {r})))) {s})"),
        ("!E[EG p R a[1]]", "Not(Exists(Release(Exists(Always({p})) {a[1]})))"),
    ];
    assert_trees(Logic::Ctl, &[], &cases);
}

#[test]
fn names_that_look_like_operators_stay_names() {
    let names = &["A", "E", "F", "G", "U", "W", "next"];
    let cases = [
        ("G (P@E U P@U)", "Always(Until({P@E} {P@U}))"),
        ("F F", "Eventually({F})"),
        ("A U U", "Until({A} {U})"),
        ("G W == 1 W F - 1 > next", "WeakUntil(Always({W == 1}) {F - 1 > next})"),
        ("G !A[0] && X -x < E[1]@G", "And(Always({!A[0]}) Next({-x < E[1]@G}))"),
    ];
    assert_trees(Logic::Ltl, names, &cases);
    assert_trees(Logic::Ctl, names, &[("A[A[0] U E]", "ForAll(Until({A[0]} {E}))")]);
}

#[test]
fn bad_formulas_are_refused_with_the_reason() {
    for (logic, text, place, cause) in [
        (Logic::Ltl, "[] AF p", "--ltl:1:4", "use --ctl"),
        (Logic::Ctl, "AG F p", "--ctl:1:4", "needs its own A or E"),
        (Logic::Ctl, "p U q", "--ctl:1:3", "needs its own A or E"),
        (Logic::Ctl, "A (p && q)", "--ctl:1:1", "must be followed by"),
        (Logic::Invariant, "p && <> q", "--invariant:1:6", "one state"),
        (Logic::Ltl, "", ":1:1", "expected a formula"),
        (Logic::Ltl, "p U", ":1:4", "expected a formula"),
        (Logic::Ltl, "[] (p", ":1:4", "never closed"),
        (Logic::Ltl, "(p]", ":1:3", "has no `[`"),
        (Logic::Ltl, "(p) (q)", ":1:5", "expected an operator"),
        (Logic::Ltl, "p <> q", ":1:3", "inside an expression"),
    ] {
        assert_refused(parse(logic, text, &[]), place, cause);
    }
}

#[test]
fn depth_is_limited_and_length_is_not() {
    for repeated in ["(", "X ", "X", "!", "p U ", "p -> "] {
        assert_refused(parse(Logic::Ltl, &format!("{} p", repeated.repeat(20_000)), &[]), "--ltl:1:", "nested deeper");
    }
    assert_eq!(parse(Logic::Ltl, &format!("{}p", "F p && ".repeat(20_000)), &[]).unwrap().operands().len(), 20_001);
    let nested = format!("{}a{}", "(".repeat(150), ") + 1".repeat(150));
    assert_eq!(parse(Logic::Ltl, &nested, &[]), Ok(Formula::Atom(nested)));
}

#[test]
fn whatever_is_accepted_is_in_the_logic_asked_for() {
    let words = ["p", "p", "A", "E", "AG", "F", "X", "U", "&&", "->", "!", "(", ")", "[", "]", ":", "[]"];
    let mut rng = Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..50_000 {
        let text = (0..rng.u32(..8)).map(|_| rng.choice(words).unwrap()).collect::<Vec<_>>().join(" ");
        let checks = [
            parse(Logic::Ltl, &text, &["E"]).map(|formula| formula.is_ltl()),
            parse(Logic::Ctl, &text, &["E"]).map(|formula| formula.is_ctl()),
            parse(Logic::Invariant, &text, &["E"]).map(|formula| formula.is_ltl() && formula.is_ctl()),
        ];
        assert!(!checks.contains(&Ok(false)), "{text}");
        accepted += checks.iter().flatten().count();
    }
    assert!(accepted > 5000);
}
