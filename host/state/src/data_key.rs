//! The random key that seals one state's values.

use chacha20poly1305::aead::{Aead, Generate, KeyInit, Payload};
use chacha20poly1305::{Key, XChaCha20Poly1305, XNonce};
use cofferdam_model::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::bytes::Bytes;
use crate::{Keyring, PublicKey};

const NONCE_BYTES: usize = 24;

pub(crate) struct DataKey {
    cipher: XChaCha20Poly1305,
    pub wrapped: WrappedKey,
}

/// A data key as one age file for each recipient. Age refuses to put post-quantum and classic
/// recipients in one file, and a team may have both.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WrappedKey(Vec<Wrapping>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapping {
    recipient: String,
    wrapped: Bytes,
}

impl WrappedKey {
    pub fn recipients(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|wrapping| wrapping.recipient.as_str())
    }
}

impl DataKey {
    pub fn generate(recipients: &[PublicKey]) -> Result<Self, Diagnostic> {
        let key = Key::generate();
        let wrap = |recipient: &PublicKey| {
            Ok(Wrapping { recipient: recipient.to_string(), wrapped: Bytes(recipient.encrypt(&key)?.into()) })
        };
        Ok(DataKey {
            cipher: XChaCha20Poly1305::new(&key),
            wrapped: WrappedKey(recipients.iter().map(wrap).collect::<Result<_, Diagnostic>>()?),
        })
    }

    pub fn unwrap(wrapped: &WrappedKey, keyring: &Keyring) -> Result<Self, Diagnostic> {
        let key = keyring.open_any(wrapped.0.iter().map(|wrapping| &*wrapping.wrapped.0), "the state")?;
        let cipher = XChaCha20Poly1305::new_from_slice(&key)
            .map_err(|_| Diagnostic::error("the state's data key is damaged"))?;
        Ok(DataKey { cipher, wrapped: wrapped.clone() })
    }

    /// Appends the nonce and the ciphertext, which opens only with the same `binding`.
    pub fn seal(&self, plain: &[u8], binding: &[u8], out: &mut Vec<u8>) {
        let nonce = XNonce::generate();
        let sealed = self.cipher.encrypt(&nonce, Payload { msg: plain, aad: binding });
        out.extend_from_slice(&nonce);
        out.extend_from_slice(&sealed.expect("a value is far below the cipher's 256 GiB"));
    }

    pub fn open(&self, sealed: &[u8], binding: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: binding }).ok()
    }
}
