//! The PRISM language, for Markov chains and decision processes.
//!
//! ```text
//! text ─lexer, parser→ syntax ─scope, network→ typed commands ─system→ who fires together ─lower→ model
//! ```
//!
//! A [`Demand`] is the number of a reward structure that a property needs.

mod constants;
mod formula;
mod initial;
mod lexer;
mod limits;
mod lower;
mod network;
mod number;
mod outline;
mod parser;
mod property;
mod rewards;
mod scope;
mod syntax;
mod system;
mod value;

use std::collections::BTreeSet;

use statemill_model::{BinaryOp, Demand, Markov, MarkovKind, Model, Specification, VariableId};

use self::network::Network;
use self::number::Term;
use self::parser::{Parsed, Parser};
pub(crate) use self::property::of_interactive_chain;
use self::scope::{Entity, Renaming, Scope, label_key};
use self::syntax::{Definition, File};
use self::system::Process;
use self::value::Value;
use crate::program::Language;
use crate::stack::on_large_stack;
use crate::{Diagnostic, Logic, Request, Source};

const ROUNDED: &str = "where this power or logarithm is irrational, it is computed as a double and then taken as exact";

struct Texts {
    model: Source,
    property_file: Option<Source>,
    request: Request,
}

struct Lowered {
    specification: Specification,
    file_properties: usize,
    warnings: Vec<Diagnostic>,
}

struct LoadedProgram {
    texts: Texts,
    /// With no rewards.
    lowered: Lowered,
}

pub(crate) fn load(request: &Request) -> Parsed<Box<dyn Language>> {
    if !request.defines.is_empty() {
        return Err(Diagnostic::about("-D", "PRISM has no macros; give values to its constants with --const"));
    }
    let (model, property_file) = (Source::open(&request.path)?, request.property_file.as_deref().map(Source::open));
    let texts = Texts { model, property_file: property_file.transpose()?, request: request.clone() };
    Ok(Box::new(LoadedProgram { lowered: texts.lower(&[])?, texts }))
}

impl Texts {
    fn lower(&self, demands: &[Demand]) -> Parsed<Lowered> {
        on_large_stack(|| self.read(demands))
    }

    fn read(&self, demands: &[Demand]) -> Parsed<Lowered> {
        let file = Parser::new(&self.model)?.file()?;
        let mut scope = self.scope(&file, demands)?;
        let (kind, symbols) = (scope.markov_kind, scope.symbol_values()?);
        let network = Network::new(&file, &mut scope)?;
        let process = system::compose(&network, &file.systems)?;
        let mut warnings = [network.warnings.clone(), inspect_unused(&file, &scope, &process)?].concat();
        let rewards = scope.carried.clone().into_iter().map(|at| rewards::structure(&file.rewards[at], &mut scope));
        let rewards = rewards.collect::<Parsed<Vec<_>>>()?;
        let (mut model, weigher) = lower::lower(kind, &network, &process, &rewards)?;
        let mut outline = outline::outline(&network, &process, &rewards);
        let built_in = [
            ("init", start(&file, &network, &mut scope, &mut model)?),
            ("deadlock", lower::deadlock(kind, &network, &process)),
        ];
        scope.entities.extend(built_in.map(|(name, term)| (label_key(name), Entity::OfState(Some(Value::Bool(term))))));

        let mut properties =
            self.property_file.as_ref().map_or(Ok(Vec::new()), |file| property::file(&mut scope, file))?;
        let file_properties = properties.len();
        for requested @ (logic, name, text) in &self.request.formulas {
            properties.push(match logic {
                Logic::Pctl => property::formula(&mut scope, &logic.source(text), name)?,
                _ => formula::property(&mut scope, &mut model.notation.conditions, requested)?,
            });
        }
        if !self.request.has_spare_constants {
            scope.check_given()?;
        }

        let name =
            |&at: &usize| file.rewards[at].name.as_ref().map_or((at + 1).to_string(), |name| name.text.to_string());
        let (rewards, is_rounded) = (scope.carried.iter().map(name).collect(), !scope.roundings.is_empty());
        outline.initial_states.clone_from(&model.initial_states);
        if demands.is_empty() {
            // The warnings are shown before any reward is demanded. An error here waits until its structure is.
            file.rewards.iter().for_each(|it| drop(rewards::structure(it, &mut scope)));
        }
        warnings.extend(scope.roundings.values().map(|position| position.error(ROUNDED)));
        let labels = property::labels(&mut scope, &file.definitions, &self.model);
        model.markov = Some(Markov { kind, rewards, symbols, is_rounded, weigher, labels, outline: outline.into() });
        Ok(Lowered { specification: Specification { model, properties }, file_properties, warnings })
    }

    fn scope(&self, file: &File, demands: &[Demand]) -> Parsed<Scope> {
        let mut scope = Scope::new(file.kind.unwrap_or(MarkovKind::Mdp));
        file.definitions.iter().try_for_each(|definition| scope.define(definition.clone()))?;
        scope.given = constants::given(&self.request.constants)?;
        scope.symbols = BTreeSet::from_iter(self.request.symbolic_rates.clone()).into_iter().collect();
        let mut names = BTreeSet::new();
        for rewards in &file.rewards {
            if let Some(name) = rewards.name.as_ref().filter(|name| !names.insert(&name.text)) {
                return Err(name.position.error("there is already a reward structure of this name"));
            }
            scope.reward_names.push(rewards.name.as_ref().map(|name| name.text.clone()).unwrap_or_default());
        }
        scope.carried = (0..file.rewards.len()).filter(|&at| demands.contains(&Demand(at as u64))).collect();
        Ok(scope)
    }
}

/// Looks for misspelt names in what is evaluated only when a property uses it. Gives warnings.
fn inspect_unused(file: &File, scope: &Scope, process: &Process) -> Parsed<Vec<Diagnostic>> {
    let items = file.rewards.iter().flat_map(|rewards| &rewards.items);
    let definitions = file.definitions.iter().filter_map(|definition| match definition {
        Definition::Constant(_, _, value) => value.as_ref(),
        Definition::Formula(_, value) | Definition::Label(_, value) => Some(value),
    });
    definitions
        .chain(items.clone().flat_map(|item| [&item.guard, &item.value]))
        .try_for_each(|it| scope.check_names(it))?;
    let unknown = items
        .filter_map(|item| item.action.as_ref())
        .filter(|it| !it.text.is_empty() && !process.contains_key(&it.text));
    Ok(unknown.map(|action| action.position.error("no step has this action, so this reward is never earned")).collect())
}

/// Gives the model its initial states, and returns the condition that holds in just those.
fn start(file: &File, network: &Network, scope: &mut Scope, model: &mut Model) -> Parsed<Term> {
    let Some(init) = &file.init else {
        let is_initial = |(id, it): (u32, &network::Variable)| {
            Term::variable(VariableId(id), it.range).compare(BinaryOp::Equal, &it.initial.into())
        };
        return Ok(Term::all((0..).zip(&network.variables).map(is_initial)));
    };
    let condition = scope.read(init, &Renaming::default(), Value::truth)?;
    model.initial_states = initial::initial_states(model, &condition).map_err(|cause| init.position.error(cause))?;
    Ok(condition)
}

impl Language for LoadedProgram {
    fn sources(&self) -> &[Source] {
        std::slice::from_ref(&self.texts.model)
    }

    fn lower(&self, demands: &[Demand]) -> Parsed<Specification> {
        Ok(if demands.is_empty() {
            self.lowered.specification.clone()
        } else {
            self.texts.lower(demands)?.specification
        })
    }

    fn warnings(&self) -> &[Diagnostic] {
        &self.lowered.warnings
    }

    fn property_file(&self) -> Option<&Source> {
        self.texts.property_file.as_ref()
    }

    fn file_properties(&self) -> usize {
        self.lowered.file_properties
    }
}
