//! The lines that show how a value changes.

use std::borrow::Cow;

use cofferdam_model::{HIDDEN, Secrets, Value};

use crate::notation::{brackets, is_one_line, key_width, pad, write_key, write_line};
use crate::pairing::Pair;
use crate::style::{DIM, RED, Sign, counted, paint};

/// Unchanged entries that stay in view, because they say which object this is.
const LANDMARKS: [&str; 2] = ["id", "name"];

/// Both sides of a change, with whatever is secret on one marked on the other: at the same path, or
/// anywhere that its text appears.
pub(crate) fn veiled(sides: [Option<&Value>; 2]) -> [Option<Cow<'_, Value>>; 2] {
    match sides {
        [Some(before), Some(after)] if before.contains_secret() || after.contains_secret() => {
            let secrets = Secrets::default();
            secrets.learn(after);
            let [before, after] = [before, after].map(|side| secrets.conceal(side));
            [before.secret_like(&after), after.secret_like(&before)].map(|side| Some(Cow::Owned(side)))
        }
        _ => sides.map(|side| side.map(Cow::Borrowed)),
    }
}

pub(crate) struct Lines<'a> {
    pub out: &'a mut String,
    /// Whether unchanged parts are shown too.
    pub unfolded: bool,
    /// Whether signs go in the first column, where a `diff` highlighter looks for them.
    pub is_diff: bool,
    /// JSON within JSON stays a string, which bounds the depth.
    pub is_in_json: bool,
}

impl<'a> Lines<'a> {
    pub fn new(out: &'a mut String, unfolded: bool) -> Self {
        Lines { out, unfolded, is_diff: false, is_in_json: false }
    }

    /// The parts of one collection, with the unchanged ones folded.
    pub fn parts(&mut self, parts: &[Pair], depth: usize) {
        let unfolded = self.unfolded;
        let is_shown = |pair: &&Pair| {
            let is_landmark = || pair.key.is_some_and(|key| LANDMARKS.contains(&key));
            unfolded
                || pair.differs()
                || !pair.forces.is_empty()
                || (is_landmark() && pair.after.is_some_and(is_one_line))
        };
        let width = key_width(parts.iter().filter(is_shown).filter_map(|pair| pair.key));
        let mut folded = 0;
        for pair in parts {
            if !is_shown(&pair) {
                folded += 1;
                continue;
            }
            // In a list, what was skipped tells where the change is.
            if pair.key.is_none() {
                self.fold(std::mem::take(&mut folded), "element", depth);
            }
            self.pair(pair, width, depth);
        }
        let is_list = parts.first().is_some_and(|pair| pair.key.is_none());
        self.fold(folded, if is_list { "element" } else { "attribute" }, depth);
    }

    pub fn fold(&mut self, count: usize, noun: &str, depth: usize) {
        if count > 0 {
            self.start(Sign::Same, depth);
            let text = format!("# ({} hidden)", counted(count, &format!("unchanged {noun}")));
            self.out.extend([&paint(DIM, text), "\n"]);
        }
    }

    pub fn pair(&mut self, pair: &Pair, width: usize, depth: usize) {
        let sign = match (pair.before, pair.after) {
            (None, _) => Sign::Add,
            (_, None) => Sign::Remove,
            _ if pair.differs() => Sign::Change,
            _ => Sign::Same,
        };
        self.signed(sign, pair, width, depth);
    }

    pub fn signed(&mut self, sign: Sign, pair: &Pair, width: usize, depth: usize) {
        self.start(sign, depth);
        if let Some(key) = pair.key {
            write_key(self.out, key, width);
        }
        let mut forces = !pair.forces.is_empty();
        let side = |before, after| Pair { key: None, before, after, forces: Vec::new() };
        match (pair.before, pair.after) {
            (Some(before), Some(after)) if before.is_secret() || after.is_secret() => {
                self.out.push_str(HIDDEN)
            }
            (Some(before), Some(after)) if pair.differs() && !are_alike(before, after) => {
                let are_strings = before.as_str().and(after.as_str()).is_some();
                if !(are_strings && self.string(pair, &mut forces, depth)) {
                    // Two strings that were not compared by their parts are both shown as they are spelt.
                    let mut write = |lines: &mut Self, value, half: Pair| match are_strings {
                        true => write_line(lines.out, value),
                        false => lines.value(&half, &mut forces, depth),
                    };
                    write(self, before, side(Some(before), None));
                    self.out.push_str(" -> ");
                    write(self, after, side(None, Some(after)));
                }
            }
            _ => self.value(pair, &mut forces, depth),
        }
        if pair.key.is_none() {
            self.out.push(',');
        }
        self.end(forces);
    }

    /// Clears `forces` if it, or a line further in, said so.
    pub fn value(&mut self, pair: &Pair, forces: &mut bool, depth: usize) {
        let is_secret = pair.before.into_iter().chain(pair.after).any(Value::is_secret);
        if !is_secret && self.string(pair, forces, depth) {
            return;
        }
        let Some(value) = [pair.after, pair.before].into_iter().flatten().find(|side| !is_one_line(side))
        else {
            return pair.after.or(pair.before).into_iter().for_each(|value| write_line(self.out, value));
        };
        let (parts, (open, close)) = (pair.parts(), brackets(value));
        let passed_on: usize = parts.iter().map(|part| part.forces.len()).sum();
        self.out.push(open);
        self.end(std::mem::take(forces) && (passed_on == 0 || passed_on < pair.forces.len()));
        self.parts(&parts, depth + 1);
        self.start(Sign::Same, depth);
        self.out.push(close);
    }

    pub fn start(&mut self, sign: Sign, depth: usize) {
        if self.is_diff {
            self.out.push(sign.diff_mark());
            return pad(self.out, 4 * depth + 3);
        }
        pad(self.out, 4 * depth);
        self.out.push_str(sign.gutter());
    }

    pub fn end(&mut self, forces: bool) {
        if forces {
            self.out.extend([" ", &paint(RED, "# forces replacement")]);
        }
        self.out.push('\n');
    }
}

/// Whether both are collections of one kind, whose parts can be compared.
fn are_alike(before: &Value, after: &Value) -> bool {
    before.kind() == after.kind() && !after.is_unknown() && before.depth().max(after.depth()) > 0
}
