//! From a Markov model to its chain: a search whose edges are numbered by what they weigh.

use statemill_aut::{Hiding, LabelCollector};
use statemill_chain::{Chain, ChainKind, Entry};
use statemill_checkpoint::Checkpoints;
use statemill_cluster::Worker;
use statemill_engine::{Exploration, Goals, Interruption, explore_resumably};
use statemill_graph::{Action, Graph, Lts, NarrowVec};
use statemill_model::{MarkovKind, Model};

/// What the actions in the graph of a search stand for.
pub(crate) struct Weights {
    kind: ChainKind,
    table: Vec<Entry>,
    /// For each action of the graph, its place in the table.
    actions: Vec<Action>,
}

impl Weights {
    /// Collective. The model is a Markov model, and the goals ask for the graph.
    pub fn explore<'m>(
        worker: &mut Worker,
        model: &'m Model,
        goals: &Goals,
        checkpoints: &mut Checkpoints,
    ) -> Result<(Exploration<'m>, Self), Interruption> {
        let kind = match model.markov.as_ref().expect("only a Markov model has weights").kind {
            MarkovKind::Dtmc => ChainKind::Dtmc,
            MarkovKind::Ctmc => ChainKind::Ctmc,
            MarkovKind::Mdp => ChainKind::Mdp,
        };
        let hiding = Hiding::default();
        let mut labels = LabelCollector::new(worker, &hiding);
        let mut number = |label: &str| labels.provisional(label.as_bytes()).expect("labels fit 32 bits");
        let exploration = explore_resumably(worker, model, goals, Some(&mut number), checkpoints)?;
        let (labels, actions) = labels.agree(worker);
        let entries = labels.actions().skip(1).map(|action| entry(&labels.text(action)));
        Ok((exploration, Self { kind, table: [Entry::default()].into_iter().chain(entries).collect(), actions }))
    }

    pub fn kind(&self) -> ChainKind {
        self.kind
    }

    /// Collective. States keep their numbers.
    pub fn chain(self, worker: &mut Worker, mut graph: Graph, names: NarrowVec) -> Chain {
        graph.rename_actions(&self.actions);
        Chain::new(self.kind, Lts::instead_of_graph(worker, graph, names), self.table)
    }
}

pub(super) fn entry(label: &str) -> Entry {
    label.parse().expect("the label of a step of a Markov model is an entry")
}
