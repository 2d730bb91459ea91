//! Small programs with many local steps, among all that could tell when those are taken.

use fastrand::Rng;

pub struct Sample {
    pub text: String,
    pub conditions: Vec<String>,
}

struct Writer {
    random: Rng,
    /// The few unusual statements and guards that this program draws on.
    statements: Vec<&'static str>,
    guards: Vec<&'static str>,
}

const STATEMENTS: &[&str] = &[
    "r!x",
    "r?y",
    "r?1",
    "atomic { r?x; r!y }",
    "atomic { x = 1; r!x; y = 0 }",
    "if :: r!1 :: else -> g = 2 fi",
    "q!x,y",
    "q?x,y",
    "q?y,_",
    "q??1,x",
    "q!!y,x",
    "a[x] = y",
    "y = a[x % 2]",
    "y = a[x]",
    "a[0] = x; a[1] = 1",
    "d_step { x < 2 && a[x] == 0; a[x] = 1 }",
    "d_step { x < 2; x++; a[x] = 1 }",
    "unread[x] = g",
    "unread[0] = 2 / y",
    "unread[1] = a[y]",
    "own[_pid % 3] = x",
    "x = own[_pid % 3]",
    "assert(x != 2)",
    "assert(g + y < 3)",
    "d_step { do :: x < 2 -> x++ :: else -> break od; y = x }",
    "atomic { do :: x == 2 -> skip :: else -> break od }",
    "if :: _nr_pr < 3 -> run C(x) :: else fi",
    "if :: atomic { _nr_pr < 3 -> h = run C(g) } :: else fi",
];
const GUARDS: &[&str] = &[
    "timeout",
    "A[0]@L",
    "!B[1]@L",
    "A[0]:x == 1",
    "_last == 0",
    "enabled(0)",
    "pc_value(1) % 2",
    "_nr_pr == 2",
    "len(q) > 0",
    "a[x] == 0",
    "a[y] == 0 && x == 1",
];

impl Writer {
    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.random.usize(..options.len())]
    }

    fn guard(&mut self) -> String {
        match self.random.u8(..12) {
            0 | 1 if !self.guards.is_empty() => self.pick(&self.guards.clone()).into(),
            2 => format!("({} {} {})", self.guard(), self.pick(&["&&", "||"]), self.guard()),
            3 => format!("!({})", self.guard()),
            _ => {
                let left = self.pick(&["x", "x", "x", "x", "y", "g", "1"]);
                format!(
                    "{left} {} {}",
                    self.pick(&["==", "==", "!=", "<", ">=", ">"]),
                    self.pick(&["0", "1", "2", "y"])
                )
            }
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.random.u8(..if depth == 0 { 10 } else { 16 }) {
            0..=3 => format!("{} = {}", self.pick(&["x", "y"]), self.pick(&["0", "1", "2", "(x + 1) % 3", "y", "g"])),
            4 | 5 => format!("{} = {}", self.pick(&["g", "g", "h"]), self.pick(&["x", "y", "0", "1", "h"])),
            6..=8 => self.pick(&self.statements.clone()).into(),
            9 => self.pick(&["skip", "skip", "skip", "x != 2", "g != 1"]).into(),
            10..=12 => format!("if {} fi", self.options(depth - 1)),
            13 => format!("do {} :: {} -> break od; skip", self.options(depth - 1), self.guard()),
            14 if self.random.u8(..4) == 0 => format!("{{ {} }} unless {{ {} }}", self.sequence(0), self.guard()),
            _ => format!("atomic {{ {} }}", self.sequence(0)),
        }
    }

    fn options(&mut self, depth: usize) -> String {
        let first = self.guard();
        let second = match self.random.u8(..5) {
            0 | 1 => "else".into(),
            2 => format!("!({first})"),
            _ => self.guard(),
        };
        format!(":: {first} -> {} :: {second} -> {}", self.sequence(depth), self.sequence(depth))
    }

    fn sequence(&mut self, depth: usize) -> String {
        (0..self.random.usize(1..=2)).map(|_| self.statement(depth)).collect::<Vec<_>>().join("; ")
    }

    fn body(&mut self) -> String {
        let (before, after) = (self.sequence(1), self.sequence(1));
        let label = self.pick(&["", "", "end: "]);
        format!("again: {before};\n {label}L: {after}{}", self.pick(&["", "; goto again", "; goto again"]))
    }
}

pub fn program(seed: u64) -> Sample {
    let mut random = Rng::with_seed(seed);
    let mut statements: Vec<_> = (0..3).map(|_| STATEMENTS[random.usize(..STATEMENTS.len())]).collect();
    if random.u8(..3) == 0 {
        statements = [&STATEMENTS[..2], &[STATEMENTS[random.usize(2..6)]]].concat();
    }
    let guards = (0..random.usize(..2)).map(|_| GUARDS[random.usize(..GUARDS.len())]).collect();
    let mut writer = Writer { random, statements, guards };
    let mut text =
        "byte g, h, unread[2], own[3]; chan r = [0] of { byte }; chan q = [2] of { byte, byte };\n".to_owned();
    text += "proctype C(byte p) { byte y = p + 1, z; z = z + y; g = z % 3; z = 1 }\n";
    for name in ["A", "B"] {
        let clause = match writer.random.u8(..16) {
            0 => "provided (g != 1)",
            1 => "provided (h == 0 || g == 0)",
            2 => "priority 2",
            _ => "",
        };
        let (y, body) = (writer.pick(&["0", "1"]), writer.body());
        text += &format!("active proctype {name}() {clause} {{ byte x, y = {y}, a[2];\n {body} }}\n");
    }
    if text.contains("priority") || text.contains("enabled") {
        text = text.replace("chan r = [0]", "chan r = [1]");
    }
    let atoms = ["g == 1", "g == 2", "g == 0", "h == 1", "A[0]@L", "B[1]@L", "B[1]:y == 1", "own[0] == 1"];
    Sample { text, conditions: (0..writer.random.usize(..3)).map(|_| writer.pick(&atoms).into()).collect() }
}

/// Tokens move among four places, and some fall into two sinks.
pub fn net(seed: u64) -> Sample {
    let mut random = Rng::with_seed(seed);
    let mut text = String::new();
    for place in 0..6 {
        let marking = random.u8(..3);
        text += &format!("<place id='p{place}'><initialMarking><text>{marking}</text></initialMarking></place>");
    }
    for transition in 0..random.usize(2..6) {
        let from = random.usize(..4);
        text += &format!(
            "<transition id='t{transition}'/><arc id='i{transition}' source='p{from}' target='t{transition}'/>"
        );
        let targets = [random.usize(from + 1..6), random.usize(4..6)];
        for to in targets.into_iter().take(if targets[0] < 4 { 2 } else { 1 }) {
            text += &format!("<arc id='o{transition}_{to}' source='t{transition}' target='p{to}'/>");
        }
    }
    let kind = "http://www.pnml.org/version-2009/grammar/ptnet";
    let conditions = (0..random.usize(..3)).map(|_| format!("tokens(\"p{}\") <= 1", random.usize(..6))).collect();
    Sample { text: format!("<pnml><net id='n' type='{kind}'><page id='g'>{text}</page></net></pnml>"), conditions }
}
