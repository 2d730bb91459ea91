//! The model's text, read and lowered once for all threads of a rank. Every rank reads it itself.

use std::sync::{Arc, Mutex, OnceLock};

use statemill_cluster::{Worker, host_name};
use statemill_language::{Diagnostic, Program, Request};
use statemill_model::{Demand, Specification};

use crate::meter::{Meter, Phase};
use crate::{Record, Refusal};

type Lowered = (Vec<Demand>, Result<Arc<Specification>, Diagnostic>);

/// Why an attempt ended without a result.
pub(crate) enum Setback {
    Refused(Refusal),
    Outgrown(Vec<Demand>),
}

impl From<Refusal> for Setback {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Vec<Demand>> for Setback {
    fn from(demands: Vec<Demand>) -> Self {
        Self::Outgrown(demands)
    }
}

pub(crate) struct Input {
    pub request: Request,
    pub warn: fn(&str),
    program: OnceLock<Result<Program, Diagnostic>>,
    latest: Mutex<Option<Lowered>>,
}

impl Input {
    pub fn new(request: Request) -> Self {
        Self { request, warn: |_| {}, program: OnceLock::new(), latest: Mutex::new(None) }
    }

    /// The program, if all ranks could read it and agree on it and on `options`. Nodes may see different files under one name.
    pub fn agreed_program(&self, worker: &mut Worker, options: &str) -> Result<&Program, Refusal> {
        let program = self.program.get_or_init(|| Program::load(&self.request));
        let Request { defines, formulas, .. } = &self.request;
        let asked = format!("{} {defines:?} {formulas:?} {options}", env!("CARGO_PKG_VERSION"));
        let own = program.as_ref().map(|program| program.fingerprint() + &asked).map_err(Diagnostic::to_string);
        let readings = worker.all_gather_values(&(host_name(), own));
        let (first_host, first) = &readings[0];
        let first = first.as_ref().map_err(|cause| Refusal(cause.clone()))?;
        for (host, reading) in &readings {
            match reading {
                Ok(fingerprint) if fingerprint == first => {}
                Ok(_) => {
                    let path = self.request.path.display();
                    return Err(Refusal(format!(
                        "{path}: the ranks on {first_host} and {host} read different input, or differ in their options or version"
                    )));
                }
                Err(cause) => return Err(Refusal(format!("on {host}: {cause}"))),
            }
        }
        Ok(program.as_ref().expect("this rank's reading was among them"))
    }

    pub fn warn(&self, worker: &Worker, warning: &str) {
        if worker.is_leader() {
            (self.warn)(warning);
        }
    }

    /// Does `work` on the model and a fresh record, and again on a roomier model as long as that is outgrown.
    pub fn attempt<T>(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        program: &Program,
        mut work: impl FnMut(&mut Worker, &mut Meter, &Specification, &mut Record) -> Result<T, Setback>,
    ) -> Result<(T, Record), Refusal> {
        let mut demands = Vec::new();
        loop {
            meter.begin(worker, Phase::Compile);
            let specification = self.lowered(program, &demands)?;
            let mut record = Record::about(&self.request, program.hash());
            match work(worker, meter, &specification, &mut record) {
                Ok(result) => return Ok((result, record)),
                Err(Setback::Refused(refusal)) => return Err(refusal),
                Err(Setback::Outgrown(more)) => Self::add_demands(&mut demands, more),
            }
        }
    }

    fn lowered(&self, program: &Program, demands: &[Demand]) -> Result<Arc<Specification>, Diagnostic> {
        let mut latest = self.latest.lock().expect("a panic ends the job");
        latest.take_if(|(met, _)| met != demands);
        latest.get_or_insert_with(|| (demands.to_vec(), program.lower(demands).map(Arc::new))).1.clone()
    }

    /// Keeps them sorted, so that the next model does not depend on which worker met which.
    pub fn add_demands(demands: &mut Vec<Demand>, more: Vec<Demand>) {
        let before = demands.len();
        demands.extend(more);
        demands.sort_unstable();
        demands.dedup();
        assert!(demands.len() > before, "a lowering makes room for what was demanded");
    }
}
