use cofferdam_sdk::schema::{immutable, secret, write_only};
use cofferdam_sdk::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dice::Dice;
use crate::drawn::{Keepers, Recipe, check_length};

/// Far beyond any real password, and quick to draw.
const LONGEST: i64 = 65_536;
const SPECIAL: &str = "!@#$%&*()-_=+[]{}<>:?";

/// A random password. The import id is the password itself.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = immutable)]
pub struct Password {
    /// How many characters.
    length: i64,
    /// Whether to use capital letters.
    #[serde(default = "yes")]
    #[schemars(transform = write_only)]
    upper: bool,
    /// Whether to use small letters.
    #[serde(default = "yes")]
    #[schemars(transform = write_only)]
    lower: bool,
    /// Whether to use digits.
    #[serde(default = "yes")]
    #[schemars(transform = write_only)]
    numeric: bool,
    /// Whether to use special characters.
    #[serde(default = "yes")]
    #[schemars(transform = write_only)]
    special: bool,
    /// The fewest capital letters.
    #[serde(default)]
    #[schemars(transform = write_only)]
    min_upper: i64,
    /// The fewest small letters.
    #[serde(default)]
    #[schemars(transform = write_only)]
    min_lower: i64,
    /// The fewest digits.
    #[serde(default)]
    #[schemars(transform = write_only)]
    min_numeric: i64,
    /// The fewest special characters.
    #[serde(default)]
    #[schemars(transform = write_only)]
    min_special: i64,
    /// The special characters, in place of `!@#$%&*()-_=+[]{}<>:?`.
    #[schemars(transform = write_only)]
    override_special: Option<String>,
    /// Any values; a change to them draws again.
    #[schemars(transform = write_only)]
    keepers: Keepers,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// The password.
    #[schemars(transform = secret)]
    result: String,
}

struct Class {
    /// The input that sets `fewest`.
    minimum: &'static str,
    characters: Vec<char>,
    used: bool,
    fewest: i64,
}

impl Password {
    /// As in Terraform, a minimum holds even for a class that is switched off, and an empty override is none.
    fn classes(&self) -> [Class; 4] {
        let special = self.override_special.as_deref().filter(|text| !text.is_empty()).unwrap_or(SPECIAL);
        [
            ("min_upper", ('A'..='Z').collect(), self.upper, self.min_upper),
            ("min_lower", ('a'..='z').collect(), self.lower, self.min_lower),
            ("min_numeric", ('0'..='9').collect(), self.numeric, self.min_numeric),
            ("min_special", distinct(special.chars()), self.special, self.min_special),
        ]
        .map(|(minimum, characters, used, fewest)| Class { minimum, characters, used, fewest })
    }
}

/// A character that is listed twice must not be twice as likely.
fn distinct(characters: impl Iterator<Item = char>) -> Vec<char> {
    let mut characters: Vec<char> = characters.collect();
    characters.sort_unstable();
    characters.dedup();
    characters
}

impl Recipe for Password {
    type Outputs = Outputs;

    const NAME: &str = "random_password";

    fn validate(&self) -> Result<()> {
        check_length("length", self.length, LONGEST)?;
        let classes = self.classes();
        if let Some(Class { minimum, .. }) =
            classes.iter().find(|class| !(0..=self.length).contains(&class.fewest))
        {
            return Err(Failure::rejected(format!("`{minimum}` must be from 0 to `length`")).at(&[minimum]));
        }
        let required: i64 = classes.iter().map(|class| class.fewest).sum();
        if required > self.length {
            return Err(Failure::rejected(format!(
                "`length` must be at least {required}, the sum of the minimums"
            ))
            .at(&["length"]));
        }
        if !classes.iter().any(|class| class.used) {
            return Err(Failure::rejected("one of `upper`, `lower`, `numeric` and `special` must be true"));
        }
        Ok(())
    }

    fn draw(&self, dice: &mut Dice) -> Outputs {
        let classes = self.classes();
        let any = distinct(
            classes.iter().filter(|class| class.used).flat_map(|class| class.characters.iter().copied()),
        );
        let required =
            classes.iter().flat_map(|class| std::iter::repeat_n(&class.characters, class.fewest as usize));
        let sources = required.chain(std::iter::repeat(&any)).take(self.length as usize);
        let mut password: Vec<char> = sources.map(|source| source[dice.index(source.len())]).collect();
        for last in 1..password.len() {
            password.swap(last, dice.index(last + 1));
        }
        Outputs { result: password.into_iter().collect() }
    }

    fn import(id: &str) -> Result<(Self, Outputs)> {
        Ok((
            Password { length: id.chars().count() as i64, lower: true, ..Password::default() },
            Outputs { result: id.into() },
        ))
    }
}
