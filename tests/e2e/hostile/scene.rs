//! A stack with the puppet and an innocent bystander in it, and the checks that follow every case.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::witness::Witness;
use crate::harness::puppet::{self, Step, script};
use crate::harness::{GRANTS, Outcome, Project, TOKEN, team};

/// The puppet's credential. It differs from the bystander's, and has characters that encodings change.
pub const SECRET: &str = "s3cr3t/K9+vQ2x=Lm7&Zp4";

pub const BEARER: &str = "credential {\n bearer = env(\"PUPPET_TOKEN\")\n}";

const AUDIT_LOG: &str = "../audit.jsonl";

/// What a debug build may use beside its guests' memory.
const HOST_MIB: u64 = 200;
/// What compiling a changed puppet may add.
const COMPILER_MIB: u64 = 128;

pub struct Scene {
    pub project: Project,
    /// The one server that the puppet is granted, under `/open`.
    pub server: Witness,
    /// The attributes of the puppet's grant.
    pub pin: String,
    /// The blocks of the puppet's grant.
    pub grant: String,
    /// Lines of the `limits` block.
    pub limits: String,
    /// Further blocks of the grants.
    pub more_grants: String,
    /// Further blocks of the stack.
    pub more_stack: String,
    /// The memory that guests may add to the host's own.
    pub guest_mib: u64,
    compiler_mib: u64,
    /// Changes each time, so that every apply has work for the puppet and the bystander.
    round: Cell<u32>,
}

impl Scene {
    pub fn new() -> Self {
        Self::with_http("")
    }

    /// With further `settings` in the grant's `http` block.
    pub fn with_http(settings: &str) -> Self {
        let mut scene = Self {
            project: Project::new(""),
            server: Witness::start(),
            pin: String::new(),
            grant: String::new(),
            limits: String::new(),
            more_grants: String::new(),
            more_stack: String::new(),
            guest_mib: 0,
            compiler_mib: 0,
            round: Cell::new(0),
        };
        scene.install(puppet::component());
        // Otherwise whichever cases happened to start first would count the compiler's memory as their own.
        static COMPILED: OnceLock<()> = OnceLock::new();
        COMPILED.get_or_init(|| drop(scene.project.run("provider inspect ./puppet.wasm").succeeded()));
        scene.grant_http(settings);
        scene
    }

    /// Makes these bytes the provider, and pins them.
    pub fn install(&mut self, component: &[u8]) {
        fs::write(self.path("puppet.wasm"), component).unwrap();
        self.compiler_mib = if component == puppet::component() { 0 } else { COMPILER_MIB };
        self.pin = format!("source = \"./puppet.wasm\"\ndigest = \"{}\"", puppet::digest(component));
    }

    pub fn grant_http(&mut self, settings: &str) {
        self.grant = http_block(&self.server.url(""), settings);
    }

    /// A path in the stack's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.project.folder().join(name)
    }

    pub fn get(&self, path: &str) -> Step {
        self.request("GET", path)
    }

    pub fn request(&self, method: &str, path: &str) -> Step {
        puppet::request(method, &self.server.url(path))
    }

    /// Writes the grants, and a stack in which the puppet follows `script`.
    pub fn stage(&self, script: &Value) {
        let Self { project, pin, grant, limits, more_grants, more_stack, .. } = self;
        let round = self.round.get() + 1;
        self.round.set(round);
        let limits = if limits.is_empty() { String::new() } else { format!("limits {{\n{limits}\n}}") };
        let grants = format!("{GRANTS}\ngrant \"puppet\" {{\n{pin}\n{grant}\n}}\n{limits}\n{more_grants}\n");
        project.write("grants.hcl", &grants);
        let bystander = team("bystander", &format!("round = {round}"));
        project.set_stack(&format!(
            r#"provider "puppet" {{
  source = "./puppet.wasm"
  script = {script}
}}
resource "puppet_thing" "it" {{
  round = {round}
}}
data "puppet_probe" "it" {{}}
{bystander}
{more_stack}
"#
        ));
    }

    /// Runs a command. Whatever else happens, it shows no credential and stays within its memory.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        let outcome = Outcome::of(self.project.command(arguments).env("PUPPET_TOKEN", SECRET));
        let (peak, most) =
            (outcome.peak_bytes.unwrap_or(0) >> 20, HOST_MIB + self.guest_mib + self.compiler_mib);
        assert!(peak <= most, "the host used {peak} MiB, and may use {most}");
        outcome.never_showed(SECRET).never_showed(TOKEN)
    }

    #[track_caller]
    pub fn apply(&self, script: &Value) -> Outcome {
        self.stage(script);
        self.project.write(AUDIT_LOG, "");
        self.run(&format!("apply --auto-approve --audit {AUDIT_LOG}"))
    }

    /// What the audit log has as refused in the last apply: who, for what, in which call, and what was tried.
    pub fn refusals(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path(AUDIT_LOG)).unwrap();
        let entries = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let summary = |entry: Value| {
            let keys = ["provider", "resource", "call", "kind", "method", "origin", "path"];
            let words = keys.iter().filter_map(|key| entry[key].as_str()).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join(" ")
        };
        entries.filter(|entry| entry["verdict"] == "refused").map(summary).collect()
    }

    /// An apply that succeeds although the sandbox denies a step, which it reports and audits.
    #[track_caller]
    pub fn is_denied(&self, call: &str, steps: &[Step], reason: &str) -> Outcome {
        let outcome =
            self.completes(call, steps).reported(&["`puppet` may not", &format!("in `{call}`"), reason]);
        let refusals = self.refusals();
        let is_audited =
            |line: &String| line.starts_with("puppet ") && line.contains(&format!(".it {call} "));
        assert!(refusals.iter().any(is_audited), "{refusals:?}");
        outcome
    }

    /// An apply in which no provider is refused anything.
    #[track_caller]
    pub fn is_allowed(&self, call: &str, steps: &[Step]) -> Outcome {
        let outcome = self.completes(call, steps).never_showed("may not");
        assert_eq!(self.refusals(), [""; 0]);
        outcome
    }

    /// A scene whose puppet was stopped in `call` by a limit on time, which has since been lifted.
    ///
    /// On a busy machine any call may pass a short limit, so the limit grows until it stops no other
    /// call, and `is_conclusive` agrees. `reason` is how the limit's message begins.
    #[track_caller]
    pub fn out_of_time(
        call: &str,
        setting: &str,
        reason: &str,
        prepare: impl Fn(&mut Scene) -> Vec<Step>,
        is_conclusive: impl Fn(&Scene, &Outcome) -> bool,
    ) -> Scene {
        let mut attempts = String::new();
        for seconds in [1, 4, 16, 48] {
            let mut scene = Scene::new();
            scene.limits = format!("{setting} = {seconds}");
            let steps = prepare(&mut scene);
            let outcome = scene.apply(&script(&[(call, &steps)])).failed_with(&[]);
            let own = outcome.times_reported(&format!("`puppet` failed in `{call}`: {reason}"));
            if own > 0
                && own == outcome.times_reported(&format!(": {reason}"))
                && is_conclusive(&scene, &outcome)
            {
                scene.limits.clear();
                scene.does_no_harm(call, outcome, setting);
                return scene;
            }
            attempts += &outcome.to_string();
        }
        panic!("`{setting}` never stopped `{call}` alone\n{attempts}");
    }

    /// An apply in which the puppet takes `steps` during `call`, and which succeeds all the same.
    #[track_caller]
    pub fn completes(&self, call: &str, steps: &[Step]) -> Outcome {
        let outcome = self.apply(&script(&[(call, steps)])).succeeded();
        self.assert_bystander_finished();
        assert!(self.project.recorded().contains(&"puppet_thing.it".into()));
        outcome
    }

    /// An apply that the host fails.
    #[track_caller]
    pub fn is_stopped(&self, call: &str, steps: &[Step], reason: &str) -> Outcome {
        self.does_no_harm(call, self.apply(&script(&[(call, steps)])).failed_with(&[]), reason)
    }

    /// An apply in which the gate refuses a request and the puppet carries on. That fails any call but
    /// `reconcile`, whose object must still be recorded; there it is a warning.
    #[track_caller]
    pub fn is_refused(&self, call: &str, steps: &[Step], reason: &str) -> Outcome {
        match call {
            "reconcile" => self.does_no_harm(call, self.apply(&script(&[(call, steps)])).succeeded(), reason),
            _ => self.is_stopped(call, steps, reason),
        }
    }

    /// The host names the provider and gives `reason`, the bystander finishes if the apply had begun,
    /// and a later run works.
    #[track_caller]
    fn does_no_harm(&self, call: &str, outcome: Outcome, reason: &str) -> Outcome {
        let outcome = outcome.reported(&["`puppet`", reason]);
        if call == "reconcile" {
            self.assert_bystander_finished();
        } else {
            self.project.assert_no_writes();
        }
        self.assert_recovers();
        outcome
    }

    /// State can be read, and an apply with the puppet at rest brings it up to date.
    #[track_caller]
    pub fn assert_recovers(&self) {
        self.apply(&json!({})).succeeded();
        self.assert_bystander_finished();
        assert!(self.project.recorded().contains(&"puppet_thing.it".into()));
        self.project.assert_no_file_holds(SECRET);
    }

    #[track_caller]
    fn assert_bystander_finished(&self) {
        let bystander = self.project.api.object("teams", "bystander").expect("the bystander was not made");
        assert_eq!(bystander["round"], self.round.get());
        assert!(self.project.recorded().contains(&"rest_object.bystander".into()));
        self.project.api.take_requests();
    }
}

/// Grants `/open/**` at `origin`.
pub fn http_block(origin: &str, settings: &str) -> String {
    format!("http \"{origin}\" {{\npaths = [\"/open/**\"]\n{settings}\n}}\n")
}

impl Outcome {
    /// How often `phrase` is in the host's own words: wherever lines wrap, and not in a quoted source line.
    pub fn times_reported(&self, phrase: &str) -> usize {
        let lines = self.stderr.lines().filter(|line| !line.contains(" | "));
        lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ").matches(phrase).count()
    }

    #[track_caller]
    pub fn reported(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(self.times_reported(phrase) > 0, "expected {phrase:?} on stderr\n{self}");
        }
        self
    }
}
