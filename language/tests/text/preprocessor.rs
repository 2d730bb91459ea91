//! The preprocessor on chosen inputs, good and bad.

use std::path::Path;

use statemill_language::promela::preprocess::{Preprocessed, preprocess, preprocess_source};
use statemill_language::promela::token::{Token, spell};
use statemill_language::{Diagnostic, Logic, Source};

use crate::support::assert_refused;

pub fn run(text: &str) -> Result<Preprocessed, Diagnostic> {
    preprocess_source(Source::new("m.pml", text), Path::new("m.pml"), &[])
}

/// A space between tokens, or a line break where one starts a line.
pub fn laid_out(tokens: &[Token]) -> String {
    let pieces = tokens.iter().flat_map(|token| [if token.starts_line { "\n" } else { " " }, &token.text]);
    pieces.collect::<String>().trim().into()
}

fn run_files(files: &[(&str, &[u8])]) -> Result<Preprocessed, Diagnostic> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    preprocess(&folder.path().join(files[0].0), &[])
}

#[test]
fn macros_expand_as_in_c() {
    for (text, expected) in [
        ("#define N 3\n#define next(i) (i+1)%N\nnext(next(0)) next", "( ( 0 + 1 ) % 3 + 1 ) % 3 next"),
        ("#define f (x)\nf(1)", "( x ) ( 1 )"),
        ("#define a b\n#define b a\na b", "a b"),
        ("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g"),
        ("#define s(x) #x\n#define t(x) s(x)\n#define N 4\ns(N) t(N) s( a  \"b\" )", r#""N" "4" "a \"b\"""#),
        ("#define j(a,b,c) a##b##c\n#define xy 1\nj(x,,y) j(,,) j(p q,r,)", "1 p qr"),
        ("#define p(f,...) q(f,##__VA_ARGS__)\np(1) p(1,2,3)", "q ( 1 ) q ( 1 , 2 , 3 )"),
        ("#define p(rest...) [rest]\np() p((a,b),c)", "[ ] [ ( a , b ) , c ]"),
        ("#define N 1\nN\n#undef N\nN", "1\nN"),
        ("#define N 5\n0..N 'N' \"N /* */\" // N", "0 .. 5 'N' \"N /* */\""),
        ("#define L lo\\\nng \\  \n x\nL; y", "long x ; y"),
        ("\n__LINE__\n#line 70 \"o.pml\"\n__LINE__ __FILE__", "2\n70 \"o.pml\""),
        ("#if 0\nit's \"é @ $\n#nonsense\n#if 1/0\n#endif\n#elif 1\nyes\n#else\nno\n#endif", "yes"),
        ("/* */ # /* \n */ define A 1\n#\n#pragma x\nA", "1"),
        ("#define E\na\nE b /*\n*/ c", "a\nb\nc"),
        ("#define f(a,b) a b\nf(1,\n2) x", "1 2\nx"),
    ] {
        assert_eq!(laid_out(&run(text).unwrap().tokens), expected, "{text}");
    }
}

#[test]
fn conditions_use_the_arithmetic_of_c() {
    for condition in [
        "defined N && defined(N) && !defined M && HAS",
        "unknown == 0 && !!N == 1",
        "0x1F + 010 + 0b11 == 42L",
        "-1 < 0 && -1 > 0u",
        "-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4",
        "1 || 1 / 0",
        "(0 ? 1 / 0 : 1 ? 2 : 3) == 2",
        "'a' == 97 && '\\n' == 10 && '\\0' == 0",
    ] {
        let text = format!(
            "#define N 2\n#define HAS defined(N)\n#if {condition}\nyes\n#endif\n#if !({condition})\nno\n#endif"
        );
        assert_eq!(laid_out(&run(&text).unwrap().tokens), "yes", "{condition}");
    }
}

#[test]
fn an_expansion_has_the_line_of_its_use_and_marks_recursion() {
    let tokens = run("#define x (x + \\\n y)\n\nx").unwrap().tokens;
    assert_eq!(spell(&tokens), "(x + y)");
    assert!(tokens.iter().all(|token| token.position.line() == 4 && token.recursive == token.is("x")));
}

#[test]
fn options_define_macros_and_formulas_use_them() {
    let source = Source::new("m.pml", "#ifndef N\n#define N 1\n#endif\n#define big (x > N)\n#warning careful");
    let defines = ["N=7", "ON", "f(a)=a=a"].map(String::from);
    let result = preprocess_source(source, Path::new("m.pml"), &defines).unwrap();
    assert_eq!(spell(&result.macros.expand(&Logic::Ltl.source("[] big U f(ON)")).unwrap()), "[] (x > 7) U 1=1");
    assert_eq!(result.warnings[0].cause(), "#warning careful");
    assert_refused(result.macros.expand(&Logic::Ltl.source("[] f(1")), "--ltl:1:4", "lack their `)`");
}

#[test]
fn includes_are_relative_to_the_including_file() {
    let result = run_files(&[
        ("m.pml", b"\xef\xbb\xbf#define H \"sub/a.h\"\r\n#include H\r\n#include H\r\nend /* caf\xe9 */"),
        ("sub/a.h", b"#pragma once\n#include \"b.h\"\na"),
        ("sub/b.h", b"\nb"),
    ])
    .unwrap();
    assert_eq!(laid_out(&result.tokens), "b\na\nend");
    assert_eq!((&*result.tokens[0].position.file(), result.tokens[0].position.line()), ("b.h", 2));
    assert_eq!(result.sources.len(), 3);
}

#[test]
fn bad_includes_are_refused() {
    assert_refused(run_files(&[("m.pml", b"\n#include \"gone.h\"")]), "m.pml:2:10", "gone.h");
    let cycle = run_files(&[("m.pml", b"#include \"a.h\""), ("a.h", b"#include \"m.pml\"")]);
    assert_refused(cycle, ":1:10", "includes itself");
    assert_refused(run_files(&[("m.pml", b"#include \"a.h\"\n#endif"), ("a.h", b"#if 1")]), "a.h:1", "no `#endif`");
}

#[test]
fn bad_text_is_refused() {
    for (text, place, cause) in [
        ("a\n /* b", ":2:2", "never closed"),
        ("#ifdef A\n", ":1:2", "no `#endif`"),
        ("#endif", ":1:2", "no `#if`"),
        ("#if 1\n#else\n#elif 1\n#endif", ":3:2", "cannot follow"),
        ("#if 1 +\n#endif", ":1:7", "ends too early"),
        ("#if 1 / 0\n#endif", ":1:2", "divides by zero"),
        ("#error too small", ":1:2", "too small"),
        ("#defin A", ":1:2", "not a preprocessor directive"),
        ("#define 3", ":1:9", "cannot be the name"),
        ("#define f(a,a)", ":1:13", "two parameters"),
        ("#define f(a) #b", ":1:14", "followed by a parameter"),
        ("#define f(a) a##+\nf(x)", ":2:1", "not one token"),
        ("#define f(a)\nf(1,2)", ":2:1", "is given 2"),
    ] {
        assert_refused(run(text), place, cause);
    }
}

#[test]
fn absurd_sizes_are_refused() {
    let doubling: String = (1..60).map(|level| format!("#define m{level} m{0} m{0}\n", level - 1)).collect();
    assert_refused(run(&format!("#define m0\n{doubling}m59")), ":61:1", "limit");
    let nested = |call: &str, depth| format!("{}x{}", call.repeat(depth), ")".repeat(depth));
    assert_refused(run(&format!("#define p(a) a##a\n#define q(a) p(a)\n{}", nested("q(", 60))), ":3:", "limit");
    assert_refused(run(&format!("#define f(a) a\n{}", nested("f(", 1000))), ":2:", "nested deeper");
    assert_refused(run(&format!("#if {}\n#endif", nested("-(", 50_000))), ":1:", "nested deeper");
    let chain: String = (1..50_000).map(|level| format!("#define m{level} m{}\n", level - 1)).collect();
    assert_eq!(laid_out(&run(&format!("{chain}m49999")).unwrap().tokens), "m0");
}
