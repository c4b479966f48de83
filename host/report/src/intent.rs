//! A write that began and is not known to have finished.

use cofferdam_model::{Intent, Operation};

use crate::escape;
use crate::notation::write_entries;
use crate::state::write_block_start;

/// An open intent as a block of HCL with the inputs that were sent, and secrets hidden.
pub fn intent(intent: &Intent) -> String {
    let operation = match intent.operation {
        Operation::Create { .. } => "create",
        Operation::Update => "update",
        Operation::Delete => "delete",
    };
    let address = intent.header.address.to_string();
    let mut out = format!("# {}: (unfinished {operation}; the next apply looks into it)\n", escape(&address));
    if intent.operation == Operation::Delete {
        return out;
    }
    write_block_start(&mut out, &intent.header.address);
    out.push('\n');
    match intent.contents.open() {
        None => out.push_str("    # Its values are sealed, and the key is not available.\n"),
        Some(intended) => {
            let entries = intended.inputs.as_map().into_iter().flat_map(|map| map.iter());
            let set = entries.filter(|(_, value)| !value.is_null()).map(|(key, value)| (&**key, value));
            write_entries(&mut out, set.collect(), 4);
        }
    }
    out + "}\n"
}
