//! How servers read a request's target, written without the gate's code. The fuzzer uses it too.

/// The grant that [`assert_granted`] spells out by hand.
pub const PATHS: &str = r#"paths = ["/teams/**", "/users/*/keys", "/version", "/**/tags/*"]"#;

/// Panics if any kind of server would take `target` for something outside [`PATHS`].
pub fn assert_granted(target: &str) {
    assert!(target.starts_with('/') && target.bytes().all(|byte| byte.is_ascii_graphic()), "{target:?}");
    let mut path = target.split(['?', '#']).next().unwrap().as_bytes().to_vec();
    // Each proxy on the way may decode once more.
    for _ in 0..4 {
        path = decoded(&path);
        for drops_parameters in [false, true] {
            let segments = resolved(&path, drops_parameters);
            let granted = matches!(
                segments[..],
                [b"teams", ..] | [b"users", _, b"keys"] | [b"version"] | [.., b"tags", _]
            );
            assert!(granted, "{target} can be read as /{}", segments.join(&b'/').escape_ascii());
        }
    }
}

fn decoded(mut rest: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match rest {
            [] => return bytes,
            [b'%', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'%', 1), |(high, low)| ((high * 16 + low) as u8, 3))
            }
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// C ends a string at NUL, Windows takes backslashes, and servlet containers drop `;parameters`.
fn resolved(path: &[u8], drops_parameters: bool) -> Vec<&[u8]> {
    let mut segments = Vec::new();
    for segment in path.split(|byte| *byte == 0).next().unwrap().split(|byte| b"/\\".contains(byte)) {
        let segment = segment.split(|byte| drops_parameters && *byte == b';').next().unwrap();
        match segment.trim_ascii_end() {
            b".." => _ = segments.pop(),
            b"." => {}
            _ if segment.is_empty() => {}
            _ => segments.push(segment),
        }
    }
    segments
}
