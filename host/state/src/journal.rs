//! The one thread that writes a state. Whatever queues up during a commit shares the next.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use cofferdam_model::{Diagnostic, Durable, Entry, Store};
use tokio::sync::oneshot;

use crate::format::{Checksum, Encoder, Log, Sealer};

/// A commit takes no more appends past this size, so that a long queue is not all in memory twice.
const FULL_FRAME_BYTES: usize = 4 << 20;

/// The longest that a commit waits for callers to return, however slow the last one was.
const LONGEST_LINGER: Duration = Duration::from_millis(5);

/// Where frames are kept. Each write is atomic and durable on return, and is refused unless the stored
/// checksum is `expected`, so that a writer that has lost its lock changes nothing.
pub(crate) trait Backend: Send + 'static {
    /// `serial` is the state's after this frame.
    fn append(&mut self, expected: Checksum, frame: &[u8], serial: u64) -> Result<(), Diagnostic>;

    /// Replaces every frame with a snapshot.
    fn compact(&mut self, expected: Checksum, snapshot: &Log) -> Result<(), Diagnostic>;

    fn snapshot(&mut self) -> Result<Log, Diagnostic>;

    /// Leaves no copy of the frames that `compact` replaced.
    fn scrub(&mut self) -> Result<(), Diagnostic>;
}

type Reply = oneshot::Sender<Result<(), Diagnostic>>;

enum Request {
    /// With the time at which it was queued.
    Append(Vec<Entry>, Reply, Instant),
    Close(Reply),
}

/// The writing side of a locked state. It keeps the lock until it is closed.
pub struct Journal {
    queue: mpsc::Sender<Request>,
    sealer: Arc<Sealer>,
}

impl Journal {
    pub(crate) fn start(encoder: Encoder, backend: impl Backend) -> Result<Arc<Journal>, Diagnostic> {
        let (queue, requests) = mpsc::channel();
        let sealer = encoder.sealer.clone();
        let linger = Linger::after(Duration::ZERO, 0);
        let writer = Writer { encoder, backend, failure: None, has_written: false, linger };
        (std::thread::Builder::new().name("journal".into()).spawn(move || writer.serve(&requests)))
            .map_err(|error| Diagnostic::error(format!("cannot start the state's writer: {error}")))?;
        Ok(Arc::new(Journal { queue, sealer }))
    }

    /// Waits for everything queued, and takes a snapshot if one is due. Fails if any append did.
    /// Call it once: every later request fails.
    pub async fn close(&self) -> Result<(), Diagnostic> {
        self.request(Request::Close).await
    }

    fn request(&self, request: impl FnOnce(Reply) -> Request) -> Durable {
        let (reply, outcome) = oneshot::channel();
        // A writer that has gone drops the reply, which the caller sees.
        drop(self.queue.send(request(reply)));
        Box::pin(async {
            outcome.await.unwrap_or_else(|_| Err(Diagnostic::error("the state's journal is closed")))
        })
    }
}

impl Store for Journal {
    fn append(&self, entries: Vec<Entry>) -> Durable {
        self.request(|reply| Request::Append(entries, reply, Instant::now()))
    }

    fn prepare_sealing(&self) -> Result<(), Diagnostic> {
        self.sealer.key().map(drop)
    }
}

struct Writer<B> {
    encoder: Encoder,
    backend: B,
    failure: Option<Diagnostic>,
    has_written: bool,
    linger: Linger,
}

/// The callers that a commit has just released are usually back at once. Without a short wait for them,
/// callers settle into two groups that take turns, and twice the commits are needed.
struct Linger {
    callers: usize,
    since: Instant,
    until: Instant,
}

impl Linger {
    fn after(commit: Duration, callers: usize) -> Self {
        let since = Instant::now();
        Linger { callers, since, until: since + (commit / 2).min(LONGEST_LINGER) }
    }

    fn count(&mut self, queued: Instant) {
        self.callers = self.callers.saturating_sub(usize::from(queued >= self.since));
    }

    fn next(&self, requests: &mpsc::Receiver<Request>) -> Option<Request> {
        if self.callers == 0 {
            return requests.try_recv().ok();
        }
        requests.recv_timeout(self.until.saturating_duration_since(Instant::now())).ok()
    }
}

impl<B: Backend> Writer<B> {
    fn serve(mut self, requests: &mpsc::Receiver<Request>) {
        let mut waiting = Vec::new();
        let closer = loop {
            let has_room = self.encoder.pending_bytes() < FULL_FRAME_BYTES;
            let request = has_room.then(|| self.linger.next(requests)).flatten().or_else(|| {
                self.commit(&mut waiting);
                requests.recv().ok()
            });
            match request {
                Some(Request::Append(entries, reply, queued)) => {
                    self.linger.count(queued);
                    self.accept(&entries, reply, &mut waiting);
                }
                Some(Request::Close(reply)) => break Some(reply),
                None => break None,
            }
        };
        self.commit(&mut waiting);
        let outcome = self.finish();
        if let Some(reply) = closer {
            drop(reply.send(outcome));
        }
    }

    fn accept(&mut self, entries: &[Entry], reply: Reply, waiting: &mut Vec<Reply>) {
        if self.failure.is_none()
            && let Err(error) = self.encoder.add(entries)
        {
            // What was queued before is still owed its commit.
            self.commit(waiting);
            self.failure.get_or_insert(error);
        }
        waiting.push(reply);
    }

    fn commit(&mut self, waiting: &mut Vec<Reply>) {
        let started = Instant::now();
        if let Some(frame) = self.encoder.take_frame() {
            let serial = self.encoder.serial();
            let checksum = &mut self.encoder.ledger.checksum;
            self.failure = self.backend.append(*checksum, &frame, serial).err();
            *checksum = checksum.then(&frame);
            self.has_written = true;
        }
        let released = waiting.iter().filter(|reply| !reply.is_closed()).count();
        self.linger = Linger::after(started.elapsed(), released);
        for reply in waiting.drain(..) {
            drop(reply.send(self.failure.clone().map_or(Ok(()), Err)));
        }
    }

    /// Drops the back end before anyone is told, so that the lock can be taken again at once.
    fn finish(mut self) -> Result<(), Diagnostic> {
        self.failure.map_or(Ok(()), Err)?;
        let ledger = &self.encoder.ledger;
        if self.has_written && (ledger.may_leak() || ledger.is_mostly_dead()) {
            let snapshot = self.backend.snapshot()?;
            self.backend.compact(ledger.checksum, &snapshot)?;
            if ledger.may_leak() {
                self.backend.scrub()?;
            }
        }
        Ok(())
    }
}
