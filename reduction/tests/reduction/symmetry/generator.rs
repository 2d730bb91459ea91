//! Small programs and nets that are symmetric, or would be but for one flaw.

use fastrand::Rng;

pub struct Sample {
    pub file_name: &'static str,
    pub text: String,
    pub conditions: Vec<String>,
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// `ME` is the copy's number, from 0.
const SYMMETRIC: &[&str] = &[
    "atomic { sem > 0 -> sem-- }; sem++",
    "sem = 1 - sem",
    "mine = 1 - mine",
    "flag[ME] = 1 - flag[ME]",
    "flag[ME] = mine",
    "owner = ME",
    "owner == ME -> owner = N",
    "atomic { owner == N -> owner = ME }; assert(owner == ME)",
    "if :: owner != ME -> mine = 1 :: else -> mine = 0 fi",
    "atomic { owner != N -> flag[owner] = 1 }",
    "seen = owner",
    "seen != N && flag[seen] -> seen = N",
    "atomic { seen != N -> owner = seen }",
    "d_step { mine = sem; sem = 0 }",
    "queue!_pid + 1",
    "queue?eval(_pid + 1)",
    "meet!mine",
    "meet?mine",
    "timeout -> sem = 1",
    "assert(SUM < 2)",
    "ALL_DOWN -> flag[ME] = 1",
    "flag[(ME + 1) % N] == 0 -> flag[ME] = 1",
    "flag[(ME + 1) % N] = mine",
    "{ sem == 0; mine = 1 } unless { owner == ME }",
    "atomic { mine = 0; do :: mine < 2 -> grid[ME].row[mine] = sem; mine++ :: else -> break od; mine = 0 }",
];

const FLAWED: &[&str] = &[
    "owner < ME -> sem = 1 - sem",
    "owner > ME -> assert(owner == N)",
    "atomic { owner <= ME -> owner = ME; flag[ME] = 1 }",
    "atomic { owner != N -> owner = (owner + 1) % N }",
    "sem = owner % 2",
    "ME == 0 -> sem = 0",
    "flag[0] = 0",
    "owner -> mine = 1",
    "assert(_nr_pr >= N)",
    "_last == _pid -> mine = 1",
    "queue!!_pid + 1",
    "flag[0] || 1 / flag[1]",
];

pub fn program(random: &mut Rng) -> Sample {
    let (copies, first_pid) = (random.usize(2..=3), random.usize(..=1));
    let mut statements: Vec<_> = (0..random.usize(1..=3)).map(|_| pick(random, SYMMETRIC)).collect();
    if random.u8(..3) == 0 {
        statements.extend(["owner = ME", pick(random, FLAWED)]);
        random.shuffle(&mut statements);
    }
    let body = match random.u8(..4) {
        0 => statements.join(";\n"),
        1 => format!("do\n:: {}\n:: break\nod; skip", statements.join(";\n")),
        2 => format!("end: do\n:: {}\nod", statements.join("\n:: ")),
        _ => format!("do\n:: {}\nod", statements.join(";\n")),
    };
    let other = ["sem = 0", "end: do :: meet?sem od", "end: do :: queue?_ od", "owner != N -> flag[owner] = 0"];
    let other = format!("active proctype Other() {{ {} }}\n", pick(random, &other));
    let (before, after) = if first_pid == 1 { (&*other, "") } else { ("", pick(random, &["", "", &other])) };
    let runs = "run P(); ".repeat(copies);
    let starts = [
        format!("init {{ atomic {{ {runs} }} }}\n"),
        format!("init {{ sem = 0; atomic {{ owner = N; {runs} }}; sem++ }}\n"),
        format!("init {{ flag[0] = 1; flag[0] = sem; atomic {{ {runs} }} }}\n"),
        format!("init {{ {runs} }}\n"),
    ];
    let (before, active, after) = if first_pid == 1 && random.bool() {
        ("", "", &*starts[random.usize(..starts.len())])
    } else {
        (before, "active [N] ", after)
    };
    let each = |form: &dyn Fn(usize) -> String, glue| Vec::from_iter((0..copies).map(form)).join(glue);
    let (sum, down) = (each(&|at| format!("flag[{at}]"), " + "), each(&|at| format!("!flag[{at}]"), " && "));
    let text = format!(
        "#define N {copies}\n#define ME (_pid - {first_pid})\n#define SUM ({sum})\n#define ALL_DOWN ({down})\n\
         typedef Row {{ bit row[2] }}\nRow grid[N]; byte sem = 1, owner = {}; bit flag[N];\n\
         chan queue = [2] of {{ byte }}; chan meet = [0] of {{ bit }};\n\
         {before}{active}proctype P() {{ byte mine, seen = N;\nstart: skip;\n{body}\n}}\n{after}",
        pick(random, &["N", "N", "N", "0"]),
    );
    let starting = each(&|at| format!("P[{}]@start", first_pid + at), " || ");
    let (few, local) = (format!("{sum} < 2"), format!("P[{first_pid}]:mine == 0"));
    let conditions = ["sem == 1", &few, &down, &starting, "owner == N", "owner == 0", "owner < 1", "flag[1]", &local];
    let conditions = (0..random.usize(..=2)).map(|_| pick(random, &conditions).to_owned()).collect();
    Sample { file_name: "m.pml", text, conditions }
}

/// The places that a transition takes a token from, and those that it gives one to.
pub type Transition = [Vec<usize>; 2];

pub fn pnml(marking: &[usize], transitions: &[Transition], random: &mut Rng) -> String {
    let place =
        |(id, tokens)| format!("<place id='p{id}'><initialMarking><text>{tokens}</text></initialMarking></place>");
    let mut parts: Vec<_> = marking.iter().enumerate().map(place).collect();
    for (id, [inputs, outputs]) in transitions.iter().enumerate() {
        parts.push(format!("<transition id='t{id}'/>"));
        let arcs = inputs.iter().map(|place| format!("source='p{place}' target='t{id}'"));
        let arcs = arcs.chain(outputs.iter().map(|place| format!("source='t{id}' target='p{place}'")));
        parts.extend(arcs.enumerate().map(|(number, ends)| format!("<arc id='a{id}_{number}' {ends}/>")));
    }
    random.shuffle(&mut parts);
    let kind = "http://www.pnml.org/version-2009/grammar/ptnet";
    format!("<pnml><net id='n' type='{kind}'><page id='g'>\n{}\n</page></net></pnml>", parts.join("\n"))
}

/// Copies of a few places, with one shared place. A transition may reach into the next copy, or into every other.
pub fn net(random: &mut Rng) -> Sample {
    let (copies, size) = (random.usize(2..=5), random.usize(2..=3));
    let own: Vec<_> = (0..size).map(|place| usize::from(place == 0 || random.u8(..4) == 0)).collect();
    let mut marking = [own.repeat(copies), vec![random.usize(..=2)]].concat();
    let (shared, mut transitions) = (copies * size, Vec::new());
    for _ in 0..random.usize(2..=4) {
        let (distances, arcs) = ([0..1, 0..1, 1..2, 1..copies][random.usize(..4)].clone(), random.usize(1..=2));
        let mut ends = || Vec::from_iter((0..arcs).map(|_| (random.usize(..=size), random.usize(..=1))));
        let ends = [ends(), ends()];
        for (copy, distance) in (0..copies).flat_map(|copy| distances.clone().map(move |distance| (copy, distance))) {
            let place = |&(place, far): &(usize, usize)| {
                if place == size { shared } else { (copy + far * distance) % copies * size + place }
            };
            transitions.push(ends.each_ref().map(|ends| ends.iter().map(place).collect::<Vec<_>>()));
        }
    }
    let any = random.usize(..transitions.len());
    match random.u8(..10) {
        0 => marking[random.usize(..shared)] += 1,
        1 => transitions[any][1][0] = random.usize(..=shared),
        2 => drop(transitions.remove(any)),
        _ => {}
    }
    let places = |copies: usize| Vec::from_iter((0..copies).map(|copy| format!("\"p{}\"", copy * size + 1))).join(",");
    let conditions = [copies, copies, copies - 1, 1].map(|copies| format!("tokens({}) <= 1", places(copies)));
    let conditions = [&conditions[..], &["deadlock".into(), "fireable(\"t0\")".into()]].concat();
    let conditions = (0..random.usize(..=2)).map(|_| conditions[random.usize(..conditions.len())].clone()).collect();
    Sample { file_name: "m.pnml", text: pnml(&marking, &transitions, random), conditions }
}
