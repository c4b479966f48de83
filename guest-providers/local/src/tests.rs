use std::fs;

use cofferdam_sdk::testing::{Harness, with_secret};
use cofferdam_sdk::{Asset, Change, Document, path};
use serde_json::json;
use tempfile::TempDir;

use crate::Local;

/// A provider, its granted folder, and a path in a subfolder that does not exist yet.
fn setup() -> (Harness<Local>, TempDir, String) {
    let folder = TempDir::new().unwrap();
    let local = Harness::new("local_file", json!({})).unwrap();
    local.script.borrow_mut().directories.push(folder.path().display().to_string());
    let file = format!("{}/sub/file", folder.path().display());
    (local, folder, file)
}

#[test]
fn drift_is_seen_and_corrected() {
    let (local, folder, file) = setup();
    let inputs = json!({"path": file, "content": "one"});
    let made = local.apply(None, inputs.clone()).unwrap();
    assert_eq!(local.refresh(&made).unwrap().unwrap().inputs, made.inputs);
    fs::write(&file, [0xff]).unwrap();
    let drifted = local.refresh(&made).unwrap().unwrap();
    assert_eq!(
        local.plan(Some(&drifted), inputs.clone()).unwrap().change,
        Change::Update(vec![path(&["content"])])
    );
    local.apply(Some(&drifted), inputs).unwrap();
    assert_eq!(local.data("local_file", json!({"path": file})).unwrap()["content"], "one");
    local.delete(&made).and_then(|_| local.delete(&made)).unwrap();
    assert!(local.refresh(&made).unwrap().is_none());
    assert_eq!(fs::read_dir(folder.path().join("sub")).unwrap().count(), 0);
}

#[test]
fn a_create_never_overwrites() {
    let (local, _folder, file) = setup();
    local.apply(None, json!({"path": file, "content": "theirs"})).unwrap();
    let ours = json!({"path": file, "content": "ours"});
    assert!(local.find(ours.clone()).unwrap().is_some());
    assert!(local.apply(None, ours).unwrap_err().message.contains("already exists"));
    assert_eq!(fs::read_to_string(file).unwrap(), "theirs");
}

#[test]
fn an_ungranted_path_is_not_absent() {
    let failure = setup().0.find(json!({"path": "./out/a", "content": ""})).unwrap_err();
    assert!(failure.message.contains(r#"dir "out" { write = true }"#));
}

#[test]
fn a_secret_asset_is_written_and_its_hash_hidden() {
    let (local, _folder, file) = setup();
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    local.script.borrow_mut().assets.insert(sha256.into(), b"abc".into());
    let mut inputs: Document = with_secret(json!({"path": file, "content": null}), &["content"]);
    inputs.assets.insert(path(&["content"]), Asset { sha256: sha256.into(), size: 3 });
    let planned = local.plan(None, inputs.clone()).unwrap();
    let made = local.apply(None, inputs).unwrap();
    let read = local.refresh(&made).unwrap().unwrap();
    assert_eq!(read.inputs, made.inputs);
    for outputs in [planned.outputs, made.outputs, read.outputs] {
        assert_eq!(outputs.secret, [path(&["content_sha256"])].into());
    }
}

#[test]
fn a_write_that_was_cut_off_is_finished_or_removed() {
    for (placed, destroy) in [(false, true), (true, true), (false, false), (true, false)] {
        let (local, folder, file) = setup();
        let (sub, inputs) = (folder.path().join("sub"), json!({"path": file, "content": "half"}));
        fs::create_dir(&sub).unwrap();
        fs::write(sub.join(format!(".cofferdam-{}.tmp", local.subject.instance_id)), "ha").unwrap();
        if placed {
            fs::write(&file, "theirs").unwrap();
            assert_eq!(local.find(inputs.clone()).unwrap().unwrap().marker, None);
            fs::write(&file, "half").unwrap();
        }
        let found = local.find(inputs.clone()).unwrap().unwrap();
        assert_eq!(found.marker.as_ref(), Some(&local.subject.marker));
        let found = local.refresh(&found).unwrap().unwrap();
        if destroy {
            local.delete(&found).unwrap();
        } else {
            assert_ne!(local.plan(Some(&found), inputs.clone()).unwrap().change, Change::Same);
            local.apply(Some(&found), inputs).unwrap();
            assert_eq!(fs::read_to_string(file).unwrap(), "half");
        }
        assert_eq!(fs::read_dir(sub).unwrap().count(), usize::from(!destroy));
    }
}

#[test]
fn an_import_compares_the_content_without_reading_it_out() {
    let (local, _folder, file) = setup();
    let inputs = |content| json!({"path": file, "content": content});
    local.apply(None, inputs("hunter2")).unwrap();
    let found = local.import(&file).unwrap().unwrap();
    assert!(!found.inputs.json.to_string().contains("hunter2"));
    assert_eq!(local.plan(Some(&found), inputs("hunter2")).unwrap().change, Change::Same);
    assert_ne!(local.plan(Some(&found), inputs("other")).unwrap().change, Change::Same);

    // What `ignore_changes = [content]` asks for when the path is spelt anew.
    let respelt = json!({"path": file.replace("/sub/", "/sub/./"), "content": found.inputs.json["content"]});
    local.apply(Some(&found), respelt).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "hunter2");
}
