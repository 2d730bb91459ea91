//! What a line means, and what is wrong with it. This is the whole grammar; the fast path only takes a short cut.
//!
//! A label is all that stands between a line's first comma and its last, so nothing in it needs an escape.

use serde::{Deserialize, Serialize};

/// How many bytes of a bad line an error shows.
const EXCERPT: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub initial: u64,
    pub transitions: u64,
    pub states: u64,
}

/// Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    pub line: u64,
    pub column: usize,
    pub cause: String,
}

impl Fault {
    pub fn new(cause: String) -> Self {
        Self { line: 1, column: 1, cause }
    }

    pub fn after_lines(self, lines: u64) -> Self {
        Self { line: self.line + lines, ..self }
    }
}

/// One line, without its end. Every `part` is a slice of it.
pub struct Line<'t>(pub &'t [u8]);

impl<'t> Line<'t> {
    pub fn is_blank(&self) -> bool {
        self.0.trim_ascii().is_empty()
    }

    pub fn header(&self) -> Result<Header, Fault> {
        const SHAPE: &str = "the header `des (initial state, transitions, states)`";
        let text = self.0.trim_ascii();
        let rest = text.strip_prefix(b"des").ok_or_else(|| self.expected(SHAPE, text))?;
        let [initial, transitions, states] = self.fields(rest.trim_ascii(), SHAPE)?;
        let transitions = self.number(transitions, "the number of transitions")?;
        let states = self.number(states, "the number of states")?;
        Ok(Header { initial: self.state(initial, states)?, transitions, states })
    }

    pub fn transition(&self, states: u64) -> Result<(u64, &'t [u8], u64), Fault> {
        let [source, label, target] = self.fields(self.0.trim_ascii(), "a transition `(source, label, target)`")?;
        let source = self.state(source, states)?;
        let label = unquoted(label).ok_or_else(|| self.expected("a label, bare or with a quote at each end", label))?;
        Ok((source, label, self.state(target, states)?))
    }

    fn fields(&self, part: &'t [u8], shape: &str) -> Result<[&'t [u8]; 3], Fault> {
        let split = || {
            let inner = part.strip_prefix(b"(")?.strip_suffix(b")")?;
            let (first, last) = (memchr::memchr(b',', inner)?, memchr::memrchr(b',', inner)?);
            Some([&inner[..first], inner.get(first + 1..last)?, &inner[last + 1..]].map(<[u8]>::trim_ascii))
        };
        split().ok_or_else(|| self.expected(shape, part))
    }

    fn state(&self, part: &[u8], states: u64) -> Result<u64, Fault> {
        match self.number(part, "a state number")? {
            state if state < states => Ok(state),
            state => Err(self.fault(
                part,
                format!("there is no state {state}: the header gives {states} states, which are numbered from 0"),
            )),
        }
    }

    fn number(&self, part: &[u8], what: &str) -> Result<u64, Fault> {
        let digits = str::from_utf8(part).ok().filter(|_| !part.is_empty() && part.iter().all(u8::is_ascii_digit));
        let digits = digits.ok_or_else(|| self.expected(what, part))?;
        digits.parse().map_err(|_| self.expected(&format!("{what}, at most {}", u64::MAX), part))
    }

    fn expected(&self, what: &str, part: &[u8]) -> Fault {
        let shown = String::from_utf8_lossy(&part[..part.len().min(EXCERPT)]).replace(char::is_control, " ");
        let found = match part.len() {
            0 => "nothing".to_owned(),
            1..=EXCERPT => format!("`{shown}`"),
            _ => format!("`{shown}...`"),
        };
        self.fault(part, format!("expected {what}, found {found}"))
    }

    fn fault(&self, part: &[u8], cause: String) -> Fault {
        let before = &self.0[..part.as_ptr().addr() - self.0.as_ptr().addr()];
        Fault { column: String::from_utf8_lossy(before).chars().count() + 1, ..Fault::new(cause) }
    }
}

/// The label in a line's middle field.
pub fn unquoted(field: &[u8]) -> Option<&[u8]> {
    match field.trim_ascii() {
        [b'"', label @ .., b'"'] => Some(label),
        [] | [b'"', ..] => None,
        bare => Some(bare),
    }
}
