//! The bundled providers, run for real against a loopback server and a temporary folder.

#[path = "../../run/guest_build.rs"]
mod guest_build;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use cofferdam_gate::{Files, Gate, GateOptions, Grants};
use cofferdam_model::Limits;
use cofferdam_model::*;
use cofferdam_sandbox::{Builtin, Sandbox, SandboxOptions};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    guest_build::build(Path::new("../../guest-providers"), Path::new(SCRATCH).parent().unwrap()).unwrap()
});

/// `bare` is `local` with its optional interfaces renamed out of the way.
static BUILTINS: LazyLock<[Builtin; 3]> = LazyLock::new(|| {
    [("local", "local"), ("rest", "rest"), ("bare", "local")].map(|(name, file)| {
        let bytes = fs::read(BUILT.join(format!("{file}.wasm"))).unwrap().leak();
        for at in (0..bytes.len()).filter(|_| name == "bare") {
            if [b"/functions@", b"/inventory@", b"/migration@"].iter().any(|it| bytes[at..].starts_with(*it))
            {
                bytes[at + 1] = b'x';
            }
        }
        Builtin { name, digest: format!("sha256:{}", hex::encode(Sha256::digest(&bytes))).leak(), bytes }
    })
});

struct Ignore;

impl Events for Ignore {
    fn emit(&self, _: Event) {}
}

#[async_trait]
impl Checkpoint for Ignore {
    async fn record(&self, _: Object) -> Result<(), Diagnostic> {
        Ok(())
    }
}

type Seen = Arc<Mutex<Vec<String>>>;

/// Echoes what is posted, has nothing to get, never answers a write to `/silent`, turns away a
/// write to `/full` before reading it, and picks its own id under `/things/renamed`.
async fn serve(socket: TcpStream, seen: Seen) -> Option<()> {
    let mut socket = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            socket.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let line = head.split(" HTTP/").next()?;
        seen.lock().unwrap().push(line.to_owned());
        if line == "POST /full" {
            socket.write_all(b"HTTP/1.1 413 X\r\ncontent-length: 2\r\n\r\n{}").await.ok()?;
        }
        if matches!(line, "POST /silent" | "POST /full") {
            return tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.ok().map(drop);
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        socket.read_exact(&mut body).await.ok()?;
        if line == "POST /things/renamed" {
            body = br#"{"id":"b"}"#.into();
        }
        let status = if line.starts_with("GET") { 404 } else { 200 };
        let head = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n", body.len());
        socket.write_all(&[head.as_bytes(), &body].concat()).await.ok()?;
    }
}

struct World {
    sandbox: Sandbox,
    folder: tempfile::TempDir,
    origin: String,
    seen: Seen,
}

impl World {
    async fn new(limits: Limits) -> World {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (origin, seen) = (format!("http://{}", listener.local_addr().unwrap()), Seen::default());
        let shared = seen.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(socket, shared.clone()));
            }
        });
        let text = format!(
            r#"grant "rest" {{
                 source = "builtin:rest"
                 http "{origin}" {{ paths = ["/things/**", "/silent/**", "/full/**"] }}
               }}
               grant "local" {{
                 source = "builtin:local"
                 dir "out" {{ write = true }}
               }}"#
        );
        let folder = tempfile::tempdir().unwrap();
        let body = hcl_edit::parser::parse_body(&text).unwrap();
        let grants = Grants::read(&body, &SourceFile::new("grants.hcl", text), folder.path()).unwrap();
        let files = Arc::new(Files::open(folder.path(), Vec::new()).unwrap());
        let sandbox = Sandbox::new(SandboxOptions {
            cache_folder: Path::new(SCRATCH).join("sandbox-cache"),
            cache_key_file: Path::new(SCRATCH).join("sandbox-key"),
            limits,
            builtins: &*BUILTINS,
            gate: Arc::new(Gate::new(grants, "default", files.clone(), GateOptions::default()).unwrap()),
            loader: files,
            events: Arc::new(Ignore),
        });
        World { sandbox: sandbox.unwrap(), folder, origin, seen }
    }

    async fn connect(&self, name: &str, source: &str, settings: Value) -> Result<Arc<dyn Provider>, Failure> {
        let (address, source) = (name.parse().unwrap(), source.parse().unwrap());
        self.sandbox.connect(&ProviderSpec { address, source, settings }).await
    }

    async fn rest(&self) -> Arc<dyn Provider> {
        let settings = Value::map([("base_url", self.origin.as_str().into())]);
        self.connect("rest", "builtin:rest", settings).await.unwrap()
    }

    fn writes(&self) -> Vec<String> {
        self.seen.lock().unwrap().iter().filter(|line| !line.starts_with("GET")).cloned().collect()
    }
}

fn subject(address: &str) -> Subject {
    let deployment = Deployment { stack: "s".into(), stage: "default".into(), state: StateId(1) };
    Subject { deployment: Arc::new(deployment), address: address.parse().unwrap(), id: InstanceId(2) }
}

fn thing(path: &str, padding: usize) -> Value {
    let body = Value::map([("id", "a".into()), ("padding", "x".repeat(padding).into())]);
    Value::map([("path", path.into()), ("body", body)])
}

async fn create(provider: &dyn Provider, address: &str, inputs: Value) -> Result<ObjectState, Failure> {
    let subject = subject(address);
    let inputs = provider.check(&subject, &inputs).await.unwrap();
    assert_eq!(provider.diff(&subject, None, &inputs).await?.change, Change::Create);
    let object = provider.reconcile(&subject, None, &inputs, None, Arc::new(Ignore)).await?;
    Ok(ObjectState { schema_version: 1, inputs, object })
}

#[tokio::test]
async fn objects_small_and_large_are_made_read_and_deleted() {
    let world = World::new(Limits::default()).await;
    let (rest, subject) = (world.rest().await, subject("rest_object.a"));
    assert_eq!(rest.location(), Some(&*world.origin));
    for padding in [0, 1 << 20] {
        let state = create(&*rest, "rest_object.a", thing("/things", padding)).await.unwrap();
        assert!(matches!(rest.read(&subject, Locator::Record(&state)).await.unwrap(), Presence::Absent));
        rest.delete(&subject, &state, None).await.unwrap();
    }
    assert_eq!(world.writes(), ["POST /things", "DELETE /things/a"].repeat(2));
}

#[tokio::test]
async fn a_refusal_is_in_the_gates_words_and_nothing_is_sent() {
    let world = World::new(Limits::default()).await;
    let failure = create(&*world.rest().await, "rest_object.a", thing("/other", 0)).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Rejected);
    assert!(failure.help.unwrap().contains("/other"));
    assert!(world.seen.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_write_that_times_out_is_uncertain_and_the_provider_goes_on() {
    let world = World::new(Limits { write_time: Duration::from_secs(2), ..Limits::default() }).await;
    let rest = world.rest().await;
    let failure = create(&*rest, "rest_object.a", thing("/silent", 0)).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Uncertain, "{failure}");
    create(&*rest, "rest_object.a", thing("/things", 0)).await.unwrap();
    assert_eq!(world.writes(), ["POST /silent", "POST /things"]);
}

#[tokio::test]
async fn an_answer_that_comes_during_an_upload_reaches_the_guest() {
    let world = World::new(Limits { write_time: Duration::from_secs(20), ..Limits::default() }).await;
    let failure = create(&*world.rest().await, "rest_object.a", thing("/full", 2 << 20)).await.unwrap_err();
    assert!(failure.message.contains("413"), "{failure}");
}

#[tokio::test]
async fn a_guest_past_its_memory_is_stopped_and_replaced() {
    let world = World::new(Limits { instance_memory: 4 << 20, ..Limits::default() }).await;
    let rest = world.rest().await;
    let failures = rest.check(&subject("rest_object.a"), &thing("/things", 8 << 20)).await.unwrap_err();
    assert!(failures[0].message.ends_with("more memory than the limit of 4 MiB"), "{}", failures[0]);
    create(&*rest, "rest_object.a", thing("/things", 0)).await.unwrap();

    for _ in 1..Limits::default().strikes {
        rest.check(&subject("rest_object.a"), &thing("/things", 8 << 20)).await.unwrap_err();
    }
    let failure = rest.check(&subject("rest_object.a"), &thing("/things", 0)).await.unwrap_err().remove(0);
    assert!(failure.message.contains("`rest`") && failure.message.contains("called no more"), "{failure}");
    assert!(failure.help.unwrap().contains("guest_memory_mib"));
    world.connect("local", "builtin:local", Value::empty_map()).await.unwrap();
}

#[tokio::test]
async fn a_granted_folder_is_written_only_by_a_write() {
    let world = World::new(Limits::default()).await;
    let local = world.connect("local", "builtin:local", Value::empty_map()).await.unwrap();
    let (subject, out) = (subject("local_file.a"), world.folder.path().join("out"));
    let inputs = Value::map([("path", "out/a".into()), ("content", "text".into())]);
    let checked = local.check(&subject, &inputs).await.unwrap();
    assert!(matches!(local.read(&subject, Locator::Inputs(&checked)).await.unwrap(), Presence::Absent));
    assert!(!out.exists());
    let state = create(&*local, "local_file.a", inputs).await.unwrap();
    assert_eq!(fs::read_to_string(out.join("a")).unwrap(), "text");
    assert!(matches!(local.read(&subject, Locator::Record(&state)).await.unwrap(), Presence::Found(_)));
    local.delete(&subject, &state, None).await.unwrap();
    assert!(!out.join("a").exists());
}

#[tokio::test]
async fn a_wrong_name_gets_a_suggestion() {
    let world = World::new(Limits::default()).await;
    fs::write(world.folder.path().join("text.wasm"), "text").unwrap();
    assert_eq!(
        world.sandbox.inspect(&"builtin:rest".parse().unwrap()).await.unwrap().description.name,
        "rest"
    );
    for (source, message, help) in [
        ("builtin:rest", "has no resource type", "`rest_object`?"),
        ("builtin:rset", "no built-in provider", "`rest`?"),
        ("text.wasm", "is not a provider component", "wasm32-wasip2"),
    ] {
        let of = SchemaOf::Resource("rest_objet".into());
        let failure = world.sandbox.schema(&source.parse().unwrap(), &of).await.unwrap_err();
        assert!(failure.message.contains(message), "{failure}");
        assert!(failure.help.unwrap().contains(help));
    }
}

#[derive(Default)]
struct Recorder(Mutex<Vec<Object>>);

#[async_trait]
impl Checkpoint for Recorder {
    async fn record(&self, object: Object) -> Result<(), Diagnostic> {
        self.0.lock().unwrap().push(object);
        Ok(())
    }
}

#[tokio::test]
async fn checkpoints_are_recorded_up_to_their_limit() {
    for checkpoints in [1, 0] {
        let world = World::new(Limits { checkpoints, ..Limits::default() }).await;
        let (rest, subject, recorder) =
            (world.rest().await, subject("rest_object.a"), Arc::new(Recorder::default()));
        let inputs = rest.check(&subject, &thing("/things/renamed", 0)).await.unwrap();
        let made = rest.reconcile(&subject, None, &inputs, None, recorder.clone()).await;
        assert_eq!(recorder.0.lock().unwrap().len(), checkpoints);
        assert_eq!(made.unwrap_err().message.contains("limit of 0 checkpoints"), checkpoints == 0);
    }
}

struct Text(String);

impl AssetContent for Text {
    fn open(&self) -> std::io::Result<Box<dyn std::io::Read + Send>> {
        Ok(Box::new(std::io::Cursor::new(self.0.clone())))
    }
}

#[tokio::test]
async fn an_asset_is_streamed_to_disk_within_the_limit_and_a_data_source_reads_it() {
    let world = World::new(Limits { disk: 300_000, ..Limits::default() }).await;
    let local = world.connect("local", "builtin:local", Value::empty_map()).await.unwrap();
    let text = "x".repeat(200_000);
    let sha256 = hex::encode(Sha256::digest(&text)).into();
    let asset = Asset { sha256, size: text.len() as u64, content: Some(Arc::new(Text(text.clone()))) };
    let file = |path: &str| Value::map([("path", path.into()), ("content", asset.clone().into())]);
    create(&*local, "local_file.a", file("out/a")).await.unwrap();
    let read =
        local.invoke(&"data.local_file.a".parse().unwrap(), &Value::map([("path", "out/a".into())])).await;
    assert_eq!(read.unwrap().get("content").unwrap().as_str(), Some(&*text));
    let failure = create(&*local, "local_file.b", file("out/b")).await.unwrap_err();
    assert!(failure.help.unwrap().contains("run_disk_mib"));
}

#[tokio::test]
async fn a_repository_cannot_be_made_in_a_granted_folder() {
    let world = World::new(Limits::default()).await;
    let local = world.connect("local", "builtin:local", Value::empty_map()).await.unwrap();
    for path in ["out/.git", "out/.GiT/config", "out/.cofferdam./state"] {
        let inputs = Value::map([("path", path.into()), ("content", "text".into())]);
        let failure = create(&*local, "local_file.a", inputs).await.unwrap_err();
        assert!(failure.message.contains("off limits"), "{failure}");
    }
    assert_eq!(fs::read_dir(world.folder.path().join("out")).unwrap().count(), 0);
}

#[tokio::test]
async fn replies_add_up_over_a_run() {
    let world = World::new(Limits { kept: 100_000, ..Limits::default() }).await;
    let (rest, subject, inputs) = (world.rest().await, subject("rest_object.a"), thing("/things", 60_000));
    rest.check(&subject, &inputs).await.unwrap();
    let failure = rest.check(&subject, &inputs).await.unwrap_err().remove(0);
    assert!(failure.help.unwrap().contains("run_replies_mib"));
}

#[tokio::test]
async fn a_provider_may_lack_the_optional_interfaces() {
    let world = World::new(Limits::default()).await;
    let bare = world.connect("bare", "builtin:bare", Value::empty_map()).await.unwrap();
    assert!(bare.enumerate().await.unwrap().is_empty());
    let failure = bare.invoke(&"data.local_file.a".parse().unwrap(), &Value::empty_map()).await.unwrap_err();
    assert!(failure.message.contains("functions"), "{failure}");
}
