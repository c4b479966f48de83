//! Decides how a call went, from what the guest said and what the host saw.

use std::fmt::Display;

use cofferdam_gate::Outcome;
use cofferdam_model::{Failure, FailureKind, Limits, ProviderAddr};

use crate::bindings::types;
use crate::convert;
use crate::limits::{Exceeded, quoted, size};

/// Last words longer than this are left to the log. Cutting them might split a secret, which could
/// then no longer be recognised and hidden.
const LONGEST_LAST_WORDS: usize = 4096;

/// Why a call gave no value.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The guest answered with a failure.
    Reported(Failure),
    /// It trapped, or broke the contract.
    Broke(String),
    Exceeded(Exceeded),
}

impl Fault {
    pub fn malformed(reason: impl Display) -> Fault {
        Fault::Broke(format!("its reply is malformed: {}", quoted(&reason.to_string())))
    }

    /// `lead` names the provider.
    pub fn failure(self, lead: impl Display) -> Failure {
        match self {
            Fault::Reported(failure) => failure,
            Fault::Broke(reason) => Failure::rejected(format!("{lead}: {reason}")),
            Fault::Exceeded(limit) => limit.failure(lead),
        }
    }

    /// Bytes of the guest's choosing that the host goes on to hold.
    pub fn cost(&self) -> usize {
        match self {
            Fault::Reported(failure) => convert::failure_cost(failure),
            Fault::Broke(reason) => reason.len(),
            Fault::Exceeded(_) => 0,
        }
    }

    /// A trap or a limit. A panic is a trap with its reason in what the guest `printed`.
    pub fn stopped(error: &wasmtime::Error, printed: &str, limits: &Limits) -> Fault {
        let cause = error.root_cause().to_string();
        if let Some(limit) = error.downcast_ref().cloned().or_else(|| wasmtimes_limit(&cause, limits)) {
            return Fault::Exceeded(limit);
        }
        let cause = quoted(&cause);
        let last_words = printed[printed.rfind("panicked at").unwrap_or(0)..].trim();
        let last_words = last_words.split("\nnote: run with").next().unwrap_or_default();
        Fault::Broke(match last_words.len() {
            1..=LONGEST_LAST_WORDS if last_words.starts_with("panicked at") => format!("it {last_words}"),
            1..=LONGEST_LAST_WORDS => format!("{cause}, after printing: {last_words}"),
            _ => cause.into_owned(),
        })
    }
}

/// Wasmtime enforces some limits for us, and tells most of them apart only in words.
fn wasmtimes_limit(cause: &str, limits: &Limits) -> Option<Exceeded> {
    Some(if cause.ends_with("has no free keys") || cause.ends_with("store handle limit exceeded") {
        let what =
            format!("it held more handles than the limit of {}, or than memory allowed", limits.handles);
        Exceeded::new("guest_handles", what)
    } else if cause.ends_with("fuel allocated for hostcalls has been exhausted") {
        let what = format!("it passed far more at once than a document's limit of {}", size(limits.document));
        Exceeded::new("document_mib", what)
    } else if cause.ends_with("total size of fields exceeds limit") {
        Exceeded::new(
            "header_kib",
            format!("its headers are larger than the limit of {}", size(limits.headers)),
        )
    } else {
        return None;
    })
}

impl From<Exceeded> for Fault {
    fn from(limit: Exceeded) -> Self {
        Fault::Exceeded(limit)
    }
}

impl From<types::Failure> for Fault {
    fn from(failure: types::Failure) -> Self {
        Fault::Reported(convert::failure(failure))
    }
}

/// What the host saw of one call.
pub(crate) struct Witness<'a> {
    pub provider: &'a ProviderAddr,
    pub call: &'static str,
    pub outcome: Outcome,
    /// Whether something may have changed other than by a request that the gate saw.
    pub wrote_elsewhere: bool,
}

impl Witness<'_> {
    /// A refusal fails the call even if the guest passed over it, unless the value is `precious`: the
    /// only account of something just made. It then comes back beside the value.
    pub fn judge<T>(self, result: Result<T, Fault>, precious: bool) -> Result<(T, Option<Failure>), Failure> {
        let Witness { provider, call, outcome, wrote_elsewhere } = self;
        let wrote = outcome.write_sent || wrote_elsewhere;
        let (mut failure, believed) = match result {
            Ok(value) if !outcome.refused => return Ok((value, None)),
            Ok(value) if precious => return Ok((value, outcome.problem)),
            Ok(_) => (Failure::rejected(format!("the provider `{provider}` was refused a request")), false),
            Err(Fault::Reported(failure)) => (failure, !outcome.refused),
            Err(fault) => {
                (fault.failure(format_args!("the provider `{provider}` failed in `{call}`")), false)
            }
        };
        if let Some(problem) = outcome.problem {
            (failure.message, failure.help) = (problem.message, problem.help);
        }
        failure.kind = match failure.kind {
            _ if outcome.write_unanswered || (wrote && !believed) => FailureKind::Uncertain,
            FailureKind::Uncertain if !wrote => FailureKind::Rejected,
            kind if believed => kind,
            _ => FailureKind::Rejected,
        };
        Err(failure)
    }
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    type Verdict = Result<((), Option<Failure>), Failure>;

    fn judge(result: Result<(), Fault>, seen: &str, precious: bool) -> Verdict {
        let outcome = Outcome {
            refused: seen.contains("refused"),
            problem: seen.contains("refused").then(|| Failure::rejected("not granted")),
            write_sent: seen.contains("sent"),
            write_unanswered: seen.contains("unanswered"),
            ..Outcome::default()
        };
        let (provider, wrote_elsewhere) = (&"p".parse().unwrap(), seen.contains("mount"));
        Witness { provider, call: "c", outcome, wrote_elsewhere }.judge(result, precious)
    }

    #[test]
    fn the_host_decides_whether_a_write_may_have_happened() {
        let said = |kind| Err(Fault::Reported(Failure::new(kind, "no")));
        let trapped = || Err(Fault::Broke("trap".into()));
        for (result, seen, kind) in [
            (trapped(), "", Rejected),
            (trapped(), "sent", Uncertain),
            (trapped(), "mount", Uncertain),
            (said(Rejected), "sent", Rejected),
            (said(Transient), "", Transient),
            (said(Transient), "sent unanswered", Uncertain),
            (said(Uncertain), "", Rejected),
            (said(Uncertain), "sent", Uncertain),
            (said(AbsentPrereq), "refused", Rejected),
            (said(Rejected), "sent refused", Uncertain),
            (Ok(()), "refused", Rejected),
            (Ok(()), "sent refused", Uncertain),
        ] {
            let case = format!("{result:?} after {seen:?}");
            let failure = judge(result, seen, false).unwrap_err();
            assert_eq!(failure.kind, kind, "{case}");
            assert_eq!(failure.message == "not granted", seen.contains("refused"), "{case}");
        }
    }

    #[test]
    fn an_object_that_was_made_survives_a_refusal() {
        assert_eq!(judge(Ok(()), "sent refused", true).unwrap().1.unwrap().message, "not granted");
    }

    #[test]
    fn a_panic_is_quoted() {
        let printed = "hi\nthread 'main' panicked at a.rs:1:\noh no\nnote: run with `RUST_BACKTRACE=1`\n";
        let fault = Fault::stopped(&wasmtime::format_err!("unreachable"), printed, &Limits::default());
        assert!(matches!(fault, Fault::Broke(reason) if reason == "it panicked at a.rs:1:\noh no"));
    }
}
