//! Searching and replacing, by text or by regular expression.

use cofferdam_model::{Kind, Value};
use regex_lite::{Captures, Regex, RegexBuilder};

use super::{Call, Function, Returned, Stop, TEXT, function, text};

/// Bytes of compiled pattern. A search takes time in proportion to this.
const LARGEST_PATTERN: usize = 64 << 10;
/// Compiling a pattern takes about this many steps, and as many again for each of its bytes.
const STEPS_TO_COMPILE: usize = 10;
/// A search costs a step for this many pairs of a byte of pattern and a byte of text.
const PAIRS_PER_STEP: usize = 16;
/// About what a byte of pattern compiles to.
const STATE_BYTES: usize = 32;

pub(super) const FUNCTIONS: &[Function] = &[
    function("regex", &[TEXT, TEXT], Kind::Any, regex),
    function("regexall", &[TEXT, TEXT], Kind::List, |call, args| {
        found(call, args, usize::MAX).map(Value::list)
    }),
    function("replace", &[TEXT, TEXT, TEXT], Kind::String, replace),
];

fn compile(call: &mut Call, pattern: &str, position: usize) -> Returned<Regex> {
    call.budget.spend(STEPS_TO_COMPILE * (pattern.len() + 1))?;
    let built = RegexBuilder::new(pattern).size_limit(LARGEST_PATTERN).build();
    built.map_err(|error| Stop::quoting(position, "the regular expression is not valid", error))
}

/// About a pattern's length with its counted repeats written out, which is what a search pays for.
fn unrolled_length(call: &mut Call, pattern: &str) -> Returned<usize> {
    let mut length = pattern.len() + 1;
    while pattern.contains('{') && length * STATE_BYTES < LARGEST_PATTERN {
        call.budget.spend(STEPS_TO_COMPILE * length)?;
        if RegexBuilder::new(pattern).size_limit(length * STATE_BYTES).build().is_ok() {
            break;
        }
        length *= 2;
    }
    Ok(length)
}

/// Visits up to `most` matches. Each search may read all the remaining text, and pays for that first.
fn search(
    call: &mut Call,
    (regex, haystack, most): (&Regex, &str, usize),
    mut visit: impl FnMut(&mut Call, &Captures) -> Returned<()>,
) -> Returned<()> {
    let (mut matches, mut left) = (regex.captures_iter(haystack), haystack.len());
    let length = unrolled_length(call, regex.as_str())?;
    for _ in 0..most {
        call.budget.spend(1 + left.saturating_mul(length) / PAIRS_PER_STEP)?;
        let Some(captures) = matches.next() else {
            break;
        };
        left = haystack.len() - captures.get(0).map_or(0, |whole| whole.end());
        visit(call, &captures)?;
    }
    Ok(())
}

/// Each match as a string, or as a list of its groups, or as an object of its named groups.
fn found(call: &mut Call, args: &[Value], most: usize) -> Returned<Vec<Value>> {
    let regex = compile(call, text(&args[0]), 0)?;
    let (groups, names) = (regex.captures_len() - 1, regex.capture_names().flatten().collect::<Vec<_>>());
    if !names.is_empty() && names.len() != groups {
        return Err(Stop::argument(0, "either all groups must be named, or none"));
    }
    let mut results = Vec::new();
    search(call, (&regex, text(&args[1]), most), |call, captures| {
        call.reserve_values(groups + 1)?;
        call.reserve_text(captures[0].len().saturating_mul(groups))?;
        let parts =
            captures.iter().skip(1).map(|part| part.map_or(Value::null(), |part| part.as_str().into()));
        results.push(match (groups, names.len()) {
            (0, _) => captures[0].into(),
            (_, 0) => Value::list(parts),
            _ => Value::map(names.iter().copied().zip(parts)),
        });
        Ok(())
    })?;
    Ok(results)
}

fn regex(call: &mut Call, args: &[Value]) -> Returned {
    found(call, args, 1)?.pop().ok_or_else(|| Stop::because("the pattern does not match the text"))
}

fn replace(call: &mut Call, args: &[Value]) -> Returned {
    let (haystack, needle, replacement) = (text(&args[0]), text(&args[1]), text(&args[2]));
    let Some(pattern) = needle.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        call.reserve_text(haystack.matches(needle).count().saturating_mul(replacement.len()))?;
        return Ok(haystack.replace(needle, replacement).into());
    };
    let regex = compile(call, pattern, 1)?;
    let (mut out, mut copied, references) = (String::new(), 0, replacement.matches('$').count());
    search(call, (&regex, haystack, usize::MAX), |call, captures| {
        let span = captures.get(0).map_or(copied..copied, |whole| whole.range());
        let longest = replacement.len().saturating_add(span.len().saturating_mul(references));
        call.budget.spend_bytes(longest)?;
        call.reserve_text(out.len().saturating_add(longest))?;
        out += &haystack[copied..span.start];
        captures.expand(replacement, &mut out);
        copied = span.end;
        Ok(())
    })?;
    Ok((out + &haystack[copied..]).into())
}
