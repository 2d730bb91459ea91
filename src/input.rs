//! The model's text, read and lowered once for all threads of a rank. Every rank reads it itself.

use std::sync::{Arc, Mutex, OnceLock};

use statemill_cluster::{Worker, host_name};
use statemill_language::{Diagnostic, Program, Request};
use statemill_model::{Demand, Specification};

use crate::Refusal;

type Lowered = (Vec<Demand>, Result<Arc<Specification>, Diagnostic>);

pub(crate) struct Input {
    pub request: Request,
    program: OnceLock<Result<Program, Diagnostic>>,
    latest: Mutex<Option<Lowered>>,
}

impl Input {
    pub fn new(request: Request) -> Self {
        Self { request, program: OnceLock::new(), latest: Mutex::new(None) }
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

    pub fn lowered(&self, program: &Program, demands: &[Demand]) -> Result<Arc<Specification>, Diagnostic> {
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
