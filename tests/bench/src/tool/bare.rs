//! The floor: Cofferdam's requests, from a client that does nothing else.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Result;
use example_api::Connection;
use tokio::task::JoinSet;

use super::{Job, TOKEN, Tool};
use crate::cycle::Phase;
use crate::measure::Cost;
use crate::workload::BareRequest;

pub struct Bare {
    pub parallelism: usize,
}

impl Tool for Bare {
    fn prepare(&self, _: &Job) -> Result<()> {
        Ok(())
    }

    fn run(&self, job: &Job, phase: Phase) -> Result<Cost> {
        let batches = (job.workload.translation()?.requests)(job.size, phase);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let start = Instant::now();
        runtime.block_on(send_batches(job.api, self.parallelism.min(job.size), batches))?;
        Ok(Cost { time: start.elapsed(), peak_bytes: None })
    }
}

async fn send_batches(api: SocketAddr, width: usize, batches: Vec<Vec<BareRequest>>) -> Result<()> {
    let mut connections = Vec::new();
    for _ in 0..width {
        connections.push(Connection::open(api, Some(TOKEN)).await?);
    }
    for batch in batches {
        let queue = Arc::new((batch, AtomicUsize::new(0)));
        let mut senders = JoinSet::new();
        for mut connection in connections {
            let queue = queue.clone();
            senders.spawn(async move {
                let (batch, next) = &*queue;
                while let Some((method, path, body)) = batch.get(next.fetch_add(1, Ordering::Relaxed)) {
                    connection.send(method.clone(), path, body).await?;
                }
                anyhow::Ok(connection)
            });
        }
        connections = senders.join_all().await.into_iter().collect::<Result<_>>()?;
    }
    Ok(())
}
