//! One running copy of a component, which serves one call at a time.

use std::sync::Arc;

use cofferdam_gate::{Capability, Permit};
use cofferdam_model::{Diagnostic, Event, Failure, ProviderAddr, Severity};
use wasmtime::{Store, UpdateDeadline};

use crate::bindings::{functions, inventory, lifecycle, migration};
use crate::component::Component;
use crate::convert::Decoder;
use crate::imports::{Host, MOST_HANDLES, Scope};
use crate::verdict::{Fault, Witness};
use crate::watch::Watch;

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

impl Instance {
    pub async fn new(component: &Component, name: ProviderAddr) -> Result<Box<Instance>, Failure> {
        component.runtime.memory.room().await;
        Box::pin(Self::start(component, name)).await.map_err(|error| {
            Failure::rejected(format!("the provider `{}` could not start: {error:#}", component.source))
        })
    }

    async fn start(component: &Component, name: ProviderAddr) -> wasmtime::Result<Box<Instance>> {
        let (runtime, limits) = (&component.runtime, &component.runtime.limits);
        let host = Host::new(runtime.clone(), name);
        let watch = Watch { traffic: host.traffic(), cpu_limit: limits.cpu, wall_limit: limits.read_time };
        let mut store = Store::new(&runtime.engine, host);
        store.limiter(|host| &mut host.meter);
        store.set_hostcall_fuel(limits.document.saturating_mul(DOCUMENTS_AT_ONCE).max(LEAST_COPY));
        store.set_max_component_handles(MOST_HANDLES);
        // Tokio's own yield, unlike a plain wake, lets timers and sockets be served in between.
        store.epoch_deadline_callback(|_| {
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
    pub fn claim(&mut self, provider: ProviderAddr, permit: Arc<Permit>) {
        let host = self.store.data_mut();
        (host.provider, host.permit) = (provider, Some(permit));
    }

    pub fn is_reusable(&self) -> bool {
        self.reusable
    }

    pub fn begin(&mut self, scope: Scope) {
        self.reusable = false;
        let host = self.store.data_mut();
        let limits = &host.runtime.limits;
        let limit = if scope.capability == Capability::Write { limits.write_time } else { limits.read_time };
        self.watch.wall_limit = scope.timeout.map_or(limit, |timeout| timeout.min(limit));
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
        let result = match reply {
            Ok(reply) => decode(reply, &scope.decoder(host.runtime.limits.document)),
            Err(error) => Err(Fault::stopped(&error, &printed)),
        };
        host.pass_on(printed, &scope);
        self.reusable = matches!(result, Ok(_) | Err(Fault::Reported(_)))
            && !outcome.left_open
            && scope.mounts.is_empty()
            && host.holds_nothing();

        let wrote_elsewhere = scope.checkpointed || scope.mounts.iter().any(|mount| mount.is_writable());
        let witness = Witness { provider: &host.provider, call: scope.name, outcome, wrote_elsewhere };
        let (value, refusal) = witness.judge(result, scope.checkpoint.is_some())?;
        if let Some(refusal) = refusal {
            let mut warning = Diagnostic::from(refusal);
            (warning.severity, warning.address) = (Severity::Warning, scope.address);
            host.runtime.events.emit(Event::Notice(warning));
        }
        Ok(value)
    }
}
