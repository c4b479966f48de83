//! `format` and `formatlist`.

use cofferdam_model::{Kind, Number, Value};
use unicode_segmentation::UnicodeSegmentation;

use super::encodings::to_json;
use super::{Call, Function, Returned, Stop, TEXT, WHOLE_VALUE, function, text};
use crate::convert;

/// Past the last digit that any float has, and within what Rust's formatter accepts.
const MOST_DECIMALS: usize = 1100;

pub(super) const FUNCTIONS: &[Function] = &[
    function("format", &[TEXT, WHOLE_VALUE], Kind::String, format).at_least(1),
    function("formatlist", &[TEXT, WHOLE_VALUE], Kind::List, formatlist).at_least(1),
];

/// One `%[flags][width][.precision][[argument]]letter`.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    argument: Option<usize>,
    letter: char,
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

impl<'a> Verb<'a> {
    /// Reads what follows a `%`, and gives what is left.
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (flags, mut rest) = text.split_at(text.find(|c| !"+-# 0".contains(c))?);
        let width = take_number(&mut rest).unwrap_or(0);
        let (mut precision, mut argument) = (None, None);
        if let Some(after) = rest.strip_prefix('.') {
            rest = after;
            precision = Some(take_number(&mut rest).unwrap_or(0));
        }
        if let Some(after) = rest.strip_prefix('[') {
            rest = after;
            argument = Some(take_number(&mut rest).filter(|position| *position > 0)?);
            rest = rest.strip_prefix(']')?;
        }
        let letter = rest.chars().next()?;
        Some((Verb { flags, width, precision, argument, letter }, &rest[letter.len_utf8()..]))
    }

    fn render(&self, call: &mut Call, value: &Value, position: usize) -> Returned<String> {
        let to = |kind| convert::primitive(value, kind).map_err(|problem| Stop::argument(position, problem));
        let body = match self.letter {
            'v' if self.flags.contains('#') || !convert::is_primitive(value.kind()) => to_json(call, value)?,
            'v' if value.kind() == Kind::Number => {
                return Verb { letter: 'g', precision: None, ..*self }.render(call, value, position);
            }
            'v' => text(&to(Kind::String)?).to_owned(),
            't' => to(Kind::Bool)?.revealed_json(),
            's' | 'q' => {
                let whole = to(Kind::String)?;
                let whole = text(&whole);
                let cut = self.precision.and_then(|length| whole.grapheme_indices(true).nth(length));
                let kept = cut.map_or(whole, |(end, _)| &whole[..end]);
                if self.letter == 'q' { to_json(call, &kept.into())? } else { kept.to_owned() }
            }
            'd' | 'b' | 'o' | 'x' | 'X' | 'f' | 'e' | 'E' | 'g' | 'G' => {
                let number = to(Kind::Number)?.as_number().and_then(|number| self.number(number));
                return number.ok_or_else(|| Stop::argument(position, "expected a whole number"));
            }
            other => {
                return Err(Stop::quoting(
                    0,
                    "the format has a verb that is not supported",
                    format!("%{other}"),
                ));
            }
        };
        Ok(self.pad("", &body))
    }

    fn number(&self, number: Number) -> Option<String> {
        let (size, decimals) = (number.as_f64().abs(), self.precision.unwrap_or(6).min(MOST_DECIMALS));
        let whole = number.as_i128().map(i128::unsigned_abs);
        let digits = match self.letter {
            'f' => format!("{size:.decimals$}"),
            'e' | 'E' => self.with_exponent(&format!("{size:.decimals$e}"))?,
            'g' | 'G' => self.compact(size, whole)?,
            letter => {
                let fewest = self.precision.map_or(0, |_| decimals);
                match letter {
                    'b' => format!("{:0fewest$b}", whole?),
                    'o' => format!("{:0fewest$o}", whole?),
                    'x' => format!("{:0fewest$x}", whole?),
                    'X' => format!("{:0fewest$X}", whole?),
                    _ => format!("{:0fewest$}", whole?),
                }
            }
        };
        let positive = ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or("");
        let sign = if number.as_f64() < 0.0 { "-" } else { positive };
        let bases = [('b', "0b"), ('o', "0"), ('x', "0x"), ('X', "0X")];
        let base = bases.into_iter().find(|(letter, _)| *letter == self.letter && self.flags.contains('#'));
        Some(self.pad(&[sign, base.map_or("", |(_, prefix)| prefix)].concat(), &digits))
    }

    /// Rewrites Rust's `1.5e3` as `1.5e+03`.
    fn with_exponent(&self, scientific: &str) -> Option<String> {
        let (mantissa, exponent) = scientific.split_once('e')?;
        let letter = if self.letter.is_ascii_uppercase() { 'E' } else { 'e' };
        Some(format!("{mantissa}{letter}{:+03}", exponent.parse::<i32>().ok()?))
    }

    /// `%g`: no trailing zeros, and an exponent only for a large or small number.
    fn compact(&self, size: f64, whole: Option<u128>) -> Option<String> {
        let digits = self.precision.map(|digits| digits.clamp(1, MOST_DECIMALS));
        let size = digits.map_or(Some(size), |digits| format!("{size:.*e}", digits - 1).parse().ok())?;
        let scientific = whole
            .filter(|_| digits.is_none())
            .map_or_else(|| format!("{size:e}"), |whole| format!("{whole:e}"));
        let exponent: i32 = scientific.split_once('e')?.1.parse().ok()?;
        if (-4..digits.unwrap_or(6) as i32).contains(&exponent) {
            Some(size.to_string())
        } else {
            self.with_exponent(&scientific)
        }
    }

    fn pad(&self, sign: &str, body: &str) -> String {
        let gap = self.width.saturating_sub(sign.len() + body.graphemes(true).take(self.width).count());
        match (self.flags.contains('-'), self.flags.contains('0')) {
            (true, _) => [sign, body, &" ".repeat(gap)].concat(),
            (_, true) => [sign, &"0".repeat(gap), body].concat(),
            _ => [&" ".repeat(gap), sign, body].concat(),
        }
    }
}

fn format(call: &mut Call, args: &[Value]) -> Returned {
    let (mut rest, mut out) = (text(&args[0]), String::new());
    let (mut next, mut last_used) = (1, 0);
    while let Some((before, after)) = rest.split_once('%') {
        out += before;
        let (verb, after) =
            Verb::parse(after).ok_or_else(|| Stop::argument(0, "the format has a malformed verb"))?;
        rest = after;
        if verb.letter == '%' {
            out.push('%');
            continue;
        }
        let position = verb.argument.unwrap_or(next);
        let value = args.get(position).ok_or_else(|| Stop::argument(0, "the format needs more arguments"))?;
        (next, last_used) = (position + 1, last_used.max(position));
        let longest = verb.width.max(value.weight());
        call.reserve_text(out.len().saturating_add(longest))?;
        call.budget.spend_bytes(longest)?;
        out += &verb.render(call, value, position)?;
    }
    if last_used + 1 < args.len() {
        return Err(Stop::argument(last_used + 1, "the format has no verb for this argument"));
    }
    Ok((out + rest).into())
}

fn formatlist(call: &mut Call, args: &[Value]) -> Returned {
    let mut lengths = args.iter().filter_map(|argument| argument.as_items().map(<[_]>::len));
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|other| other != length) {
        return Err(Stop::because("the lists must have the same length"));
    }
    let (mut lines, mut weight) = (Vec::new(), 0);
    for index in 0..length {
        call.budget.spend(args.len() + args[0].weight())?;
        let row: Vec<_> =
            args.iter().map(|argument| argument.at(index).unwrap_or_else(|| argument.clone())).collect();
        let line = format(call, &row)?;
        weight += line.weight();
        call.reserve_text(weight)?;
        lines.push(line);
    }
    Ok(Value::list(lines))
}
