//! `lifecycle` and `timeouts` blocks.

use std::time::Duration;

use cofferdam_model::{Mode, Options, Path, PathStep, Timeouts, parse_duration};
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::Lowerer;
use super::block::argument;
use super::reference::{Written, written_steps};
use crate::module::Target;

const LIFECYCLE: [&str; 6] =
    ["prevent_destroy", "create_before_destroy", "ignore_changes", "replace_triggered_by", "retain", "adopt"];
const CONDITIONS: [&str; 2] = ["precondition", "postcondition"];

impl Lowerer<'_> {
    /// A block's options, and its `replace_triggered_by`.
    pub(super) fn options(&mut self, block: &Block, mode: Mode) -> (Options, Vec<Target>) {
        let (lifecycle, timeouts) = (self.nested(block, "lifecycle"), self.nested(block, "timeouts"));
        let (mut options, mut triggers) = (Options::default(), Vec::new());
        if mode == Mode::Data {
            if let Some(lifecycle) = lifecycle {
                self.allow_only(lifecycle, &[], &CONDITIONS);
            }
            if let Some(timeouts) = timeouts {
                self.refuse(self.header(timeouts), "a data source cannot have `timeouts`", "Remove it.");
            }
            return (options, triggers);
        }
        if let Some(lifecycle) = lifecycle {
            self.allow_only(lifecycle, &LIFECYCLE, &CONDITIONS);
            options.prevent_destroy = self.flag(lifecycle, "prevent_destroy").unwrap_or(false);
            options.create_before_destroy = self.flag(lifecycle, "create_before_destroy");
            options.retain = self.flag(lifecycle, "retain").unwrap_or(false);
            options.adopt = self.flag(lifecycle, "adopt").unwrap_or(false);
            options.ignore_changes = self.ignore_changes(lifecycle);
            for written in self.listed(lifecycle, "replace_triggered_by") {
                if self.place(written).text().starts_with("data.") {
                    let summary = "a data source cannot trigger a replacement";
                    self.refuse(self.place(written), summary, "Name a resource instead.");
                }
                let lowered = self.expression(written);
                triggers.extend(self.target(lowered));
            }
        }
        if let Some(timeouts) = timeouts {
            let names = ["create", "update", "delete"];
            self.allow_only(timeouts, &names, &[]);
            let [create, update, delete] = names.map(|name| self.timeout(timeouts, name));
            options.timeouts = Timeouts { create, update, delete };
        }
        (options, triggers)
    }

    fn ignore_changes(&mut self, lifecycle: &Block) -> Vec<Path> {
        if matches!(argument(lifecycle, "ignore_changes"), Some(Expression::Variable(word)) if word.as_str() == "all")
        {
            return vec![Path::default()];
        }
        let listed = self.listed(lifecycle, "ignore_changes");
        let path = |written: &Expression| {
            let path = input_path(written);
            if path.is_none() {
                let help = r#"Write it without quotes, such as `body.password` or `tags["Name"]`."#;
                self.refuse(self.place(written), "this is not the path of an input", help);
            }
            path
        };
        listed.into_iter().filter_map(path).collect()
    }

    fn timeout(&mut self, timeouts: &Block, name: &str) -> Option<Duration> {
        let duration = parse_duration(&self.text_setting(timeouts, name)?).filter(|time| !time.is_zero());
        if duration.is_none() {
            let help = r#"Write a time such as "30s", "10m" or "1h30m", above zero and at most a year."#;
            self.refuse(self.place_of(timeouts, name), "this is not a valid timeout", help);
        }
        duration
    }
}

fn input_path(written: &Expression) -> Option<Path> {
    let step = |step| match step {
        Written::Name(name) | Written::Text(name) => Some(PathStep::Key(name.into())),
        Written::Index(index) => index.try_into().ok().map(PathStep::Index),
    };
    written_steps(written)?.into_iter().map(step).collect::<Option<_>>().map(Path)
}
