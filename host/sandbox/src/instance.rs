//! One running copy of a component, which serves one call at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cofferdam_gate::{Capability, Permit};
use cofferdam_model::{Diagnostic, Event, Failure, ProviderAddr, Severity};
use wasmtime::{Store, UpdateDeadline};

use crate::bindings::{functions, inventory, lifecycle, migration};
use crate::component::Component;
use crate::convert::Decoder;
use crate::imports::{Host, Scope};
use crate::ledger::Ledger;
use crate::verdict::{Fault, Witness};
use crate::watch::{Deadline, Watch};

/// The host copies at most this many documents' worth out of a guest at once: a state has three.
const DOCUMENTS_AT_ONCE: usize = 4;
/// However small documents must be, a chunk of a body or a file must get through.
const LEAST_COPY: usize = 4 << 20;

pub(crate) struct Instance {
    pub store: Store<Host>,
    pub watch: Watch,
    pub lifecycle: lifecycle::Guest,
    pub functions: Option<functions::Guest>,
    pub inventory: Option<inventory::Guest>,
    pub migration: Option<migration::Guest>,
    reusable: bool,
}

/// Calls an export within a [`Scope`]. The reply must then go to [`Instance::finish`].
macro_rules! call {
    ($instance:ident, $scope:expr, $interface:ident.$function:ident($($argument:expr),*)) => {{
        $instance.begin($scope);
        $instance.watch.run($instance.$interface.$function(&mut $instance.store $(, $argument)*)).await
    }};
    ($instance:ident, $scope:expr, $interface:ident?.$function:ident($($argument:expr),*)) => {{
        $instance.begin($scope);
        match &$instance.$interface {
            Some(exports) => $instance.watch.run(exports.$function(&mut $instance.store $(, $argument)*)).await,
            None => Err(wasmtime::format_err!("it does not export `{}`", stringify!($interface))),
        }
    }};
}
pub(crate) use call;

/// Fails at once for a provider that has used up its allowance for the run.
pub(crate) fn admit(name: &ProviderAddr, ledger: &Ledger) -> Result<(), Failure> {
    ledger.admit().map_err(|limit| limit.failure(format_args!("the provider `{name}` failed")))
}

impl Instance {
    pub async fn new(
        component: &Component,
        name: ProviderAddr,
        ledger: &Arc<Ledger>,
    ) -> Result<Box<Instance>, Failure> {
        Self::start(component, name.clone(), ledger).await.map_err(|error| {
            let fault = Fault::stopped(&error, "", &ledger.limits);
            if let Fault::Exceeded(limit) = &fault {
                ledger.strike(limit);
            }
            fault.failure(format_args!("the provider `{name}` could not start"))
        })
    }

    async fn start(
        component: &Component,
        name: ProviderAddr,
        ledger: &Arc<Ledger>,
    ) -> wasmtime::Result<Box<Instance>> {
        let (runtime, limits) = (&component.runtime, &component.runtime.limits);
        let host = Host::new(component, name, ledger.clone());
        let preempted = Arc::new(AtomicBool::new(false));
        let watch = Watch {
            traffic: host.traffic(),
            ledger: ledger.clone(),
            deadline: Deadline::Read,
            preempted: preempted.clone(),
        };
        let mut store = Store::new(&runtime.engine, host);
        store.limiter_async(|host| &mut host.meter);
        store.set_hostcall_fuel(limits.document.saturating_mul(DOCUMENTS_AT_ONCE).max(LEAST_COPY));
        store.set_max_component_handles(limits.handles);
        // Tokio's own yield, unlike a plain wake, lets timers and sockets be served in between.
        store.epoch_deadline_callback(move |_| {
            preempted.store(true, Relaxed);
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store.set_epoch_deadline(1);
        let guest = watch.run(component.linked.instantiate_async(&mut store)).await?;
        Ok(Box::new(Instance {
            lifecycle: component.lifecycle.load(&mut store, &guest)?,
            functions: component.functions.as_ref().map(|it| it.load(&mut store, &guest)).transpose()?,
            inventory: component.inventory.as_ref().map(|it| it.load(&mut store, &guest)).transpose()?,
            migration: component.migration.as_ref().map(|it| it.load(&mut store, &guest)).transpose()?,
            store,
            watch,
            reusable: true,
        }))
    }

    /// Gives the instance to a provider block, for life.
    pub fn claim(&mut self, provider: ProviderAddr, permit: Arc<Permit>, ledger: &Arc<Ledger>) {
        let host = self.store.data_mut();
        (host.provider, host.permit) = (provider, Some(permit));
        host.meter.transfer(ledger.clone());
        (host.ledger, self.watch.ledger) = (ledger.clone(), ledger.clone());
    }

    pub fn is_reusable(&self) -> bool {
        self.reusable
    }

    pub fn begin(&mut self, scope: Scope) {
        self.reusable = false;
        let host = self.store.data_mut();
        self.watch.deadline = if scope.capability == Capability::Write {
            Deadline::Write(scope.timeout)
        } else {
            Deadline::Read
        };
        host.scope = scope;
        self.store.set_epoch_deadline(1);
    }

    /// Ends the call's capability, reads its reply with `decode`, and judges how it went.
    pub fn finish<R, T>(
        &mut self,
        reply: wasmtime::Result<R>,
        decode: impl FnOnce(R, &Decoder) -> Result<T, Fault>,
    ) -> Result<T, Failure> {
        let host = self.store.data_mut();
        let mut scope = std::mem::replace(&mut host.scope, Scope::idle());
        let mut outcome = scope.lease.take().map(|lease| lease.finish()).unwrap_or_default();
        if let Some(problem) = scope.problem.take() {
            outcome.problem.get_or_insert(problem);
        }
        let printed = host.output.take();
        let decoder = Decoder::new(host.runtime.limits.document, &scope.assets);
        let mut result = match reply {
            Ok(reply) => decode(reply, &decoder),
            Err(error) => Err(Fault::stopped(&error, &printed, &host.runtime.limits)),
        };
        let said = result.as_ref().err().map_or(0, Fault::cost);
        // The account of a write is never thrown away. The provider's next call fails instead.
        if let (Err(limit), true) =
            (host.ledger.keep(decoder.cost() + said), scope.capability != Capability::Write)
        {
            result = Err(limit.into());
        }
        if let Err(Fault::Exceeded(limit)) = &result {
            host.ledger.strike(limit);
        }
        host.pass_on(printed, &scope);
        self.reusable = matches!(result, Ok(_) | Err(Fault::Reported(_)))
            && !outcome.left_open
            && scope.mounts.is_empty()
            && host.holds_nothing();

        let wrote_elsewhere = scope.checkpoints > 0 || scope.mounts.iter().any(|mount| mount.is_writable());
        let witness = Witness { provider: &host.provider, call: scope.name, outcome, wrote_elsewhere };
        let mut verdict = witness.judge(result, scope.checkpoint.is_some());
        host.report_denials(scope.address.as_ref(), verdict.as_mut().err());
        let (value, refusal) = verdict?;
        if let Some(refusal) = refusal {
            let mut warning = Diagnostic::from(refusal);
            (warning.severity, warning.address) = (Severity::Warning, scope.address);
            host.runtime.events.emit(Event::Notice(warning));
        }
        Ok(value)
    }
}
