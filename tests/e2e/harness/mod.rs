//! A stack in a temporary folder, with an API and a user's home of its own.

mod binary;
mod process;
pub mod puppet;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use example_api::{Action, Api, Latch, Method, Moment, Options};
use tempfile::TempDir;

pub use process::{Outcome, Running};

/// The bearer token that the API requires, which commands find in `API_TOKEN`.
pub const TOKEN: &str = "e2e-token-5f0c8a71d39b";

/// Stands for the API's origin in every file that a test writes.
pub const API_URL: &str = "API_URL";

pub const GRANTS: &str = r#"
grant "rest" {
  source = "builtin:rest"
  http "API_URL" {
    paths = ["/teams/**", "/users/**", "/version"]
    credential {
      bearer = env("API_TOKEN")
    }
  }
}
"#;

const PROVIDER: &str = r#"
provider "rest" {
  base_url = "API_URL"
}
"#;

/// The block `rest_object.NAME` for the object `/teams/NAME`, with any further `fields` in its body.
pub fn team(name: &str, fields: &str) -> String {
    format!(
        r#"resource "rest_object" "{name}" {{
  path = "/teams"
  body = {{ id = "{name}", {fields} }}
}}
"#
    )
}

pub struct Project {
    pub api: Api,
    root: TempDir,
}

impl Project {
    /// These blocks, a `rest` provider pointed at the API, and [`GRANTS`].
    pub fn new(blocks: &str) -> Self {
        let project = Self::empty();
        project.write("provider.stack.hcl", PROVIDER);
        project.write("grants.hcl", GRANTS);
        project.set_stack(blocks);
        project
    }

    /// The same, already applied, and with those requests forgotten.
    #[track_caller]
    pub fn applied(blocks: &str) -> Self {
        let project = Self::new(blocks);
        project.apply().succeeded();
        project.api.take_requests();
        project
    }

    /// No files, and an API that requires [`TOKEN`].
    pub fn empty() -> Self {
        Self::with_token(Some(TOKEN))
    }

    /// No files, and an API that requires `token`, if any.
    pub fn with_token(token: Option<&str>) -> Self {
        let project = Self::without_cache_key(token);
        fs::copy(binary::cache_key(), project.home().join("cache.key")).unwrap();
        project
    }

    fn without_cache_key(token: Option<&str>) -> Self {
        let api = Api::start(Options { port: 0, token: token.map(Into::into), record: true }).unwrap();
        let project = Self { api, root: tempfile::tempdir().unwrap() };
        fs::create_dir(project.folder()).unwrap();
        fs::create_dir(project.home()).unwrap();
        project
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("stack")
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder().join(name), text.replace(API_URL, &self.api.url())).unwrap();
    }

    /// Writes `examples/first-stack`, pointed at this project's API.
    pub fn write_first_stack(&self) {
        for name in ["main.stack.hcl", "grants.hcl"] {
            let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/first-stack").join(name);
            self.write(name, &fs::read_to_string(example).unwrap().replace("http://127.0.0.1:8080", API_URL));
        }
    }

    pub fn set_stack(&self, blocks: &str) {
        self.write("main.stack.hcl", blocks);
    }

    /// `cofferdam ARGUMENTS` in the stack's folder, with a cleared environment and trusted grants.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(binary::path());
        command
            .args(arguments.split_whitespace())
            .current_dir(self.folder())
            .env_clear()
            .env("HOME", self.home())
            .env("COFFERDAM_HOME", self.home())
            .env("COFFERDAM_CACHE", binary::cache())
            .env("COFFERDAM_GRANTS", self.folder().join("grants.hcl"))
            .env("API_TOKEN", TOKEN);
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::start(&mut self.command(arguments), "")
    }

    pub fn apply(&self) -> Outcome {
        self.run("apply --auto-approve")
    }

    pub fn destroy(&self) -> Outcome {
        self.run("destroy --auto-approve")
    }

    /// The addresses in state, sorted.
    #[track_caller]
    pub fn recorded(&self) -> Vec<String> {
        sorted(self.run("state list").succeeded().stdout.lines().map(Into::into).collect())
    }

    /// The requests other than GETs since the last look, in order, each as `METHOD PATH`.
    /// A POST is followed by the id in its body, if it has one.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.api.take_requests().into_iter().filter(|request| request.method != Method::GET);
        writes
            .map(|request| match request.json()["id"].as_str() {
                Some(id) if request.method == Method::POST => format!("POST {} {id}", request.path),
                _ => format!("{} {}", request.method, request.path),
            })
            .collect()
    }

    /// Holds every request with this method, before or after its effect, until the latch is opened.
    pub fn hold(&self, when: Moment, method: Method) -> Latch {
        let latch = Latch::default();
        let hold = Action::Hold(latch.clone());
        self.api.set_hook(move |moment, request| {
            if moment == when && request.method == method { hold.clone() } else { Action::Continue }
        });
        latch
    }

    /// Checks that a plan is empty, and that nothing was written since the last look.
    #[track_caller]
    pub fn assert_settled(&self) {
        self.run("plan").succeeded().printed("No changes.");
        self.assert_no_writes();
    }

    #[track_caller]
    pub fn assert_no_writes(&self) {
        assert_eq!(self.writes(), [""; 0]);
    }

    /// Checks every file in the stack's folder and the user's home.
    #[track_caller]
    pub fn assert_no_file_holds(&self, secret: &str) {
        for (path, bytes) in files_under(self.root.path()) {
            let found = bytes.windows(secret.len()).any(|window| window == secret.as_bytes());
            assert!(!found, "{} holds the secret {secret}", path.display());
        }
    }

    /// The bytes of state. Lock files and SQLite's shared memory change without state changing.
    pub fn state_bytes(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = files_under(&self.folder().join(".cofferdam"));
        files.retain(|path, bytes| {
            let name = path.file_name().unwrap().to_string_lossy();
            !(bytes.is_empty() || name.contains("lock") || name.ends_with("-shm"))
        });
        files
    }
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    files
}
