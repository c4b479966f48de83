//! The `state` subcommands, stages, and what happens when state cannot be read.

mod damage;
mod edits;
mod keys;
mod stages;
mod transfer;

use std::path::PathBuf;

use example_api::{Method, Moment};

use crate::harness::{Project, Running, team};

const SECRET: &str = "hunter2-7c1e94b0";

/// `plain`, then `vault`, which depends on it and holds [`SECRET`], as does an output.
fn with_secret() -> Project {
    let project = Project::new(
        &(team("plain", "")
            + &team(
                "vault",
                "parent = rest_object.plain.id, password = sensitive(\"hunter2-${\"7c1e94b0\"}\")",
            )
            + "output \"password\" {\n  value = sensitive(\"hunter2-${\"7c1e94b0\"}\")\n  sensitive = true\n}\n"),
    );
    project.apply().succeeded();
    assert_eq!(project.api.object("teams", "vault").unwrap()["password"], SECRET);
    project.api.take_requests();
    project
}

/// One of the default stage's files.
fn file(project: &Project, extension: &str) -> PathBuf {
    project.folder().join(".cofferdam").join(format!("default.{extension}"))
}

fn key_file(project: &Project) -> PathBuf {
    project.home().join("key.txt")
}

/// An apply whose first create has taken effect, and whose reply never comes.
fn stuck_apply(project: &Project) -> Running {
    let latch = project.hold(Moment::After, Method::POST);
    let mut apply = project.start("apply --auto-approve");
    apply.until(|| latch.arrivals() > 0);
    project.api.clear_hook();
    apply
}
