//! Small random models as text, each with conditions on its states, and random formulas over those.

use fastrand::Rng;
use statemill::Logic;

pub struct RandomModel {
    pub file_name: &'static str,
    pub text: String,
    pub atoms: Vec<String>,
}

pub fn promela(random: &mut Rng) -> RandomModel {
    let statement = |random: &mut Rng| {
        let (one, other, value) = (random.u8(..3), random.u8(..3), random.u8(..3));
        match random.u8(..8) {
            0 => format!("g{one} = {value}"),
            1 => format!("g{one} = (g{other} + 1) % 3"),
            2 => format!("g{one} != {value}"),
            3 => format!("own = g{one} % 2"),
            4 => "queue!own".to_owned(),
            5 => "queue?own".to_owned(),
            _ => "own = 1 - own".to_owned(),
        }
    };
    let mut text = "byte g0, g1, g2;\nchan queue = [1] of { bit };\n".to_owned();
    for process in 0..random.u8(1..=3) {
        let (open, close) = if random.u8(..4) == 0 { ("if", "fi") } else { ("do", "od") };
        text += &format!("active proctype p{process}() {{ bit own; {open}\n");
        for _ in 0..random.u8(1..=2) {
            text +=
                &format!(":: {}\n", (0..random.u8(1..=3)).map(|_| statement(random)).collect::<Vec<_>>().join("; "));
        }
        text += &format!("{close} }}\n");
    }
    let atoms = (0..2).map(|_| format!("(g{} == {})", random.u8(..3), random.u8(..3))).collect();
    RandomModel { file_name: "m.pml", text, atoms }
}

/// No transition adds tokens, so the net is bounded.
pub fn net(random: &mut Rng) -> RandomModel {
    let (places, transitions) = (random.usize(3..=6), random.usize(2..=7));
    let mut body = String::new();
    for place in 0..places {
        let tokens = random.u8(..3);
        body += &format!("<place id='p{place}'><initialMarking><text>{tokens}</text></initialMarking></place>\n");
    }
    for transition in 0..transitions {
        body += &format!("<transition id='t{transition}'/>\n");
        let (from, to) = (random.usize(..places), random.usize(..places));
        for arc in 0..random.usize(1..=2) {
            let (from, to) = ((from + arc) % places, (to + arc) % places);
            body += &format!("<arc id='in{transition}_{arc}' source='p{from}' target='t{transition}'/>\n");
            body += &format!("<arc id='out{transition}_{arc}' source='t{transition}' target='p{to}'/>\n");
        }
    }
    let kind = "http://www.pnml.org/version-2009/grammar/ptnet";
    let text = format!("<pnml><net id='n' type='{kind}'><page id='page'>\n{body}</page></net></pnml>");
    let atoms = vec![
        format!("(tokens(\"p{}\") > {})", random.usize(..places), random.u8(..2)),
        format!("fireable(\"t{}\")", random.usize(..transitions)),
    ];
    RandomModel { file_name: "m.pnml", text, atoms }
}

pub fn formula(random: &mut Rng, logic: Logic, atoms: &[String], depth: u32) -> String {
    if depth == 0 {
        return atoms[random.usize(..atoms.len())].clone();
    }
    let [left, right] = [depth - 1, random.u32(..depth)].map(|depth| formula(random, logic, atoms, depth));
    let quantifier = if logic == Logic::Ctl { ["A", "E"][random.usize(..2)] } else { "" };
    match random.u8(..if logic == Logic::Invariant { 3 } else { 12 }) {
        0 => format!("!({left})"),
        1 => format!("({left} && {right})"),
        2 => format!("({left} || {right})"),
        3 => format!("({quantifier}X {left})"),
        4 | 5 => format!("{quantifier}({left} U {right})"),
        6..=8 => format!("({quantifier}G {left})"),
        _ => format!("({quantifier}F {left})"),
    }
}
