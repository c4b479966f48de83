use std::fs;
use std::sync::Arc;

use age::secrecy::ExposeSecret;
use cofferdam_model::*;
use cofferdam_state::Unseal;

use crate::fixture::*;

fn new_key() -> String {
    age::pq::Identity::generate().to_string().expose_secret().into()
}

#[tokio::test]
async fn the_first_secret_makes_a_key_and_no_secret_touches_the_disk() {
    let stack = Stack::new();
    stack.write([put(1, "plain")]).await;
    assert!(!stack.key_file().exists());
    let journal = stack.journal().await;
    let output = Entry::Output("o".into(), Some(Guarded::Open(secret("hunter2"))));
    journal.append(vec![intend(2, secret("hunter2")), put(2, secret("hunter2")), output]).await.unwrap();
    assert!(!stack.shows("hunter2") && stack.shows("rest_object.item[2]") && stack.shows("id-2"));
    journal.close().await.unwrap();
    assert_eq!(stack.notices.0.lock().unwrap().len(), 1);
    let state = stack.read().unwrap();
    assert_eq!(*state.records[&InstanceId(2)], record(2, "hunter2"));
    assert!(state.outputs["o"].open().unwrap().is_secret());
}

#[tokio::test]
async fn a_value_that_becomes_secret_is_erased_even_with_a_reader_connected() {
    let stack = Stack::new();
    let text = "hunter2".repeat(700);
    stack.write([intend(1, text.as_str().into()), put(1, &*text), Entry::Resolve(InstanceId(1))]).await;
    let journal = stack.journal().await;
    journal.append(vec![put(1, &*text)]).await.unwrap();
    let reader = rusqlite::Connection::open(stack.path("default.db")).unwrap();
    reader.execute_batch("PRAGMA user_version").unwrap();
    journal.append(vec![put(1, secret("hunter2"))]).await.unwrap();
    journal.close().await.unwrap();
    assert!(!stack.shows("hunter2"));
}

#[tokio::test]
async fn a_missing_or_wrong_key_is_refused_and_never_replaced() {
    let stack = Stack::new();
    stack.write([put(1, secret("hunter2"))]).await;
    fs::remove_file(stack.key_file()).unwrap();
    let before = stack.files();
    for (key, expected) in [
        (None, "there is no key"),
        (Some(" ".into()), "there is no key"),
        (Some(new_key()), "different key"),
        (Some("AGE-SECRET-KEY-1TYPO".into()), "does not hold an age key"),
    ] {
        let keyring = stack.keyring_with(key, true);
        let error = stack.local.read(Unseal::Required(keyring.clone())).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("TYPO"), "{error}");
        let state = stack.local.read(Unseal::IfPossible(keyring.clone())).unwrap().unwrap();
        assert_eq!(state.records[&InstanceId(1)].contents.open(), None);
        let journal = stack.lock().await.journal(ID, keyring).unwrap();
        assert!(journal.prepare_sealing().is_err());
        assert!(journal.append(vec![put(2, secret("other"))]).await.is_err());
        assert!(journal.close().await.is_err());
        assert!(stack.files() == before && !stack.key_file().exists());
    }
    stack.write([Entry::Remove(InstanceId(1))]).await;
    stack.write([put(2, secret("afresh"))]).await;
    assert_eq!(*stack.read().unwrap().records[&InstanceId(2)], record(2, "afresh"));
}

#[tokio::test]
async fn sealed_values_can_be_moved_without_the_key_but_not_to_another_record() {
    let stack = Stack::new();
    stack.write([put(1, secret("hunter2"))]).await;
    let mut sealed =
        Record::clone(&stack.local.read(Unseal::Never).unwrap().unwrap().records[&InstanceId(1)]);
    sealed.header.address = "rest_object.moved".parse().unwrap();
    stack.write([Entry::Put(Arc::new(sealed.clone()))]).await;
    assert_eq!(stack.read().unwrap().records[&InstanceId(1)].contents, record(1, "hunter2").contents);
    sealed.header.id = InstanceId(2);
    stack.write([Entry::Put(Arc::new(sealed))]).await;
    assert!(stack.read().unwrap_err().summary.contains("belongs elsewhere"));
}

#[tokio::test]
async fn every_recipient_can_open_the_state() {
    #[expect(deprecated, reason = "`age-keygen` still makes these")]
    let classic = age::x25519::Identity::generate().to_string().expose_secret().to_owned();
    let (stack, keys) = (Stack::new(), [classic, new_key()]);
    let journal = stack.lock().await.journal(ID, stack.keyring_with(Some(keys.join("\r\n")), false)).unwrap();
    journal.append(vec![put(1, secret("hunter2"))]).await.unwrap();
    for key in keys {
        stack.local.read(Unseal::Required(stack.keyring_with(Some(key), false))).unwrap().unwrap();
    }
}

#[test]
fn no_key_is_made_where_it_would_be_lost() {
    let stack = Stack::new();
    let error = stack.keyring_with(None, false).seal_file(b"plan").unwrap_err();
    assert!(error.to_string().contains("COFFERDAM_KEY") && !stack.key_file().exists());
}

#[test]
fn racing_processes_agree_on_one_key() {
    let stack = Stack::new();
    let sealed = std::thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| stack.keyring().seal_file(b"plan"))).map(|thread| thread.join())
    });
    for file in sealed {
        assert_eq!(stack.keyring().open_file(&file.unwrap().unwrap()).unwrap(), b"plan");
    }
    assert_eq!(stack.notices.0.lock().unwrap().len(), 1);
}
