//! The constant expression of an `#if`, after expansion, in C's 64-bit signed and unsigned arithmetic.

use super::Macros;
use crate::Diagnostic;
use crate::limits::MAX_NESTING;
use crate::promela::token::{Token, TokenKind};

pub(super) fn holds(directive: &Token, tokens: &[Token], macros: &Macros) -> Result<bool, Diagnostic> {
    let mut parser = Parser { rest: tokens, last: directive, macros, depth: 0 };
    let value = parser.expression(0)?;
    if let Some(extra) = parser.rest.first() {
        return Err(extra.error(format!("expected an operator in `#{}`, found `{}`", directive.text, extra.text)));
    }
    value.bits.map(|bits| bits != 0).ok_or_else(|| directive.error("the condition divides by zero"))
}

#[derive(Clone, Copy)]
struct Value {
    /// `None` after a division by zero, which is an error only if the result depends on it.
    bits: Option<i64>,
    unsigned: bool,
}

impl Value {
    fn signed(bits: impl Into<i64>) -> Self {
        Self { bits: Some(bits.into()), unsigned: false }
    }

    fn map(self, change: impl FnOnce(i64) -> i64) -> Self {
        Self { bits: self.bits.map(change), ..self }
    }

    fn test(self, test: impl FnOnce(i64) -> bool) -> Self {
        Self { bits: self.bits.map(|bits| test(bits).into()), unsigned: false }
    }

    fn widened(self, unsigned: bool) -> Option<i128> {
        self.bits.map(|bits| if unsigned { i128::from(bits as u64) } else { i128::from(bits) })
    }
}

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 12] = [
    &[","],
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Parser<'a> {
    rest: &'a [Token],
    last: &'a Token,
    macros: &'a Macros,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Result<&'a Token, Diagnostic> {
        self.last = self.rest.split_off_first().ok_or_else(|| self.last.error("the condition ends too early"))?;
        Ok(self.last)
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        let token = self.take()?;
        if token.is(text) { Ok(()) } else { Err(token.error(format!("expected `{text}`, found `{}`", token.text))) }
    }

    fn next_level(&self) -> Option<usize> {
        self.rest.first().and_then(|token| LEVELS.iter().position(|level| level.contains(&&*token.text)))
    }

    fn expression(&mut self, loosest: usize) -> Result<Value, Diagnostic> {
        if self.depth == MAX_NESTING {
            return Err(self.last.error(format!("the condition is nested deeper than the limit of {MAX_NESTING}")));
        }
        self.depth += 1;
        let mut left = self.operand()?;
        while let Some(level) = self.next_level().filter(|&level| level >= loosest) {
            left = match &*self.take()?.text {
                "?" => {
                    let then = self.expression(0)?;
                    self.expect(":")?;
                    let otherwise = self.expression(level)?;
                    let bits = left.bits.and_then(|test| if test != 0 { then.bits } else { otherwise.bits });
                    Value { bits, unsigned: then.unsigned || otherwise.unsigned }
                }
                operator => apply(operator, left, self.expression(level + 1)?),
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value, Diagnostic> {
        let token = self.take()?;
        Ok(match (token.kind, &*token.text) {
            (_, "(") => {
                let value = self.expression(0)?;
                self.expect(")")?;
                value
            }
            (_, "+") => self.expression(LEVELS.len())?,
            (_, "-") => self.expression(LEVELS.len())?.map(i64::wrapping_neg),
            (_, "~") => self.expression(LEVELS.len())?.map(|bits| !bits),
            (_, "!") => self.expression(LEVELS.len())?.test(|bits| bits == 0),
            (_, "!!") => self.expression(LEVELS.len())?.test(|bits| bits != 0),
            (_, "defined") => self.defined()?,
            (TokenKind::Name, _) => Value::signed(0),
            (TokenKind::Number, text) => number(text).ok_or_else(|| token.error(format!("`{text}` is no integer")))?,
            (TokenKind::Character, text) => Value::signed(c_escape(text).map_or_else(|| token.value(), Ok)?),
            (_, text) => return Err(token.error(format!("expected a value in the condition, found `{text}`"))),
        })
    }

    fn defined(&mut self) -> Result<Value, Diagnostic> {
        let parenthesised = self.take()?.is("(");
        let name = if parenthesised { self.take()? } else { self.last };
        if name.kind != TokenKind::Name {
            return Err(name.error("`defined` needs the name of a macro"));
        }
        if parenthesised {
            self.expect(")")?;
        }
        Ok(Value::signed(self.macros.is_defined(&name.text)))
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let bits = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(Value { bits: Some(bits), unsigned: bits < 0 || text.contains('u') })
}

/// The escapes that C has and Promela lacks.
fn c_escape(character: &str) -> Option<i64> {
    let byte = match character.strip_prefix("'\\")?.strip_suffix('\'')? {
        "a" => 7,
        "b" => 8,
        "v" => 11,
        "e" => 27,
        code => code.strip_prefix('x').map_or(u8::from_str_radix(code, 8), |hex| u8::from_str_radix(hex, 16)).ok()?,
    };
    Some(i64::from(byte as i8))
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    match (operator, left.bits) {
        (",", Some(_)) => right,
        ("&&", Some(0)) => Value::signed(0),
        ("||", Some(bits)) if bits != 0 => Value::signed(1),
        ("&&" | "||", Some(_)) => right.test(|bits| bits != 0),
        ("<<" | ">>", _) => {
            let operands = left.widened(left.unsigned).zip(right.widened(right.unsigned));
            let shift = |(value, distance): (i128, i128)| {
                let places = distance.abs().min(64);
                (if (operator == "<<") == (distance >= 0) { value << places } else { value >> places }) as i64
            };
            Value { bits: operands.map(shift), ..left }
        }
        _ => {
            let unsigned = left.unsigned || right.unsigned;
            let operands = left.widened(unsigned).zip(right.widened(unsigned));
            let bits = operands.and_then(|(left, right)| arithmetic(operator, left, right)).map(|wide| wide as i64);
            Value { bits, unsigned: unsigned && !operator.contains(['<', '>', '=']) }
        }
    }
}

fn arithmetic(operator: &str, left: i128, right: i128) -> Option<i128> {
    Some(match operator {
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "+" => left + right,
        "-" => left - right,
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}
