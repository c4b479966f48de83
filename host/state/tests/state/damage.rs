use std::fs;

use cofferdam_state::Unseal;

use crate::fixture::*;

async fn sound() -> (Stack, Vec<u8>) {
    let stack = Stack::new();
    stack.write((0..4).map(|number| put(number, "needle".repeat(300)))).await;
    let bytes = fs::read(stack.path("default.db")).unwrap();
    (stack, bytes)
}

#[tokio::test]
async fn a_bad_file_is_refused_and_left_alone() {
    let (stack, bytes) = sound().await;
    let with = |offset: usize, byte: u8| [&bytes[..offset], &[byte], &bytes[offset + 1..]].concat();
    let in_a_row = bytes.windows(6).position(|window| window == b"needle").unwrap();
    for (bad, expected) in [
        (Vec::new(), "is damaged: the file is empty"),
        (bytes[..bytes.len() - 1].to_vec(), "is damaged"),
        (bytes[..bytes.len() - 4096].to_vec(), "is damaged"),
        (vec![b'x'; 4096], "is damaged"),
        (with(in_a_row, b'N'), "does not match its checksum"),
        (with(63, 2), "newer Cofferdam (format 2"),
        (with(68, 0), "not a Cofferdam state"),
    ] {
        fs::write(stack.path("default.db"), &bad).unwrap();
        let (before, lock) = (stack.files(), stack.lock().await);
        let error = lock.load(Unseal::Never).unwrap_err();
        assert!(error.summary.contains(expected), "{error}");
        assert!(lock.journal(ID, stack.keyring()).is_err());
        assert_eq!(stack.files(), before);
    }
}

#[tokio::test]
async fn a_flipped_bit_is_an_error_or_harmless() {
    let (stack, bytes) = sound().await;
    let expected = stack.read().unwrap();
    // The headers of the file and of each page, and a sample of the rest.
    for offset in (0..bytes.len()).filter(|offset| *offset < 112 || offset % 4096 < 14 || offset % 211 == 0) {
        let mut bad = bytes.clone();
        bad[offset] ^= 1;
        fs::write(stack.path("default.db"), bad).unwrap();
        assert!(stack.read().map_or(true, |state| state == expected), "{offset}");
    }
}

#[tokio::test]
async fn a_log_without_its_database_is_not_an_empty_state() {
    let stack = Stack::new();
    drop(stack.lock().await);
    fs::write(stack.path("default.db-wal"), "frames").unwrap();
    assert!(stack.local.read(Unseal::Never).unwrap_err().summary.contains("missing"));
}
