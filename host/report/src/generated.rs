//! Resource blocks for imported objects, as plain HCL that a stack can load.

use cofferdam_model::{Data, Imported, Path, Value};

use crate::escape;
use crate::notation::write_entries;
use crate::state::write_block_start;

/// A block for each object. What cannot be written down is left out, with a comment that says so.
pub fn generated(imported: &[Imported]) -> String {
    let mut out = String::from(
        "# Generated from what was imported. Remove the inputs that the server sets by itself.\n",
    );
    for Imported { address, provider, inputs } in imported {
        out.push('\n');
        write_block_start(&mut out, address);
        out.push('\n');
        if provider.alias.is_some() || address.block.type_name.split('_').next() != Some(&provider.name) {
            out += &format!("  provider = {provider}\n\n");
        }
        let is_withheld =
            |part: &Value| part.is_secret() || matches!(part.data(), Data::Unknown(_) | Data::Asset(_));
        let withheld: Vec<Path> = inputs.find_paths(|_| true, is_withheld);
        let shown = without(inputs, &is_withheld);
        write_entries(
            &mut out,
            shown.as_map().into_iter().flat_map(|map| map.iter()).map(|(key, part)| (&**key, part)).collect(),
            2,
        );
        for path in withheld {
            out += &format!(
                "  # Set {} yourself: it is secret, or could not be read.\n",
                escape(&path.to_string())
            );
        }
        out += "}\n";
    }
    out
}

fn without(value: &Value, is_withheld: &impl Fn(&Value) -> bool) -> Value {
    match value.data() {
        _ if is_withheld(value) => Value::null(),
        Data::Map(_) => {
            let kept = value.entries().filter(|(_, part)| !is_withheld(part));
            Value::map(kept.map(|(key, part)| (key, without(&part, is_withheld))))
        }
        _ => value.map_parts(|_, part| without(part, is_withheld)),
    }
}
