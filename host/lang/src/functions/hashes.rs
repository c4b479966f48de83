//! Hashes of text and of files.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::{Kind, Value};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::files::read;
use super::{Call, Function, Returned, Stop, TEXT, function, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("md5", &[TEXT], Kind::String, |_, args| in_hex::<Md5>(text(&args[0]))),
    function("sha1", &[TEXT], Kind::String, |_, args| in_hex::<Sha1>(text(&args[0]))),
    function("sha256", &[TEXT], Kind::String, |_, args| in_hex::<Sha256>(text(&args[0]))),
    function("sha512", &[TEXT], Kind::String, |_, args| in_hex::<Sha512>(text(&args[0]))),
    function("base64sha256", &[TEXT], Kind::String, |_, args| in_base64::<Sha256>(text(&args[0]))),
    function("base64sha512", &[TEXT], Kind::String, |_, args| in_base64::<Sha512>(text(&args[0]))),
    function("filemd5", &[TEXT], Kind::String, |call, args| in_hex::<Md5>(read(call, args)?)),
    function("filesha1", &[TEXT], Kind::String, |call, args| in_hex::<Sha1>(read(call, args)?)),
    function("filesha256", &[TEXT], Kind::String, |call, args| in_hex::<Sha256>(read(call, args)?)),
    function("filesha512", &[TEXT], Kind::String, |call, args| in_hex::<Sha512>(read(call, args)?)),
    function("filebase64sha256", &[TEXT], Kind::String, |call, args| in_base64::<Sha256>(read(call, args)?)),
    function("filebase64sha512", &[TEXT], Kind::String, |call, args| in_base64::<Sha512>(read(call, args)?)),
    function("uuidv5", &[TEXT, TEXT], Kind::String, uuidv5),
];

fn in_hex<D: Digest>(bytes: impl AsRef<[u8]>) -> Returned {
    Ok(hex::encode(D::digest(bytes)).into())
}

fn in_base64<D: Digest>(bytes: impl AsRef<[u8]>) -> Returned {
    Ok(STANDARD.encode(D::digest(bytes)).into())
}

/// As RFC 9562 defines it.
fn uuidv5(_: &mut Call, args: &[Value]) -> Returned {
    let namespace = match text(&args[0]) {
        "dns" => "6ba7b810-9dad-11d1-80b4-00c04fd430c8",
        "url" => "6ba7b811-9dad-11d1-80b4-00c04fd430c8",
        "oid" => "6ba7b812-9dad-11d1-80b4-00c04fd430c8",
        "x500" => "6ba7b814-9dad-11d1-80b4-00c04fd430c8",
        other => other.trim_start_matches("urn:uuid:").trim_matches(['{', '}']),
    };
    let mut id = [0; 16];
    hex::decode_to_slice(namespace.replace('-', ""), &mut id)
        .map_err(|_| Stop::argument(0, r#"the namespace must be "dns", "url", "oid", "x500" or a UUID"#))?;
    let mut hash = Sha1::new().chain_update(id).chain_update(text(&args[1])).finalize();
    hash[6] = hash[6] & 0x0f | 0x50;
    hash[8] = hash[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&hash[group])).join("-").into())
}
