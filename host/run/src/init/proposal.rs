//! Writes a `grant` block from what a provider asks for and how the stack uses it.
//!
//! Everything in it is a stranger's text, so it goes in only as a quoted string.

use std::collections::BTreeSet;

use cofferdam_engine::Needs;
use cofferdam_model::{DirWish, HttpWish, Inspection, ProviderSource, Write};

/// `None` if the provider asks for nothing.
pub(super) fn grant(needs: &Needs, inspection: &Inspection) -> Option<String> {
    let wishes = &inspection.description.capabilities;
    let http = wishes.http.iter().map(|wish| http(wish, needs));
    let blocks: Vec<String> = http.chain(wishes.dirs.iter().flat_map(|wish| dirs(wish, needs))).collect();
    if blocks.is_empty() {
        return None;
    }
    let (label, source) = (quoted(&needs.spec.address.to_string()), &needs.spec.source);
    let mut lines = vec![format!("source = {}", quoted(&source.to_string()))];
    if !matches!(source, ProviderSource::Builtin(_)) {
        lines.push(format!("digest = {}", quoted(&inspection.digest)));
    }
    Some(format!(
        "grant {label} {{\n{}}}\n",
        prefixed("  ", &format!("{}\n\n{}", lines.join("\n"), blocks.join("\n")))
    ))
}

fn http(wish: &HttpWish, needs: &Needs) -> String {
    let chosen = needs.location.as_deref().and_then(split_url).filter(|_| wish.origin.is_none());
    let origin = wish.origin.as_deref().or(chosen.map(|(origin, _)| origin));
    let base = chosen.map_or("", |(_, path)| path.trim_end_matches('/'));
    let mut settings = format!("paths = {}\n", list(wish.paths.iter().map(|path| format!("{base}{path}"))));
    if !wish.methods.is_empty() {
        settings += &format!("methods = {}\n", list(wish.methods.iter().cloned()));
    }
    let written = needs.writes.iter().filter_map(|write| match write {
        Write::Http { url, .. } => {
            split_url(url).filter(|(to, _)| Some(*to) == origin).map(|(_, path)| path.to_owned())
        }
        Write::File(_) => None,
    });
    let written: BTreeSet<String> = written.collect();
    if !written.is_empty() {
        settings += &format!(
            "# Narrow these if you can. The stack creates objects at {}.\n",
            list(written.into_iter().take(8))
        );
    }
    settings += "\n# credential {\n#   bearer = env(\"API_TOKEN\")\n# }\n";
    block("http", origin, "https://HOST", &wish.reason, &settings)
}

fn dirs(wish: &DirWish, needs: &Needs) -> Vec<String> {
    // A file at the top of the stack's folder gets none: that folder holds the grants and the state.
    let folders = needs.writes.iter().filter_map(|write| match write {
        Write::File(path) => {
            path.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty())
        }
        Write::Http { .. } => None,
    });
    let folders: BTreeSet<&str> =
        wish.path.as_deref().map_or_else(|| folders.collect(), |path| [path].into());
    let is_outermost =
        |folder: &&&str| !folder.match_indices('/').any(|(end, _)| folders.contains(&folder[..end]));
    let mut paths: Vec<Option<&str>> =
        folders.iter().filter(is_outermost).map(|folder| Some(*folder)).collect();
    paths.resize(paths.len().max(1), None);
    let settings = format!("write = {}\n", wish.write);
    paths.into_iter().map(|path| block("dir", path, "FOLDER", &wish.reason, &settings)).collect()
}

/// With no label, the block is a comment to fill in.
fn block(kind: &str, label: Option<&str>, placeholder: &str, reason: &str, settings: &str) -> String {
    let text =
        format!("{kind} {} {{\n{}}}\n", quoted(label.unwrap_or(placeholder)), prefixed("  ", settings));
    let reason =
        format!("# The provider's reason: {}\n", quoted(&reason.chars().take(200).collect::<String>()));
    reason + &label.map_or_else(|| prefixed("# ", &text), |_| text.clone())
}

fn split_url(url: &str) -> Option<(&str, &str)> {
    let host = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
    Some(url.split_at(url.len() - host.len() + host.find('/').unwrap_or(host.len())))
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{}\n", format!("{prefix}{line}").trim_end())).collect()
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.map(|item| quoted(&item)).collect::<Vec<_>>().join(", "))
}

/// An HCL string in plain ASCII, so that what the reviewer sees is what it says.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08x}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>().replace("${", "$${").replace("%{", "%%{"))
}

#[cfg(test)]
mod tests {
    use cofferdam_gate::Grants;
    use cofferdam_model::SourceFile;

    use super::*;

    #[test]
    fn a_providers_words_cannot_add_a_grant() {
        let attack = "x\"\n}\ndir \"secrets\" {\u{202e}${env(\"A\")}";
        let text = format!(
            "grant \"a\" {{\nsource = \"builtin:a\"\n{}}}",
            block("dir", Some("out"), "", attack, "write = false")
        );
        let file = SourceFile::new("grants.hcl", text);
        let grants = Grants::read(&cofferdam_lang::parse(&file).unwrap(), &file, ".".as_ref()).unwrap();
        assert_eq!(grants.allowances(), ["a (builtin:a) may read the folder \"out\""]);
        assert!(file.text.is_ascii());
    }
}
