use std::cmp::Ordering;
use std::fmt;

/// A finite number. Whole numbers from -2^63 to 2^64 - 1 are exact; the rest are 64-bit floats.
#[derive(Clone, Copy, Debug)]
pub struct Number(Repr);

/// Each number has one form, so that `1.0` and `1` are the same.
#[derive(Clone, Copy, Debug)]
enum Repr {
    Negative(i64),
    Whole(u64),
    Float(f64),
}

impl Number {
    /// Rounds to a float outside the exact range.
    pub fn from_i128(whole: i128) -> Self {
        Number(match (u64::try_from(whole), i64::try_from(whole)) {
            (Ok(whole), _) => Repr::Whole(whole),
            (_, Ok(negative)) => Repr::Negative(negative),
            _ => Repr::Float(whole as f64),
        })
    }

    /// `None` for an infinity or NaN.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.fract() == 0.0 && float.abs() < 1e20 {
            Some(Self::from_i128(float as i128))
        } else {
            float.is_finite().then_some(Number(Repr::Float(float)))
        }
    }

    /// Reads a decimal number, keeping every digit of a whole one.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().map(Self::from_i128).ok().or_else(|| Self::from_f64(text.parse().ok()?))
    }

    /// The exact value, if it is whole and within 64 bits.
    pub fn as_i128(self) -> Option<i128> {
        match self.0 {
            Repr::Negative(negative) => Some(negative.into()),
            Repr::Whole(whole) => Some(whole.into()),
            Repr::Float(_) => None,
        }
    }

    pub fn as_f64(self) -> f64 {
        match self.0 {
            Repr::Negative(negative) => negative as f64,
            Repr::Whole(whole) => whole as f64,
            Repr::Float(float) => float,
        }
    }
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Self::from_i128(whole.into())
    }
}

impl From<u64> for Number {
    fn from(whole: u64) -> Self {
        Number(Repr::Whole(whole))
    }
}

impl From<usize> for Number {
    fn from(whole: usize) -> Self {
        Number(Repr::Whole(whole as u64))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        // Floats cannot tell large neighbours apart, so ties go to the whole parts.
        let whole = |number: &Number| number.as_i128().unwrap_or(number.as_f64() as i128);
        self.as_f64().total_cmp(&other.as_f64()).then_with(|| whole(self).cmp(&whole(other)))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Repr::Negative(negative) => negative.fmt(f),
            Repr::Whole(whole) => whole.fmt(f),
            Repr::Float(float) => float.fmt(f),
        }
    }
}

impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Repr::Negative(negative) => serializer.serialize_i64(negative),
            Repr::Whole(whole) => serializer.serialize_u64(whole),
            Repr::Float(float) => serializer.serialize_f64(float),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_keep_every_digit() {
        let (odd, even) = (Number::parse("9007199254740993"), Number::parse("9007199254740992"));
        assert!(odd > even);
        assert_eq!(Number::parse("18446744073709551615").unwrap().to_string(), "18446744073709551615");
    }

    #[test]
    fn each_number_has_one_form() {
        assert_eq!(Number::parse("1.0").unwrap().to_string(), "1");
        assert_eq!(Number::parse("-0.0"), Number::parse("0"));
        assert_eq!(Number::parse("inf"), None);
    }
}
