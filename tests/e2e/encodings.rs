//! Files mean the same however an editor saved them, and whatever their folders are called.

use std::fs;

use serde_json::json;

use crate::harness::{API_URL, GRANTS, Outcome, Project};

const STACK: &str = r#"# Café
variable "owner" {}
variable "motto" {}
variable "city" {}

provider "rest" {
  base_url = "API_URL"
}

module "notes" {
  source = "./MODULE"
  text   = <<-EOT
    größe
      ${var.motto}
  EOT
}

resource "rest_object" "team" {
  path = "/teams"
  body = { id = "team", owner = var.owner, motto = var.motto, city = var.city }
}
"#;

const MODULE: &str = r#"variable "text" {}

resource "local_file" "note" {
  path    = "OUTPUT/note.txt"
  content = <<EOT
${var.text}日本 🌍
EOT
}
"#;

const DIR_GRANT: &str = r#"
grant "local" {
  source = "builtin:local"
  dir "OUTPUT" {
    write = true
  }
}
# Voilà
"#;

const FILES: [&str; 6] =
    ["main.stack.hcl", "MODULE/main.stack.hcl", "grants.hcl", "vars.hcl", "given.hcl", "given.json"];

struct Names {
    stack: &'static str,
    home: &'static str,
    module: &'static str,
    output: &'static str,
}

const PLAIN: Names = Names { stack: "infra", home: "user", module: "notes", output: "out" };

/// How the text of a named file becomes bytes.
type Save<'a> = &'a dyn Fn(&str, &str) -> Vec<u8>;

struct Saved {
    project: Project,
    names: Names,
}

impl Saved {
    fn new(names: Names, save: Save) -> Self {
        let project = Project::empty();
        let grants = format!("{GRANTS}{DIR_GRANT}");
        let (vars, given) = ("owner = \"Zoë\"\n", "motto = <<EOT\nun\ndéjà\nEOT\n");
        let texts = [STACK, MODULE, &grants, vars, given, "{\n  \"city\": \"Malmö\"\n}\n"];
        let fill = |text: &str| {
            text.replace(API_URL, &project.api.url())
                .replace("MODULE", names.module)
                .replace("OUTPUT", names.output)
        };
        let (folder, home) = (project.folder().join(names.stack), project.home().join(names.home));
        fs::create_dir_all(folder.join(names.module)).unwrap();
        for (name, text) in FILES.into_iter().zip(texts) {
            fs::write(folder.join(fill(name)), save(name, &fill(text))).unwrap();
        }
        fs::create_dir(&home).unwrap();
        fs::rename(project.home().join("cache.key"), home.join("cache.key")).unwrap();
        Saved { project, names }
    }

    /// Runs with the stack's own grants, so that they have to be trusted.
    fn run(&self, arguments: &str) -> Outcome {
        let (mut command, home) =
            (self.project.command(arguments), self.project.home().join(self.names.home));
        command.current_dir(self.project.folder().join(self.names.stack));
        Outcome::of(command.env_remove("COFFERDAM_GRANTS").env("HOME", &home).env("COFFERDAM_HOME", &home))
    }

    fn run_with_variables(&self, verb: &str) -> Outcome {
        self.run(&format!("{verb} --var-file given.hcl --var-file given.json"))
    }

    /// Applies the stack, checks what was written, and gives the plan as it would read with plain names.
    fn checked_plan(&self) -> String {
        self.run("trust").succeeded();
        let plan = self.run_with_variables("plan").succeeded().printed("Plan: 2 to add").stdout;
        self.run_with_variables("apply --auto-approve").succeeded();
        assert_eq!(self.project.writes(), ["POST /teams team"]);
        let team = self.project.api.object("teams", "team").unwrap();
        assert_eq!(
            json!([team["owner"], team["motto"], team["city"]]),
            json!(["Zoë", "un\ndéjà\n", "Malmö"])
        );
        let note = self.project.folder().join(self.names.stack).join(self.names.output).join("note.txt");
        assert_eq!(fs::read_to_string(note).unwrap(), "größe\n  un\ndéjà\n\n日本 🌍\n");
        self.run_with_variables("plan").succeeded().printed("No changes.");
        plan.replace(&self.project.api.url(), API_URL).replace(self.names.output, PLAIN.output)
    }
}

fn utf8(_: &str, text: &str) -> Vec<u8> {
    text.into()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(bytes).collect()
}

fn assert_same_as_clean(names: Names, save: Save) {
    assert_eq!(Saved::new(names, save).checked_plan(), Saved::new(PLAIN, &utf8).checked_plan());
}

#[test]
fn a_byte_order_mark() {
    assert_same_as_clean(PLAIN, &|_, text| format!("\u{feff}{text}").into());
}

#[test]
fn windows_line_ends() {
    assert_same_as_clean(PLAIN, &|_, text| text.replace('\n', "\r\n").into());
}

#[test]
fn utf16_in_either_byte_order() {
    assert_same_as_clean(PLAIN, &|_, text| utf16(text, u16::to_le_bytes));
    assert_same_as_clean(PLAIN, &|_, text| utf16(text, u16::to_be_bytes));
}

#[test]
fn no_last_newline() {
    assert_same_as_clean(PLAIN, &|_, text| text.trim_end().into());
}

#[test]
fn folders_with_spaces_and_accents() {
    let names =
        Names {
            stack: "mon dépôt #1", home: "Zoë Ångström", module: "mes modèles", output: "für alle 100%"
        };
    assert_same_as_clean(names, &utf8);
}

#[test]
fn latin1_is_refused_with_its_cause() {
    for culprit in FILES {
        let latin1 = |text: &str| text.chars().map(|c| u8::try_from(c).unwrap_or(b'\xe9')).collect();
        let saved = Saved::new(PLAIN, &|name, text| if name == culprit { latin1(text) } else { text.into() });
        let trust = saved.run("trust");
        let outcome =
            if culprit == "grants.hcl" { trust } else { saved.run_with_variables("apply --auto-approve") };
        let summary = format!("{} is not UTF-8 text", culprit.replace("MODULE", PLAIN.module));
        outcome.failed_with(&[&summary, "Save the file as UTF-8."]);
        saved.project.assert_no_writes();
    }
}
