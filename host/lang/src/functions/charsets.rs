//! Text in encodings other than UTF-8, carried as Base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::{Kind, Value};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252, mem};

use super::encodings::from_base64;
use super::{Call, Function, Returned, Stop, TEXT, function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("textencodebase64", &[TEXT, TEXT], Kind::String, encode),
    function("textdecodebase64", &[TEXT, TEXT], Kind::String, decode),
];

/// encoding_rs reads names as browsers do, which is not what IANA means by the first three.
enum Charset {
    Ascii,
    Latin1,
    /// Big-endian, unless a byte-order mark says otherwise.
    Utf16,
    Other(&'static Encoding),
}

fn charset(args: &[Value]) -> Returned<Charset> {
    let name = text(&args[1]).trim().to_ascii_lowercase();
    let encoding = Encoding::for_label_no_replacement(name.as_bytes());
    Ok(match encoding.ok_or_else(|| Stop::quoting(1, "the encoding is not supported", &name))? {
        _ if name == "utf-16" => Charset::Utf16,
        _ if name.contains("ascii") || name.starts_with("ansi") => Charset::Ascii,
        encoding if encoding == WINDOWS_1252 && !name.contains("1252") => Charset::Latin1,
        encoding => Charset::Other(encoding),
    })
}

fn encode(_: &mut Call, args: &[Value]) -> Returned {
    let plain = text(&args[0]);
    let units = plain.encode_utf16();
    let bytes: Option<Vec<u8>> = match charset(args)? {
        Charset::Ascii => plain.is_ascii().then(|| plain.into()),
        Charset::Latin1 => plain.chars().map(|c| u8::try_from(c).ok()).collect(),
        Charset::Utf16 => Some([0xfeff].into_iter().chain(units).flat_map(u16::to_be_bytes).collect()),
        Charset::Other(encoding) if encoding == UTF_16BE => Some(units.flat_map(u16::to_be_bytes).collect()),
        Charset::Other(encoding) if encoding == UTF_16LE => Some(units.flat_map(u16::to_le_bytes).collect()),
        Charset::Other(encoding) => {
            let (bytes, _, unmappable) = encoding.encode(plain);
            (!unmappable).then(|| bytes.into())
        }
    };
    let bytes = bytes.ok_or_else(|| Stop::argument(0, "the text has a character that the encoding lacks"))?;
    Ok(STANDARD.encode(bytes).into())
}

fn decode(_: &mut Call, args: &[Value]) -> Returned {
    let bytes = from_base64(&args[0])?;
    let plain = match charset(args)? {
        Charset::Ascii => bytes.is_ascii().then(|| mem::decode_latin1(&bytes)),
        Charset::Latin1 => Some(mem::decode_latin1(&bytes)),
        Charset::Utf16 => {
            let (plain, _, malformed) = UTF_16BE.decode(&bytes);
            (!malformed).then_some(plain)
        }
        Charset::Other(encoding) => encoding.decode_without_bom_handling_and_without_replacement(&bytes),
    };
    plain
        .map(|plain| Value::from(&*plain))
        .ok_or_else(|| Stop::argument(0, "the bytes are not in that encoding"))
}
