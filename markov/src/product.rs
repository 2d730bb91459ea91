//! The product of a dtmc with a counter, in which a bounded until is a matter of plain reachability.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use statemill_cluster::Worker;
use statemill_graph::{Action, Courier, GraphBuilder, LocalId, Lts, NarrowVec, StateId};

use crate::Counter;

/// Each level is a superstep.
const MAX_LEVELS: u64 = 1 << 22;

/// Why a chain was not unfolded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotUnfolded {
    #[error("a bound on cost needs rewards that are not negative")]
    NegativeCost,
    #[error("counting steps or cost up to the bound takes more states than the memory budget or the limit allows")]
    TooLarge,
    #[error("counting steps or cost up to the bound takes more than {MAX_LEVELS} levels")]
    TooDeep,
    #[error("the bound is more than 2^64 times the unit of steps or cost")]
    TooFine,
}

/// The states of an unfolded chain. Each is at the worker that has the state that it comes from.
#[derive(Default)]
pub struct Places {
    numbers: FxHashMap<(LocalId, u64), LocalId>,
    pairs: Vec<(LocalId, u64)>,
}

impl Places {
    pub fn find(&self, state: LocalId, count: u64) -> Option<LocalId> {
        self.numbers.get(&(state, count)).copied()
    }

    fn number(&mut self, state: LocalId, count: u64) -> LocalId {
        *self.numbers.entry((state, count)).or_insert_with(|| {
            self.pairs.push((state, count));
            LocalId(self.pairs.len() as u32 - 1)
        })
    }
}

/// `hold U goal` within a counter's bound.
pub(crate) struct Product<'a> {
    pub lts: &'a Lts,
    pub hold: &'a FixedBitSet,
    pub goal: &'a FixedBitSet,
    pub counter: &'a Counter,
    /// The units that it takes to leave a state of each class, and each state's class.
    pub of_classes: Vec<u64>,
    pub classes: &'a NarrowVec,
    /// The units of each action, or None if it is no transition.
    pub of_actions: Vec<Option<u64>>,
    /// An action of weight 1.
    pub stay: Action,
    /// The most pairs on one worker, and on all.
    pub limits: [u64; 2],
}

impl Product<'_> {
    /// Collective. The pairs of a state and a count that the `starts` reach while the until is undecided. The first
    /// pairs are theirs. Pairs that decide it never move again, and the only atom marks those where it holds.
    pub fn explore(
        &self,
        worker: &mut Worker,
        starts: impl Iterator<Item = LocalId>,
    ) -> Result<(Lts, Places), NotUnfolded> {
        let &Self { lts, hold, goal, counter, stay, limits: [own_limit, limit], .. } = self;
        let numbering = lts.numbering;
        let is_goal = |(state, count): (LocalId, u64)| goal[state.index()] && counter.admits(count);
        let most_of_state = self.of_classes.iter().copied().max().unwrap_or(0);
        let most_of_edge = self.of_actions.iter().flatten().copied().max().unwrap_or(0);
        let least_levels = counter.after(0, u64::MAX) / most_of_state.saturating_add(most_of_edge).max(1);

        let (mut places, mut edges) = (Places::default(), GraphBuilder::default());
        let initial = Vec::from_iter(starts.map(|state| places.number(state, 0)));
        let is_full = |places: &Places| places.pairs.len() as u64 > own_limit;
        let mut expanded = 0;
        for level in 0.. {
            let frontier = places.pairs[expanded..].to_vec();
            let mut arrive = |[source, action, target, count]: [u64; 4]| {
                if !is_full(&places) {
                    let target = places.number(LocalId(target as u32), count);
                    edges.add_edge(StateId(source), Action(action as u32), target);
                }
            };
            let mut courier = Courier::new(worker);
            for (place, &(state, count)) in (expanded as u32..).zip(&frontier) {
                let source = numbering.global(LocalId(place)).0;
                if is_goal((state, count)) || !hold[state.index()] || counter.is_over(count) {
                    arrive([source, stay.0.into(), state.0.into(), count]);
                    continue;
                }
                let count = counter.after(count, self.of_classes[self.classes.get(state.index()) as usize]);
                for (action, target) in lts.steps(state) {
                    let (Some(units), target) = (self.of_actions[action.0 as usize], lts.id(target)) else { continue };
                    let record =
                        [source, action.0.into(), numbering.local(target).0.into(), counter.after(count, units)];
                    courier.post(numbering.owner(target), record, &mut arrive);
                }
            }
            expanded += frontier.len();
            courier.finish([], arrive);
            let [new, all, full] =
                worker.sum([frontier.len() as u64, places.pairs.len() as u64, is_full(&places).into()]);
            // A path this long has gone round a loop that costs something, and can do so up to the bound.
            let is_hopeless = new > 0 && level > lts.total_states && least_levels > MAX_LEVELS;
            if level == MAX_LEVELS || is_hopeless {
                return Err(NotUnfolded::TooDeep);
            } else if full > 0 || all > limit {
                return Err(NotUnfolded::TooLarge);
            } else if new == 0 {
                break;
            }
            worker.report(None, || format!("unfolding a bound, {all} states"));
        }

        let mut goals = FixedBitSet::with_capacity(expanded);
        goals.extend((0..expanded).filter(|&place| is_goal(places.pairs[place])));
        let name =
            |&(state, count): &(LocalId, u64)| statemill_storage::hash_state(&[lts.names.get(state.index()), count]);
        let names = NarrowVec::from_iter(places.pairs.iter().map(name));
        let graph = edges.finish(worker, expanded, initial, vec![goals]);
        Ok((Lts::instead_of_graph(worker, graph, names), places))
    }
}
