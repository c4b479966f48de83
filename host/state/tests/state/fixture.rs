//! A stack folder with its own key, and entries to write there.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cofferdam_model::*;
use cofferdam_state::{Journal, KeySource, Keyring, LocalState, Lock, Unseal};

pub const ID: StateId = StateId(7);

#[derive(Default)]
pub struct Notices(pub Mutex<Vec<Event>>);

impl Events for Notices {
    fn emit(&self, event: Event) {
        self.0.lock().unwrap().push(event);
    }
}

pub struct Stack {
    pub folder: tempfile::TempDir,
    pub local: LocalState,
    pub notices: Arc<Notices>,
}

impl Stack {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("é %41#").tempdir().unwrap();
        Stack { local: LocalState::new(folder.path(), "default").unwrap(), folder, notices: Arc::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(".cofferdam").join(name)
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder.path().join("config/key.txt")
    }

    pub fn keyring_with(&self, from_environment: Option<String>, may_create: bool) -> Arc<Keyring> {
        Keyring::new(
            KeySource { from_environment, key_file: self.key_file(), may_create },
            self.notices.clone(),
        )
    }

    pub fn keyring(&self) -> Arc<Keyring> {
        self.keyring_with(None, true)
    }

    pub async fn lock(&self) -> Lock {
        self.local.lock("apply", Duration::ZERO).await.unwrap()
    }

    pub async fn journal(&self) -> Arc<Journal> {
        self.lock().await.journal(ID, self.keyring()).unwrap()
    }

    /// One run, with a commit for each entry.
    pub async fn write(&self, entries: impl IntoIterator<Item = Entry>) {
        let journal = self.journal().await;
        for entry in entries {
            journal.append(vec![entry]).await.unwrap();
        }
        journal.close().await.unwrap();
    }

    pub fn read(&self) -> Result<State, Diagnostic> {
        self.local.read(Unseal::Required(self.keyring())).map(Option::unwrap)
    }

    /// The contents of every file but the lock.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        (fs::read_dir(self.path("")).unwrap())
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| !name.ends_with(".lock"))
            .map(|name| (name.clone(), fs::read(self.path(&name)).unwrap()))
            .collect()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.files().values().any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
    }
}

pub fn record(number: u128, input: impl Into<Value>) -> Record {
    let provider = ProviderRef {
        address: "rest".parse().unwrap(),
        source: "builtin:rest".parse().unwrap(),
        location: Some("http://api.test".into()),
    };
    let header = Header {
        id: InstanceId(number),
        address: format!("rest_object.item[{number}]").parse().unwrap(),
        provider: Arc::new(provider),
        options: StoredOptions { retain: number.is_multiple_of(2), ..StoredOptions::default() },
        edges: Edges::default(),
    };
    let object = Object { identity: format!("id-{number}").into(), outputs: Value::empty_map(), notes: None };
    let state = ObjectState { schema_version: 1, inputs: Value::map([("input", input.into())]), object };
    Record::new(header, Status::Complete, Contents { settings: Value::empty_map(), state })
}

pub fn put(number: u128, input: impl Into<Value>) -> Entry {
    Entry::Put(Arc::new(record(number, input)))
}

pub fn intend(number: u128, inputs: Value) -> Entry {
    let contents = Guarded::Open(Intended { settings: Value::empty_map(), schema_version: 2, inputs });
    let header = record(number, "").header;
    Entry::Intend(Arc::new(Intent {
        header,
        operation: Operation::Create { replaces: Some(InstanceId(1)) },
        expires: 9,
        contents,
    }))
}

pub fn secret(text: &str) -> Value {
    Value::from(text).secret()
}
