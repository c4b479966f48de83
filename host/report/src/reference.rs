//! A provider's reference, as Markdown, from its schemas.

use cofferdam_model::{Kind, Manual, SchemaOf, Shape};

use crate::escape;

pub fn reference(manual: &Manual) -> String {
    let about = &manual.description;
    let mut out =
        format!("# {} {}\n\n{}\n", text(&about.name), text(&about.version), text(&about.description));
    for (of, schema) in &manual.schemas {
        out += &match of {
            SchemaOf::Settings if schema.inputs.properties.is_empty() => continue,
            SchemaOf::Settings => "\n## Settings\n".into(),
            SchemaOf::Resource(name) => format!("\n## Resource {}\n", text(name)),
            SchemaOf::DataSource(name) => format!("\n## Data source {}\n", text(name)),
        };
        if !schema.description.is_empty() {
            out += &format!("\n{}\n", text(&schema.description));
        }
        for (heading, shape) in [("Input", &schema.inputs), ("Output", &schema.outputs)] {
            if !shape.properties.is_empty() {
                out += &format!("\n| {heading} | Type | Notes | Description |\n| --- | --- | --- | --- |\n");
                rows(&mut out, "", shape, heading == "Input");
            }
        }
    }
    out
}

fn rows(out: &mut String, prefix: &str, parent: &Shape, is_input: bool) {
    for (name, shape) in &parent.properties {
        let path = format!("{prefix}{name}");
        let choices: Vec<_> = shape
            .choices
            .iter()
            .filter(|choice| !choice.is_null())
            .map(|choice| choice.revealed_json())
            .collect();
        let notes = [
            (is_input && shape.required).then(|| "required".into()),
            shape.default.as_ref().map(|default| format!("default {}", default.revealed_json())),
            (!choices.is_empty()).then(|| format!("one of {}", choices.join(", "))),
            shape.immutable.then(|| "a change replaces".into()),
            shape.write_only.then(|| "write-only".into()),
            shape.secret.then(|| "secret".into()),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<String>>().join("; ");
        *out += &format!(
            "| {} | {} | {} | {} |\n",
            text(&path),
            type_name(shape),
            text(&notes),
            text(&shape.description)
        );
        rows(out, &format!("{path}."), shape, is_input);
        shape.elements.iter().for_each(|element| rows(out, &format!("{path}[*]."), element, is_input));
    }
}

fn type_name(shape: &Shape) -> String {
    let name = |kind: &Kind| match (kind, &shape.elements) {
        (Kind::List | Kind::Set, Some(element)) => format!("list({})", type_name(element)),
        (Kind::Map, Some(element)) => format!("map({})", type_name(element)),
        (Kind::Number, _) if shape.whole => "whole number".into(),
        _ => kind.name().rsplit(' ').next().unwrap_or_default().into(),
    };
    if shape.kinds.is_empty() {
        "any".into()
    } else {
        shape.kinds.iter().map(name).collect::<Vec<_>>().join(" or ")
    }
}

/// A provider's words on one line. They may use code spans, but no HTML, link, image or table cell.
fn text(words: &str) -> String {
    let line = escape(&words.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
    line.replace('\\', "\\\\").replace('|', "\\|").replace('<', "\\<").replace('[', "\\[")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_providers_words_stay_text() {
        assert_eq!(super::text("a |\n<img> \\[x](y)\u{1b}"), r"a \| \<img> \\\[x](y)\\u001b");
    }
}
