//! JSON, Base64, URL escapes and hashes.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::{Kind, Value};
use sha2::{Digest, Sha256, Sha512};

use super::{Call, Function, Returned, Stop, TEXT, WHOLE_VALUE, function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("jsonencode", &[WHOLE_VALUE], Kind::String, jsonencode),
    function("jsondecode", &[TEXT], Kind::Any, jsondecode),
    function("base64encode", &[TEXT], Kind::String, |_, args| Ok(STANDARD.encode(text(&args[0])).into())),
    function("base64decode", &[TEXT], Kind::String, base64decode),
    function("urlencode", &[TEXT], Kind::String, urlencode),
    function("sha256", &[TEXT], Kind::String, |_, args| {
        Ok(hex::encode(Sha256::digest(text(&args[0]))).into())
    }),
    function("sha512", &[TEXT], Kind::String, |_, args| {
        Ok(hex::encode(Sha512::digest(text(&args[0]))).into())
    }),
    function("base64sha256", &[TEXT], Kind::String, |_, args| {
        Ok(STANDARD.encode(Sha256::digest(text(&args[0]))).into())
    }),
];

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

fn base64decode(_: &mut Call, args: &[Value]) -> Returned {
    let bytes = STANDARD.decode(text(&args[0]).replace(['\r', '\n'], ""));
    let bytes = bytes.map_err(|_| Stop::argument(0, "the text is not Base64"))?;
    String::from_utf8(bytes)
        .map(Value::from)
        .map_err(|_| Stop::argument(0, "the decoded bytes are not UTF-8"))
}

fn urlencode(_: &mut Call, args: &[Value]) -> Returned {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
    Ok(percent_encoding::utf8_percent_encode(text(&args[0]), ESCAPED).to_string().replace(' ', "+").into())
}
