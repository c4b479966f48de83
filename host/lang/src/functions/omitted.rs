//! Terraform's functions that are left out, most because they would give another result at each run.

/// What to write in place of a function.
pub(crate) fn advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "timestamp" | "plantimestamp" => {
            "A stack cannot read the clock. Pass the time in a variable: `--var now=2030-01-31T12:00:00Z`."
        }
        "uuid" => {
            "It would change at every run. Derive one from a name with `uuidv5`, or pass it in a variable."
        }
        "bcrypt" => {
            "Its salt would change at every run. Make the hash once, and pass it in a sensitive variable."
        }
        "pathexpand" => {
            "A stack cannot see the home folder. Move the file into the project, or pass its content in a variable."
        }
        "rsadecrypt" => "Decrypt the value beforehand, and pass it in a sensitive variable.",
        "ephemeralasnull" => "There are no ephemeral values. Write the value itself, or `null`.",
        "list" => "Write `[a, b]`.",
        "map" => "Write `{ key = value }`.",
        _ if name.starts_with("provider::") => {
            "Providers have no functions. Use a built-in one, or a data source."
        }
        _ => return None,
    })
}
