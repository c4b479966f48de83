//! What a guest tried and the sandbox refused. Each attempt is audited, and each kind is reported.

use cofferdam_gate::{Call, Denial};
use cofferdam_model::{Diagnostic, Event, Failure, FailureKind, InstanceAddr, Severity};
use wasmtime::{Result, bail};

use super::Host;
use crate::limits::quoted;

/// A call is stopped at this many, so that all can be audited and none can fill the disk.
const MOST_DENIALS: usize = 1000;
/// Warnings about one provider block in a run. More would only bury the plan.
const MOST_WARNINGS: usize = 20;

/// Those of one call.
#[derive(Default)]
pub(super) struct Denials {
    pub count: usize,
    /// The first for each reason, in words for the user.
    firsts: Vec<(&'static str, String)>,
}

impl Host {
    /// `tried` follows "may not".
    #[cold]
    pub(super) fn deny(&mut self, tried: &str, denial: Denial) -> Result<()> {
        let call = Call { name: self.scope.name, address: self.scope.address.clone() };
        match &self.permit {
            Some(permit) => permit.audit_denial(&call, denial),
            None => self.runtime.gate.audit_denial(&self.source, &self.digest, &call, denial),
        }
        let Self { provider, denials, .. } = self;
        if denials.firsts.iter().all(|(reason, _)| *reason != denial.reason) {
            let (tried, call, reason) = (quoted(tried), call.name, denial.reason);
            denials
                .firsts
                .push((reason, format!("provider `{provider}` may not {tried} in `{call}`: {reason}")));
        }
        denials.count += 1;
        if denials.count >= MOST_DENIALS {
            bail!("it was refused {MOST_DENIALS} times in one call");
        }
        Ok(())
    }

    /// Tells the user of a finished call's denials: in its failure, or else in warnings.
    pub fn report_denials(&mut self, address: Option<&InstanceAddr>, failure: Option<&mut Failure>) {
        if self.denials.count == 0 {
            return;
        }
        let messages = std::mem::take(&mut self.denials).firsts.into_iter().map(|(_, message)| message);
        // The engine may retry or pass over the other kinds, and then never shows them.
        let is_final = |kind| matches!(kind, FailureKind::Rejected | FailureKind::Uncertain);
        if let Some(failure) = failure.filter(|failure| is_final(failure.kind)) {
            failure.message = messages.map(|message| message + "\n").collect::<String>() + &failure.message;
            return;
        }
        for message in messages {
            let mut warning = match self.ledger.count_warning() {
                ..MOST_WARNINGS => Diagnostic::error(message),
                MOST_WARNINGS => {
                    Diagnostic::error(format!("provider `{}` was refused more than is shown", self.provider))
                        .with_help("Run with --audit FILE to record every refusal.")
                }
                _ => return,
            };
            (warning.severity, warning.address) = (Severity::Warning, address.cloned());
            self.runtime.events.emit(Event::Notice(warning));
        }
    }
}
