//! What state holds: outputs and records.

use std::collections::BTreeMap;
use std::sync::Arc;

use cofferdam_model::{InstanceAddr, Mode, Record, Status, Value};

use crate::escape;
use crate::notation::{write_entries, write_string};

/// One `NAME = VALUE` for each output, with secrets hidden. Empty if there are none.
pub fn outputs(outputs: &BTreeMap<Arc<str>, Value>) -> String {
    let mut out = String::new();
    // One at a time, so that nothing is aligned and scripts can match `NAME = `.
    outputs.iter().for_each(|(name, value)| write_entries(&mut out, vec![(name, value)], 0));
    out
}

/// A record as a block of HCL, with secrets hidden.
pub fn record(record: &Record) -> String {
    let header = &record.header;
    let status = match record.status {
        Status::Complete => "",
        Status::HalfMade => " (half-made; the next apply finishes it)",
        Status::Retired(_) => " (old generation, awaiting deletion)",
    };
    let mut out = format!("# {}:{status}\n", escape(&header.address.to_string()));
    let mut remark = |label: &str, text: &str| out.extend(["# ", label, ": ", &escape(text), "\n"]);
    remark("provider", &format!("{} ({})", header.provider.address, header.provider.source));
    header.provider.location.iter().for_each(|location| remark("location", location));
    record.identity.iter().for_each(|identity| remark("identity", identity));
    for (is_set, option) in
        [(header.options.prevent_destroy, "prevent_destroy"), (header.options.retain, "retain")]
    {
        if is_set {
            remark("lifecycle", option);
        }
    }
    write_block_start(&mut out, &header.address);
    out.push('\n');
    match record.contents.open().map(|contents| contents.state.attributes()) {
        None => out.push_str("    # Its values are sealed, and the key is not available.\n"),
        Some(attributes) => {
            let entries = attributes.as_map().into_iter().flat_map(|map| map.iter());
            let set = entries.filter(|(_, value)| !value.is_null()).map(|(key, value)| (&**key, value));
            write_entries(&mut out, set.collect(), 4);
        }
    }
    out + "}\n"
}

/// `resource "TYPE" "NAME" {`
pub(crate) fn write_block_start(out: &mut String, address: &InstanceAddr) {
    out.push_str(if address.block.mode == Mode::Data { "data " } else { "resource " });
    for label in [&address.block.type_name, &address.block.name] {
        write_string(out, label);
        out.push(' ');
    }
    out.push('{');
}
