//! Plans, values, events and diagnostics as text with ANSI styles, as JSON and as Markdown.
//!
//! Nothing here prints. Text from a stack, a guest or a server always passes through [`escape`].

mod alignment;
mod diagnostics;
mod difference;
mod escape;
mod generated;
mod graph;
mod inspection;
mod intent;
mod json;
mod notation;
mod pairing;
mod plan;
mod progress;
mod reference;
mod state;
mod strings;
mod style;
mod wrapping;

pub use diagnostics::diagnostics;
pub use escape::escape;
pub use generated::generated;
pub use graph::{dot, mermaid};
pub use inspection::inspection;
pub use intent::intent;
pub use json::{Stream, inspection_json, outputs_json, plan_json, state_json, value_json};
pub use notation::value;
pub use plan::{PlanView, plan, plan_markdown};
pub use progress::{applied, event_line, task_label};
pub use reference::reference;
pub use state::{outputs, record};
pub use wrapping::wrapped;
