//! Writing a checkpoint between two slices. States and edges are only ever added, so only the new ones are written.

use std::io;

use statemill_checkpoint::{Checkpoints, Draft, Halt};
use statemill_cluster::Worker;
use statemill_graph::GraphBuilder;
use statemill_storage::SegmentWriter;

use super::Search;
use super::format::{Description, EDGE_WORDS, Part, count, to_io, write_part};

impl Search<'_, '_, '_> {
    pub(super) fn save(&mut self, worker: &mut Worker, checkpoints: &mut Checkpoints) -> Result<(), Halt> {
        self.shard.sift();
        self.shard.edges.iter_mut().for_each(GraphBuilder::mark);
        let is_leader = worker.is_leader();
        checkpoints.note(crate::EXPLORED, &worker.sum([self.shard.states.len() as u64, self.saved_transitions()]));
        if let Some(description) = checkpoints.save(worker, &self.section, |draft| self.write(draft, is_leader))? {
            self.saved = description.parts;
        }
        Ok(())
    }

    /// Those of the states below `expanded`, which moves past a frontier only when all of that is done.
    fn saved_transitions(&self) -> u64 {
        self.frontier.as_ref().map_or(self.transitions, |frontier| frontier.earlier_transitions)
    }

    fn write(&self, draft: &mut Draft, is_leader: bool) -> io::Result<Description> {
        let (mut parts, states) = (self.saved.clone(), &self.shard.states);
        parts.states.iter().chain(&parts.edges).for_each(|part| draft.keep(&part.file));
        let mut numbers = count(&parts.states) as u32..;
        add_part(draft, &mut parts.states, states.len(), states.words(), |state| {
            states.read(numbers.next().expect("numbers go on"), state);
        })?;
        if let Some(edges) = &self.shard.edges {
            let mut new = edges.edges_from(count(&parts.edges));
            add_part(draft, &mut parts.edges, edges.edge_count(), EDGE_WORDS, |record| {
                let (source, action, target) = new.next().expect("they were counted");
                record.copy_from_slice(&[source.0, u64::from(action.0) << 32 | u64::from(target.0)]);
            })?;
        }

        let mut stage_ends = self.level_ends.clone();
        stage_ends.insert(stage_ends.len().saturating_sub(1), self.expanded);
        stage_ends.push(states.len() as u32);
        let (marks, path) = draft.add_file();
        let mut writer = SegmentWriter::create(&path).map_err(to_io)?;
        stage_ends.iter().chain(&self.put_off).try_for_each(|&mark| writer.write(&[mark.into()])).map_err(to_io)?;
        writer.finish().map_err(to_io)?;
        Ok(Description {
            parts,
            has_all_edges: true,
            marks,
            stages: stage_ends.len(),
            transitions: self.saved_transitions(),
            is_over: self.is_over,
            layouts: if is_leader { self.stepper.layouts.clone() } else { Vec::new() },
            needed: self.stepper.needed.to_words(),
            demands: self.stepper.demands.iter().map(|demand| demand.0).collect(),
            seen: self.watch.seen(),
            labels: self.labeller.iter().flat_map(|labeller| labeller.labels()).collect(),
        })
    }
}

/// Writes the records that `parts` lack of `total`.
fn add_part(
    draft: &mut Draft,
    parts: &mut Vec<Part>,
    total: usize,
    words: usize,
    next: impl FnMut(&mut [u64]),
) -> io::Result<()> {
    let records = total - count(parts);
    if records > 0 {
        let (file, path) = draft.add_file();
        parts.push(Part { file, records, words });
        write_part(&path, &parts[parts.len() - 1], next).map_err(to_io)?;
    }
    Ok(())
}
