use cofferdam_sdk::schema::{immutable, write_only};
use cofferdam_sdk::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dice::Dice;
use crate::drawn::{Keepers, Recipe};
use crate::id::hex;

/// A random (version 4) UUID. The import id is the UUID.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = immutable)]
pub struct Uuid {
    /// Any values; a change to them draws again.
    #[schemars(transform = write_only)]
    keepers: Keepers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// The same as `result`.
    id: String,
    /// The UUID.
    result: String,
}

impl Recipe for Uuid {
    type Outputs = Outputs;

    const NAME: &str = "random_uuid";

    fn draw(&self, dice: &mut Dice) -> Outputs {
        let mut bytes = dice.bytes(16);
        // The version and the variant.
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let result = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-");
        Outputs { id: result.clone(), result }
    }

    fn import(id: &str) -> Result<(Self, Outputs)> {
        if !id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            || !id.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
        {
            return Err(Failure::rejected("the import id of a `random_uuid` is a UUID, in hex with dashes"));
        }
        Ok((Uuid { keepers: None }, Outputs { id: id.into(), result: id.into() }))
    }
}
