//! Small nets: a few loosely coupled state machines, with every kind of arc.

use fastrand::Rng;

const PLACES_A_MACHINE: usize = 3;

/// The text, and conditions on it.
pub fn net(seed: u64) -> (String, Vec<String>) {
    let mut random = Rng::with_seed(seed);
    let (machines, rarity) = (random.usize(2..=4), random.u8(2..8));
    let places = machines * PLACES_A_MACHINE;
    let mut text = String::new();
    for place in 0..places {
        let tokens = if place % PLACES_A_MACHINE == 0 { random.u8(1..=2) } else { 0 };
        let capacity = if random.u8(..12) == 0 { "<capacity><text>2</text></capacity>" } else { "" };
        text +=
            &format!("<place id='p{place}'><initialMarking><text>{tokens}</text></initialMarking>{capacity}</place>\n");
    }
    let transitions = machines * random.usize(2..=4);
    for at in 0..transitions {
        let first = at % machines * PLACES_A_MACHINE;
        let (from, to) = (first + at / machines % PLACES_A_MACHINE, first + random.usize(..PLACES_A_MACHINE));
        let mut arcs =
            vec![(format!("p{from}"), format!("t{at}"), "normal"), (format!("t{at}"), format!("p{to}"), "normal")];
        let other = random.usize(..places);
        if random.u8(..rarity) == 0 && other != from {
            let kind = random.choice(["normal", "normal", "read", "inhibitor", "reset"]).unwrap();
            arcs.push((format!("p{other}"), format!("t{at}"), kind));
            let back = Some(random.usize(..places)).filter(|&back| kind == "normal" && back != to);
            arcs.extend(back.map(|back| (format!("t{at}"), format!("p{back}"), "normal")));
        }
        text += &format!("<transition id='t{at}'/>\n");
        for (number, (source, target, kind)) in arcs.into_iter().enumerate() {
            text +=
                &format!("<arc id='a{at}_{number}' source='{source}' target='{target}'><type value='{kind}'/></arc>\n");
        }
    }
    let condition = |_| match random.u8(..4) {
        0 => format!(r#"fireable("t{}")"#, random.usize(..transitions)),
        1 => format!(r#"tokens("p{}", "p{}") >= 2"#, random.usize(..places), random.usize(..places)),
        _ => format!(r#"tokens("p{}") >= 1"#, random.usize(..places)),
    };
    let conditions = (0..seed % 3).map(condition).collect();
    let kind = "http://www.pnml.org/version-2009/grammar/ptnet";
    (format!("<pnml><net id='n' type='{kind}'><page id='g'>\n{text}</page></net></pnml>"), conditions)
}
