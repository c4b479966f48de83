//! The library's front door: reads the grants, wires the parts together, takes the lock and runs
//! plans and applies in rounds.

mod builtins;
mod checkout;
mod generate;
mod grants;
mod home;
mod init;
mod inspect;
mod job;
mod operator;
mod project;
mod rounds;
mod saved;
mod snapshot;
mod sources;
mod state_edits;
mod state_keys;
mod state_transfer;

pub use cofferdam_engine::Cancel;
pub use cofferdam_sandbox::{COMPILE_COMMAND, serve_compilation};
pub use cofferdam_state::{Export, Imported, Run, history_json};
pub use grants::GrantsChange;
pub use home::Home;
pub use init::Initialised;
pub use job::Job;
pub use operator::Operator;
pub use project::{Project, ProjectOptions};
pub use rounds::{Outcome, Proposal};
pub use sources::Formatted;
pub use state_edits::{Forget, Forgotten, Relocation};
pub use state_keys::{Rekey, Rekeyed};
