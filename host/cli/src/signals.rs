//! Ctrl-C and termination. The first lets an apply finish the writes in flight; a second does not
//! wait, which is safe because each of those writes has its intent on disk.

use std::sync::Arc;

use cofferdam_model::Diagnostic;
use cofferdam_run::Cancel;

use crate::console::Console;

pub fn cancel_on_signal(cancel: Cancel, console: Arc<Console>) -> Result<(), Diagnostic> {
    let handler = move || {
        if console.is_applying() && !cancel.is_requested() {
            cancel.request();
            let note = Diagnostic::note("stopping after the writes that are under way");
            console.diagnostics(&[
                note.with_help("Interrupt again to stop at once. Nothing is lost either way.")
            ]);
        } else {
            console.diagnostics(&[Diagnostic::error("interrupted")]);
            console.close();
            std::process::exit(1);
        }
    };
    ctrlc::set_handler(handler).map_err(|error| Diagnostic::error(format!("cannot handle signals: {error}")))
}
