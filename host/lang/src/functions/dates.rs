//! Timestamps, which are RFC 3339 text.

use cofferdam_model::{Kind, Value};
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::{Call, Function, Returned, Stop, TEXT, function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("formatdate", &[TEXT, TEXT], Kind::String, |call, args| {
        call.budget.spend(text(&args[0]).len())?;
        moment(args, 1)?.format(text(&args[0])).map(Value::from)
    }),
    function("timeadd", &[TEXT, TEXT], Kind::String, timeadd),
    function("timecmp", &[TEXT, TEXT], Kind::Number, |_, args| {
        Ok((moment(args, 0)?.instant().cmp(&moment(args, 1)?.instant()) as i64).into())
    }),
];

const RFC_3339: &str = "YYYY-MM-DD'T'hh:mm:ssZ";

pub(super) struct Moment {
    pub local: DateTime,
    /// Minutes ahead of UTC.
    pub offset: i32,
}

fn moment(args: &[Value], position: usize) -> Returned<Moment> {
    Moment::parse(text(&args[position]))
        .ok_or_else(|| Stop::argument(position, r#"expected a timestamp such as "2030-01-31T12:00:00Z""#))
}

/// Whether the text is `shape`, with a digit for each `0`.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(shape.bytes())
}

impl Moment {
    /// jiff accepts much of ISO 8601 besides, so the shape is checked first.
    fn parse(text: &str) -> Option<Self> {
        let (clock, rest) = text.split_at_checked(19)?;
        let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let has_fraction =
            fraction.strip_prefix('.').is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_digit()));
        if !has_shape(clock, "0000-00-00T00:00:00")
            || clock.ends_with("60")
            || !(fraction.is_empty() || has_fraction)
        {
            return None;
        }
        let offset = match zone.split_at(1) {
            ("Z", "") => 0,
            (sign @ ("+" | "-"), size) if has_shape(size, "00:00") && size < "24" && &size[3..] < "60" => {
                let minutes = size[..2].parse::<i32>().ok()? * 60 + size[3..].parse::<i32>().ok()?;
                if sign == "-" { -minutes } else { minutes }
            }
            _ => return None,
        };
        let to_nanoseconds = &text[..clock.len() + fraction.len().min(10)];
        Some(Moment { local: to_nanoseconds.parse().ok()?, offset })
    }

    fn instant(&self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset.into())
    }

    pub fn rfc_3339(&self) -> Returned<String> {
        self.format(RFC_3339)
    }

    fn format(&self, mut rest: &str) -> Returned<String> {
        let mut out = String::new();
        while let Some(first) = rest.chars().next() {
            let used = if rest.starts_with("''") {
                out.push('\'');
                2
            } else if first == '\'' {
                quoted(rest, &mut out).ok_or_else(|| Stop::argument(0, "the format has an unclosed `'`"))?
            } else if first.is_ascii_alphabetic() {
                let verb = &rest[..rest.find(|c| c != first).unwrap_or(rest.len())];
                let problem = "the format has letters that are neither a verb nor between `'`";
                out += &self.field(verb).ok_or_else(|| Stop::quoting(0, problem, verb))?;
                verb.len()
            } else {
                out.push(first);
                first.len_utf8()
            };
            rest = &rest[used..];
        }
        Ok(out)
    }

    fn field(&self, verb: &str) -> Option<String> {
        let (time, width) = (self.local, verb.len());
        let number = |number: i8| format!("{number:0width$}");
        let named = |pattern: &str| time.strftime(pattern).to_string();
        let (sign, size) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        Some(match verb {
            "YYYY" => format!("{:04}", time.year()),
            "YY" => format!("{:02}", time.year() % 100),
            "MMMM" => named("%B"),
            "MMM" => named("%b"),
            "M" | "MM" => number(time.month()),
            "D" | "DD" => number(time.day()),
            "EEEE" => named("%A"),
            "EEE" => named("%a"),
            "h" | "hh" => number(time.hour()),
            "H" | "HH" => number((time.hour() + 11) % 12 + 1),
            "AA" => named("%p"),
            "aa" => named("%P"),
            "m" | "mm" => number(time.minute()),
            "s" | "ss" => number(time.second()),
            "Z" if size == 0 => "Z".into(),
            "ZZZ" if size == 0 => "UTC".into(),
            "ZZZ" | "ZZZZ" => format!("{sign}{:02}{:02}", size / 60, size % 60),
            "Z" | "ZZZZZ" => format!("{sign}{:02}:{:02}", size / 60, size % 60),
            _ => return None,
        })
    }
}

/// Copies the quoted text at the start of a format, in which `''` is a quote, and gives its length.
fn quoted(format: &str, out: &mut String) -> Option<usize> {
    let mut rest = &format[1..];
    loop {
        let (literal, after) = rest.split_once('\'')?;
        *out += literal;
        let Some(after) = after.strip_prefix('\'') else {
            return Some(format.len() - after.len());
        };
        out.push('\'');
        rest = after;
    }
}

/// Unlike a timeout, this has a sign, is exact, and may be as long as 292 years.
fn nanoseconds(written: &str) -> Option<i64> {
    let mut rest = written.strip_prefix(['+', '-']).unwrap_or(written);
    if rest == "0" {
        return Some(0);
    }
    let (is_numeric, mut total) = (|c: char| c.is_ascii_digit() || c == '.', 0i128);
    loop {
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let scale: i128 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let scaled = [whole, fraction].concat().parse::<i128>().ok()?.checked_mul(scale)?;
        total = total.checked_add(scaled / 10i128.checked_pow(fraction.len().try_into().ok()?)?)?;
        rest = after;
        if rest.is_empty() {
            return (if written.starts_with('-') { -total } else { total }).try_into().ok();
        }
    }
}

fn timeadd(_: &mut Call, args: &[Value]) -> Returned {
    let start = moment(args, 0)?;
    let duration = nanoseconds(text(&args[1])).ok_or_else(|| {
        Stop::argument(1, r#"expected a duration such as "-1h30m", in h, m, s, ms, us or ns"#)
    })?;
    let local = start.local.checked_add(SignedDuration::from_nanos(duration)).ok();
    let local = local.filter(|time| time.year() >= 0);
    let local = local.ok_or_else(|| Stop::because("the result is outside the years 0 to 9999"))?;
    Moment { local, ..start }.rfc_3339().map(Value::from)
}
