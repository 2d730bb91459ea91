//! Carries out a plan: one search, the verdicts that it gives, and then the formulas that need its graph.
//!
//! Nothing is said to hold without a witness, or a complete search that met no runtime error.

use std::collections::BTreeSet;

use statemill_checker::Unfolded;
use statemill_cluster::Worker;
use statemill_engine::{Exploration, Findings, Sighting, explore_resumably};
use statemill_model::{Expr, Model, Question, Run};

use crate::explored::Explored;
use crate::input::Setback;
use crate::markov::{Searched, Weights};
use crate::marks::Marks;
use crate::meter::{Meter, Phase};
use crate::naming::Naming;
use crate::plan::{Method, Plan};
use crate::record::{Answer, Cause, Vacuity};
use crate::reductions::Subject;
use crate::subformulas::Listing;
use crate::trace::{Ending, Trace};
use crate::vacuity::Premise;
use crate::{Record, Reductions, Verdict, claims, errors, temporal};

/// What the search alone says of a property.
enum Finding<'f> {
    Holds(Option<i64>),
    /// A path to this state shows the verdict.
    Reached(&'f Sighting, &'f Expr, Verdict),
    /// An invariant holds, where the property asks for a state that violates it.
    Unreachable,
    Error(&'f Sighting, Cause),
    /// The property's own expression cannot be evaluated in this state.
    Faults(&'f Sighting, &'f Expr),
    Unknown(&'f str),
    NeedsGraph,
}

impl Finding<'_> {
    fn sighting(&self) -> Option<&Sighting> {
        match self {
            Self::Reached(sighting, ..) | Self::Error(sighting, _) | Self::Faults(sighting, _) => Some(sighting),
            _ => None,
        }
    }
}

/// `positions` tells where in the record the answers to the plan's properties go.
pub(crate) fn run(
    worker: &mut Worker,
    meter: &mut Meter,
    subject: &Subject,
    plan: &Plan,
    positions: &[usize],
    reductions: Reductions,
    record: &mut Record,
) -> Result<(), Setback> {
    let mut marks = Marks::new(plan);
    let marked = marks.marked(subject.model);
    // A step atom that cannot be evaluated is an error of the marked model alone.
    let with_marks = marked.as_ref().map(Subject::unreduced);
    let searched = with_marks.as_ref().unwrap_or(subject);
    meter.begin(worker, Phase::Explore);
    let goals = crate::budget::for_search(worker, plan.goals.clone());
    let (queries, mut weights) = (plan.queries(), None);
    let mut exploration = match &marked {
        None if !queries.is_empty() => {
            let (exploration, found) = Weights::explore(worker, subject.searched(), &goals, &mut meter.checkpoints)?;
            weights = Some(found);
            exploration
        }
        Some(marked) => marks.explore(worker, marked, goals, &mut meter.checkpoints)?,
        None => explore_resumably(worker, subject.searched(), &goals, None, &mut meter.checkpoints)?,
    };
    meter.note_exploration(&exploration, record);
    Naming::of(&exploration).keep_if_alike(&mut meter.checkpoints)?;

    meter.begin(worker, Phase::Check);
    let mut fault = errors::traced(worker, searched, &mut exploration, &[Cause::Error]).pop();
    let is_limited = fault.as_ref().is_some_and(|fault| fault.cause == Cause::Limit);
    let Exploration { findings, graph, mut space, is_complete, .. } = exploration;
    let found: Vec<_> =
        plan.properties.iter().map(|(_, method)| finding(method, plan, &findings, is_complete, is_limited)).collect();
    let is_reported = found.iter().any(|finding| matches!(finding, Finding::Error(_, Cause::Error)));
    record.errors.extend(fault.take_if(|_| !is_reported));
    let sightings: Vec<_> = found.iter().filter_map(Finding::sighting).collect();
    let mut paths = space.paths_to(worker, &sightings).into_iter().map(|path| subject.real_path(path));
    let mut next_path = || paths.next().expect("there is a path for each sighting");

    let mut formulas = Vec::new();
    for (((property, method), finding), &position) in plan.properties.iter().zip(&found).zip(positions) {
        if let (Method::Temporal(temporal), Finding::NeedsGraph) = (method, finding) {
            formulas.push((position, &**temporal));
        }
        answer_from(finding, &property.question, searched.model, &mut next_path, &mut record.properties[position]);
        if matches!(finding, Finding::Holds(_))
            && let Some(premise) = Premise::of_invariant(&property.question)
            && space.never_holds(worker, &premise)
            && subject.keeps(&premise, plan, reductions)
        {
            record.properties[position].vacuous = Some(Vacuity::PremiseNever);
        }
    }
    let queries = queries.into_iter().filter(|&(at, _)| matches!(found[at], Finding::NeedsGraph));
    let queries = Vec::from_iter(queries.map(|(at, query)| (positions[at], query)));
    if let Some(weights) = weights.filter(|_| !queries.is_empty()) {
        assert!(formulas.is_empty(), "weights have a search of their own");
        let (graph, atoms) =
            (graph.expect("a complete search gives the graph"), plan.goals.atoms.as_deref().unwrap_or_default());
        Searched { subject, atoms, space, graph, weights }.decide(worker, meter, &queries, reductions, record)?;
    } else if !formulas.is_empty() {
        let mut graph = Some(graph.expect("a complete search gives the graph"));
        let listing = Listing::for_plan(plan, space.owned_states());
        let step_atoms = BTreeSet::from_iter(formulas.iter().flat_map(|(_, temporal)| temporal.unfolded_atoms()));
        let actions = |atom| Some((atom, marks.actions_with(marks.of_atom(atom)?)));
        let step_atoms: Vec<_> = step_atoms.into_iter().filter_map(actions).collect();
        let unfolded =
            graph.take_if(|_| !step_atoms.is_empty()).map(|graph| Unfolded::new(worker, &graph, &step_atoms));
        let (unfolded, marks, atoms) = (unfolded.as_ref(), &marks, plan.goals.atoms.as_deref().unwrap_or_default());
        let graph = graph.as_ref().or(unfolded.map(|unfolded| &unfolded.graph)).expect("there is one of them");
        temporal::Space { states: &Explored { subject, atoms, space: &space, marks, unfolded }, graph, marks, listing }
            .decide(worker, meter, &formulas, reductions, record)?;
    }
    Ok(())
}

fn finding<'f>(
    method: &'f Method,
    plan: &'f Plan,
    findings: &'f Findings,
    is_complete: bool,
    is_limited: bool,
) -> Finding<'f> {
    let goals = &plan.goals;
    let unless_faulty = |finding| match findings.fault {
        Some(_) if is_limited => Finding::Unknown(errors::LIMIT),
        Some(_) => Finding::Unknown("a runtime error is reachable"),
        None => {
            assert!(is_complete, "a search goes on while anything is undecided");
            finding
        }
    };
    let on_graph = |atoms: Vec<usize>| {
        let faults =
            |atom: usize| Some(Finding::Faults(findings.atoms[atom].fault.as_ref()?, &goals.atoms.as_ref()?[atom]));
        atoms.into_iter().find_map(faults).unwrap_or_else(|| unless_faulty(Finding::NeedsGraph))
    };
    match *method {
        Method::Safety => {
            match errors::in_order(findings).iter().find(|(cause, _)| !is_limited || *cause != Cause::Error) {
                Some(&(cause, sighting)) => Finding::Error(sighting, cause),
                None => unless_faulty(Finding::Holds(None)),
            }
        }
        Method::Invariant { number, asks_for_violation } => {
            let (probe, condition) = (&findings.invariants[number], &goals.invariants[number]);
            match (&probe.violation, &probe.fault, asks_for_violation) {
                (Some(sighting), _, false) => Finding::Reached(sighting, condition, Verdict::Violated),
                (Some(sighting), _, true) => Finding::Reached(sighting, condition, Verdict::Holds),
                (None, Some(sighting), _) => Finding::Faults(sighting, condition),
                (None, None, false) => unless_faulty(Finding::Holds(None)),
                (None, None, true) => unless_faulty(Finding::Unreachable),
            }
        }
        Method::Bound(number) => match &findings.maxima[number].fault {
            Some(sighting) => Finding::Faults(sighting, &goals.maxima[number]),
            None => unless_faulty(Finding::Holds(findings.maxima[number].largest)),
        },
        Method::Temporal(ref temporal) => on_graph(temporal.atoms()),
        Method::Markov(ref query) => on_graph(query.atoms()),
        Method::Undecidable(ref reason) => Finding::Unknown(reason),
    }
}

fn answer_from(
    finding: &Finding,
    question: &Question,
    model: &Model,
    next_path: &mut impl FnMut() -> Run,
    answer: &mut Answer,
) {
    // An earlier search may have left it undecided.
    (answer.message, answer.trace) = (None, None);
    match *finding {
        Finding::Holds(value) => (answer.verdict, answer.value) = (Verdict::Holds, value.map(Into::into)),
        Finding::Unreachable => answer.verdict = Verdict::Violated,
        Finding::Reached(_, condition, verdict) => {
            answer.verdict = verdict;
            let path = next_path();
            if let Some(last) = path.last() {
                assert_eq!(model.holds(condition, last), Ok(false), "the interpreter confirms the violation");
                if let Question::Claim(claim) = question {
                    answer.message = claims::cause(model, claim, &path, None);
                }
                answer.trace = Some(Trace::replay(model, &path, Ending::Stop));
            }
        }
        Finding::Error(_, cause) => {
            let error = errors::describe(model, cause, next_path());
            (answer.verdict, answer.cause) = (Verdict::Violated, Some(cause));
            (answer.message, answer.trace) = (Some(error.message), error.trace);
        }
        Finding::Faults(_, expression) => {
            let path = next_path();
            if let Some(last) = path.last() {
                let fault = model.evaluate(expression, last).expect_err("the interpreter confirms the fault");
                answer.message = Some(format!("the property cannot be evaluated in a reachable state: {fault}"));
                answer.trace = Some(Trace::replay(model, &path, Ending::Stop));
            }
        }
        Finding::Unknown(reason) => answer.message = Some(reason.to_owned()),
        Finding::NeedsGraph => {}
    }
}
