//! What is written is sorted, and the same on every layout.

use statemill_aut::{Hiding, OutputFile, read, write};
use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::Lts;

use crate::plain::{Folder, Plain};

/// The reachable part of `input` after `change`, in a file called `name`. Only the leader is told where that is.
fn convert(input: &[u8], name: &str, change: fn(&mut Lts)) -> Vec<u8> {
    let folder = Folder::new();
    let input = folder.write("input.aut", input);
    let outputs = TEST_LAYOUTS.map(|(ranks, threads)| {
        simulate(ranks, threads, |worker| {
            let file = read(worker, &input, &Hiding::default()).unwrap();
            let mut lts = file.lts.reachable_part(worker);
            change(&mut lts);
            let path = if worker.is_leader() { folder.path(name) } else { folder.path("absent").join(name) };
            write(worker, &OutputFile::new(&path).unwrap(), &lts, &file.labels).unwrap();
        });
        std::fs::read(folder.path(name)).unwrap()
    });
    assert!(outputs.iter().all(|output| *output == outputs[0]), "the layouts disagree");
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2, "a temporary file is left");
    outputs[0].clone()
}

#[test]
fn files_are_written_as_the_naive_writer_writes_them() {
    for seed in 0..50 {
        let text = crate::random::file(seed);
        let internal = if text.contains("tau") || Plain::parse(&text).transitions.iter().all(|it| it.1.is_some()) {
            "tau"
        } else {
            "i"
        };
        let expected = Plain::parse(&text).canonical_text(internal);
        assert!(convert(text.as_bytes(), "out.aut", |_| {}) == expected.as_bytes(), "seed {seed}");
    }
}

/// Many rounds, and states whose lines fill more than one.
#[test]
fn skewed_degrees_and_compression_change_nothing() {
    let (states, label) = (13_000, "x".repeat(90));
    let lines = (0..states).flat_map(|state| [(0, state), (5000, state), (state, (state * 7) % states)]);
    let lines: String = lines.map(|(from, to)| format!("({from},{label}{},{to})\n", to % 3)).collect();
    let text = format!("des (0,{},{states})\n{lines}", 3 * states);
    let written = zstd::decode_all(&convert(text.as_bytes(), "out.aut.zst", |_| {})[..]).unwrap();
    assert!(written == Plain::parse(&text).canonical_text("tau").as_bytes());
}

#[test]
fn labels_keep_their_bytes() {
    let text = b"des (0,3,1)\n(0,\"i\",0)\n(0,\"\xe4\",0)\n(0,\"\xf6\",0)\n";
    assert_eq!(convert(text, "out.aut", |_| {}), text);
}

#[test]
fn several_initial_states_get_a_root() {
    let written = convert(b"des (0,1,2)\n(0,a,1)\n", "out.aut", |lts| lts.initial = lts.states().collect());
    assert_eq!(written, b"des (2,3,3)\n(0,\"a\",1)\n(2,\"tau\",0)\n(2,\"tau\",1)\n");
}

#[test]
fn labels_stay_text_in_a_drawing() {
    let written = convert(b"des (1,1,2)\n(1,\"x\"]; 9 -> 9 \\N &lt;\t\\\",0)\n", "out.dot", |_| {});
    let expected = r#"digraph lts {
  node [shape=circle];
  start [shape=point];
  start -> 1;
  1 -> 0 [label="x\"]; 9 -> 9 \\N &amp;lt; \\"];
}
"#;
    assert_eq!(String::from_utf8(written).unwrap(), expected);
}

#[test]
fn every_worker_hears_that_the_file_cannot_be_written() {
    let folder = Folder::new();
    let (input, output) = (folder.write("f.aut", crate::random::file(0)), folder.path("absent/out.aut"));
    for error in simulate(2, 2, |worker| {
        let file = read(worker, &input, &Hiding::default()).unwrap();
        write(worker, &OutputFile::new(&output).unwrap(), &file.lts, &file.labels).unwrap_err()
    }) {
        assert!(error.to_string().contains("out.aut: cannot write the file"), "{error}");
    }
}
