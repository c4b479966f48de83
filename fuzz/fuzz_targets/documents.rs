//! Whatever a guest returns as a document or a schema is refused, or survives being sent back.

#![no_main]

use cofferdam_model::{Document, Path, PathStep, Schema};

/// `a.0` is the first item under the key `a`.
fn paths(line: Option<&str>) -> Vec<Path> {
    let step = |text: &str| text.parse().map_or_else(|_| PathStep::Key(text.into()), PathStep::Index);
    let path = |text: &str| Path(text.split_terminator('.').map(step).collect());
    line.unwrap_or_default().split_terminator(',').map(path).collect()
}

// The lines are a document's JSON, a schema of inputs, and the document's unknown and secret paths.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.split('\n');
    let (json, shape) = (lines.next().unwrap_or_default(), lines.next().unwrap_or("{}"));
    let framed = format!(r#"{{"version": 1, "inputs": {shape}, "outputs": {{}}}}"#);
    let schemas = [Schema::from_json(json), Schema::from_json(&framed)];
    let (unknown, secret) = (paths(lines.next()), paths(lines.next()));
    let Ok(value) = (Document { json: json.into(), unknown, secret, assets: Vec::new() }).decode() else {
        return;
    };

    let sent = Document::encode(&value);
    let again = Document::encode(&sent.clone().decode().expect("the host's own document"));
    assert_eq!((sent.json, sent.unknown, sent.secret), (again.json, again.unknown, again.secret));

    for schema in schemas.into_iter().flatten() {
        assert!(schema.inputs.mark_secrets(&value).contains_secret() || !value.contains_secret());
        if let Err(failures) = schema.inputs.conform(&value) {
            assert!(!failures.is_empty());
        }
        schema.inputs.unknown();
    }
});
