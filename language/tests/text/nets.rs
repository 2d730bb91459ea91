//! Reading nets, and firing them against the definition.

use fastrand::Rng;
use statemill_model::Interpreter;

use crate::support::{assert_refused, lower, net, place};

/// The initial marking, and those after one firing.
fn first_steps(text: impl AsRef<[u8]>) -> (Vec<i64>, Vec<Vec<i64>>) {
    let model = lower(text).unwrap().model;
    (model.initial_states[0].clone(), Interpreter::new(&model).successors(&model.initial_states[0]))
}

#[derive(Clone, Copy, Debug)]
struct Arc {
    kind: &'static str,
    place: usize,
    weight: i64,
}

fn fire(arcs: &[Arc], capacities: &[i64], before: &[i64]) -> Option<Vec<i64>> {
    let of = |kind| arcs.iter().filter(move |arc| arc.kind == kind);
    let mut after = before.to_vec();
    of("input").for_each(|arc| after[arc.place] -= arc.weight);
    let enabled = after.iter().all(|&tokens| tokens >= 0)
        && of("read").all(|arc| before[arc.place] >= arc.weight)
        && of("inhibitor").all(|arc| before[arc.place] < arc.weight);
    of("reset").for_each(|arc| after[arc.place] = 0);
    of("output").for_each(|arc| after[arc.place] += arc.weight);
    let fits = after.iter().zip(capacities).all(|(&tokens, &capacity)| capacity == 0 || tokens <= capacity);
    (enabled && fits).then_some(after)
}

#[test]
fn random_transitions_fire_by_the_definition() {
    let mut rng = Rng::with_seed(3);
    let mut firings = 0;
    for _ in 0..500 {
        let kinds = [rng.choice(["input", "input", "read"]).unwrap(), "output", "inhibitor", "reset"];
        let arc =
            |rng: &mut Rng| Arc { kind: rng.choice(kinds).unwrap(), place: rng.usize(..2), weight: rng.i64(1..4) };
        let arcs: Vec<_> = (0..rng.u32(..6)).map(|_| arc(&mut rng)).collect();
        let capacities = [0, rng.i64(4..7)];
        let mut text = String::new();
        for Arc { kind, place, weight } in &arcs {
            let (from, to) = if *kind == "output" { ("target", "source") } else { ("source", "target") };
            let kind = if kind.ends_with("put") { "normal" } else { kind };
            text += &format!("<arc {from}='p{place}' {to}='t'><type value='{kind}'/>");
            text += &format!("<inscription><text>{weight}</text></inscription></arc>");
        }
        for (index, capacity) in capacities.iter().enumerate() {
            text += &format!("<place id='p{index}'><capacity><value>{capacity}</value></capacity></place>");
        }
        let model = lower(net(&(text + "<transition id='t'/>"))).unwrap().model;
        for marking in (0..25).map(|index| [index / 5, index % 5]) {
            let expected = Vec::from_iter(fire(&arcs, &capacities, &marking));
            assert_eq!(Interpreter::new(&model).successors(&marking), expected, "{arcs:?} in {marking:?}");
            firings += expected.len();
        }
    }
    assert!(firings > 3000);
}

#[test]
fn pages_references_and_namespaces_are_seen_through() {
    let text = "<?xml version='1.0'?><!DOCTYPE pnml><x:pnml xmlns:x='urn:x'><x:net id='n'><x:page id='one'>
        <x:arc id='a' source='far' target='u'/><x:arc id='b' source='t' target='q&amp;'/>
        <x:referencePlace id='far' ref='near'/><x:referenceTransition id='u' ref='t'/>
        <x:page id='two'><x:referencePlace id='near' ref='p'/><x:transition id='t'/>
          <x:place id='p'><x:initialMarking><x:graphics/><x:text> 1<!-- --><![CDATA[2]]>&#51; </x:text></x:initialMarking></x:place>
        </x:page></x:page><x:place id='q&#38;'/><x:toolspecific><x:place id='p'/></x:toolspecific></x:net></x:pnml>";
    assert_eq!(first_steps(text), (vec![123, 0], vec![vec![122, 1]]));
    let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(first_steps(wide), first_steps(text));
}

#[test]
fn the_labels_of_editors_are_read() {
    let text = b"<pnml><net id='n' type='P/T net'><token id='Default'/><labels><text>caf\xe9</text></labels>
        <place id='p'><initialMarking><value>Default,5</value></initialMarking><capacity><value>0</value></capacity></place>
        <place id='q' initialMarking='1'/>
        <transition id='t'><timed><value>false</value></timed><priority><value>1</value></priority></transition>
        <transition id='u'><timed><value>false</value></timed><priority><value>1</value></priority></transition>
        <arc id='a' source='p' target='t'><inscription><value>Default,2</value></inscription><arcpath id='0'/></arc>
        <arc id='a' source='q' target='t' type='test'/>
        <arc id='b' source='q' target='u'><inscription/><arctype><text>inhibitor</text></arctype></arc></net></pnml>";
    assert_eq!(first_steps(text), (vec![5, 1], vec![vec![3, 1]]));
}

#[test]
fn bad_nets_are_refused_with_their_line() {
    let marked = |text: &str| format!("<place id='q'><initialMarking><text>{text}</text></initialMarking></place>");
    let arc = |labels: &str| format!("<arc id='a' source='p' target='t'>{labels}</arc>");
    let cases: [(String, &str); 22] = [
        (marked("-1"), "whole number"),
        (marked("1,000"), "whole number"),
        (marked("99999999999999999999"), "whole number"),
        (marked("Default,1,Red,2"), "coloured"),
        (marked("&bomb;"), "malformed XML"),
        (arc("<inscription><text>0</text></inscription>"), "whole number from 1"),
        (arc("<type value='stopwatch'/>"), "not supported"),
        (arc("<hlinscription/>"), "coloured"),
        (arc("<toolspecific><type><text>inhibitor</text></type></toolspecific>"), "tool-specific"),
        (arc("").repeat(2), "twice"),
        (arc("") + "<arc source='p' target='t' type='read'/>", "tools differ"),
        ("<arc source='t' target='p' type='inhibitor'/>".into(), "from a place"),
        ("<arc source='p' target='t' inhibitor='true'/>".into(), "attribute `inhibitor`"),
        ("<arc source='p' target='p'/>".into(), "a place and a transition"),
        ("<arc source='p' target='x'/>".into(), "the id `x`"),
        ("<inhibitorArc source='p' target='t'/>".into(), "<inhibitorArc>"),
        ("<place id='t'/>".into(), "already used on line 2"),
        ("<place id='q'></transition>".into(), "malformed XML"),
        ("<referencePlace id='r' ref='r'/>".into(), "cycle"),
        ("<referencePlace id='r' ref='t'/>".into(), "cannot refer to a transition"),
        ("<transition id='u'><priority><value>2</value></priority></transition>".into(), "priorities"),
        ("<page>".repeat(100_000), "nested deeper"),
    ];
    for (content, cause) in cases {
        assert_refused(lower(net(&format!("<place id='p'/><transition id='t'/>\n{content}"))), "net.pnml:3:", cause);
    }
    assert_refused(lower("<pnml>\n<net type='grammar/symmetricnet'/></pnml>"), ":2:1", "coloured");
    assert_refused(lower("<pnml><net/>\n<net/></pnml>"), ":2:1", "only one <net>");
    assert_refused(lower("\n<!DOCTYPE pnml [<!ENTITY a 'aa'>]><pnml/>"), ":2:1", "entities");
}

#[test]
fn a_file_cut_off_anywhere_is_refused() {
    let text = net(&format!("<!-- é -->{}", place("p", 1)));
    for length in 0..text.len() {
        assert_refused(lower(&text.as_bytes()[..length]), "net.pnml:", "");
    }
}

#[test]
fn a_large_net_loads() {
    let stage = |index: usize| {
        let arcs =
            format!("<arc source='p{index}' target='t{index}'/><arc source='t{index}' target='p{}'/>", index + 1);
        format!("<place id='p{}'/><transition id='t{index}'/>{arcs}", index + 1)
    };
    let (_, successors) = first_steps(net(&(place("p0", 1) + &(0..100_000).map(stage).collect::<String>())));
    assert_eq!((successors.len(), &successors[0][..3]), (1, &[0, 1, 0][..]));
}
