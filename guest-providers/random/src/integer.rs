use cofferdam_sdk::schema::{immutable, write_only};
use cofferdam_sdk::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dice::Dice;
use crate::drawn::{Keepers, Recipe};

/// A random whole number. The import id is `RESULT,MIN,MAX`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = immutable)]
pub struct Integer {
    /// The least that it may be.
    min: i64,
    /// The most that it may be.
    max: i64,
    /// Any values; a change to them draws again.
    #[schemars(transform = write_only)]
    keepers: Keepers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// The number, as text.
    id: String,
    /// The number.
    result: i64,
}

impl From<i64> for Outputs {
    fn from(result: i64) -> Self {
        Outputs { id: result.to_string(), result }
    }
}

impl Recipe for Integer {
    type Outputs = Outputs;

    const NAME: &str = "random_integer";

    fn validate(&self) -> Result<()> {
        if self.min <= self.max {
            Ok(())
        } else {
            Err(Failure::rejected("`max` must be at least `min`").at(&["max"]))
        }
    }

    fn draw(&self, dice: &mut Dice) -> Outputs {
        self.min.wrapping_add_unsigned(dice.up_to(self.max.abs_diff(self.min))).into()
    }

    fn import(id: &str) -> Result<(Self, Outputs)> {
        match id.split(',').map(str::parse).collect::<Result<Vec<i64>, _>>().as_deref() {
            Ok(&[result, min, max]) if (min..=max).contains(&result) => {
                Ok((Integer { min, max, keepers: None }, result.into()))
            }
            _ => Err(Failure::rejected(
                "the import id of a `random_integer` is `RESULT,MIN,MAX`, with the result in that range",
            )),
        }
    }
}
