//! The words for actions and their reasons.

use cofferdam_model::{Action, DeferReason, Finding, Reason, ReplaceOrder, Step, Takeover};

use crate::style::Sign;

pub(super) fn action(step: &Step) -> (Sign, &'static str) {
    match step.action {
        Action::Same => (Sign::Same, "is unchanged"),
        Action::Save => match step.takeover {
            Some(Takeover::Import(_)) => (Sign::Same, "will be imported"),
            Some(Takeover::Adopt) => (Sign::Same, "will be adopted"),
            None if step.previous_address.is_some() => (Sign::Same, "has moved"),
            None => (Sign::Same, "will have only its record updated"),
        },
        Action::Create => (Sign::Add, "will be created"),
        Action::Read => (Sign::Read, "will be read during apply"),
        Action::Update => (Sign::Change, "will be updated in-place"),
        Action::Replace(_) if step.reason == Some(Reason::Retained) => {
            (Sign::CreateFirst, "must be replaced, leaving the old one in place")
        }
        Action::Replace(ReplaceOrder::CreateFirst) => {
            (Sign::CreateFirst, "must be replaced, creating the new one first")
        }
        Action::Replace(ReplaceOrder::DeleteFirst) => {
            (Sign::DeleteFirst, "must be replaced, destroying the old one first")
        }
        Action::Delete => (Sign::Remove, "will be destroyed"),
        Action::Forget if step.before.is_some() => (Sign::Forget, "will be forgotten, but not destroyed"),
        Action::Forget => (Sign::Forget, "no longer exists, and will be forgotten"),
        Action::NotCompared => {
            (Sign::Same, "was not compared in full: that needs a sealed record, and the key was not loaded")
        }
    }
}

/// What a replacement does, in order.
pub(super) fn replacement_steps(step: &Step) -> &'static [&'static str] {
    const CREATE: &str = "create the new object";
    const SWITCH: &str = "bring what depends on it up to date";
    match step.action {
        Action::Replace(_) if step.reason == Some(Reason::Retained) => {
            &[CREATE, SWITCH, "forget the old object, which stays"]
        }
        Action::Replace(_) if step.condemned => {
            &["destroy the old object", "replace what it is built on", CREATE, SWITCH]
        }
        Action::Replace(ReplaceOrder::CreateFirst) => &[CREATE, SWITCH, "destroy the old object"],
        Action::Replace(ReplaceOrder::DeleteFirst) => {
            &["destroy whatever cannot outlive it", "destroy the old object", CREATE, SWITCH]
        }
        _ => &[],
    }
}

pub(super) fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Requested => "as requested by --replace",
        Reason::Triggered => "because something in its replace_triggered_by changes",
        Reason::DependencyReplaced => "because something it is built on is destroyed and replaced",
        Reason::Unfinished => "because an earlier write to it did not finish",
        Reason::Reinstated => "an old generation that was never destroyed is put back in use",
        Reason::NotInStack => "because it is no longer in the stack",
        Reason::Retained => "retain keeps the existing object",
        Reason::Removed => "a removed block keeps the object",
        Reason::HeldElsewhere => "another record holds the same object",
        Reason::Unrecorded => "because it has this state's marker and no record",
        Reason::ArgumentsUnknown => "because its arguments are not known yet",
        Reason::DependencyPending => "because it depends on something that is about to change",
        Reason::Offline => "because an offline plan reads nothing",
    }
}

pub(super) fn finding(finding: &Finding) -> &'static str {
    match finding {
        Finding::Landed(_) => "the write took effect, and will be recorded",
        Finding::Closed => "nothing is left to recover",
        Finding::Awaited => "no object was found, but it could still appear; later runs will look again",
        Finding::Undecidable => "the provider cannot tell whether the object was made",
    }
}

pub(super) fn deferral(reason: DeferReason) -> &'static str {
    match reason {
        DeferReason::InstanceCountUnknown => "its count or for_each is not known yet",
        DeferReason::ResourceConfigUnknown => "an input that its provider needs is not known yet",
        DeferReason::ProviderConfigUnknown => "its provider's settings are not known yet",
        DeferReason::AbsentPrereq => "something that it needs does not exist yet",
        DeferReason::DeferredPrereq => "it depends on something that is deferred",
    }
}
