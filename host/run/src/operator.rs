//! Whoever a run works for.

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Event, Events, Plan, Secrets};

use crate::GrantsChange;

/// Sees a run's events, and takes its decisions.
pub trait Operator: Events {
    /// Whether to accept grants that were found in the project and are new or changed.
    fn accepts(&self, change: &GrantsChange) -> bool;

    /// Sees each round's plan. Unless this fails, the plan is applied.
    fn review(&self, plan: &Plan) -> Result<(), Diagnostic>;
}

/// Passes events on with the text of secrets taken out.
pub(crate) struct Discreet {
    pub operator: Arc<dyn Operator>,
    pub secrets: Arc<Secrets>,
}

impl Events for Discreet {
    fn emit(&self, event: Event) {
        self.operator.emit(match event {
            Event::Notice(notice) => Event::Notice(self.secrets.hide_in(notice)),
            Event::Log { provider, address, level, message } => {
                Event::Log { provider, address, level, message: self.secrets.hide(&message) }
            }
            other => other,
        });
    }
}
