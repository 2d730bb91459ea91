//! A limit of Statemill gives `unknown`, never a verdict.

use crate::run::{Folder, check, statemill};

fn net(body: &str) -> String {
    let kind = "http://www.pnml.org/version-2009/grammar/ptnet";
    format!(r#"<pnml><net id="n" type="{kind}"><page id="g">{body}</page></net></pnml>"#)
}

#[test]
fn no_sum_in_a_formula_wraps() {
    let folder = Folder::new();
    let place = format!(r#"<place id="p"><initialMarking><text>{}</text></initialMarking></place>"#, 1u64 << 44);
    let model = folder.write("n.pnml", net(&place));
    let constants = vec![(1u64 << 60).to_string(); 16].join(" + ");
    for (condition, verdict) in [
        ("1048576 * tokens(p) == 0", "unknown"),
        ("-524288 * tokens(p, p) == 0", "unknown"),
        (&format!("{constants} == 0"), "unknown"),
        (&format!("{constants} - ({constants}) == 0"), "holds"),
        ("524287 * tokens(p) > 0", "holds"),
        ("1 - (2 - 524287 * tokens(p)) < 0", "violated"),
    ] {
        assert_eq!(check(&model, &["--invariant", condition]).verdicts(), format!("invariant1 {verdict}"));
    }

    let model = folder.write("n.pnml", net(&place.replace(&(1u64 << 44).to_string(), &(1u64 << 60).to_string())));
    let bound = format!("<formula><place-bound>{}</place-bound></formula>", "<place>p</place>".repeat(16));
    let file = folder.write("f.xml", format!("<property-set><property><id>b</id>{bound}</property></property-set>"));
    assert_eq!(check(&model, &["--properties", &file]).verdicts(), "b unknown");
}

#[test]
fn too_many_tokens_are_no_deadlock() {
    let folder = Folder::new();
    let weight = format!("<inscription><text>{}</text></inscription>", 1u64 << 60);
    let body = format!(r#"<place id="p"/><transition id="t"/><arc id="a" source="t" target="p">{weight}</arc>"#);
    let (model, record) = (folder.write("n.pnml", net(&body)), folder.path("run.json"));
    let outcome = check(&model, &["--record", &record, "--threads", "3"]);
    assert_eq!((outcome.status, &outcome.verdicts()[..]), (3, "deadlock unknown"));
    assert_eq!(outcome.record()["errors"][0]["cause"], "limit");
    assert!(statemill(&["replay", &model, &record]).stdout.contains("a limit of Statemill"));
    for command in ["explore", "minimize"] {
        let outcome = statemill(&[command, &model, "--json"]);
        assert_eq!((outcome.status, outcome.record()["complete"].as_bool()), (3, Some(false)));
    }
}

#[test]
fn a_step_that_is_too_long_is_no_violation() {
    let folder = Folder::new();
    let outcome = check(&folder.write("m.pml", "int i; init { d_step { for (i : 1..3000000) { skip }; skip } }"), &[]);
    assert_eq!((outcome.status, &outcome.verdicts()[..]), (3, "safety unknown"));
}
