use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use cofferdam_lang::{BoundStack, Inputs, Stack};
use cofferdam_model::{Asset, Data, FileInfo, Limits, Loader, Purpose, Value, sha256_of};

use crate::driver::{drive, evaluate, load_within, messages};

const ENTRIES: &str = r#"{ "z/é.txt" = format("%200000s", "end"), a = fileasset("note.txt"), empty = "" }"#;

fn asset_in(value: &Value) -> Asset {
    let Data::Asset(asset) = value.data() else { panic!("{value:?} is no asset") };
    Asset::clone(asset)
}

/// What has been read when the stream ends, and how it ends.
fn stream(asset: &Asset) -> (Vec<u8>, io::Result<usize>) {
    let mut bytes = Vec::new();
    let result = asset.content.as_ref().unwrap().open().unwrap().read_to_end(&mut bytes);
    (bytes, result)
}

fn packed(entries: &str, format: &str) -> Cursor<Vec<u8>> {
    let asset = asset_in(&evaluate("", &format!("archive({entries}, \"{format}\")")).unwrap());
    let (bytes, result) = stream(&asset);
    result.unwrap();
    assert_eq!(sha256_of(&*bytes).unwrap(), (asset.sha256.to_string(), asset.size));
    Cursor::new(bytes)
}

#[test]
fn archives_unpack_to_their_entries() {
    let long = "n".repeat(150);
    let entries = format!("merge({ENTRIES}, {{ {long} = \"long\" }})");
    let expected =
        [("a", "hi\r\n"), ("empty", ""), (&long, "long"), ("z/é.txt", &(" ".repeat(199_997) + "end"))]
            .map(|(name, text)| (name.to_owned(), text.to_owned()));
    let untar = |bytes: &mut dyn Read| -> Vec<_> {
        let read = |entry: io::Result<tar::Entry<_>>| {
            let entry = entry.unwrap();
            (entry.path().unwrap().display().to_string(), io::read_to_string(entry).unwrap())
        };
        tar::Archive::new(bytes).entries().unwrap().map(read).collect()
    };
    assert!(untar(&mut packed(&entries, "tar")) == expected);
    assert!(untar(&mut flate2::read::GzDecoder::new(packed(&entries, "tar.gz"))) == expected);
    let mut zip = zip::ZipArchive::new(packed(&entries, "zip")).unwrap();
    assert_eq!(zip.len(), expected.len());
    for (name, text) in expected {
        assert!(io::read_to_string(zip.by_name(&name).unwrap()).unwrap() == text, "{name}");
    }
}

/// If a library's upgrade moves these, every user's archives show as changed.
#[test]
fn archives_have_the_same_bytes_everywhere() {
    let hashes =
        format!(r#"[for kind in ["zip", "tar", "tar.gz"] : substr(archive({ENTRIES}, kind).sha256, 0, 16)]"#);
    assert_eq!(
        evaluate("", &hashes).unwrap().revealed_json(),
        r#"["d2155434a3079677","91cc14193f6f3b3b","af0a6a4a1dc2fe6d"]"#
    );
}

#[test]
fn assets_compare_by_hash_and_carry_marks() {
    let declared = r#"resource "t_x" "a" {}"#;
    for expression in [
        r#"asset("hi\r\n") == fileasset("note.txt") && asset("a") != asset("b")"#,
        r#"asset("é").size == 2 && fileasset("./note.txt").sha256 == filesha256("note.txt")"#,
        r#"archive({ a = "x" }) == archive({ a = asset("x") }, "zip")"#,
    ] {
        assert_eq!(evaluate("", expression), Ok(true.into()), "{expression}");
    }
    assert!(evaluate("", r#"archive({ a = asset(sensitive("x")) }).sha256"#).unwrap().is_secret());
    assert!(evaluate(declared, "archive({ a = t_x.a.later }).size").unwrap().is_unknown());
    assert!(!evaluate("", r#"archive({ (sensitive("../hush")) = "" })"#).unwrap_err().contains("hush"));
}

#[test]
fn bad_arguments_are_refused() {
    let nested = "archive({ a = ".repeat(9) + "\"\"" + &" })".repeat(9);
    for (expression, expected) in [
        (r#"archive({ "../a" = "" })"#, "relative path"),
        (r#"archive({ "a/../../b" = "" })"#, "relative path"),
        (r#"archive({ "/etc/a" = "" })"#, "relative path"),
        (r#"archive({ "C:a" = "" })"#, "relative path"),
        (r#"archive({ "" = "" })"#, "relative path"),
        (r#"archive({ "..\\a" = "" })"#, "backslash"),
        (r#"archive({ a = "", "a/b" = "" })"#, "inside another"),
        (r#"archive({ (format("%5000s", "a")) = "" })"#, "too long"),
        (r#"archive({ for n in range(100001) : n => "" })"#, "too many entries"),
        (r#"archive({ a = { b = "" } })"#, "an asset or a string"),
        (r#"archive({}, "rar")"#, "\"tar.gz\""),
        (r#"fileasset("absent")"#, "absent"),
        (r#"asset("").hash"#, "`sha256` and `size`"),
        (&nested, "nested too deeply"),
    ] {
        let message = evaluate("", expression).unwrap_err();
        assert!(message.contains(expected), "{expression} gave {message}");
    }
}

#[test]
fn the_bytes_of_a_run_are_limited_whatever_they_compress_to() {
    let large = "x".repeat(600_000);
    for expression in [
        r#"[fileasset("a"), try(fileasset("b"), 1)]"#,
        r#"archive({ one = archive({ a = file("a") }) })"#,
        r#"filearchive(".")"#,
    ] {
        let text = format!("locals {{ it = {expression} }}");
        let limits = Limits { asset_bytes: 1 << 20, ..Limits::default() };
        let stack = load_within(limits, &[("main.stack.hcl", &text), ("a", &large), ("b", &large)]).unwrap();
        let errors = drive(&stack.bind(&Inputs::default()).unwrap(), Purpose::Run).errors;
        assert!(messages(&errors).contains("limit of 1 MiB"), "{expression}");
    }
}

/// A stack, and one other file that can be edited and counts its openings.
struct Watched {
    stack: String,
    file: Mutex<(&'static str, usize)>,
}

impl Loader for Watched {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        if path.ends_with("main.stack.hcl") {
            return Ok(Box::new(Cursor::new(self.stack.clone())));
        }
        let mut file = self.file.lock().unwrap();
        file.1 += 1;
        Ok(Box::new(Cursor::new(file.0)))
    }

    fn info(&self, _: &Path) -> io::Result<FileInfo> {
        Ok(FileInfo::File { size: self.file.lock().unwrap().0.len() as u64, executable: false })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileInfo)>> {
        let name = if folder == Path::new(".") { "main.stack.hcl" } else { "file" };
        Ok(vec![(name.into(), self.info(folder)?)])
    }
}

fn watched(stack: &str) -> (Arc<Watched>, BoundStack) {
    let files = Arc::new(Watched { stack: stack.into(), file: Mutex::new(("first", 0)) });
    (files.clone(), Stack::load(files, "prod").unwrap().bind(&Inputs::default()).unwrap())
}

#[test]
fn a_file_is_hashed_once_and_an_archive_packed_once_in_a_run() {
    let (files, stack) = watched(
        r#"resource "t_x" "a" {
          count  = 5
          file   = fileasset(count.index > 1 ? "src/file" : "./src/file")
          folder = filearchive(count.index > 1 ? "src" : "./src/")
          map    = archive({ file = fileasset("src/file") }, count.index > 1 ? "zip" : "zip")
        }"#,
    );
    for _ in 0..2 {
        assert_eq!(drive(&stack, Purpose::Run).declared.len(), 5);
    }
    assert_eq!(files.file.lock().unwrap().1, 2);
}

#[test]
fn a_file_that_changed_after_hashing_never_streams_in_full() {
    for expression in [r#"fileasset("src/file")"#, r#"filearchive("src")"#, r#"filearchive("src", "tar")"#] {
        for edited in ["FIRST", "firs", "first and more", ""] {
            let (files, stack) = watched(&format!("output \"it\" {{ value = {expression} }}"));
            let asset = asset_in(&drive(&stack, Purpose::Run).outputs["it"]);
            files.file.lock().unwrap().0 = edited;
            let (bytes, result) = stream(&asset);
            assert!(result.unwrap_err().to_string().contains("has changed"), "{expression} {edited}");
            assert!((bytes.len() as u64) < asset.size);
        }
    }
}
