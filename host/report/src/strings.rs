//! Differences within a string: by structure if it is JSON, and by line if it has several.

use cofferdam_model::Value;

use crate::alignment::align;
use crate::difference::Lines;
use crate::escape;
use crate::pairing::Pair;
use crate::style::{DIM, Sign, paint};

/// Unchanged lines that stay in view on each side of a change.
const CONTEXT_LINES: usize = 2;
/// Indenting multiplies a document's size by its depth, so larger or deeper JSON is shown as text.
const LARGEST_JSON: usize = 1 << 20;
const DEEPEST_JSON: usize = 16;
/// A number with more digits might be rounded, which could hide a change.
const MOST_DIGITS: usize = 15;

impl Lines<'_> {
    /// False, with nothing written, unless these are strings that deserve more than one line.
    pub fn string(&mut self, pair: &Pair, forces: &mut bool, depth: usize) -> bool {
        let texts = [pair.before, pair.after].map(|side| side?.as_str());
        texts != [None, None] && (self.json(texts, forces, depth) || self.heredoc(texts, forces, depth))
    }

    fn json(&mut self, texts: [Option<&str>; 2], forces: &mut bool, depth: usize) -> bool {
        if self.is_in_json {
            return false;
        }
        let [before, after] = texts.map(|text| decode(text?));
        let is_decoded = [before.is_some(), after.is_some()] == texts.map(|text| text.is_some());
        // A change of spacing or of key order shows only in the text.
        let shows_change = before.as_ref().zip(after.as_ref()).is_none_or(|(before, after)| {
            before.kind() == after.kind() && (before != after || texts[0] == texts[1])
        });
        if is_decoded && shows_change {
            self.out.push_str("jsonencode(");
            self.is_in_json = true;
            self.value(&Pair::whole(before.as_ref(), after.as_ref(), &[]), forces, depth);
            self.is_in_json = false;
            self.out.push(')');
        }
        is_decoded && shows_change
    }

    fn heredoc(&mut self, texts: [Option<&str>; 2], forces: &mut bool, depth: usize) -> bool {
        if !texts.iter().flatten().any(|text| text.trim_end_matches('\n').contains('\n')) {
            return false;
        }
        self.out.push_str("<<-EOT");
        self.end(std::mem::take(forces));
        let [before, after] = texts.map(|text| text.unwrap_or("").split_inclusive('\n').collect::<Vec<_>>());
        let (mut rows, mut added) = (Vec::new(), Vec::new());
        for (old, new) in align(&before, &after) {
            match (old.map(|old| before[old]), new.map(|new| after[new])) {
                (Some(old), Some(new)) if old == new => {
                    rows.append(&mut added);
                    rows.push((Sign::Same, old));
                }
                (old, new) => {
                    rows.extend(old.map(|line| (Sign::Remove, line)));
                    added.extend(new.map(|line| (Sign::Add, line)));
                }
            }
        }
        rows.append(&mut added);
        let mut folded = 0;
        for (index, (sign, line)) in rows.iter().enumerate() {
            let near = &rows[index.saturating_sub(CONTEXT_LINES)..rows.len().min(index + CONTEXT_LINES + 1)];
            if !self.unfolded && near.iter().all(|(sign, _)| *sign == Sign::Same) {
                folded += 1;
                continue;
            }
            self.fold(std::mem::take(&mut folded), "line", depth + 1);
            self.start(*sign, depth + 1);
            self.out.push_str(&escape(line.strip_suffix('\n').unwrap_or(line)));
            if !line.ends_with('\n') && *sign != Sign::Same {
                self.out.push_str(&paint(DIM, " # (no newline)"));
            }
            self.out.push('\n');
        }
        self.fold(folded, "line", depth + 1);
        self.start(Sign::Same, depth);
        self.out.push_str("EOT");
        true
    }
}

/// The collection that the text spells, unless reading it would lose a repeated key or a digit.
fn decode(text: &str) -> Option<Value> {
    if text.len() > LARGEST_JSON || !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let value = Value::from_json(text).ok().filter(|value| (1..=DEEPEST_JSON).contains(&value.depth()))?;
    let (mut keys, mut digits, mut is_quoted, mut bytes) = (0, 0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'0'..=b'9' if digits == MOST_DIGITS => return None,
            b'0'..=b'9' => digits += 1,
            b'.' => {}
            _ => (keys, digits) = (keys + usize::from(byte == b':'), 0),
        }
    }
    (keys == count_keys(&value)).then_some(value)
}

fn count_keys(value: &Value) -> usize {
    value.as_map().map_or(0, |map| map.len()) + value.parts().map(|(_, part)| count_keys(part)).sum::<usize>()
}
