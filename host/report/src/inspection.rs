//! What a component is and asks for. All but its digest and size are its author's words.

use cofferdam_model::{DirWish, HttpWish, Inspection, Reach};

use crate::escape;
use crate::style::{BOLD, paint};

const IMPORT_GROUPS: [(Reach, &str); 4] = [
    (Reach::Http, "Imports that need an `http` grant"),
    (Reach::Files, "Imports that need a `dir` grant"),
    (Reach::Basic, "Imports that need no grant"),
    (Reach::Inert, "Imports that are inert (always empty or refused)"),
];

/// The report of `provider inspect`.
pub fn inspection(inspection: &Inspection) -> String {
    let Inspection { digest, size, imports, exports, description: said } = inspection;
    let mut out = format!("Digest: {digest}\nSize:   {size} bytes\n");
    let mut section = |title: &str, lines: &[String]| {
        if !lines.is_empty() {
            out += &format!("\n{}\n", paint(BOLD, format_args!("{title}:")));
            lines.iter().for_each(|line| out.extend(["  ", escape(line).trim_end(), "\n"]));
        }
    };
    let about = [format!("{} {}", said.name, said.version), said.description.clone()];
    section("Calls itself", &about.into_iter().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>());
    section("Resource types", &said.resources);
    section("Data sources", &said.data_sources);
    let wishes: Vec<_> =
        (said.capabilities.http.iter().map(http)).chain(said.capabilities.dirs.iter().map(dir)).collect();
    section(
        "Asks for (only the grants decide)",
        &if wishes.is_empty() { vec!["nothing".into()] } else { wishes },
    );
    for (reach, title) in IMPORT_GROUPS {
        let group = imports.iter().filter(|import| import.reach == reach);
        section(title, &group.map(|import| import.name.clone()).collect::<Vec<_>>());
    }
    section("Exports", exports);
    out
}

fn http(HttpWish { origin, paths, methods, reason }: &HttpWish) -> String {
    let mut line = format!("http {}", origin.as_deref().unwrap_or("(an origin of your choice)"));
    for (label, items) in [("methods", methods), ("paths", paths)] {
        if !items.is_empty() {
            line += &format!(", {label} {}", items.join(" "));
        }
    }
    with_reason(line, reason)
}

fn dir(DirWish { path, write, reason }: &DirWish) -> String {
    let access = if *write { "to read and write" } else { "to read" };
    with_reason(format!("dir {}, {access}", path.as_deref().unwrap_or("(a folder of your choice)")), reason)
}

fn with_reason(line: String, reason: &str) -> String {
    if reason.is_empty() { line } else { format!("{line}: {reason}") }
}

#[cfg(test)]
mod tests {
    use cofferdam_model::{ComponentImport, Description, Wishes};

    use super::*;

    #[test]
    fn an_authors_text_cannot_act_on_a_terminal_or_a_ci_log() {
        let text = || "::error::\u{1b}[2J\n::stop\u{202e}".to_owned();
        let capabilities = Wishes {
            http: vec![HttpWish {
                origin: Some(text()),
                paths: vec![text()],
                methods: vec![text()],
                reason: text(),
            }],
            dirs: vec![DirWish { path: Some(text()), write: true, reason: text() }],
        };
        let (name, version, description, resources) = (text(), text(), text(), vec![text()]);
        let hostile = Inspection {
            imports: vec![ComponentImport { name: text(), reach: Reach::Inert }],
            exports: vec![text()],
            description: Description {
                name,
                version,
                description,
                resources,
                data_sources: vec![text()],
                capabilities,
            },
            ..Inspection::default()
        };
        for shown in [inspection(&hostile), crate::inspection_json(&hostile)] {
            assert!(shown.contains("[2J") && !shown.contains("\u{1b}[2J") && !shown.contains('\u{202e}'));
            assert!(shown.lines().all(|line| !line.trim_start().starts_with("::")), "{shown}");
        }
    }
}
