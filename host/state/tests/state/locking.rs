use std::fs;
use std::time::Duration;

use cofferdam_model::Store;
use cofferdam_state::LocalState;

use crate::fixture::*;

#[tokio::test]
async fn the_lock_names_its_holder_and_lasts_until_the_journal_closes() {
    let stack = Stack::new();
    let journal = stack.journal().await;
    let refusal = stack.local.lock("destroy", Duration::from_millis(30)).await.err().unwrap();
    assert!(refusal.summary.contains(&format!("`apply` (process {}", std::process::id())), "{refusal}");
    assert!(refusal.summary.contains("since 20"));
    let other_stage = LocalState::new(stack.folder.path(), "prod").unwrap();
    other_stage.lock("apply", Duration::ZERO).await.unwrap();
    let (lock, closed) = tokio::join!(stack.local.lock("destroy", Duration::from_secs(60)), journal.close());
    assert!(lock.is_ok() && closed.is_ok());
}

#[tokio::test]
async fn a_holder_that_lost_its_lock_cannot_write() {
    let stack = Stack::new();
    stack.write([put(1, "a")]).await;
    let stale = stack.journal().await;
    fs::remove_file(stack.path("default.lock")).unwrap();
    stack.write([put(2, "b")]).await;
    assert!(stale.append(vec![put(3, "c")]).await.is_err());
    assert_eq!(stack.read().unwrap().records.len(), 2);
}

#[test]
fn a_stage_name_cannot_be_a_path() {
    for stage in ["", "..", "a/b", "a.db", "-a", "Prod", "é", &"a".repeat(64)] {
        assert!(LocalState::new("stack".as_ref(), stage).is_err(), "{stage}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn links_are_refused() {
    let (stack, elsewhere) = (Stack::new(), tempfile::tempdir().unwrap());
    let folder = stack.folder.path().join(".cofferdam");
    std::os::unix::fs::symlink(elsewhere.path(), &folder).unwrap();
    assert!(LocalState::new(stack.folder.path(), "default").unwrap_err().summary.ends_with("is a link"));
    fs::remove_file(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(elsewhere.path().join("file"), stack.path("default.lock")).unwrap();
    assert!(stack.local.lock("apply", Duration::ZERO).await.is_err());
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn state_and_key_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let stack = Stack::new();
    let journal = stack.journal().await;
    for number in 0..2 {
        journal.append(vec![put(number, secret("hunter2"))]).await.unwrap();
    }
    for path in [stack.path(""), stack.path("default.db"), stack.path("default.db-wal"), stack.key_file()] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o77, 0, "{path:?}");
    }
    assert_eq!(stack.files()[".gitignore"], b"*\n");
}
