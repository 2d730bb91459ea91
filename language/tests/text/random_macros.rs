//! Random macros and conditions must give the tokens that the C compiler's preprocessor gives.

use std::process::Command;

use fastrand::Rng;
use statemill_language::Source;
use statemill_language::promela::lexer::tokenize;

use crate::preprocessor::{laid_out, run};

/// `A` and `B` take no arguments, `f` one, `g` two and `h` any number.
fn words(rng: &mut Rng, parameters: &[&str], depth: u32) -> String {
    let word = |rng: &mut Rng| match rng.u32(..if depth == 0 { 5 } else { 9 }) {
        0 | 1 if !parameters.is_empty() => rng.choice(parameters).unwrap().to_string(),
        0..=4 => rng.choice(["A", "B", "f", "h", "z", "1", "+"]).unwrap().into(),
        5 => format!("f({})", words(rng, parameters, depth - 1)),
        6 => format!("g({},{})", words(rng, parameters, depth - 1), words(rng, parameters, depth - 1)),
        7 => format!("h({}, z)", words(rng, parameters, depth - 1)),
        _ => format!("({})", words(rng, parameters, depth - 1)),
    };
    (0..rng.u32(..4)).map(|_| word(rng)).collect::<Vec<_>>().join(" ")
}

fn condition(rng: &mut Rng, depth: u32) -> String {
    const BINARY: [&str; 14] = ["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"];
    let inner = |rng: &mut Rng| condition(rng, depth - 1);
    match if depth == 0 { 0 } else { rng.u32(..7) } {
        0 => rng.choice(["0", "1", "2", "7u", "0x10", "011", "z", "defined A", "defined(z)"]).unwrap().into(),
        1 => format!("{} {}", rng.choice(["-", "~", "!"]).unwrap(), inner(rng)),
        2 => format!("({} ? {} : {})", inner(rng), inner(rng), inner(rng)),
        3 => format!("({} {} 3)", inner(rng), rng.choice(["/", "%", "<<", ">>"]).unwrap()),
        _ => format!("{} {} {}", inner(rng), rng.choice(BINARY).unwrap(), inner(rng)),
    }
}

fn program(rng: &mut Rng) -> String {
    let heads: [(&str, &[&str]); 5] =
        [("A", &[]), ("B", &[]), ("f(x)", &["x"]), ("g(x,y)", &["x", "y"]), ("h(...)", &["__VA_ARGS__"])];
    let mut text = String::new();
    for (head, parameters) in heads {
        text += &format!("#undef {}\n#define {head} {}\n", &head[..1], words(rng, parameters, 1));
    }
    text + &format!("{} ;\n#if {}\nyes\n#else\nno\n#endif\n", words(rng, &[], 3), condition(rng, 4))
}

#[test]
fn random_macros_agree_with_the_c_compiler() {
    let mut rng = Rng::with_seed(1);
    // A variadic argument can bring a comma into a call that takes none.
    let programs: Vec<_> = (0..2000).map(|_| program(&mut rng)).filter(|text| run(text).is_ok()).collect();
    assert!(programs.len() > 1500);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, programs.join("END\n")).unwrap();
    let compiler = Command::new("cc").args(["-std=gnu99", "-E", "-P", "-w", "-x", "c"]).arg(file.path()).output();
    let output = compiler.expect("this test needs a C compiler, as `cc`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let output = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.split("END").count(), programs.len());
    for (text, expected) in programs.iter().zip(output.split("END")) {
        let expected = tokenize(&Source::new("cc", expected)).unwrap();
        assert_eq!(laid_out(&run(text).unwrap().tokens), laid_out(&expected), "{text}");
    }
}
