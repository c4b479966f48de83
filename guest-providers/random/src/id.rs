use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use cofferdam_sdk::schema::{immutable, write_only};
use cofferdam_sdk::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dice::Dice;
use crate::drawn::{Keepers, Recipe, check_length};

/// Far beyond any real id; the decimal form takes quadratic time.
const LONGEST: i64 = 1024;

/// Random bytes for a name, in several spellings. They are not secret. The import id is `ID` or `PREFIX,ID`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = immutable)]
pub struct Id {
    /// How many bytes.
    byte_length: i64,
    /// Text to put before every output but `id`.
    prefix: Option<String>,
    /// Any values; a change to them draws again.
    #[schemars(transform = write_only)]
    keepers: Keepers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// URL-safe base64, without the prefix.
    id: String,
    /// URL-safe base64, unpadded.
    b64_url: String,
    /// Standard base64.
    b64_std: String,
    /// Lower-case hex.
    hex: String,
    /// Decimal.
    dec: String,
}

impl Id {
    fn spell(&self, bytes: &[u8]) -> Outputs {
        let prefixed = |text: &str| [self.prefix.as_deref().unwrap_or_default(), text].concat();
        let id = URL_SAFE_NO_PAD.encode(bytes);
        Outputs {
            b64_url: prefixed(&id),
            b64_std: prefixed(&STANDARD.encode(bytes)),
            hex: prefixed(&hex(bytes)),
            dec: prefixed(&decimal(bytes)),
            id,
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn decimal(bytes: &[u8]) -> String {
    // Least significant first.
    let mut digits = vec![0];
    for &byte in bytes {
        let mut carry = u32::from(byte);
        for digit in &mut digits {
            carry += *digit * 256;
            (*digit, carry) = (carry % 10, carry / 10);
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    }
    digits.into_iter().rev().filter_map(|digit| char::from_digit(digit, 10)).collect()
}

impl Recipe for Id {
    type Outputs = Outputs;

    const NAME: &str = "random_id";

    fn validate(&self) -> Result<()> {
        check_length("byte_length", self.byte_length, LONGEST)
    }

    fn draw(&self, dice: &mut Dice) -> Outputs {
        self.spell(&dice.bytes(self.byte_length as usize))
    }

    fn import(id: &str) -> Result<(Self, Outputs)> {
        let (prefix, encoded) =
            id.rsplit_once(',').map_or((None, id), |(prefix, rest)| (Some(prefix.into()), rest));
        let bytes = URL_SAFE_NO_PAD.decode(encoded).map_err(|_| {
            Failure::rejected("the import id of a `random_id` is its `id` (URL-safe base64), or `PREFIX,ID`")
        })?;
        let recipe = Id { byte_length: bytes.len() as i64, prefix, keepers: None };
        recipe.validate()?;
        let outputs = recipe.spell(&bytes);
        Ok((recipe, outputs))
    }
}
