//! The statements that are one step: guards, assignments, assertions, printing, and operations on channels.

use statemill_model::BinaryOp;

use super::names::{Meaning, Reference};
use super::{Parsed, Parser};
use crate::promela::syntax::{Action, BlockKind, Expression, Pattern, Place, Receive, Send, StatementKind};
use crate::promela::token::TokenKind;

pub fn stepped(place: Place, op: BinaryOp) -> Action {
    Action::Assign(place.clone(), Expression::binary(op, Expression::Read(place), Expression::Number(1)))
}

impl Parser {
    /// An action, or the call of an inline whose result is assigned.
    pub(super) fn simple_statement(&mut self) -> Parsed<StatementKind> {
        let action = if matches!(self.meaning_of_next(), Some(Meaning::Variable(_))) && self.cursor.text_after(1) != "@"
        {
            let reference = self.reference()?;
            if self.cursor.is("=") && matches!(self.meaning(self.cursor.text_after(1)), Some(Meaning::Inline(_))) {
                self.cursor.advance();
                self.refuse_run("beside the call of an inline")?;
                let result = self.written(reference.scalar()?);
                return Ok(StatementKind::Block(BlockKind::Plain, self.inline_call(Some(result))?));
            }
            self.action_on(reference)?
        } else {
            self.other_action()?
        };
        let action = match action {
            Action::Guard(Expression::Started) => Action::SKIP,
            Action::Guard(_) | Action::Send(_) | Action::Receive(_) => {
                self.refuse_run("in a statement that can block")?;
                action
            }
            _ => action,
        };
        Ok(StatementKind::Action(match self.run.take() {
            Some((run, _)) => Action::Run(run, Box::new(action)),
            None => action,
        }))
    }

    fn action_on(&mut self, reference: Reference) -> Parsed<Action> {
        Ok(match self.cursor.text() {
            "=" => {
                self.cursor.advance();
                Action::Assign(self.written(reference.scalar()?), self.expression()?)
            }
            text @ ("++" | "--") => {
                let op = if text == "++" { BinaryOp::Add } else { BinaryOp::Subtract };
                self.cursor.advance();
                stepped(self.written(reference.scalar()?), op)
            }
            text @ ("!" | "!!") if self.continues_with(text) => self.send(reference.channel()?)?,
            "?" | "??" if !self.at_poll() => self.receive(reference.channel()?)?,
            _ => Action::Guard(self.expression_from(reference)?),
        })
    }

    fn other_action(&mut self) -> Parsed<Action> {
        let parse: fn(&mut Self) -> Parsed<Action> = match (self.cursor.text(), self.cursor.text_after(1)) {
            ("else", _) => |_| Ok(Action::Else),
            ("assert", _) => |parser| Ok(Action::Assert(parser.expression()?)),
            ("printf", _) => |parser| parser.parenthesized(Self::print_arguments),
            ("printm", _) => |parser| Ok(Action::Evaluate(vec![parser.parenthesized(Self::expression)?])),
            ("set_priority", _) => |parser| parser.parenthesized(Self::priority_arguments),
            ("return", _) => Self::returned,
            ("_priority", "=" | "++" | "--") => Self::own_priority_change,
            ("_", "=") => |parser| {
                parser.cursor.advance();
                Ok(Action::Evaluate(vec![parser.expression()?]))
            },
            (name @ ("_pid" | "_nr_pr" | "_last" | "timeout" | "np_"), "=" | "++" | "--") => {
                return Err(self.cursor.error(format!("`{name}` cannot be assigned to")));
            }
            _ => return Ok(Action::Guard(self.expression()?)),
        };
        self.cursor.advance();
        parse(self)
    }

    fn print_arguments(&mut self) -> Parsed<Action> {
        self.cursor.take(TokenKind::String, "a format in quotes")?;
        Ok(Action::Evaluate(if self.cursor.accept(",") { self.arguments()? } else { Vec::new() }))
    }

    fn priority_arguments(&mut self) -> Parsed<Action> {
        let pid = self.expression()?;
        self.cursor.expect(",")?;
        let priority = self.expression()?;
        Ok(self.priority_change(pid, priority))
    }

    fn own_priority_change(&mut self) -> Parsed<Action> {
        let priority = if self.cursor.accept("=") {
            self.expression()?
        } else {
            let op = if self.cursor.is("++") { BinaryOp::Add } else { BinaryOp::Subtract };
            self.cursor.advance();
            Expression::binary(op, Expression::Priority(Box::new(Expression::Pid)), Expression::Number(1))
        };
        Ok(self.priority_change(Expression::Pid, priority))
    }

    fn priority_change(&mut self, pid: Expression, priority: Expression) -> Action {
        self.note_priorities();
        self.syntax.uses.changing_priorities = true;
        Action::SetPriority { pid, priority }
    }

    /// As in SPIN, `return` assigns and does not leave the inline.
    fn returned(&mut self) -> Parsed<Action> {
        match self.expansions.last() {
            Some((_, Some(result))) => Ok(Action::Assign(result.clone(), self.expression()?)),
            _ => Err(self.cursor.error("`return` needs an inline that is called as in `x = f()`")),
        }
    }

    fn send(&mut self, channel: Place) -> Parsed<Action> {
        let sorted = self.cursor.is("!!");
        self.cursor.advance();
        let mut values = self.arguments()?;
        if self.continues_with("(") {
            values.extend(self.parenthesized(Self::arguments)?);
        }
        Ok(Action::Send(Send { channel, values, sorted }))
    }

    fn receive(&mut self, channel: Place) -> Parsed<Action> {
        let random = self.cursor.is("??");
        self.cursor.advance();
        let keeps = self.cursor.is("<");
        let patterns = if keeps { self.bracketed(["<", ">"], Self::patterns)? } else { self.patterns()? };
        for pattern in &patterns {
            if let Pattern::Store(place) = pattern {
                self.written(place.clone());
            }
        }
        Ok(Action::Receive(Receive { channel, patterns, random, keeps }))
    }

    pub(super) fn at_poll(&self) -> bool {
        matches!(self.cursor.text(), "?" | "??") && self.cursor.text_after(1) == "["
    }

    pub(super) fn poll(&mut self, channel: Place) -> Parsed<Receive> {
        let random = self.cursor.is("??");
        self.cursor.advance();
        Ok(Receive { channel, patterns: self.bracketed(["[", "]"], Self::patterns)?, random, keeps: true })
    }

    fn patterns(&mut self) -> Parsed<Vec<Pattern>> {
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.cursor.accept(",") {
            self.pattern(&mut patterns)?;
            if self.continues_with("(") {
                patterns.extend(self.parenthesized(Self::patterns)?);
            }
        }
        Ok(patterns)
    }

    fn pattern(&mut self, patterns: &mut Vec<Pattern>) -> Parsed<()> {
        if self.cursor.is("(") {
            patterns.extend(self.parenthesized(Self::patterns)?);
        } else if self.cursor.accept("_") {
            patterns.push(Pattern::Ignore);
        } else if self.cursor.accept("eval") {
            patterns.extend(self.parenthesized(Self::arguments)?.into_iter().map(Pattern::Match));
        } else if self.cursor.accept("-") {
            let value = self.literal()?.ok_or_else(|| self.cursor.expected("a number"))?;
            patterns.push(Pattern::Match(Expression::Number(i64::from(-value as i32))));
        } else if let Some(value) = self.literal()? {
            patterns.push(Pattern::Match(Expression::Number(value)));
        } else if let Some(Meaning::Variable(variable)) = self.meaning_of_next() {
            let (reference, mut cells) = (self.reference_to(variable)?, Vec::new());
            self.cells_of(reference.place, reference.kind, &mut cells)?;
            patterns.extend(cells.into_iter().map(Pattern::Store));
        } else {
            return Err(self.undeclared("a variable, a constant, `_` or `eval(...)`"));
        }
        Ok(())
    }
}
