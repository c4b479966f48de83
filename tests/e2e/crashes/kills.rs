//! SIGKILL at any moment loses no object, makes none twice, and needs no repair.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::assert_nothing_left;
use super::tripwire::Tripwire;
use crate::harness::{GRANTS, Project, sorted};

const KILLS: usize = 100;

/// A few steps' worth, so that a kill also lands between requests and in the middle of a commit.
const LONGEST_DELAY_MICROS: usize = 10_000;

const APPLY: &str = "apply --auto-approve";
const DESTROY: &str = "destroy --auto-approve";

const FOLDER_GRANT: &str = r#"
grant "local" {
  source = "builtin:local"
  dir "out" {
    write = true
  }
}
"#;

/// A new EDITION replaces `renamed` and `successor` creating first; replaces `pinned`, `account` and
/// `badge` deleting first; and updates `follower` and the file. The server numbers everything in `/users`.
const STACK: &str = r#"
resource "random_password" "login" {
  length = 24
}
resource "rest_object" "renamed" {
  path = "/teams"
  body = { id = "renamed-EDITION", name = "renamed-EDITION" }
}
resource "rest_object" "successor" {
  path         = "/users"
  lookup_field = "name"
  body         = { name = "successor-EDITION", parent = rest_object.renamed.id }
  immutable    = ["name", "parent"]
}
resource "rest_object" "follower" {
  path = "/teams"
  body = { id = "follower", name = "follower", parent = rest_object.successor.id }
}
resource "rest_object" "pinned" {
  path      = "/teams"
  body      = { id = "pinned", name = "pinned", region = "EDITION" }
  immutable = ["region"]
}
resource "rest_object" "account" {
  path         = "/users"
  lookup_field = "name"
  body         = { name = "account", parent = rest_object.pinned.id, password = random_password.login.result }
  immutable    = ["parent"]
}
resource "rest_object" "badge" {
  path      = "/teams"
  body      = { id = "badge", name = "badge", parent = rest_object.account.id }
  immutable = ["parent"]
}
resource "local_file" "login" {
  path    = "out/login.json"
  content = jsonencode({ account = rest_object.account.id, password = random_password.login.result })
}
"#;

struct Phase {
    command: &'static str,
    edition: &'static str,
    /// Sorted.
    creates: &'static [&'static str],
    writes: usize,
}

const PHASES: [Phase; 3] = [
    Phase {
        command: APPLY,
        edition: "a",
        creates: &["account", "badge", "follower", "pinned", "renamed-a", "successor-a"],
        writes: 6,
    },
    Phase {
        command: APPLY,
        edition: "b",
        creates: &["account", "badge", "pinned", "renamed-b", "successor-b"],
        writes: 11,
    },
    Phase { command: DESTROY, edition: "b", creates: &[], writes: 6 },
];

/// A number below `bound` that the seed and the purpose fix.
fn draw(seed: usize, purpose: &str, bound: usize) -> usize {
    let digest = Sha256::digest(format!("{seed} {purpose}"));
    usize::from(u16::from_le_bytes([digest[0], digest[1]])) % bound
}

/// Starts the phase and kills it. The flag is false if the run ended by itself first.
fn kill_during(project: &Project, phase: &Phase, seed: usize) -> (Tripwire, bool) {
    // One kill in five counts from the first read, to catch state and its key being made.
    let is_early = draw(seed, "early", 5) == 0;
    let moment = (!is_early).then(|| draw(seed, "moment", 2 * phase.writes));
    let is_exact = !is_early && draw(seed, "exact", 2) == 0;
    let delay = if is_exact { 0 } else { draw(seed, "delay", LONGEST_DELAY_MICROS) };
    println!("seed {seed}: {} of {}, {delay} µs after moment {moment:?}", phase.command, phase.edition);

    project.set_stack(&STACK.replace("EDITION", phase.edition));
    let tripwire = Tripwire::set(project, moment.filter(|_| is_exact));
    let earlier_requests = project.api.request_count();
    let mut running = project.start(phase.command);
    running.until(|| match moment {
        Some(moment) => tripwire.moments() > moment,
        None => project.api.request_count() > earlier_requests,
    });
    std::thread::sleep(Duration::from_micros(delay as u64));
    let outcome = running.kill();
    let was_cut = outcome.status.is_none();
    assert!(was_cut || (!is_exact && outcome.status == Some(0)), "{outcome}");
    (tripwire, was_cut)
}

fn file_names(project: &Project) -> Vec<String> {
    let entries = fs::read_dir(project.folder().join("out")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn assert_stands(project: &Project, edition: &str) {
    let objects = ["teams", "users"].map(|collection| project.api.objects().list(collection)).concat();
    let (renamed, successor) = (format!("renamed-{edition}"), format!("successor-{edition}"));
    let names = sorted(objects.iter().map(|object| object["name"].as_str().unwrap().into()).collect());
    assert_eq!(names, ["account", "badge", "follower", "pinned", &renamed, &successor]);

    let named = |name: &str| objects.iter().find(|object| object["name"] == name).unwrap();
    let id_of = |name| named(name)["id"].to_string().replace('"', "");
    for (child, parent) in
        [(&*successor, &*renamed), ("follower", &successor), ("account", "pinned"), ("badge", "account")]
    {
        assert_eq!(named(child)["parent"], id_of(parent), "the parent of {child}");
    }
    assert_eq!(named("pinned")["region"], edition);

    assert_eq!(file_names(project), ["login.json"]);
    let login = fs::read(project.folder().join("out/login.json")).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&login).unwrap(),
        json!({ "account": id_of("account"), "password": named("account")["password"] })
    );
    assert_eq!(project.recorded().len(), STACK.matches("resource \"").count());
    project.run("plan").succeeded().printed("No changes.");
}

fn assert_gone(project: &Project) {
    assert_nothing_left(project);
    assert_eq!(file_names(project), [""; 0]);
}

fn mixed_project() -> Project {
    let project = Project::new("");
    project.write("grants.hcl", &format!("{GRANTS}{FOLDER_GRANT}"));
    project
}

#[test]
fn a_rerun_finishes_the_job_after_each_of_a_hundred_kills() {
    let (mut kills, mut seeds) = (0, 0..2 * KILLS);
    while kills < KILLS {
        let project = mixed_project();
        for phase in &PHASES {
            let seed = seeds.next().expect("most runs ended before they could be killed");
            let (tripwire, was_cut) = kill_during(&project, phase, seed);
            kills += usize::from(was_cut);

            project.run(phase.command).succeeded();
            assert_eq!(tripwire.created(), phase.creates);
            match phase.command {
                DESTROY => assert_gone(&project),
                _ => assert_stands(&project, phase.edition),
            }
        }
    }
}

#[test]
fn a_destroy_clears_up_after_a_killed_apply_or_replacement() {
    for seed in 1_000..1_020 {
        let project = mixed_project();
        let [create, replace, _] = &PHASES;
        let phase = if seed % 2 == 0 { create } else { replace };
        if phase.edition != create.edition {
            project.set_stack(&STACK.replace("EDITION", create.edition));
            project.apply().succeeded();
        }
        kill_during(&project, phase, seed);
        project.destroy().succeeded();
        assert_gone(&project);
    }
}

/// 300 creates, half with ids that the server chooses, killed about halfway.
fn killed_among_300_creates() -> (Project, Tripwire) {
    let project = Project::new(
        r#"
resource "rest_object" "team" {
  count = 150
  path  = "/teams"
  body  = { id = "team-${count.index}", name = "team-${count.index}" }
}
resource "rest_object" "user" {
  count        = 150
  path         = "/users"
  lookup_field = "name"
  body         = { name = "user-${count.index}", team = rest_object.team[count.index].id }
}
"#,
    );
    let tripwire = Tripwire::set(&project, Some(0));
    let mut running = project.start(APPLY);
    running.until(|| tripwire.moments() > 400);
    assert_eq!(running.kill().status, None);
    assert!((1..300).contains(&project.api.objects().count()));
    (project, tripwire)
}

#[test]
fn an_apply_finishes_300_creates_that_were_killed() {
    let (project, tripwire) = killed_among_300_creates();
    project.apply().succeeded();
    let names = (0..150).flat_map(|index| [format!("team-{index}"), format!("user-{index}")]);
    assert_eq!(tripwire.created(), sorted(names.collect()));
    assert_eq!((project.api.objects().count(), project.recorded().len()), (300, 300));
    project.run("plan").succeeded().printed("No changes.");
}

#[test]
fn a_destroy_leaves_nothing_of_300_creates_that_were_killed() {
    let (project, _) = killed_among_300_creates();
    project.destroy().succeeded();
    assert_nothing_left(&project);
}
