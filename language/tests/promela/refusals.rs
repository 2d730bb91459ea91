//! Bad input gets its file, line and cause.

use crate::lower;

#[track_caller]
fn assert_refused(text: &str, line: usize, cause: &str) {
    let shown: String = text.chars().take(200).collect();
    let Err(error) = lower(text) else { panic!("accepted: {shown}") };
    let is_placed = error.to_string().contains(&format!("model.pml:{line}:"));
    assert!(is_placed && error.cause().contains(cause), "{shown}\nexpected line {line}, {cause}\ngot {error}");
}

/// Each text stands on line 3.
#[track_caller]
fn assert_statements_refused(cases: &[(&str, &str)]) {
    const HEAD: &str = "byte x, a[2]; chan c = [1] of { byte }; typedef T { byte f }; T t, u[2]; \
                        proctype P(byte n) { skip } inline f(v) { v++ }";
    for (text, cause) in cases {
        assert_refused(&format!("{HEAD}\ninit {{\n{text} }}\n"), 3, cause);
    }
}

/// Each text stands on line 2.
#[track_caller]
fn assert_units_refused(cases: &[(&str, &str)]) {
    for (text, cause) in cases {
        assert_refused(&format!("active proctype First() {{ skip }}\n{text}\n"), 2, cause);
    }
}

#[test]
fn syntax() {
    assert_statements_refused(&[
        ("x = ;", "expected an expression, found `;`"),
        ("x = 1 x = 2", "expected `;` or `->`"),
        ("x += 1", "expected an expression"),
        ("x = (1 -> 2)", "expected `:`"),
        ("x = 0x10", "not a decimal number"),
        ("x = 1 $ 2", "found `$`"),
        ("if x fi", "expected `::`"),
        ("if :: x od", "expected `::` or `fi`"),
        ("if :: else :: else fi", "already has an `else`"),
        ("atomic { }", "expected a statement"),
        ("printf(\"open)", "a format in quotes"),
        ("skip /* open", "never closed"),
        ("byte len", "the name of a variable"),
        ("L: byte y", "cannot have a label"),
    ]);
}

#[test]
fn names_and_jumps() {
    assert_statements_refused(&[
        ("y = 1", "`y` is not declared"),
        ("{ byte y }; y++", "`y` is not declared"),
        ("byte y; bit y", "already declared"),
        ("L: skip; L: skip", "already declared"),
        ("goto nowhere", "`nowhere`"),
        ("break", "not inside a loop"),
        ("L: goto M; M: goto L", "loop with no statement"),
        ("goto L; d_step { x++; L: x++ }", "jumps into a `d_step`"),
        ("d_step { x++ unless x == 1 }", "`unless` cannot stand inside a `d_step`"),
        ("run Q()", "no proctype `Q`"),
        ("P@nowhere", "no label `nowhere` in `P`"),
        ("P[0]:m == 1", "a variable declared earlier in `P`"),
    ]);
    assert_units_refused(&[
        ("proctype First() { skip }", "already declared"),
        ("init { skip } init { skip }", "already has an `init`"),
        ("mtype = { a, a }", "already declared"),
        ("ltl p { true } ltl p { true }", "already is a property `p`"),
        ("ltl p { [] y }", "`y` is not declared"),
        ("never { y }", "`y` is not declared"),
    ]);
    assert_refused("byte x", 1, "no process");
}

#[test]
fn types() {
    assert_statements_refused(&[
        ("x[1] = 1", "not an array"),
        ("a = 1", "`a` is an array"),
        ("c!a", "`a` is an array"),
        ("c?a", "`a` is an array"),
        ("u.f = 1", "`u` is an array"),
        ("x.f = 1", "not a structure"),
        ("t.g = 1", "a field of `T`"),
        ("x = t", "is a structure"),
        ("x!1", "not a channel"),
        ("len(x) > 0", "not a channel"),
        ("for (x in x) { skip }", "neither an array nor a channel"),
        ("select (x : 3 .. 1)", "is empty"),
        ("_pid = 1", "cannot be assigned"),
        ("x = _", "written but not read"),
        ("run P()", "takes 1 values, but 0"),
        ("x && run P(1)", "`run` cannot stand"),
        ("f(x, x)", "takes 1 arguments, but 2"),
        ("return 1", "`return` needs an inline"),
    ]);
    assert_units_refused(&[
        ("byte a[2]; ltl p { [] (a == 0) }", "`a` is an array"),
        ("unsigned u", "a width"),
        ("byte b = [1] of { bit }", "only a `chan`"),
        ("byte b = { 1 }", "only an array"),
        ("byte z; byte b = 1 / z", "division by zero"),
        ("typedef T { T inner }", "expected a type"),
        ("proctype P(byte a[2]) { skip }", "cannot be an array"),
        ("chan c = [0] of { bit }; init priority 2 { c!1 }", "rendezvous"),
    ]);
}

#[test]
fn embedded_c() {
    assert_statements_refused(&[
        ("c_code { now.x = 'a' + \"}\"[0]; }", "embedded C (`c_code`)"),
        ("if :: c_expr { now.x } -> skip fi", "embedded C (`c_expr`)"),
        ("x = c_expr [p] { p->x }", "embedded C (`c_expr`)"),
    ]);
    assert_units_refused(&[
        ("c_decl { \\#include <math.h> }", "embedded C (`c_decl`)"),
        ("c_state \"int n\" \"Global\"", "embedded C (`c_state`)"),
        ("c_track \"&n\" \"4\"", "embedded C (`c_track`)"),
        ("ltl p { [] c_expr { now.x } }", "embedded C (`c_expr`)"),
    ]);
}

#[test]
fn includes_and_recursion() {
    assert_units_refused(&[
        ("#include \"absent.h\"", "cannot include"),
        ("inline f() { f() } init { f() }", "calls itself"),
        ("inline f() { g() } inline g() { f() } init { f() }", "calls itself"),
    ]);
    assert_refused("#define A (B + 1)\n#define B A\nbyte x = A", 3, "expands to itself");
    assert_refused("#include \"model.pml\"", 1, "includes itself");
}

#[test]
fn absurd_sizes() {
    assert_units_refused(&[
        ("byte a[2000000000]", "must be in 1..1048576"),
        ("byte a[-1]", "must be in 1..1048576"),
        ("int a[1000000], b[1000000]", "more than the limit"),
        ("typedef T { byte a[100000] }; T t[100000]", "more than the limit"),
        ("chan c = [1000000] of { bit }", "must be in 0..32767"),
        ("chan c[30000] = [30000] of { int }", "limit"),
        ("unsigned u : 33", "must be in 1..32"),
        ("int n = 4294967296", "32 bits"),
        ("int n = 99999999999999999999999", "too large"),
        ("active [256] proctype P() { skip }", "must be in 0..255"),
        ("active [255] proctype P() { skip }", "more than 255 processes"),
    ]);
    let constants: Vec<_> = (0..256).map(|number| format!("m{number}")).collect();
    assert_units_refused(&[(&format!("mtype = {{ {} }}", constants.join(", ")), "at most 255")]);
    let doublings: String = (1..40).map(|n| format!("inline f{n}() {{ f{0}(); f{0}() }} ", n - 1)).collect();
    assert_units_refused(&[(&format!("inline f0() {{ skip }} {doublings} init {{ f39() }}"), "the limit")]);
}

/// The limits on nesting are set for the 8 MiB stack of a main thread.
fn on_main_stack(test: fn()) {
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

const NESTINGS: [[&str; 3]; 8] = [
    ["(", "x", ")"],
    ["- ", "x", ""],
    ["a[", "0", "]"],
    ["{ ", "skip", " }"],
    ["atomic { ", "skip", " }"],
    ["if :: ", "skip", " fi"],
    ["do :: ", "break", " od"],
    ["x unless { ", "x", " }"],
];

fn nest([open, core, close]: [&str; 3], depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn absurd_nesting() {
    on_main_stack(|| {
        for nesting in NESTINGS {
            assert_statements_refused(&[(&nest(nesting, 20_000), "nested deeper than the limit")]);
        }
        assert_statements_refused(&[(&nest(["x + ", "x", ""], 20_000), "longer than the limit")]);
        assert_units_refused(&[(&format!("ltl p {{ {} }}", nest(["[] (", "true", ")"], 20_000)), "limit")]);
    });
}

#[test]
fn deep_nesting_within_the_limits_is_read() {
    on_main_stack(|| {
        let chain = nest(["x + ", "x", ""], 3_900);
        for text in NESTINGS.map(|nesting| nest(nesting, 240)).into_iter().chain([chain]) {
            lower(format!("byte x, a[2]; init {{ {text} }}")).unwrap();
        }
    });
}

#[test]
fn a_file_cut_anywhere() {
    // The only process comes last, so that no part of the text is a model.
    let text = "#define N 2\nmtype = { go };\ntypedef T { byte f[N] = 1 }\nchan c = [N] of { mtype, T };\n\
                inline put(v) { c!go(v) }\nltl p { [] (len(c) <= N) }\n/* the process */\n\
                active proctype P() provided (true) {\n  T t; byte i = 'a';\n  for (i : 0 .. 1) { put(t) }\n  \
                L: do :: atomic { c??go,t -> printf(\"%d\", t.f[0]) } :: timeout -> goto L od unless { i > 9 }\n}";
    lower(text).unwrap();
    for length in 0..text.len() {
        let Err(error) = lower(&text[..length]) else { panic!("accepted: {}", &text[..length]) };
        let line =
            error.to_string().split_once("model.pml:").and_then(|(_, rest)| rest.split(':').next()?.parse().ok());
        assert!(line.is_some_and(|line: usize| line <= text[..length].lines().count() + 1), "{error}");
    }
}

#[test]
fn remote_references_that_are_never_true() {
    let model = |body: &str, starter: &str, reference: &str| {
        format!(
            "byte x; proctype P() {{ {body} }} init {{ {starter} }} active proctype Q() {{ L: x++ }}\nltl {{ [] !{reference} }}"
        )
    };
    for body in [
        "if :: L: x = 1 :: x = 2 fi",
        "do :: L: if :: x = 1 :: x = 2 fi od",
        "{ x = 1 } unless { L: x == 2 }",
        "d_step { x++; L: x++ }",
        "atomic { x++; L: x++ }",
    ] {
        assert_refused(&model(body, "run P()", "P@L"), 2, "`P@L` is never true");
    }
    for body in ["if :: L: x = 1 :: x = 2; goto L fi", "atomic { x++; L: x == 2 }", "false; L: x++"] {
        assert!(lower(model(body, "run P()", "P@L")).is_ok(), "{body}");
    }
    for reference in ["P[-1]@L", "P[0]@L", "P[4]@L", "P[255]@L", "Q[0]@L", "Q[1 + 1]@L"] {
        assert_refused(&model("L: x++", "run P(); run P()", reference), 2, "can have the pid");
    }
    // A `P` gets the pid of `Q` once that has gone.
    for (starter, reference) in [("run P(); run P()", "P[3]@L"), ("run P()", "P[1]@L"), ("do :: run P() od", "P[9]@L")]
    {
        assert!(lower(model("L: x++", starter, reference)).is_ok(), "{reference}");
    }
}
