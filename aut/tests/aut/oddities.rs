//! Files as tools and people write them, and files that are wrong.

use statemill_aut::Hiding;

use crate::plain::{Folder, Plain, read_everywhere, read_text};

const TIDY: &str = "des (1,3,3)\n(1,\"a\",0)\n(0,\"i\",2)\n(2,\"f(x, y)\",1)\n";

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let utf16: Vec<_> = format!("\u{feff}{TIDY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        TIDY.replace('\n', "\r\n"),
        TIDY.replace('\n', "\r"),
        format!("\u{feff}{TIDY}"),
        format!("\n \r\n{}", TIDY.replace('\n', "   \n\t\n")),
        TIDY.trim_end().replace('"', ""),
        "des(1, 3, 3)\n( 2 , f(x, y) , 1 )\n(0, \"i\", 2)\n(1, a, 0)".into(),
    ];
    let folder = Folder::new();
    let read = |text: &[u8]| read_everywhere(&folder.write("f.aut", text), &Hiding::default()).unwrap();
    let tidy = read(TIDY.as_bytes());
    assert_eq!(tidy.0, Plain::parse(TIDY));
    for text in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(&text), tidy, "{}", String::from_utf8_lossy(&text));
    }
    assert_ne!(read(TIDY.replace("x, y", "y, x").as_bytes()).1, tidy.1);
}

#[test]
fn huge_numbers_allocate_nothing() {
    let last = u64::MAX - 1;
    for text in [format!("des ({last},1,{})\n({last},a,5)\n", u64::MAX), "des (0,0,4000000000)".into()] {
        assert_eq!(read_text(&text), Ok(Plain::parse(&text)));
    }
    for states in [4_000_000_000, u64::MAX] {
        let error = read_text(format!("des (0,{last},{states})\n(3999999999,a,0)\n")).unwrap_err();
        assert!(error.contains(&format!("gives {last} transitions, but the file has 1;")), "{error}");
    }
}

#[test]
fn errors_give_the_place_and_the_cause() {
    for (text, expected) in [
        ("", ":1:1: expected the header `des (initial state, transitions, states)`, found nothing"),
        ("\n\n(0,a,1)\n", ":3:1: expected the header"),
        ("des (0,1)\n", ":1:5: expected the header"),
        ("des (0,x,1)\n", ":1:8: expected the number of transitions, found `x`"),
        ("des (2,0,2)\n", ":1:6: there is no state 2: the header gives 2 states"),
        ("des (0,0,99999999999999999999)\n", ":1:10: expected the number of states, at most 18446744073709551615"),
        ("\ndes (0,2,2)\n(0,a,1)\n", ":2:1: the header gives 2 transitions, but the file has 1; it may be cut short"),
        ("des (0,1,2)\n(0,a,1)\n(0,a,1)\n", ":1:1: the header gives 1 transitions, but the file has 2"),
        ("des (0,3,2)\n(0,a,1)\n(0,a,2)\n(0,a,1)\n(0,a,1)\n", ":3:6: there is no state 2"),
        ("des (0,2,2)\n(0,a,1)\n\n(1,\"b", ":4:1: expected a transition `(source, label, target)`, found `(1,\"b`"),
        ("des (0,1,2)\n(0,\"\u{e9}\",1 1/2 0)\n", ":2:8: expected a state number, found `1 1/2 0`"),
        ("des (0,1,2)\n\x1b[2J\n", "found ` [2J`"),
    ] {
        let error = read_text(text).unwrap_err();
        assert!(error.contains(expected), "{text:?}: {error}");
    }
}

#[test]
fn a_line_may_be_long_but_not_endless() {
    let file = |length| format!("des (0,2,1)\n(0,a,0)\n(0,{},0)\n", "x".repeat(length));
    assert!(read_text(file(300_000)) == Ok(Plain::parse(&file(300_000))));
    assert_eq!(read_text(file(40 << 20)).unwrap_err(), ":3:1: the line is longer than the limit of 16 MiB");
}

#[test]
fn unreadable_files_are_refused() {
    let (folder, whole) = (Folder::new(), zstd::encode_all(crate::random::file(0).as_bytes(), 1).unwrap());
    let cut = folder.write("cut.aut.zst", &whole[..whole.len() - 9]);
    for path in [cut, folder.path("absent.aut"), folder.path("")] {
        assert!(read_everywhere(&path, &Hiding::default()).unwrap_err().contains("cannot read the file"));
    }
}

#[test]
fn a_worker_that_cannot_see_the_file_gets_its_lines_from_the_leader() {
    let (folder, text) = (Folder::new(), crate::random::file(0));
    let (leaders, stale) = (folder.write("f.aut", &text), folder.write("stale.aut", text.replace('n', "m")));
    std::fs::File::open(&stale).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let expected = read_everywhere(&leaders, &Hiding::default()).unwrap().1;
    for others in [stale, folder.path("absent.aut")] {
        let checksums = statemill_cluster::simulate(3, 1, |worker| {
            let path = if worker.is_leader() { &leaders } else { &others };
            statemill_aut::read(worker, path, &Hiding::default()).unwrap().checksum
        });
        assert_eq!(checksums, [expected; 3]);
    }
}

#[test]
fn patterns_match_whole_labels() {
    let folder = Folder::new();
    let path = folder.write("f.aut", "des (0,4,1)\n(0,a,0)\n(0,ab,0)\n(0,ba,0)\n(0,b,0)\n");
    let visible = |hide: &[&str], keep: &[&str]| {
        let [hide, keep] = [hide, keep].map(|patterns| patterns.iter().map(|it| it.parse().unwrap()).collect());
        let (plain, _) = read_everywhere(&path, &Hiding { hide, keep }).unwrap();
        plain.transitions.into_iter().filter_map(|(_, label, _)| label).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(visible(&["a|b"], &[]), "ab ba");
    assert_eq!(visible(&[], &["a|ab", "b"]), "a ab b");
    assert_eq!(visible(&["ab"], &["a.*"]), "a");
    assert!("a)|(b".parse::<statemill_aut::Pattern>().is_err());
}
