//! Values as JSON with their marks beside it: the form that guests see and that is stored.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::json::Plain;
use super::{Asset, Data, Path, Value};

/// A value as it crosses the sandbox's border. Origins stay behind, and sets become lists.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub json: String,
    pub unknown: Vec<Path>,
    pub secret: Vec<Path>,
    pub assets: Vec<(Path, Asset)>,
}

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("its JSON is malformed: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it marks a path that its JSON does not have")]
    StrayPath,
}

impl Document {
    pub fn encode(value: &Value) -> Self {
        Document {
            json: value.revealed_json(),
            unknown: value.unknown_paths(),
            secret: value.secret_paths(),
            assets: assets_in(value),
        }
    }

    pub fn decode(self) -> Result<Value, DocumentError> {
        let Document { json, unknown, secret, assets } = self;
        Sidecar { unknown, secret, assets, sets: Vec::new() }.mark(Value::from_json(&json)?)
    }
}

fn assets_in(value: &Value) -> Vec<(Path, Asset)> {
    let paths = value.find_paths(Value::contains_asset, |part| matches!(part.data(), Data::Asset(_)));
    let with_asset = |path: Path| match value.at_path(&path)?.data() {
        Data::Asset(asset) => Some((path, Asset::clone(asset))),
        _ => None,
    };
    paths.into_iter().filter_map(with_asset).collect()
}

fn sets_in(value: &Value, path: &Path, found: &mut Vec<Path>) {
    if matches!(value.data(), Data::Set(_)) {
        found.push(path.clone());
    }
    for (step, part) in value.parts().filter(|(_, part)| part.contains_set()) {
        sets_in(part, &path.join(step), found);
    }
}

/// What JSON cannot say about a value.
struct Sidecar {
    unknown: Vec<Path>,
    secret: Vec<Path>,
    assets: Vec<(Path, Asset)>,
    sets: Vec<Path>,
}

enum Mark<'a> {
    Unknown,
    Asset(&'a Asset),
    Set,
    Secret,
}

impl Sidecar {
    fn mark(&self, value: Value) -> Result<Value, DocumentError> {
        let marks: Vec<_> = (self.unknown.iter().map(|path| (path, Mark::Unknown)))
            .chain(self.assets.iter().map(|(path, asset)| (path, Mark::Asset(asset))))
            .chain(self.sets.iter().map(|path| (path, Mark::Set)))
            .chain(self.secret.iter().map(|path| (path, Mark::Secret)))
            .collect();
        if marks.iter().any(|(path, _)| value.at_path(path).is_none()) {
            return Err(DocumentError::StrayPath);
        }
        Ok(value.edit(marks, |part, mark| match (mark, part.data()) {
            (Mark::Unknown, _) => Value::unknown(),
            (Mark::Asset(asset), _) => Asset::clone(asset).into(),
            (Mark::Set, Data::List(items)) => Data::Set(items.clone()).into(),
            (Mark::Set, _) => part,
            (Mark::Secret, _) => part.secret(),
        }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<V> {
    value: V,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unknown: Vec<Path>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    secret: Vec<Path>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    assets: Vec<(Path, Asset)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sets: Vec<Path>,
}

/// The stored form: `{"value": JSON}` and the paths of its marks. Secrets are written in the clear,
/// so whoever stores one must seal it. Origins are left out.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sets = Vec::new();
        if self.contains_set() {
            sets_in(self, &Path::default(), &mut sets);
        }
        let (unknown, secret, assets) = (self.unknown_paths(), self.secret_paths(), assets_in(self));
        Stored { value: Plain(self), unknown, secret, assets, sets }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Bare(#[serde(deserialize_with = "Value::deserialize_plain")] Value);

        let Stored { value: Bare(value), unknown, secret, assets, sets } = Stored::deserialize(deserializer)?;
        Sidecar { unknown, secret, assets, sets }.mark(value).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Number;

    fn values() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![
            Just(Value::null()),
            Just(Value::unknown()),
            Just(Asset { sha256: "ab".into(), size: 2, content: None }.into()),
            any::<u64>().prop_map(Value::from),
            any::<f64>().prop_filter_map("finite", Number::from_f64).prop_map(Value::from),
            any::<String>().prop_map(Value::from),
        ];
        leaves.prop_recursive(4, 32, 4, |part| {
            let part = (part, any::<bool>()).prop_map(|(value, secret)| value.secret_if(secret)).boxed();
            prop_oneof![
                prop::collection::vec(part.clone(), 0..4).prop_map(Value::list),
                prop::collection::vec(part.clone(), 0..4).prop_map(Value::set),
                prop::collection::vec((any::<String>(), part), 0..4).prop_map(Value::map),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_stored_value_comes_back_whole(value in values()) {
            let back: Value = serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap();
            prop_assert_eq!(back.secret_paths(), value.secret_paths());
            prop_assert_eq!(back, value);
        }

        #[test]
        fn a_document_keeps_data_and_marks(value in values()) {
            let back = Document::encode(&value).decode().unwrap();
            prop_assert_eq!(back.revealed_json(), value.revealed_json());
            prop_assert_eq!(back.secret_paths(), value.secret_paths());
            prop_assert_eq!(back.unknown_paths(), value.unknown_paths());
        }
    }

    #[test]
    fn a_secret_mark_that_misses_is_an_error_and_not_a_leak() {
        let document =
            Document { json: "{}".into(), secret: vec![Path::key("token")], ..Document::default() };
        assert!(matches!(document.decode(), Err(DocumentError::StrayPath)));
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        assert!(Value::from_json(&format!("{}{}", "[".repeat(102), "]".repeat(102))).is_err());
    }
}
