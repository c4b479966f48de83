//! JSON, Base64, gzip and URL escapes.

use std::fmt::Write as _;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::{Kind, Value};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};

use super::{Call, Function, Returned, Stop, TEXT, WHOLE_VALUE, function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("jsonencode", &[WHOLE_VALUE], Kind::String, jsonencode),
    function("jsondecode", &[TEXT], Kind::Any, jsondecode),
    function("base64encode", &[TEXT], Kind::String, |_, args| Ok(STANDARD.encode(text(&args[0])).into())),
    function("base64decode", &[TEXT], Kind::String, |_, args| utf8(from_base64(&args[0])?)),
    function("base64gzip", &[TEXT], Kind::String, base64gzip),
    function("base64gunzip", &[TEXT], Kind::String, base64gunzip),
    function("urldecode", &[TEXT], Kind::String, urldecode),
    function("urlencode", &[TEXT], Kind::String, urlencode),
];

/// Setting up gzip takes about as long as this many steps.
const STEPS_TO_START_GZIP: usize = 1000;
/// What Terraform writes as `\uXXXX`, so that JSON is safe inside HTML.
const ESCAPED_IN_JSON: [char; 5] = ['<', '>', '&', '\u{2028}', '\u{2029}'];
/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

/// JSON as Terraform writes it, byte for byte, so that hashes of it agree.
pub(super) fn to_json(call: &mut Call, value: &Value) -> Returned<String> {
    if value.contains_asset() {
        return Err(Stop::because("an asset cannot be written as JSON"));
    }
    let plain = value.revealed_json();
    let escapes = plain.matches(ESCAPED_IN_JSON).count();
    if escapes == 0 {
        return Ok(plain);
    }
    call.reserve_text(plain.len() + escapes * ESCAPE_BYTES)?;
    Ok(plain.chars().fold(String::new(), |mut json, c| {
        if ESCAPED_IN_JSON.contains(&c) {
            let _ = write!(json, "\\u{:04x}", c as u32);
        } else {
            json.push(c);
        }
        json
    }))
}

fn jsonencode(call: &mut Call, args: &[Value]) -> Returned {
    to_json(call, &args[0]).map(Value::from)
}

fn jsondecode(call: &mut Call, args: &[Value]) -> Returned {
    let json = text(&args[0]);
    call.reserve_values(json.bytes().filter(|byte| b",[{".contains(byte)).count())?;
    Value::from_json(json).map_err(|error| Stop::quoting(0, "the text is not JSON", error))
}

pub(super) fn from_base64(argument: &Value) -> Returned<Vec<u8>> {
    let bytes = STANDARD.decode(text(argument).replace(['\r', '\n'], ""));
    bytes.map_err(|_| Stop::argument(0, "the text is not Base64"))
}

fn utf8(bytes: Vec<u8>) -> Returned {
    String::from_utf8(bytes)
        .map(Value::from)
        .map_err(|_| Stop::argument(0, "the decoded bytes are not UTF-8"))
}

fn base64gzip(call: &mut Call, args: &[Value]) -> Returned {
    let (plain, mut packed) = (text(&args[0]).as_bytes(), Vec::new());
    call.budget.spend(STEPS_TO_START_GZIP + plain.len())?;
    GzEncoder::new(plain, Compression::default())
        .read_to_end(&mut packed)
        .map_err(|_| Stop::because("the text cannot be compressed"))?;
    Ok(STANDARD.encode(packed).into())
}

fn base64gunzip(call: &mut Call, args: &[Value]) -> Returned {
    let (packed, mut plain) = (from_base64(&args[0])?, Vec::new());
    call.budget.spend(STEPS_TO_START_GZIP + packed.len())?;
    let read =
        MultiGzDecoder::new(&packed[..]).take(call.budget.weight_limit() as u64 + 1).read_to_end(&mut plain);
    call.budget.spend_bytes(plain.len())?;
    call.reserve_text(plain.len())?;
    read.map_err(|_| Stop::argument(0, "the decoded bytes are not gzip"))?;
    utf8(plain)
}

fn urldecode(_: &mut Call, args: &[Value]) -> Returned {
    let escaped = text(&args[0]).replace('+', " ");
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !escaped.split('%').skip(1).all(is_escape) {
        return Err(Stop::argument(0, "a `%` is not followed by two hexadecimal digits"));
    }
    utf8(percent_encoding::percent_decode_str(&escaped).collect())
}

fn urlencode(_: &mut Call, args: &[Value]) -> Returned {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    Ok(percent_encoding::utf8_percent_encode(text(&args[0]), ESCAPED).to_string().replace(' ', "+").into())
}
