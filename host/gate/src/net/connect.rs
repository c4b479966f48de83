//! Resolves a name, vets the answers, and connects to exactly those.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cofferdam_model::FailureKind;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::exchange::{Identity, Link};
use super::pool::Pool;
use super::{Fault, SendError, proxy};
use crate::grants::{HttpGrant, NetworkGrant};
use crate::policy::address::AddressRule;
use crate::policy::origin::{Host, Origin};
use crate::policy::refusal::Refusal;

/// For connecting, and again for the TLS handshake. Long enough for four lost packets.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The head start of each address over the next, as RFC 8305 advises.
const HEAD_START: Duration = Duration::from_millis(250);

/// Finds the addresses of a name.
pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// What all of a gate's connections share.
#[derive(Clone)]
pub(crate) struct Network {
    pub resolver: Option<Resolver>,
    proxy: Option<Origin>,
    extra_roots: Arc<[CertificateDer<'static>]>,
    /// Loading the system's roots takes milliseconds, so it waits for the first use.
    roots: Arc<OnceLock<Arc<RootCertStore>>>,
}

impl Network {
    pub fn new(grant: &NetworkGrant) -> Self {
        let extra_roots = grant.authorities.iter().flat_map(|ca| ca.certificates.clone()).collect();
        Network { resolver: None, proxy: grant.proxy.clone(), extra_roots, roots: Arc::default() }
    }
}

/// The connections of one `http` block of one provider.
pub(crate) struct Route {
    pub(super) pool: Pool,
    network: Network,
    addresses: AddressRule,
    authorities: Option<Vec<CertificateDer<'static>>>,
    tls: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Route {
    pub fn new(grant: &HttpGrant, network: &Network) -> Self {
        Self::to(&grant.origin.base, grant, network)
    }

    /// To the token server of one of `grant`'s credentials. The block's `ca` holds only for its own host.
    pub fn for_tokens(grant: &HttpGrant, origin: &Origin, network: &Network) -> Self {
        let route = Self::to(origin, grant, network);
        let same_host = grant.origin.matches(&Origin { host: origin.host.clone(), ..grant.origin.base });
        Route { authorities: route.authorities.filter(|_| same_host), ..route }
    }

    fn to(origin: &Origin, grant: &HttpGrant, network: &Network) -> Self {
        let explicit = matches!(origin.host, Host::Address(_)) || origin.is_localhost();
        Route {
            pool: Pool::default(),
            network: network.clone(),
            addresses: AddressRule {
                private_allowed: grant.private || explicit,
                loopback_only: grant.has_credential() && !origin.tls,
            },
            authorities: grant.ca.as_ref().map(|ca| ca.certificates.clone()),
            tls: OnceLock::new(),
        }
    }

    /// `announce` runs once the addresses have passed, before any of them is contacted.
    pub(super) async fn connect(
        &self,
        origin: &Origin,
        identity: Option<&Identity>,
        announce: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<Link, Fault> {
        let proxy = (self.network.proxy.as_ref())
            .filter(|proxy| proxy::carries(proxy, origin, self.addresses.loopback_only));
        let (next, role) = proxy.map_or((origin, ""), |proxy| (proxy, "the proxy "));
        let addresses = self.resolve(next).await.map_err(|error| Fault::Transport {
            error: SendError::Dns,
            kind: FailureKind::Transient,
            detail: format!(
                "cannot find {}: {error}",
                if proxy.is_some() { "the proxy" } else { "the host" }
            ),
            help: Some("Check the host's name, and this machine's network."),
        })?;
        // The operator wrote the proxy's name, and the proxy vets what lies behind it.
        let private_allowed = self.addresses.private_allowed || proxy.is_some();
        AddressRule { private_allowed, ..self.addresses }.vet(&addresses)?;
        announce()?;
        let mut stream = in_time(dial(addresses, next.port)).await.map_err(|error| Fault::Transport {
            error: SendError::Connect,
            kind: FailureKind::Transient,
            detail: format!("cannot connect to {role}{}: {error}", next.authority()),
            help: Some("Check that the server is running, and that the address is right."),
        })?;
        if !origin.tls {
            let mut link = Link::new(Box::new(stream), origin).await?;
            link.forwarded = proxy.is_some();
            return Ok(link);
        }
        if proxy.is_some() {
            in_time(proxy::tunnel(&mut stream, origin)).await.map_err(|error| Fault::Transport {
                error: SendError::Connect,
                kind: FailureKind::Transient,
                detail: format!("the proxy {} opened no tunnel: {error}", next.authority()),
                help: Some("Check that the proxy allows this host, and asks for no password."),
            })?;
        }
        let stream = in_time(self.secure(origin, identity, stream)).await.map_err(|error| {
            let cause = error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>());
            let untrusted = matches!(cause, Some(rustls::Error::InvalidCertificate(_)));
            Fault::Transport {
                error: SendError::Tls,
                kind: if cause.is_some() { FailureKind::Rejected } else { FailureKind::Transient },
                detail: format!("the TLS handshake failed: {error}"),
                help: untrusted.then_some(
                    "If the server has a private authority, add ca = \"FILE.pem\" to its `http` block.",
                ),
            }
        })?;
        let mut link = Link::new(Box::new(stream), origin).await?;
        link.identity = identity.cloned();
        Ok(link)
    }

    async fn resolve(&self, origin: &Origin) -> io::Result<Vec<IpAddr>> {
        match (&origin.host, &self.network.resolver) {
            (Host::Address(address), _) => Ok(vec![*address]),
            _ if origin.is_localhost() => Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
            (Host::Name(name), Some(resolver)) => resolver(name),
            (Host::Name(name), None) => Ok(tokio::net::lookup_host((name.as_str(), origin.port))
                .await?
                .map(|found| found.ip())
                .collect()),
        }
    }

    async fn secure(
        &self,
        origin: &Origin,
        identity: Option<&Identity>,
        stream: TcpStream,
    ) -> io::Result<tokio_rustls::client::TlsStream<TcpStream>> {
        let name = match &origin.host {
            Host::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
            Host::Address(address) => ServerName::from(*address),
        };
        let config = match identity {
            Some(config) => config.clone(),
            None => self.tls.get_or_init(|| self.tls_config(None)).clone().map_err(io::Error::other)?,
        };
        TlsConnector::from(config).connect(name, stream).await
    }

    /// TLS settings for this route, with a client's certificates and key if it has them.
    pub fn tls_config(
        &self,
        client: Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>,
    ) -> Result<Arc<ClientConfig>, rustls::Error> {
        let store = |certificates: Vec<CertificateDer>| {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(certificates);
            Arc::new(store)
        };
        let roots = match &self.authorities {
            Some(certificates) => store(certificates.clone()),
            None => {
                let Network { roots, extra_roots, .. } = &self.network;
                roots
                    .get_or_init(|| {
                        store([&rustls_native_certs::load_native_certs().certs[..], extra_roots].concat())
                    })
                    .clone()
            }
        };
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is small and quick to build"
        )]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(cryptography)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let mut config = match client {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config))
    }
}

async fn in_time<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(CONNECT_TIMEOUT, work).await?
}

/// The first of the addresses to answer, so that a dead IPv6 route costs only its head start.
async fn dial(addresses: Vec<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let mut waiting = addresses.into_iter();
    let mut attempts = JoinSet::new();
    let mut first_error = None;
    loop {
        if let Some(address) = waiting.next() {
            attempts.spawn(TcpStream::connect((address, port)));
        }
        match timeout(HEAD_START, attempts.join_next()).await {
            Err(_still_trying) => {}
            Ok(None) => {
                return Err(first_error.unwrap_or_else(|| io::Error::other("the name has no address")));
            }
            Ok(Some(attempt)) => match attempt? {
                Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
                Err(error) => first_error = first_error.or(Some(error)),
            },
        }
    }
}
