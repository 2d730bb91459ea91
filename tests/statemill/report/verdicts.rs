//! What keeps a verdict from being shown as plain good news.

use serde_json::{Value, json};

use super::browser::render;
use super::{page, released};
use crate::run::Folder;

/// The released record, but with this verdict on its property.
fn found(verdict: &str) -> Value {
    let mut record = released();
    record["properties"] = json!([{"name": "ltl1", "text": "", "verdict": verdict, "trace": null}]);
    record
}

#[test]
fn caveats_and_contradictions_are_shown() {
    let folder = Folder::new();
    let file = |name: &str, record: Value| folder.write(&format!("{name}.json"), record.to_string());
    let (mut early, mut resumed, mut fair) = (found("holds"), found("holds"), found("violated"));
    early["properties"].as_array_mut().unwrap().push(json!({"name": "other", "text": "", "verdict": "holds"}));
    early["on_the_fly"] = json!({"states": 3, "transitions": 3, "decided": ["ltl1"]});
    resumed["resumed_seconds"] = json!(0.001);
    fair["command"].as_array_mut().unwrap().push("--fair".into());
    let [holds, violated, unknown] = ["holds", "violated", "unknown"].map(|verdict| file(verdict, found(verdict)));
    let pages = [
        page(&folder, "early", &[file("early", early)]),
        page(&folder, "resumed", &[file("resumed", resumed)]),
        page(&folder, "opposite", &[&holds, "--against", &violated]),
        page(&folder, "compatible", &[&holds, "--against", &unknown, &file("fair", fair)]),
    ];
    let [early, resumed, opposite, compatible] = render(&folder, pages, &[".qualified", ".holds", ".warning"]);

    assert_eq!(
        (early.texts(".qualified"), early.texts(".holds")),
        (vec!["holds, vacuity not examined"], vec!["holds"])
    );
    assert_eq!(resumed.texts(".qualified"), ["holds, in a resumed run"]);
    assert_eq!(opposite.texts(".warning"), ["Another run of this job has the opposite verdict on a property."; 2]);
    assert_eq!(compatible.texts(".warning"), [""; 0]);
}

#[test]
fn whole_runs_may_differ_in_their_rounds_but_not_in_their_counts() {
    let folder = Folder::new();
    let run = |name: &str, states: u64, blocks: u64, rounds: u64, is_complete: bool| {
        let mut record = found("holds");
        (record["states"], record["complete"]) = (states.into(), is_complete.into());
        record["quotient"] =
            json!({"equivalence": "strong", "divergence": false, "states": blocks, "transitions": 1, "rounds": rounds});
        folder.write(&format!("{name}.json"), record.to_string())
    };
    let first = run("first", 9, 5, 4, true);
    let pages = [
        page(&folder, "rounds", &[&first, &run("rounds", 9, 5, 3, true)]),
        page(&folder, "states", &[&first, &run("states", 8, 5, 4, true)]),
        page(&folder, "blocks", &[&first, &run("blocks", 9, 6, 4, true)]),
        page(&folder, "partial", &[&first, &run("partial", 8, 5, 4, false)]),
    ];
    let [rounds, states, blocks, partial] = render(&folder, pages, &[".outcome p", ".warning"]);

    assert!(rounds.texts(".outcome p")[0].contains("Quotient: 5 states, 1 transition, 3 to 4 rounds"));
    for page in [states, blocks] {
        assert_eq!(page.texts(".warning"), ["Another run of this job has other counts."; 2]);
    }
    assert_eq!([rounds.texts(".warning"), partial.texts(".warning")], [[""; 0]; 2]);
}

#[test]
fn arguments_are_shown_as_a_shell_would_take_them() {
    let (folder, mut record) = (Folder::new(), found("holds"));
    record["command"] = json!(["check", "my model.pml", "--invariant", "x>1 // or\n  & y"]);
    let pages = [page(&folder, "quoted", &[folder.write("run.json", record.to_string())])];
    let [quoted] = render(&folder, pages, &["details td:last-child"]);
    assert_eq!(quoted.texts("details td:last-child"), ["check 'my model.pml' --invariant 'x>1 // or\n  & y'"]);
}

#[test]
fn a_heading_names_its_model_once_and_tells_its_macros_apart() {
    let folder = Folder::new();
    let file = |name: &str, command: Value, path: &str, defines: Value| {
        let mut record = found("holds");
        (record["command"], record["model"]["path"], record["model"]["defines"]) = (command, path.into(), defines);
        folder.write(&format!("{name}.json"), record.to_string())
    };
    let files = [
        file("one", json!(["check", "d/a b.pml", "-D", "A -D B"]), "d/a b.pml", json!(["A -D B"])),
        file("two", json!(["check", "d/a b.pml", "-DA", "-DB"]), "d/a b.pml", json!(["A", "B"])),
        file("later", json!(["check", "m.pml", "-DA", "--of-a-later-version"]), "m.pml", json!(["A"])),
        file("unread", json!(["check", "m.pml", "--threads=2"]), "", json!([])),
    ];
    let [headings] = render(&folder, [page(&folder, "headings", &files)], &[".outcome h3"]);
    let expected = [
        "check m.pml --threads=2",
        "check 'a b.pml' -D 'A -D B'",
        "check 'a b.pml' -D A -D B",
        "check m.pml -DA --of-a-later-version",
    ];
    assert_eq!(headings.texts(".outcome h3"), expected);
}
