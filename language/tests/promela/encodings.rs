//! How a file was saved changes neither the model nor the lines in errors.

use crate::search::{Outcome, search};
use crate::{lower, with_file};

const MODEL: &str = "/* d\u{e9}j\u{e0} vu */
#define STEP(v) \\
  v++
byte x // caf\u{e9}
init {
  STEP(x)
  printf(\"\u{e9}\\n\")
  assert(x == 1)
}
";

fn savings(text: &str) -> Vec<Vec<u8>> {
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|character| u8::try_from(character).unwrap()).collect();
    let texts = [
        text.into(),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', " \t\n"),
        text.replace(' ', "\u{a0}"),
        format!("\u{feff}{text}"),
        format!("{text}\u{1a}"),
        text.trim_end().into(),
    ];
    texts.into_iter().map(String::into_bytes).chain([utf16, latin1]).collect()
}

#[test]
fn the_model_is_the_same() {
    for bytes in savings(MODEL) {
        let expected = Outcome::Searched { states: 5, edges: 4, assertion_fails: false, deadlocks: false };
        assert_eq!(with_file(&bytes, search), expected, "{}", bytes.escape_ascii());
    }
}

#[test]
fn an_error_has_the_same_place() {
    for bytes in savings(&MODEL.replace("x == 1", "y == 1")) {
        let error = lower(&bytes).unwrap_err().to_string();
        assert!(error.contains("model.pml:8:10: `y` is not declared"), "{error}");
    }
}
