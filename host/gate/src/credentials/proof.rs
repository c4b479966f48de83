//! Turns a credential's values into what a request carries.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::Failure;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use secrecy::{ExposeSecret, SecretString};

use super::known::Form;
use super::{oauth2, source};
use crate::grants::{Credential, SecretSource};
use crate::{Call, Permit};

/// A credential, ready to use.
#[derive(Clone)]
pub(crate) enum Proof {
    Header(HeaderName, HeaderValue),
    /// Connections made with it are used for no other identity.
    Certificate(Arc<ClientConfig>),
}

impl Proof {
    pub(super) fn is(&self, other: &Proof) -> bool {
        match (self, other) {
            (Proof::Header(_, a), Proof::Header(_, b)) => a == b,
            (Proof::Certificate(a), Proof::Certificate(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// One fetch of a credential, and the request that set it off.
pub(super) struct Fetch {
    pub permit: Arc<Permit>,
    pub call: Call,
    pub grant: usize,
}

impl Fetch {
    /// With how long it may be used, if that is known.
    pub async fn proof(&self, credential: &Credential) -> Result<(Proof, Option<Duration>), Failure> {
        let proof = match credential {
            Credential::Header { name, prefix, value: source } => {
                let secret = self.line(source).await?;
                if !secret.expose_secret().is_ascii() {
                    return Err(self.unusable(source, "holds characters that a header cannot carry"));
                }
                Proof::Header(name.clone(), self.header(prefix, secret.expose_secret())?)
            }
            Credential::Basic { username, password } => {
                let (name, word) = (self.line(username).await?, self.line(password).await?);
                let (name, word) = (name.expose_secret(), word.expose_secret());
                if name.contains(':') {
                    return Err(self.unusable(username, "has a `:`, and so cannot be a user name"));
                }
                self.learn(if word.is_empty() { name } else { word }, &Form::Whole)?;
                Proof::Header(AUTHORIZATION, self.basic(name, word)?)
            }
            Credential::Certificate { certificate, key } => self.certificate(certificate, key).await?,
            Credential::OAuth2(client) => {
                let (token, lifetime) = oauth2::token(self, client).await?;
                return Ok((
                    Proof::Header(AUTHORIZATION, self.header("Bearer ", token.expose_secret())?),
                    lifetime,
                ));
            }
        };
        Ok((proof, None))
    }

    async fn certificate(&self, certificate: &SecretSource, key: &SecretSource) -> Result<Proof, Failure> {
        let pem = self.value(certificate).await?;
        let chain =
            CertificateDer::pem_slice_iter(pem.expose_secret().as_bytes()).collect::<Result<Vec<_>, _>>();
        let chain = (chain.ok().filter(|chain| !chain.is_empty()))
            .ok_or_else(|| self.unusable(certificate, "holds no PEM certificate"))?;
        let private = PrivateKeyDer::from_pem_slice(self.value(key).await?.expose_secret().as_bytes())
            .map_err(|_| self.unusable(key, "holds no unencrypted PEM private key"))?;
        let config = self.permit.routes[self.grant].tls_config(Some((chain, private)));
        config
            .map(Proof::Certificate)
            .map_err(|_| self.unusable(key, "is not a usable key for the certificate"))
    }

    pub fn basic(&self, username: &str, password: &str) -> Result<HeaderValue, Failure> {
        self.header("Basic ", &STANDARD.encode(format!("{username}:{password}")))
    }

    /// The only way to a header's value, so that none is sent before it can be scrubbed.
    fn header(&self, prefix: &str, secret: &str) -> Result<HeaderValue, Failure> {
        self.learn(secret, &Form::Header(prefix.into()))?;
        let mut value = HeaderValue::from_str(&format!("{prefix}{secret}"))
            .map_err(|_| self.failure("has a credential that does not fit in a header"))?;
        value.set_sensitive(true);
        Ok(value)
    }

    pub fn learn(&self, secret: &str, form: &Form) -> Result<(), Failure> {
        let learnt = self.permit.shared.known.learn(&self.permit.holder.provider, secret, form);
        learnt.then_some(()).ok_or_else(|| {
            self.failure(
                "needs another credential, but this run has used 512 KiB of them and can hide no more",
            )
            .with_help("Give tokens a longer life, and run again.".to_owned())
        })
    }

    async fn value(&self, source: &SecretSource) -> Result<SecretString, Failure> {
        let shared = &self.permit.shared;
        source::fetch(source, &shared.environment, &shared.files)
            .await
            .map_err(|state| self.unusable(source, &state))
    }

    pub async fn line(&self, source: &SecretSource) -> Result<SecretString, Failure> {
        let value =
            Some(self.value(source).await?).filter(|value| source::is_one_line(value.expose_secret()));
        value.ok_or_else(|| self.unusable(source, "holds characters that a header cannot carry"))
    }

    pub fn failure(&self, what: &str) -> Failure {
        Failure::rejected(format!("provider `{}` {what}", self.permit.holder.provider))
    }

    fn unusable(&self, source: &SecretSource, state: &str) -> Failure {
        let (what, advice, place) = match source {
            SecretSource::Literal(_) => ("a value in its grant".into(), "Correct the grants".into(), &None),
            SecretSource::Env { name, place } => (format!("the environment variable {name}"), format!("Set {name} to the credential"), place),
            SecretSource::File { path, place, .. } => (format!("the file {}", path.display()), "Put the credential in a plain file there".into(), place),
            SecretSource::Command { words, place } => (
                format!("the output of `{}`", words[0]),
                "See that the command prints the credential when it is run from `/` without input, and lies outside the project".into(),
                place,
            ),
        };
        let named =
            place.as_ref().map(|place| format!(" The grants name it at {place}.")).unwrap_or_default();
        self.failure(&format!("needs {what}, which {state}"))
            .with_help(format!("{advice}, and run again.{named}"))
    }
}
