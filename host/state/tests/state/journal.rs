use std::sync::Arc;

use cofferdam_model::*;
use cofferdam_state::Unseal;

use crate::fixture::*;

fn origin(address: &str) -> Origins {
    Origins::scope(address.parse().unwrap(), Fate::SETTLED)
}

#[tokio::test]
async fn any_entries_over_any_rounds_load_as_the_model_applies_them() {
    let (stack, mut expected, mut seed) = (Stack::new(), State::empty(ID), 1_u64);
    let mut random = |below: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % below
    };
    let (lock, keyring) = (stack.lock().await, stack.keyring());
    for _ in 0..12 {
        let journal = lock.journal(ID, keyring.clone()).unwrap();
        for _ in 0..100 {
            let number = u128::from(random(12));
            let value = Value::from("v".repeat(random(400) as usize)).secret_if(random(40) == 0);
            let entry = match random(8) {
                0 => intend(number, value),
                1 => Entry::Resolve(InstanceId(number)),
                2 => Entry::Remove(InstanceId(number)),
                3 => Entry::Release(InstanceId(number)),
                4 => Entry::Output(
                    format!("o{number}").into(),
                    (random(2) == 0).then_some(Guarded::Open(value)),
                ),
                _ => {
                    let mut record = record(number, value);
                    let source = origin(&format!("t.a[{}]", random(9)));
                    let after = source.with(&origin("module.m")).order_only();
                    record.header.edges = Edges { inputs: vec![(Path::key("input"), source)], after };
                    record.status = [Status::HalfMade, Status::Retired(3)][random(2) as usize];
                    Entry::Put(Arc::new(record))
                }
            };
            expected.apply(entry.clone());
            drop(journal.append(vec![entry]));
        }
        journal.close().await.unwrap();
        assert_eq!(lock.load(Unseal::Required(keyring.clone())).unwrap().unwrap(), expected);
    }
    let history = stack.local.history().unwrap();
    assert_eq!(history.iter().map(|run| run.serial / 100).collect::<Vec<_>>(), Vec::from_iter(1..=12));
    assert_eq!(history[0].actor.command, "apply");
}

#[tokio::test]
async fn a_run_that_appends_nothing_changes_nothing() {
    let stack = Stack::new();
    assert_eq!(stack.local.read(Unseal::Never).unwrap(), None);
    assert!(!stack.path("").exists());
    for expected in [&[".gitignore"][..], &[".gitignore", "default.db"]] {
        let journal = stack.journal().await;
        let before = stack.files();
        journal.append(Vec::new()).await.unwrap();
        journal.close().await.unwrap();
        stack.local.read(Unseal::Never).unwrap();
        assert_eq!(stack.files(), before);
        assert_eq!(before.keys().collect::<Vec<_>>(), expected);
        stack.write([put(1, "a"), put(2, "b")]).await;
    }
}

#[tokio::test]
async fn what_was_acknowledged_is_in_the_files_that_a_crash_leaves() {
    let stack = Stack::new();
    let journal = stack.journal().await;
    for number in 1..=3 {
        journal.append(vec![put(number, "a")]).await.unwrap();
    }
    for keeps_index in [true, false] {
        let crashed = Stack::new();
        drop(crashed.lock().await);
        for (name, bytes) in stack.files().iter().filter(|(name, _)| keeps_index || !name.ends_with("shm")) {
            std::fs::write(crashed.path(name), bytes).unwrap();
        }
        let before = crashed.files();
        assert_eq!(crashed.read().unwrap().records.len(), 3);
        assert!(!keeps_index || crashed.files() == before);
        crashed.write([put(4, "a")]).await;
        assert_eq!(crashed.read().unwrap().records.len(), 4);
    }
}

#[tokio::test]
async fn a_crash_at_any_point_of_the_first_append_leaves_the_commit_before() {
    let stack = Stack::new();
    let journal = stack.journal().await;
    for number in 1..=2 {
        journal.append(vec![put(number, "a")]).await.unwrap();
    }
    // In and around the log's header, its first page's header, and that page.
    for length in [0, 1, 31, 32, 33, 56, 57, 4_151, 4_152, 4_153] {
        let crashed = Stack::new();
        drop(crashed.lock().await);
        // The serial file appears only once that append is durable.
        for (name, bytes) in stack.files().iter().filter(|(name, _)| !name.ends_with("serial")) {
            let written = if name.ends_with("wal") { &bytes[..length] } else { bytes };
            std::fs::write(crashed.path(name), written).unwrap();
        }
        assert_eq!(crashed.read().unwrap().records.len(), 1, "{length} bytes");
        crashed.write([put(3, "a")]).await;
        assert_eq!(crashed.read().unwrap().records.len(), 2, "{length} bytes");
    }
}

#[tokio::test]
async fn a_reader_sees_whole_commits_while_runs_come_and_go() {
    let stack = Stack::new();
    stack.write([put(0, "a"), put(1, "a")]).await;
    let local = stack.local.clone();
    let reader = std::thread::spawn(move || {
        let mut serial = 0;
        while serial < 122 {
            let now = local.read(Unseal::Never).unwrap().unwrap().serial;
            assert!(now >= serial && now.is_multiple_of(2), "{now} after {serial}");
            serial = now;
        }
    });
    for _ in 0..30 {
        let journal = stack.journal().await;
        for _ in 0..2 {
            journal.append(vec![put(0, "x".repeat(9000)), put(1, "b")]).await.unwrap();
        }
        journal.close().await.unwrap();
    }
    reader.join().unwrap();
}

#[tokio::test]
async fn a_shared_union_is_stored_and_loaded_once_and_dropped_when_unused() {
    let stack = Stack::new();
    let union = Origins::union((0..2000).map(|index| origin(&format!("t.upstream[{index}]"))));
    let journal = stack.journal().await;
    for number in 0..2000 {
        let mut record = record(number, "a");
        record.header.edges.after = union.clone();
        drop(journal.append(vec![Entry::Put(Arc::new(record))]));
    }
    journal.close().await.unwrap();
    assert!(stack.files()["default.db"].len() < 2_000_000);
    let state = stack.read().unwrap();
    let after = |number| &state.records[&InstanceId(number)].header.edges.after;
    assert_eq!(after(0), &union);
    assert!(std::ptr::eq(after(0).members(), after(1999).members()));

    let journal = stack.journal().await;
    drop(journal.append((0..2000).map(|number| Entry::Remove(InstanceId(number))).collect()));
    journal.close().await.unwrap();
    assert!(!stack.shows("t.upstream"));
}

#[tokio::test]
async fn a_failed_append_writes_none_of_its_entries_and_fails_all_later_ones() {
    let stack = Stack::new();
    let too_deep = (0..MAX_DEPTH).fold(Value::null(), |inner, _| Value::list([inner]));
    let journal = stack.journal().await;
    let first = journal.append(vec![put(1, too_deep.at(0).unwrap())]);
    let second = journal.append(vec![put(2, "b"), put(3, too_deep)]);
    let third = journal.append(vec![put(4, "c")]);
    first.await.unwrap();
    assert!(second.await.unwrap_err().summary.contains("nested"));
    assert!(third.await.is_err() && journal.close().await.is_err());
    let state = stack.read().unwrap();
    assert_eq!((state.serial, state.records.len()), (1, 1));
}

#[tokio::test]
async fn a_journal_for_another_state_is_refused() {
    let stack = Stack::new();
    stack.write([put(1, "a")]).await;
    assert!(stack.lock().await.journal(StateId(8), stack.keyring()).is_err());
}
