//! Keeps `docs/cli.md` equal to the commands' own help.

use clap::{Arg, Command, CommandFactory};

use crate::arguments::Cli;

const INTRODUCTION: &str = "# Command reference\n\nGenerated from the help by `UPDATE_DOCS=1 make test`. [Commands](commands.md) has the overview.\n";

fn describe(command: &mut Command, out: &mut String) {
    let is_root = command.get_name() == "cofferdam";
    let usage = command.render_usage().to_string();
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    *out += &format!(
        "\n## {}\n\n`{}`\n\n{about}\n",
        command.get_bin_name().unwrap_or("cofferdam"),
        usage.trim_start_matches("Usage: ")
    );
    let is_own = |argument: &&Arg| {
        !argument.is_hide_set() && argument.is_global_set() == is_root && argument.get_id() != "help"
    };
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    if !rows.is_empty() {
        *out += &format!("\n| Argument | Meaning |\n| --- | --- |\n{rows}");
    }
    for inner in
        command.get_subcommands_mut().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help")
    {
        describe(inner, out);
    }
}

fn row(argument: &Arg) -> String {
    let mut meaning = argument.get_help().unwrap_or_else(|| panic!("{argument} has no help")).to_string();
    if argument.get_action().takes_values() {
        let choices: Vec<_> =
            argument.get_possible_values().iter().map(|choice| format!("`{}`", choice.get_name())).collect();
        meaning.extend((!choices.is_empty()).then(|| format!(": {}", choices.join(", "))));
        meaning.extend(
            argument.get_default_values().iter().map(|default| format!(" (default `{}`)", default.display())),
        );
    }
    format!("| `{argument}` | {meaning} |\n")
}

#[test]
fn the_reference_is_current() {
    let (mut command, mut text) = (Cli::command(), INTRODUCTION.to_owned());
    command.build();
    describe(&mut command, &mut text);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "docs/cli.md is stale; run with UPDATE_DOCS=1");
}
