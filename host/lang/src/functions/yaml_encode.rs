//! Writing YAML as Terraform does, byte for byte, so that switching changes no deployed text.

use cofferdam_model::{Data, Kind, Value};

use super::{Call, Function, Returned, Stop, WHOLE_VALUE, function};

pub(super) const FUNCTIONS: &[Function] = &[function("yamlencode", &[WHOLE_VALUE], Kind::String, yamlencode)];

/// A quoted string is folded at the first space past this column.
const WIDTH: usize = 80;
/// A longer key is written after `?`.
const LONGEST_SIMPLE_KEY: usize = 128;
const INDENT: usize = 2;

fn yamlencode(call: &mut Call, args: &[Value]) -> Returned {
    if args[0].contains_asset() {
        return Err(Stop::because("an asset cannot be written as YAML"));
    }
    let mut writer = Writer { call, out: String::new(), column: 0 };
    let is_collection = matches!(args[0].kind(), Kind::List | Kind::Set | Kind::Map);
    writer.value(&args[0], if is_collection { 0 } else { INDENT })?;
    writer.start_line(0)?;
    if !is_collection && args[0].kind() != Kind::String {
        writer.out += "...\n";
    }
    Ok(writer.out.into())
}

struct Writer<'w, 'a> {
    call: &'w mut Call<'a>,
    out: String,
    column: usize,
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn suits_a_block(text: &str) -> bool {
    let has_space_at_line_end = text.split(is_break).any(|line| line.ends_with(' '));
    text.contains('\n') && text.chars().all(is_printable) && !has_space_at_line_end
}

impl Writer<'_, '_> {
    fn put(&mut self, text: &str) {
        self.out += text;
        self.column += text.chars().count();
    }

    /// Moves to `indent`, on a new line if this one is already past it.
    fn start_line(&mut self, indent: usize) -> Returned<()> {
        self.call.reserve_text(self.out.len())?;
        if self.column > indent {
            self.out.push('\n');
            self.column = 0;
        }
        self.put(&" ".repeat(indent - self.column));
        Ok(())
    }

    fn value(&mut self, value: &Value, indent: usize) -> Returned<()> {
        match value.data() {
            Data::String(text) => self.string(text, indent)?,
            Data::List(items) | Data::Set(items) if !items.is_empty() => {
                for item in items.iter() {
                    self.start_line(indent)?;
                    self.put("- ");
                    self.value(item, indent + INDENT)?;
                }
            }
            Data::Map(map) if !map.is_empty() => {
                map.iter().try_for_each(|(key, value)| self.entry(key, value, indent))?;
            }
            Data::Number(number) => self.put(&number.to_string()),
            _ => self.put(&value.revealed_json()),
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Returned<()> {
        self.start_line(indent)?;
        if key.len() > LONGEST_SIMPLE_KEY || key.contains(is_break) {
            self.put("? ");
            self.string(key, indent + INDENT)?;
            self.start_line(indent)?;
            self.put(": ");
            return self.value(value, indent + INDENT);
        }
        self.quoted(key, None)?;
        let is_nested = value.parts().next().is_some();
        self.put(if is_nested { ":" } else { ": " });
        self.value(value, if is_nested && value.kind() != Kind::Map { indent } else { indent + INDENT })
    }

    fn string(&mut self, text: &str, indent: usize) -> Returned<()> {
        if !suits_a_block(text) {
            return self.quoted(text, Some(indent));
        }
        self.put(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.put(match text.strip_suffix(is_break) {
            None => "-\n",
            Some(before) if before.is_empty() || before.ends_with(is_break) => "+\n",
            Some(_) => "\n",
        });
        self.column = 0;
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.start_line(indent)?;
            }
            self.put(line);
            if line.ends_with(is_break) {
                self.column = 0;
            }
        }
        Ok(())
    }

    fn quoted(&mut self, text: &str, fold_to: Option<usize>) -> Returned<()> {
        self.put("\"");
        for (at, c) in text.char_indices() {
            self.call.reserve_text(self.out.len())?;
            let can_fold = c == ' ' && self.column > WIDTH && at > 0 && at + 1 < text.len();
            if let Some(indent) = fold_to.filter(|_| can_fold && !text[..at].ends_with(' ')) {
                self.start_line(indent)?;
                self.put(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
            } else if is_printable(c) && !is_break(c) && c != '"' && c != '\\' {
                self.put(c.encode_utf8(&mut [0; 4]));
            } else {
                self.put(&escape(c));
            }
        }
        self.put("\"");
        Ok(())
    }
}

fn escape(c: char) -> String {
    let special = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}".chars();
    match (special.zip("0abtnvfre\"\\NLP".chars()).find(|(special, _)| *special == c), c as u32) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (_, code @ ..=0xff) => format!("\\x{code:02X}"),
        (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
}
