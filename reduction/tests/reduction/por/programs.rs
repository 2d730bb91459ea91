//! Small Promela programs in which most steps are independent, and a few depend on others in ways that are easy to miss.

use fastrand::Rng;

struct Writer {
    random: Rng,
    processes: usize,
    /// The process being written.
    own: usize,
    /// One statement in so many reaches for what is not the process's own.
    rarity: u8,
}

/// The text, and conditions on it.
pub fn program(seed: u64) -> (String, Vec<String>) {
    let mut random = Rng::with_seed(seed);
    let (processes, rarity) = (random.usize(2..=3), random.u8(2..8));
    let mut writer = Writer { random, processes, own: 0, rarity };
    let mut text = "bit g, h, a[3]; byte n;\n".to_owned();
    for channel in 0..processes {
        text += &format!("chan c{channel} = [{}] of {{ bit }};\n", writer.pick(&["0", "1", "1", "2", "2", "2"]));
    }
    let (is_started, mut runs) = (writer.random.u8(..3) == 0, String::new());
    for own in 0..processes {
        writer.own = own;
        let next = (own + 1) % processes;
        let clause = if writer.random.u8(..16) == 0 { writer.pick(&["provided (!g)", "priority 2"]) } else { "" };
        let (first, second) = (writer.sequence(2), writer.sequence(1));
        let body = match writer.random.u8(..5) {
            0 => format!("{first}; here: skip; end: do :: {second} od"),
            1 => format!("end: do :: {first}; here: skip :: {second} od"),
            _ => format!("{first}; here: skip; {second}"),
        };
        text += &if is_started {
            runs += &format!("run P{own}(from, c{next}); from = c{next}; ");
            format!("proctype P{own}(chan inp, out) {clause} {{ bit x, y; {body} }}\n")
        } else {
            let body = body.replace("inp", &format!("c{own}")).replace("out", &format!("c{next}"));
            format!(
                "active proctype P{own}() {clause} {{ bit x, y; {} }}\n",
                body.replace(&format!("timec{next}"), "timeout")
            )
        };
    }
    text += "proctype Child() { g = !g }\n";
    if is_started {
        text += &format!("init {{ chan from = c0; {} {{ {runs} }} }}\n", writer.pick(&["atomic", "atomic", ""]));
    }
    if text.contains("= [0]") {
        // These cannot be used with rendezvous.
        text = text.replace("enabled(0)", "g").replace("priority 2", "");
    }
    let place = format!("P0[{}]@here", usize::from(is_started));
    let conditions = ["g", "h", "a[0]", "a[1] != a[2]", "a[g]", "len(c0) > 0", "len(c1) == 1", "_nr_pr < 2", &place];
    (text, (0..writer.random.usize(..=2)).map(|_| writer.pick(&conditions).to_owned()).collect())
}

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn sequence(&mut self, depth: u8) -> String {
        Vec::from_iter((0..self.random.u8(1..=2)).map(|_| self.statement(depth))).join("; ")
    }

    fn statement(&mut self, depth: u8) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.simple() };
        let (first, second, head) = (self.sequence(depth), self.sequence(0), self.simple());
        match self.random.u8(..16) {
            0..=2 => format!("if :: {first} :: {second} fi"),
            3 | 4 => format!("if :: {head}; {first} :: else -> {second} fi"),
            5 | 6 => format!("atomic {{ {head}; {first} }}"),
            7 => format!("do :: {head}; {second} :: break od; skip"),
            8 if self.random.bool() => format!("{{ {head}; {second} }} unless {{ {} }}", self.simple()),
            _ => head,
        }
    }

    fn simple(&mut self) -> String {
        let text = if self.random.u8(..self.rarity) > 0 {
            self.pick(&[
                "x = !x",
                "y = x",
                "out!x",
                "out!1",
                "out!0",
                "inp?x",
                "inp?y",
                "inp?1",
                "a[ME] = !a[ME]",
                "skip",
            ])
        } else if self.random.bool() {
            self.pick(&[
                "g = 1", "g = !g", "h = 1", "h = x", "x = g", "y = h", "g", "!h", "a[x] = 1", "y = a[g]", "ANY!x",
            ])
        } else {
            self.pick(&[
                "ANY?x",
                "ANY?<y>",
                "ANY??1",
                "ANY!!y",
                "ANY?eval(g)",
                "x = len(ANY) > 0",
                "nfull(ANY)",
                "empty(ANY)",
                "x = ANY?[1]",
                "out!len(out)",
                "inp?a[len(inp) > 1]",
                "timeout",
                "h = _nr_pr > 2",
                "h = _last > 0",
                "assert(!g || h)",
                "assert(x == y)",
                "assert(!a[1])",
                "y = 1 / (1 - h)",
                "a[3 * g] = 0",
                "atomic { n == 0; n = 1; run Child() }",
                "x = enabled(0)",
                "x = P0@here",
                "d_step { inp?x; out!x }",
            ])
        };
        text.replace("ME", &self.own.to_string()).replace("ANY", &format!("c{}", self.random.usize(..self.processes)))
    }
}
