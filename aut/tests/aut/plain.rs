//! A whole system in plain lists, and the naive ways to and from text.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use statemill_aut::{AutFile, Hiding, read};
use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plain {
    pub initial: u64,
    /// Sorted. The internal action is `None`.
    pub transitions: Vec<(u64, Option<String>, u64)>,
}

impl Plain {
    /// For well-formed text only.
    pub fn parse(text: &str) -> Self {
        let mut lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty());
        let number = |part: &str| part.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap();
        let initial = number(lines.next().unwrap().split(',').next().unwrap());
        let transition = |line: &str| {
            let parts: Vec<_> = line.split(',').collect();
            let label = parts[1..parts.len() - 1].join(",").trim().to_owned();
            let label = if label.starts_with('"') { label[1..label.len() - 1].to_owned() } else { label };
            (number(parts[0]), Some(label).filter(|it| it != "i" && it != "tau"), number(parts[parts.len() - 1]))
        };
        let mut transitions: Vec<_> = lines.map(transition).collect();
        transitions.sort();
        Self { initial, transitions }
    }

    fn gather(worker: &mut Worker, AutFile { lts, labels, .. }: &AutFile) -> Self {
        let names = lts.with_ghosts(worker, lts.names.clone());
        let own = lts.states().flat_map(|state| {
            let source = names.get(state.index());
            let label = |action| Some(labels.text(action).into_owned()).filter(|_| action.0 != 0);
            lts.steps(state).map(|(action, to)| (source, label(action), names.get(to.index()))).collect::<Vec<_>>()
        });
        let mut transitions = worker.all_gather_values(&own.collect::<Vec<_>>()).concat();
        transitions.sort();
        let own: Vec<_> = lts.initial.iter().map(|state| names.get(state.index())).collect();
        let [initial] = worker.all_gather(&own).concat()[..] else { panic!("a file has one initial state") };
        Self { initial, transitions }
    }

    /// The reachable part, as the writer should give it.
    pub fn canonical_text(&self, internal: &str) -> String {
        let (mut reached, mut open) = (BTreeSet::from([self.initial]), vec![self.initial]);
        while let Some(state) = open.pop() {
            let from = &self.transitions[self.transitions.partition_point(|it| it.0 < state)..];
            open.extend(from.iter().take_while(|it| it.0 == state).map(|it| it.2).filter(|&to| reached.insert(to)));
        }
        let states: Vec<_> = reached.into_iter().collect();
        let line = |(from, label, to): &(u64, Option<String>, u64)| {
            let (from, to) = (states.binary_search(from).ok()?, states.binary_search(to).unwrap());
            Some(format!("({from},\"{}\",{to})\n", label.as_deref().unwrap_or(internal)))
        };
        let lines: Vec<_> = self.transitions.iter().filter_map(line).collect();
        let initial = states.binary_search(&self.initial).unwrap();
        format!("des ({initial},{},{})\n{}", lines.len(), states.len(), lines.concat())
    }
}

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

/// The system and its checksum, or the error without the path. All workers of all layouts must agree.
pub fn read_everywhere(path: &Path, hiding: &Hiding) -> Result<(Plain, u64), String> {
    let outcome = |worker: &mut Worker| {
        let file = read(worker, path, hiding).map_err(|error| error.to_string().replace(path.to_str().unwrap(), ""))?;
        Ok((Plain::gather(worker, &file), file.checksum))
    };
    let mut outcomes = TEST_LAYOUTS.map(|(ranks, threads)| simulate(ranks, threads, outcome)).concat();
    outcomes.dedup();
    assert!(outcomes.len() == 1, "the workers disagree: {:?}", outcomes.iter().map(|it| it.as_ref().err()));
    outcomes.remove(0)
}

/// The same for a text, which must come out alike when plain and when compressed.
pub fn read_text(text: impl AsRef<[u8]>) -> Result<Plain, String> {
    let (folder, text) = (Folder::new(), text.as_ref());
    let plain = read_everywhere(&folder.write("plain.aut", text), &Hiding::default());
    let compressed = folder.write("packed.aut.zst", zstd::encode_all(text, 1).unwrap());
    assert!(read_everywhere(&compressed, &Hiding::default()) == plain, "compression changes the outcome");
    plain.map(|(plain, _)| plain)
}
