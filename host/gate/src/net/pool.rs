//! Idle connections, and the pauses that servers have asked for.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use http::{Response, StatusCode};

use super::exchange::{Identity, Link};
use crate::policy::origin::Origin;

/// Above any usual parallelism, and well below a process's limit on open files.
const MOST_IDLE: usize = 128;
/// Under the minute after which load balancers drop a connection.
const LONGEST_IDLE: Duration = Duration::from_secs(50);
/// For a request that cannot be repeated if it crosses the server's close. Some close after 2 s.
const LONGEST_IDLE_WITHOUT_RETRY: Duration = Duration::from_secs(1);
/// A longer `Retry-After` is for the provider to handle: a silent wait would look like a hang.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Pool(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    /// The most recently used is last.
    idle: VecDeque<(Link, Instant)>,
    paused: Vec<(Origin, Instant)>,
}

impl Pool {
    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, origin: &Origin, identity: Option<&Identity>, can_retry: bool) -> Option<Link> {
        let longest = if can_retry { LONGEST_IDLE } else { LONGEST_IDLE_WITHOUT_RETRY };
        loop {
            let (mut link, since) = {
                let idle = &mut self.lock().idle;
                idle.remove(idle.iter().rposition(|(link, _)| link.serves(origin, identity))?)?
            };
            if since.elapsed() < longest && link.is_usable() {
                return Some(link);
            }
        }
    }

    pub fn put(&self, link: Link) {
        let idle = &mut self.lock().idle;
        if idle.len() == MOST_IDLE {
            idle.pop_front();
        }
        idle.push_back((link, Instant::now()));
    }

    /// When the next request may go, if not now.
    pub fn paused_until(&self, origin: &Origin) -> Option<Instant> {
        let paused = &mut self.lock().paused;
        paused.retain(|(_, until)| *until > Instant::now());
        paused.iter().filter(|(paused, _)| paused == origin).map(|(_, until)| *until).max()
    }

    /// Holds back later requests to the origin if the response asks for that.
    pub fn heed<B>(&self, origin: &Origin, response: &Response<B>) {
        if let Some(pause) = asked_pause(response, SystemTime::now) {
            self.lock().paused.push((origin.clone(), Instant::now() + pause));
        }
    }
}

fn asked_pause<B>(response: &Response<B>, now: impl FnOnce() -> SystemTime) -> Option<Duration> {
    if !matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        return None;
    }
    let text = response.headers().get(http::header::RETRY_AFTER)?.to_str().ok()?;
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(now()).ok();
    Some(text.parse().ok().map(Duration::from_secs).or_else(until_date)?.min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_pauses_its_origin() {
        let response =
            |status, text| Response::builder().status(status).header("retry-after", text).body(()).unwrap();
        for (status, text, seconds) in [
            (429, "2", Some(2)),
            (503, "Thu, 01 Jan 1970 00:00:07 GMT", Some(7)),
            (429, "18446744073709551615", Some(60)),
            (429, "soon", None),
            (202, "2", None),
        ] {
            assert_eq!(
                asked_pause(&response(status, text), || SystemTime::UNIX_EPOCH),
                seconds.map(Duration::from_secs)
            );
        }
        let [busy, other] = ["a.test", "b.test"].map(|host| Origin::parse("https", host).unwrap());
        let pool = Pool::default();
        pool.heed(&busy, &response(429, "60"));
        assert!(pool.paused_until(&busy).is_some() && pool.paused_until(&other).is_none());
    }
}
