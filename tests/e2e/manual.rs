//! The examples in the README and the docs work, and their links lead somewhere.
//!
//! Every `hcl` block is checked. One that needs surroundings which it does not find here fails.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::harness::{API_URL, Outcome, Project, sorted};

/// An example whose first word is one of these is a grants file, or belongs in an `http` grant.
/// Any other is a stack.
const GRANTS_WORDS: [&str; 4] = ["grant", "stage", "network", "limits"];
const HTTP_WORDS: [&str; 2] = ["credential", "read_credential"];

/// A stack that has the first text gets the second, unless it has that one's first line already.
const SURROUNDINGS: [(&str, &str); 6] = [
    ("rest", "provider \"rest\" {\n base_url = \"API_URL\"\n}"),
    ("rest.gitea", "provider \"rest\" {\n alias = \"gitea\"\n base_url = \"API_URL\"\n}"),
    ("var.teams", "variable \"teams\" {\n type = set(string)\n}"),
    ("rest_object.platform", "resource \"rest_object\" \"platform\" {\n path = \"/teams\"\n body = {}\n}"),
    ("module.teams.", "module \"teams\" {\n source = \"./modules/team\"\n name = \"all\"\n}"),
    (
        "module.team[",
        r#"module "team" {
          source   = "./modules/team"
          for_each = toset(["platform", "payments"])
          name     = each.key
        }"#,
    ),
];

/// The module in `modules/team`.
const TEAM_MODULE: &str = r#"
variable "name" {}
resource "rest_object" "this" {
  path = "/teams"
  body = { id = var.name }
}
resource "rest_object" "team" {
  path = "/teams"
  body = { id = "${var.name}-guests" }
}
"#;

/// What is found in a page. Examples and links come with their places, as `FILE:LINE`.
#[derive(Default)]
struct Page {
    examples: Vec<(String, String)>,
    links: Vec<(String, String)>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let source = fs::read_to_string(path).unwrap();
        let name = path.file_name().unwrap().display();
        let (mut page, mut text, mut is_hcl) = (Page::default(), String::new(), false);
        for (event, span) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let place = || format!("{name}:{}", source[..span.start].matches('\n').count() + 1);
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    is_hcl = matches!(kind, CodeBlockKind::Fenced(language) if language.starts_with("hcl"));
                    text.clear();
                }
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::End(TagEnd::CodeBlock) if is_hcl => page.examples.push((place(), text.clone())),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((place(), dest_url.into_string()));
                }
                _ => {}
            }
        }
        page
    }

    /// Names a heading as GitHub does.
    fn add_anchor(&mut self, heading: &str) {
        let mut slug = heading.to_lowercase().replace(' ', "-");
        slug.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let mut names = [slug.clone()].into_iter().chain((1..).map(|repeat| format!("{slug}-{repeat}")));
        self.anchors.extend(names.find(|name| !self.anchors.contains(name)));
    }
}

fn readme() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../README.md")
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(readme().with_file_name("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).chain([readme()])
}

fn check(example: &str) -> Outcome {
    let project = Project::empty();
    let code = example.lines().filter(|line| !line.starts_with('#'));
    let first_word = code.flat_map(str::split_whitespace).next().unwrap_or_default();
    if HTTP_WORDS.contains(&first_word) {
        let grant = "grant \"rest\" {\nsource = \"builtin:rest\"\nhttp \"https://api.example.com\" {";
        return trust(&project, &format!("{grant}\npaths = [\"/**\"]\n{example}}}\n}}\n"));
    }
    if GRANTS_WORDS.contains(&first_word) {
        return trust(&project, example);
    }
    let mut stack = example.to_owned();
    for (mention, block) in SURROUNDINGS {
        if example.contains(mention) && !example.contains(block.lines().next().unwrap()) {
            stack += &format!("{block}\n");
        }
    }
    project.set_stack(&stack);
    fs::create_dir_all(project.folder().join("modules/team")).unwrap();
    project.write("modules/team/main.stack.hcl", TEAM_MODULE);
    fs::create_dir(project.folder().join("build")).unwrap();
    project.write("build/bootstrap", "");
    Outcome::of(project.command("validate").env_remove("COFFERDAM_GRANTS"))
}

fn trust(project: &Project, grants: &str) -> Outcome {
    project.write("grants.hcl", grants);
    let authority = rcgen::generate_simple_self_signed(["example.com".to_owned()]).unwrap();
    project.write("corporate.pem", &authority.cert.pem());
    Outcome::of(project.command("trust").env_remove("COFFERDAM_GRANTS"))
}

#[test]
fn every_example_is_accepted() {
    let examples: Vec<_> = pages().flat_map(|path| Page::read(&path).examples).collect();
    assert!(examples.len() >= 10, "only {} examples were found", examples.len());
    let outcomes = examples.iter().map(|(place, example)| (place, check(example)));
    let failures: Vec<_> = outcomes
        .filter(|(_, outcome)| outcome.status != Some(0) || outcome.stderr.contains("warning"))
        .map(|(place, outcome)| format!("the example at {place}:\n{outcome}"))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_readmes_stack_is_applied() {
    let project = Project::empty();
    let examples = Page::read(&readme()).examples;
    for name in ["main.stack.hcl", "grants.hcl"] {
        let (_, text) = examples.iter().find(|(_, text)| text.starts_with(&format!("# {name}"))).unwrap();
        project.write(name, &text.replace("https://api.example.com", API_URL));
    }
    project.apply().succeeded();
    assert_eq!(sorted(project.writes()), ["POST /teams payments", "POST /teams platform"]);
    assert_eq!(project.api.object("teams", "payments").unwrap()["seats"], 5);
    project.assert_settled();
}

#[test]
fn relative_links_resolve() {
    let (mut checked, mut broken) = (0, Vec::new());
    for path in pages() {
        for (place, link) in Page::read(&path).links.into_iter().filter(|(_, link)| !link.contains(':')) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            let has_anchor =
                || anchor.is_empty() || Page::read(&target).anchors.iter().any(|name| name == anchor);
            if !(target.exists() && has_anchor()) {
                broken.push(format!("{place}: {link}"));
            }
            checked += 1;
        }
    }
    assert!(checked >= 10, "only {checked} links were found");
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}
