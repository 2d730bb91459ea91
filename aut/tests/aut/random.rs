//! Seeded random files, from tidy to untidy, with small, huge and sparse state numbers.

use fastrand::Rng;

use crate::plain::{Plain, read_text};

const LABELS: [&str; 14] = [
    "i",
    "tau",
    "a",
    "b",
    "a ",
    "r(d1, d2)",
    "G !\"x\" !2",
    "10\u{ffe5}",
    "1,2",
    "fourteen_bytes",
    "fourteen_bytez",
    "fifteen_bytes_a",
    "a label that is longer than any window, (with, commas) and brackets]",
    "7",
];

/// Every tenth is longer than a chunk, and has states in several cycles.
pub fn file(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let (lines, used) =
        if seed.is_multiple_of(10) { (25_000, 14_000) } else { (random.usize(..60), random.u64(1..30)) };
    let stride = [1, 1, 1, 4097, 99_999_989, u64::MAX / used][(seed / 10 + seed) as usize % 6];
    let (untidiness, ending) = ([0, 3, 50][random.usize(..3)], ["\n", "\r\n"][random.usize(..2)]);
    let gap = |random: &mut Rng| if random.u8(..100) < untidiness { [" ", "\t", "   "][random.usize(..3)] } else { "" };
    let state = |random: &mut Rng| format!("{:01$}", random.u64(..used) * stride, gap(random).len() * 6);
    let line = |random: &mut Rng, fields: [String; 3]| {
        let fields = fields.map(|field| format!("{}{field}{}", gap(random), gap(random))).join(",");
        let blank = if gap(random).is_empty() { "" } else { ending };
        format!("{}({fields}){}{ending}{blank}", gap(random), gap(random))
    };
    let header = [state(&mut random), lines.to_string(), (used * stride).to_string()];
    let mut text = format!("des{}", line(&mut random, header));
    for _ in 0..lines {
        let label = match random.u8(..8) {
            0 => format!("n{}", random.u32(..3000)),
            _ => LABELS[random.usize(..LABELS.len())].to_owned(),
        };
        let label = if random.bool() { format!("\"{label}\"") } else { label };
        let fields = [state(&mut random), label, state(&mut random)];
        text += &line(&mut random, fields);
    }
    if random.bool() { text.trim_end().to_owned() } else { text }
}

#[test]
fn files_are_read_as_the_naive_reader_reads_them() {
    for seed in 0..50 {
        let text = file(seed);
        assert!(read_text(&text) == Ok(Plain::parse(&text)), "seed {seed}");
    }
}

#[test]
fn the_first_bad_line_is_reported() {
    const BAD: [&str; 7] = ["(0,a,0", "0,a,0)", "(0,a)", "(0,\"a,0)", "(-1,a,0)", "(0,,0)", "(0,a,0x0)"];
    for seed in 100..131 {
        let (mut random, text) = (Rng::with_seed(seed), file(seed));
        let mut lines: Vec<_> = text.split('\n').collect();
        let mut places = [0; 3].map(|_| random.usize(1..=lines.len()));
        places.sort_unstable();
        places.iter().for_each(|&place| lines.insert(place, BAD[random.usize(..BAD.len())]));
        let error = read_text(lines.join("\n")).unwrap_err();
        assert!(error.starts_with(&format!(":{}:", places[0] + 1)), "seed {seed}: {error}");
    }
}
