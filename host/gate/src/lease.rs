//! One call's right to make requests, and the record of what it did with it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cofferdam_model::{Failure, FailureKind, InstanceAddr};
use http::{Method, Request, Response, Uri};

use crate::audit::Entry;
use crate::net::{self, Exchange, Fault};
use crate::policy::authorise::authorise;
use crate::policy::refusal::{Refusal, shown};
use crate::{Body, Permit, SendError};

/// Each open request holds a socket and buffers, which a guest must not be able to exhaust.
const MOST_OPEN_REQUESTS: usize = 64;

/// What a call may do outside the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Capability {
    /// No request and no file.
    None,
    /// What the grants class as a read.
    Read,
    /// All that the grants allow.
    Write,
}

/// The call that a lease is for.
#[derive(Clone, Debug)]
pub struct Call {
    /// The provider's function, such as `read`.
    pub name: &'static str,
    /// The resource or data source that it is about.
    pub address: Option<InstanceAddr>,
}

/// What a call did at the gate.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The first refusal, or else the first missing credential or transport error, worded for the user.
    pub problem: Option<Failure>,
    /// The gate refused a request.
    pub refused: bool,
    /// A write may have reached a server.
    pub write_sent: bool,
    /// A write may have reached a server, and no response came.
    pub write_unanswered: bool,
    /// A request or a response was still in progress, and was cancelled.
    pub left_open: bool,
}

/// A permit, lent to one call. Finishing or dropping it closes every connection that it has in use.
pub struct Lease(Arc<Terms>);

struct Terms {
    permit: Arc<Permit>,
    capability: Capability,
    call: Call,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    open: Vec<Arc<Exchange>>,
    outcome: Outcome,
}

impl Lease {
    pub(crate) fn new(permit: Arc<Permit>, capability: Capability, call: Call) -> Self {
        Lease(Arc::new(Terms { permit, capability, call, ledger: Mutex::default() }))
    }

    /// Sends a request with an absolute URL, if the grants allow it. Redirects are not followed.
    ///
    /// The decision is made and recorded at once. The future and then the response's body drive the
    /// connection, so the future must be polled while the request's body is being written.
    pub fn send(
        &self,
        request: Request<Body>,
    ) -> impl Future<Output = Result<Response<Body>, SendError>> + Send + 'static + use<> {
        let (head, body) = request.into_parts();
        let (terms, method, url) = (&self.0, head.method, head.uri);
        let shared = &terms.permit.shared;
        let mut entry = (shared.audit.as_ref())
            .map(|audit| Box::new(audit.request("request", &terms.permit, &terms.call, &method, &url)));
        let online = if shared.offline { Err(Refusal::Offline) } else { Ok(()) };
        let admitted = (online.and_then(|()| net::declared_length(&head.headers, &body)))
            .and_then(|length| {
                let declares_body = length.is_some_and(|length| length > 0);
                let request = authorise(
                    &terms.permit.http,
                    terms.capability,
                    &method,
                    &url,
                    head.headers,
                    declares_body,
                )?;
                Ok((request, length, terms.enrol(&method, &url, &mut entry)?))
            })
            .map_err(|refusal| {
                entry.iter_mut().for_each(|entry| terms.audit_refusal(entry, &refusal, &method, &url));
                terms.record(refusal.into(), &method, &url)
            });
        async move {
            let (request, length, ticket) = admitted?;
            net::send(ticket, request, length, body).await
        }
    }

    /// Cancels whatever is still open, and tells what happened.
    pub fn finish(self) -> Outcome {
        self.0.close()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Terms {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enrol(
        self: &Arc<Self>,
        method: &Method,
        url: &Uri,
        entry: &mut Option<Box<Entry>>,
    ) -> Result<Ticket, Refusal> {
        let mut ledger = self.ledger();
        if ledger.open.len() >= MOST_OPEN_REQUESTS {
            return Err(Refusal::Malformed("it already has 64 requests open in this call"));
        }
        let exchange = Arc::new(Exchange::new(entry.take()));
        ledger.open.push(exchange.clone());
        Ok(Ticket { terms: self.clone(), exchange, method: method.clone(), url: url.clone() })
    }

    fn close(&self) -> Outcome {
        // Held throughout, or a ticket dropped meanwhile would report its write to nobody.
        let mut ledger = self.ledger();
        let Ledger { open, mut outcome } = std::mem::take(&mut *ledger);
        outcome.left_open = !open.is_empty();
        open.iter().for_each(|exchange| exchange.close(&mut outcome));
        outcome
    }

    fn audit_refusal(&self, entry: &mut Entry, refusal: &Refusal, method: &Method, url: &Uri) {
        entry.refused(&refusal.reason_and_help(&self.permit.holder, self.call.name, method, url).0);
    }

    fn record(&self, fault: Fault, method: &Method, url: &Uri) -> SendError {
        let holder = &self.permit.holder;
        let outcome = &mut self.ledger().outcome;
        match fault {
            Fault::Refused(refusal) => {
                if !std::mem::replace(&mut outcome.refused, true) {
                    outcome.problem = Some(refusal.explain(holder, self.call.name, method, url));
                }
                SendError::Refused
            }
            Fault::Credential(failure) => {
                outcome.problem.get_or_insert(failure);
                SendError::Credential
            }
            Fault::Transport { error, kind, detail, help } => {
                outcome.problem.get_or_insert_with(|| {
                    let verb = if kind == FailureKind::Uncertain {
                        "got no answer to"
                    } else {
                        "could not complete"
                    };
                    let message =
                        format!("provider `{}` {verb} {}: {detail}", holder.provider, shown(method, url));
                    Failure::new(kind, message).with_help(help.map(String::from))
                });
                error
            }
            Fault::Cancelled => SendError::Cancelled,
        }
    }
}

/// One request's entry in its lease. Dropping it ends the request.
pub(crate) struct Ticket {
    terms: Arc<Terms>,
    pub exchange: Arc<Exchange>,
    method: Method,
    url: Uri,
}

impl Ticket {
    pub fn call(&self) -> &Call {
        &self.terms.call
    }

    pub fn permit(&self) -> &Arc<Permit> {
        &self.terms.permit
    }

    /// Notes the fault for the user, and gives what the guest may know of it.
    pub fn record(&self, fault: Fault) -> SendError {
        if let Fault::Refused(refusal) = &fault {
            self.exchange.audit(|entry| self.terms.audit_refusal(entry, refusal, &self.method, &self.url));
        }
        let error = self.terms.record(fault, &self.method, &self.url);
        self.exchange.audit(|entry| entry.failed(&error));
        error
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut ledger = self.terms.ledger();
        ledger.open.retain(|open| !Arc::ptr_eq(open, &self.exchange));
        self.exchange.close(&mut ledger.outcome);
    }
}
