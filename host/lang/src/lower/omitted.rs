//! What to write instead of the Terraform blocks that this language leaves out.

use hcl_edit::structure::Block;

/// `None` for a block that Terraform does not have either.
pub(super) fn advice(block: &Block) -> Option<String> {
    let advice = match block.ident.as_str() {
        "terraform" => return Some(for_settings(block)),
        "dynamic" => {
            let name = block.labels.first().map_or("NAME", |label| label.as_str());
            return Some(format!("Write the input as a list: `{name} = [for item in ITEMS : {{ ... }}]`."));
        }
        "provisioner" => {
            "A stack cannot run programs. Hand the script to the resource as an input, or run it after the \
             apply with values from `cofferdam output`. To write a file, use a `local_file` resource."
        }
        "connection" => {
            "A stack cannot log in to machines. Export the address as an `output`, and connect after the apply."
        }
        "check" => {
            "Write each `assert` as a `postcondition` in the `lifecycle` of a resource or data source, or as \
             a `precondition` of an output."
        }
        "ephemeral" => {
            "Use a `data` block, which is never kept in state, and wrap what it gives in `sensitive(...)`."
        }
        _ => return None,
    };
    Some(advice.into())
}

fn for_settings(terraform: &Block) -> String {
    let mut advice = String::from("Remove it.");
    if terraform.body.has_blocks("required_providers") {
        advice += " Instead of `required_providers`, write `provider \"NAME\" { source = \"...\" }`; a \
                   bundled provider needs no `source`.";
    }
    if terraform.body.has_blocks("backend") || terraform.body.has_blocks("cloud") {
        advice += " Instead of a backend, the `state` block of grants.hcl says where state is kept.";
    }
    advice
}
