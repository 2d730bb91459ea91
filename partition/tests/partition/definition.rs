//! The equivalences as greatest fixpoints on pairs of states. Nothing here knows of signatures.
//!
//! Branching, eta, delay and weak bisimulation are van Glabbeek and Weijland's, progressing is Montanari and
//! Sassone's, and orthogonal is Bergstra, Ponse and van der Zwaag's. Related states agree on the atoms.

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Kind};

/// A set of states, one bit each.
type States = u128;

const TAU: Action = Action::INTERNAL;

fn members(mut set: States) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let state = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(state)
    })
}

fn has(set: States, state: usize) -> bool {
    set >> state & 1 == 1
}

struct System {
    steps: Vec<Vec<(Action, usize)>>,
    /// For each state, those with the same atoms.
    alike: Vec<States>,
    /// For each state, where any number of internal steps lead.
    silent: Vec<States>,
    /// The states on an internal cycle along which the atoms stay the same.
    cyclic: States,
    /// The states with an endless internal path.
    endless: States,
}

impl System {
    fn new(plain: &PlainGraph, atoms: &[usize]) -> Self {
        assert!(plain.states <= States::BITS as usize);
        let states = 0..plain.states;
        let set = |holds: &dyn Fn(usize) -> bool| states.clone().map(|state| States::from(holds(state)) << state).sum();
        let agree =
            |one: usize, other: usize| atoms.iter().all(|&atom| plain.atoms[atom][one] == plain.atoms[atom][other]);
        let alike = states.clone().map(|one| set(&|other| agree(one, other))).collect();
        let mut steps = vec![Vec::new(); plain.states];
        plain.edges.iter().for_each(|&(from, action, to)| steps[from].push((action, to)));
        let mut system = Self { steps, alike, silent: Vec::new(), cyclic: 0, endless: 0 };
        system.silent = states.clone().map(|state| system.within(state, States::MAX)).collect();
        system.cyclic = set(&|state| has(system.after(system.within(state, system.alike[state]), TAU), state));
        system.endless = set(&|state| system.diverges(state, States::MAX));
        system
    }

    fn after(&self, from: States, action: Action) -> States {
        let steps = members(from).flat_map(|state| &self.steps[state]);
        steps.filter(|step| step.0 == action).fold(0, |set, step| set | 1 << step.1)
    }

    fn silently(&self, from: States) -> States {
        members(from).fold(0, |set, state| set | self.silent[state])
    }

    /// The states that internal steps lead to from `start` without leaving `allowed`, and `start` itself.
    fn within(&self, start: usize, allowed: States) -> States {
        let (mut reached, mut new) = (0, 1 << start);
        while new != 0 {
            reached |= new;
            new = self.after(new, TAU) & allowed & !reached;
        }
        reached
    }

    /// Whether `other` has an answer to every step of `one`.
    fn answers(&self, kind: Kind, related: &[States], one: usize, other: usize) -> bool {
        let (here, anywhere) = (1 << other, self.silent[other]);
        let stuttering = self.within(other, related[one]);
        if kind == Kind::Safety {
            let mut steps = members(self.silent[one]).flat_map(|state| &self.steps[state]);
            return steps.all(|&(action, next)| {
                let ends = self.silently(self.after(anywhere, action));
                action == TAU || members(self.silent[next]).all(|end| related[end] & ends != 0)
            });
        }
        self.steps[one].iter().all(|&(action, next)| {
            let stay = if action == TAU { here } else { 0 };
            let ends = match kind {
                Kind::Strong => self.after(here, action),
                Kind::Branching => stay | self.after(stuttering, action),
                Kind::Eta => stay | self.silently(self.after(stuttering, action)),
                Kind::Delay => stay | self.after(anywhere, action),
                Kind::Weak => stay | self.silently(self.after(anywhere, action)),
                Kind::Progressing => self.silently(self.after(anywhere, action)),
                Kind::Orthogonal if action == TAU && self.after(here, TAU) != 0 => stay | self.after(stuttering, TAU),
                Kind::Orthogonal => self.after(here, action),
                Kind::Safety => unreachable!(),
            };
            related[next] & ends != 0
        })
    }

    /// An endless path in a finite graph ends up on a cycle. So it is enough that where `one` is on a cycle, `other`
    /// reaches one through related states.
    fn answers_divergence(&self, kind: Kind, related: &[States], one: usize, other: usize) -> bool {
        match kind {
            Kind::Strong | Kind::Orthogonal => true,
            // Safety does not follow internal steps, so it cannot ask where an endless path runs.
            Kind::Safety => has(self.endless, one) == has(self.endless, other),
            _ => !has(self.cyclic, one) || self.within(other, related[one]) & self.cyclic != 0,
        }
    }

    /// Whether an endless internal path from `start` stays in `allowed`.
    fn diverges(&self, start: usize, allowed: States) -> bool {
        (0..self.steps.len()).fold(1 << start, |at, _| self.after(at, TAU) & allowed) != 0
    }
}

pub struct Relation(Vec<States>);

impl Relation {
    pub fn greatest(plain: &PlainGraph, Equivalence { kind, divergence }: Equivalence, atoms: &[usize]) -> Self {
        let system = System::new(plain, atoms);
        let mut related = system.alike.clone();
        loop {
            let before = related.clone();
            for one in 0..plain.states {
                for other in members(related[one]) {
                    if !system.answers(kind, &related, one, other)
                        || divergence && !system.answers_divergence(kind, &related, one, other)
                    {
                        related[one] &= !(1 << other);
                        related[other] &= !(1 << one);
                    }
                }
            }
            if related == before && divergence && kind == Kind::Orthogonal {
                // The states of a cycle may differ here, so the clause is taken literally, whenever the others hold.
                let diverges = |state: usize| States::from(system.diverges(state, before[state])) << state;
                let divergent: States = (0..plain.states).map(diverges).sum();
                for (state, class) in related.iter_mut().enumerate() {
                    *class &= if has(divergent, state) { divergent } else { !divergent };
                }
            }
            if related == before {
                return Self(related);
            }
        }
    }

    pub fn holds(&self, one: usize, other: usize) -> bool {
        has(self.0[one], other)
    }
}
