//! Lifecycle cases, each judged by the writes that the cloud saw and their order.
//!
//! `cA`, `uA` and `dA` create, update and delete A; `A'` is its next generation.

mod conditions;
mod deferral;
mod failure;
mod modules;
mod options;
mod order;
mod ownership;
mod values;

/// A stack from lines such as `B: fixed = A.id; lifecycle.retain = true`. Each makes a `t_thing`, or
/// with `B t_plain:` another type. A line without such a head is passed on as it is.
fn stack(lines: &str) -> String {
    let mut text = String::new();
    for line in lines.lines().map(str::trim) {
        let head =
            line.split_once(':').filter(|(head, _)| head.starts_with(|c: char| c.is_ascii_uppercase()));
        let Some((head, body)) = head else {
            text += &format!("{}\n", qualify(line).replace(';', "\n"));
            continue;
        };
        let (name, kind) = head.split_once(' ').unwrap_or((head, "t_thing"));
        let settings: Vec<String> = body.split(';').map(|setting| qualify(setting.trim())).collect();
        let lifecycle: Vec<&str> =
            settings.iter().filter_map(|setting| setting.strip_prefix("lifecycle.")).collect();
        let inputs: Vec<&str> = settings
            .iter()
            .map(String::as_str)
            .filter(|setting| !setting.starts_with("lifecycle."))
            .collect();
        text += &format!(
            "resource \"{kind}\" \"{name}\" {{\n{}\nlifecycle {{\n{}\n}}\n}}\n",
            inputs.join("\n"),
            lifecycle.join("\n")
        );
    }
    text
}

/// Writes `t_thing.` before each lone capital letter.
fn qualify(expression: &str) -> String {
    let mut text = String::new();
    for letter in expression.chars() {
        if letter.is_ascii_uppercase() && text.ends_with([' ', '[', '(', '{']) {
            text += "t_thing.";
        }
        text.push(letter);
    }
    text
}
