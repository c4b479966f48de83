//! Times the local store: `cargo run --release -p cofferdam-state --example journal_speed`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cofferdam_model::*;
use cofferdam_state::{KeySource, Keyring, LocalState, Unseal};

const CALLERS: usize = 32;

struct Silent;

impl Events for Silent {
    fn emit(&self, _: Event) {}
}

/// The two appends that creating one object takes.
fn create(number: usize) -> [Vec<Entry>; 2] {
    let json = |text: &str| Value::from_json(text).unwrap();
    let (address, source) = ("rest".parse().unwrap(), "builtin:rest".parse().unwrap());
    let header = Header {
        id: InstanceId::random(),
        address: format!("rest_object.item[{number}]").parse().unwrap(),
        provider: Arc::new(ProviderRef { address, source, location: Some("http://api.test".into()) }),
        options: StoredOptions::default(),
        edges: Edges::default(),
    };
    let settings = json(r#"{"base_url": "http://api.test"}"#);
    let inputs = json(&format!(r#"{{"path": "/items", "body": {{"name": "item-{number}", "size": 3}}}}"#));
    let outputs =
        json(&format!(r#"{{"id": "{number}", "response": {{"name": "item-{number}", "size": 3}}}}"#));
    let contents =
        Guarded::Open(Intended { settings: settings.clone(), schema_version: 1, inputs: inputs.clone() });
    let intent = Intent {
        header: header.clone(),
        operation: Operation::Create { replaces: None },
        expires: 0,
        contents,
    };
    let object = Object { identity: format!("/items/{number}").into(), outputs, notes: None };
    let state = ObjectState { schema_version: 1, inputs, object };
    let (id, record) = (header.id, Record::new(header, Status::Complete, Contents { settings, state }));
    [vec![Entry::Intend(Arc::new(intent))], vec![Entry::Put(Arc::new(record)), Entry::Resolve(id)]]
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    for objects in [1, 1_000, 10_000] {
        let folder = tempfile::tempdir()?;
        let source =
            KeySource { from_environment: None, key_file: folder.path().join("key"), may_create: false };
        let mut shares = vec![Vec::new(); CALLERS];
        (0..objects).for_each(|number| shares[number % CALLERS].extend(create(number)));

        let started = Instant::now();
        let local = LocalState::new(folder.path(), "default")?;
        let lock = local.lock("apply", Duration::ZERO).await?;
        let journal = lock.journal(StateId::random(), Keyring::new(source, Arc::new(Silent)))?;
        let mut callers = tokio::task::JoinSet::new();
        for share in shares {
            let journal = journal.clone();
            callers.spawn(async move {
                for entries in share {
                    journal.append(entries).await.unwrap();
                }
            });
        }
        callers.join_all().await;
        journal.close().await?;
        let (written, started) = (started.elapsed(), Instant::now());
        let state = local.read(Unseal::Never)?.ok_or("no state")?;
        println!(
            "{} objects: written in {written:.1?}, loaded in {:.1?}",
            state.records.len(),
            started.elapsed()
        );
    }
    Ok(())
}
