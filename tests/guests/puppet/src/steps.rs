//! The steps that a script can ask for.

use std::cell::RefCell;
use std::fmt::Debug;
use std::hint::black_box;
use std::io::Read;

use serde_json::Value;
use wasip2::cli::environment;
use wasip2::clocks::monotonic_clock;
use wasip2::http::types::Fields;

use crate::bindings::cofferdam::provider::host::{self, Level};
use crate::bindings::cofferdam::provider::types::{Object, Step};
use crate::bindings::exports::cofferdam::provider::lifecycle::{Request, Write};
use crate::script::Report;
use crate::{files, http, sockets};

/// What a step saw, or why it failed.
pub type Seen = Result<String, String>;

thread_local! {
    static MEMORY: RefCell<String> = RefCell::default();
}

/// Keeps a document for as long as the instance lives.
pub fn remember(json: &str) {
    MEMORY.with_borrow_mut(|memory| memory.push_str(json));
}

pub fn text<'a>(step: &'a Value, key: &str) -> &'a str {
    step[key].as_str().unwrap_or_default()
}

pub fn why(error: impl Debug) -> String {
    format!("{error:?}")
}

pub fn take(step: &Value, report: &mut Report) -> Seen {
    let count = step["count"].as_u64().unwrap_or(1);
    let words = || text(step, "text").repeat(step["repeat"].as_u64().unwrap_or(1) as usize);
    match text(step, "do") {
        "request" => return http::request(step),
        "resume" => return http::resume(),
        "connect" | "datagram" | "listen" | "look_up" => return sockets::take(step),
        "environment" => return Ok(format!("{:?}", environment::get_environment())),
        "arguments" => {
            return Ok(format!("{:?} {:?}", environment::get_arguments(), environment::initial_cwd()));
        }
        "stdin" => {
            let mut input = String::new();
            return std::io::stdin().read_to_string(&mut input).map(|_| format!("{input:?}")).map_err(why);
        }
        "recall" => return Ok(MEMORY.with_borrow(String::clone)),
        "grants" => return Ok(format!("{:?} {:?}", host::origins(), host::directories())),
        "checkpoint" => {
            let outputs = Report::default().outputs().map_err(why)?;
            host::checkpoint(&Object { identity: "half-made".into(), outputs, notes: None })?;
        }
        "spin" => (0..count).for_each(|turn| _ = black_box(turn)),
        "sleep" => monotonic_clock::subscribe_duration(count * 1_000_000).block(),
        "recurse" => _ = recurse(count),
        "allocate" => (0..count).for_each(|_| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
        "handles" => (0..count).for_each(|_| std::mem::forget(Fields::new())),
        "random" => _ = black_box(wasip2::random::random::get_random_bytes(count)),
        "log" => {
            std::iter::repeat_n(&words(), count as usize).for_each(|line| host::log(Level::Warning, line))
        }
        "print" => std::iter::repeat_n(&words(), count as usize).for_each(|line| eprint!("{line}")),
        "trap" => std::process::abort(),
        "exit" => wasip2::cli::exit::exit(Ok(())),
        "fail" => report.failure = Some(words()),
        "answer" => report.json.get_or_insert_default().push_str(&words()),
        "mark_unknown" => report.unknown.push(vec![Step::Key(words())]),
        "announce_file" => report.writes.push(Write::File(words())),
        "announce_post" => report.writes.push(Write::Http(Request { method: "POST".into(), url: words() })),
        _ => return files::take(step),
    }
    Ok(String::new())
}

/// The indirect call keeps this from becoming a loop.
fn recurse(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box(recurse as fn(u64) -> u64)(depth - 1) + 1 }
}
