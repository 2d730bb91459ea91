//! Curves and balance, from records whose times are made up so that the right figures are known.

use serde_json::{Value, json};

use super::browser::render;
use super::{page, released};
use crate::run::Folder;

fn run(size: u64, [ranks, threads]: [usize; 2], seconds: f64) -> Value {
    let mut record = released();
    let (define, threads_option) = (format!("N={size}"), format!("--threads={threads}"));
    record["command"] =
        json!(["check", record["model"]["path"], "-D", define, threads_option, "--record", seconds.to_string()]);
    record["model"]["defines"] = json!([define]);
    (record["transitions"], record["seconds"]["total"]) = (json!(1000 * size), json!(seconds));
    record["properties"] = json!([{"name": "safety", "text": "", "verdict": "holds", "trace": null}]);
    record["ranks"][0]["threads"] = json!(threads);
    record["ranks"] = json!(vec![&record["ranks"][0]; ranks]);
    record
}

fn with(mut record: Value, field: &str, value: Value) -> Value {
    record[field] = value;
    record
}

#[test]
fn curves_have_whole_runs_only_and_the_right_figures() {
    let folder = Folder::new();
    let files = |name: &str, records: &[Value]| {
        let write = |(at, record): (usize, &Value)| folder.write(&format!("{name}{at}.json"), record.to_string());
        Vec::from_iter(records.iter().enumerate().map(write))
    };
    let stopped = json!({"reason": "time", "resumable": true, "message": "out of time", "checkpoint_dir": "d"});
    let unknown = json!([{"name": "p", "text": "", "verdict": "unknown", "bounds": [0.25, "inf"]}]);
    let strong = files(
        "strong",
        &[
            run(9, [1, 1], 8.0),
            run(9, [1, 2], 5.0),
            run(9, [2, 1], 4.0),
            run(9, [2, 1], 20.0),
            run(9, [2, 1], 6.4),
            with(run(9, [4, 1], 0.1), "stopped", stopped),
            with(run(9, [4, 1], 0.2), "resumed_states", 2.into()),
            with(run(9, [4, 1], 0.3), "complete", false.into()),
            with(run(9, [4, 1], 0.4), "properties", unknown),
        ],
    );
    let mut both = files("new", &[run(9, [1, 1], 4.0), run(9, [2, 1], 2.0)]);
    both.extend(
        ["--label", "new", "--against-label", "old", "--against", &strong[0], &strong[1], &strong[1]].map(String::from),
    );
    let weak = files("weak", &[run(1, [1, 1], 2.0), run(2, [2, 1], 2.5), run(5, [4, 1], 5.0)]);
    let mut wide = run(1, [1024, 2], 3.0);
    wide["ranks"][700]["states"] = json!(3075);
    let sample = |seconds, phase| json!({"seconds": seconds, "phase": phase, "frontier": 5, "memory_bytes": 9000});
    wide["series"] = json!([sample(1, "explore"), sample(2, "explore"), sample(3, "check")]);
    wide["ranks"][0]["seconds"]["explore"] = json!({"computing": 1024, "waiting": 512, "disk": 512});

    let pages = [("strong", strong), ("both", both), ("weak", weak), ("wide", files("wide", &[wide]))];
    let pages = pages.map(|(name, arguments)| page(&folder, name, &arguments));
    let (tips, cells, balance) = (".study figure:nth-child(2) .point", ".study td", ".balance tbody tr:first-child td");
    let selectors =
        [tips, cells, balance, ".study h3", ".left-out li", ".verdict", ".holds", ".phases small", ".over-time .line"];
    let [strong, both, weak, wide] = render(&folder, pages, &selectors);

    assert_eq!(strong.texts(".study h3"), ["Strong scaling: check lasso.pml -D N=9"]);
    assert_eq!(
        strong.texts(tips),
        [
            "threads on 1 rank: 1 rank × 1 thread, 1×",
            "threads on 1 rank: 1 rank × 2 threads, 1.6×",
            "ranks of 1 thread: 1 rank × 1 thread, 1×",
            "ranks of 1 thread: 2 ranks × 1 thread, 1.25×",
        ]
    );
    assert_eq!(strong.texts(cells)[16..23], ["2", "1", "3", "6.4 s", "4 s", "20 s", "1.25×"]);
    let reasons = Vec::from_iter(strong.texts(".left-out li").iter().map(|line| line.rsplit(": ").next().unwrap()));
    assert_eq!(reasons, ["stopped", "resumed", "partial search", "undecided"]);
    assert_eq!(
        strong.texts(".verdict"),
        ["holds", "holds, in a stopped run", "holds, in a resumed run", "holds", "unknown"]
    );
    assert_eq!(strong.texts(".holds").len(), 2);

    assert_eq!(both.texts(tips)[1], "new: ranks of 1 thread: 2 ranks × 1 thread, 2×");
    assert_eq!(both.texts(tips)[3], "old: threads on 1 rank: 1 rank × 2 threads, 1.6×");
    assert_eq!(both.texts(cells)[27..31], ["old", "1", "2", "1"], "a file named twice is one run");

    assert_eq!(weak.texts(".study h3"), ["Weak scaling: check lasso.pml"]);
    assert_eq!(Vec::from_iter(weak.texts(cells).chunks(10).map(|row| row[9])), ["100%", "80%", "50%"]);

    assert_eq!(wide.texts(balance), ["States", "3", "6", "3075", "512×", "rank 700, n01"]);
    assert_eq!(wide.texts(".phases small")[1], "2 s, 25% waiting, 25% disk");
    assert_eq!(wide.texts(".over-time .line").len(), 4);
}

#[test]
fn a_folder_of_a_weak_study_gives_one_study_with_its_sizes_in_order() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("study/larger")).unwrap();
    folder.write("study/runs.csv", "");
    for (name, size, layout) in [("a", 8, [1, 1]), ("larger/b", 16, [1, 2]), ("larger/c", 16, [2, 1])] {
        folder.write(&format!("study/{name}.json"), run(size, layout, 1.0).to_string());
    }
    let [weak] = render(&folder, [page(&folder, "weak", &[folder.path("study")])], &[".study h3", ".outcome h3"]);
    assert_eq!(weak.texts(".study h3"), ["Weak scaling: check lasso.pml"]);
    assert_eq!(weak.texts(".outcome h3"), ["check lasso.pml -D N=8", "check lasso.pml -D N=16"]);
}

#[test]
fn like_curves_of_two_sets_share_a_colour() {
    let folder = Folder::new();
    let [one, threads, ranks] = [[1, 1], [1, 2], [2, 1]]
        .map(|layout| folder.write(&format!("{layout:?}.json"), run(9, layout, 1.0).to_string()));
    let page = page(&folder, "both", &[&one[..], &threads, &ranks, "--against", &one, &ranks]);
    let colours = [".study .legend li:has(.c0)", ".study .legend li:has(.c1)"];
    let [both] = render(&folder, [page], &colours);
    assert_eq!(both.texts(colours[0]), ["A: threads on 1 rank"]);
    assert_eq!(both.texts(colours[1]), ["A: ranks of 1 thread", "B: ranks of 1 thread"]);
}

#[test]
fn models_keep_their_own_studies_under_options_of_a_later_version() {
    let folder = Folder::new();
    let files = [("a.pml", 1), ("a.pml", 2), ("b.pml", 1), ("b.pml", 2)].map(|(model, ranks)| {
        let mut record = with(run(9, [ranks, 1], 1.0), "command", json!(["check", model, "-DN=9", "--later"]));
        record["model"]["path"] = model.into();
        folder.write(&format!("{model}{ranks}.json"), record.to_string())
    });
    let [later] = render(&folder, [page(&folder, "later", &files)], &[".study h3"]);
    assert_eq!(later.texts(".study h3"), ["Strong scaling: check a.pml -D N=9", "Strong scaling: check b.pml -D N=9"]);
}

#[test]
fn a_job_that_ended_at_once_is_not_said_to_have_no_states_or_time() {
    let folder = Folder::new();
    let stopped = json!({"reason": "memory", "resumable": false, "message": "refused", "checkpoint_dir": null});
    let with_states = |states: u64| {
        let record = with(with(run(9, [1, 1], states as f64), "stopped", stopped.clone()), "states", states.into());
        page(&folder, &states.to_string(), &[folder.write(&format!("{states}.json"), record.to_string())])
    };
    let [none, some] = render(&folder, [0, 7].map(with_states), &[".outcome > p", "details td.number"]);
    assert_eq!([&none, &some].map(|page| page.texts("details td.number")), [["not timed"], ["7 s"]]);
    assert!(!none.texts(".outcome > p").iter().any(|text| text.contains("states")));
    assert!(some.texts(".outcome > p").iter().any(|text| text.starts_with("7 states")));
}
