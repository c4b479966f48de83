//! The layout of a row: kind, key, form, links and body. Numbers are little-endian.

use cofferdam_model::StateId;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Unreadable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Record = 0,
    Intent = 1,
    Released = 2,
    /// Keyed by a hash of its name.
    Output = 3,
    /// The three kinds of node in `Origins`, keyed by its id. Members are links, and are written first.
    Scope = 4,
    Union = 5,
    OrderOnly = 6,
    Run = 7,
    DataKey = 8,
    SnapshotEnd = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(pub Kind, pub u128);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The key no longer has a row.
    Dropped = 0,
    /// Holds no values.
    Bare = 1,
    Clear = 2,
    Sealed = 3,
}

pub(super) struct Row<'a> {
    pub key: Key,
    pub form: Form,
    links: &'a [u8],
    pub body: &'a [u8],
    /// All of the row.
    pub bytes: &'a [u8],
}

impl Kind {
    pub fn is_origin(self) -> bool {
        matches!(self, Kind::Scope | Kind::Union | Kind::OrderOnly)
    }
}

impl Key {
    pub const DATA_KEY: Key = Key(Kind::DataKey, 0);

    /// What sealed values are bound to, so that they open in no other state and no other row.
    pub fn binding(self, state: StateId) -> Vec<u8> {
        [&state.0.to_le_bytes()[..], &[self.0 as u8], &self.1.to_le_bytes()].concat()
    }
}

impl<'a> Row<'a> {
    pub fn write(
        out: &mut Vec<u8>,
        key: Key,
        form: Form,
        links: impl IntoIterator<Item = u128>,
        body: &[u8],
    ) {
        out.push(key.0 as u8);
        out.extend_from_slice(&key.1.to_le_bytes());
        out.push(form as u8);
        write_field(out, |out| links.into_iter().for_each(|link| out.extend_from_slice(&link.to_le_bytes())));
        write_field(out, |out| out.extend_from_slice(body));
    }

    pub fn read(fields: &mut Fields<'a>) -> Result<Self, Unreadable> {
        use Kind::*;
        const KINDS: [Kind; 10] =
            [Record, Intent, Released, Output, Scope, Union, OrderOnly, Run, DataKey, SnapshotEnd];
        const FORMS: [Form; 4] = [Form::Dropped, Form::Bare, Form::Clear, Form::Sealed];
        let start = fields.0;
        let ([kind], id, [form]) = (fields.fixed()?, fields.fixed()?, fields.fixed()?);
        let (kind, form) = (KINDS.get(usize::from(kind)).zip(FORMS.get(usize::from(form))))
            .ok_or_else(|| Unreadable::damaged("a row is of an unknown kind"))?;
        let (links, body) = (fields.next()?, fields.next()?);
        let bytes = &start[..start.len() - fields.0.len()];
        Ok(Row { key: Key(*kind, u128::from_le_bytes(id)), form: *form, links, body, bytes })
    }

    /// The ids of the origins that this row uses. Zero stands for none.
    pub fn links(&self) -> impl Iterator<Item = u128> + 'a {
        self.links.as_chunks().0.iter().copied().map(u128::from_le_bytes)
    }
}

/// Writes a length, then whatever `fill` adds.
pub(super) fn write_field(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    fill(out);
    // A field too long for this is also too long for a store, which refuses the commit.
    let length = u32::try_from(out.len() - start - 4).unwrap_or(u32::MAX);
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

pub(super) fn write_json(out: &mut Vec<u8>, value: &impl Serialize) {
    write_field(out, |out| {
        serde_json::to_writer(out, value).expect("keys are strings and numbers are finite")
    });
}

/// The bytes that are still to be read.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Unreadable> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*taken)
    }

    pub fn next(&mut self) -> Result<&'a [u8], Unreadable> {
        let length = u32::from_le_bytes(self.fixed()?) as usize;
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T, Unreadable> {
        parse_json(self.next()?)
    }
}

/// The parser's message is dropped, since it may quote a secret.
fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    (str::from_utf8(bytes).ok().and_then(|text| serde_json::from_str(text).ok()))
        .ok_or_else(|| Unreadable::damaged("a row is malformed"))
}

fn cut_short() -> Unreadable {
    Unreadable::damaged("a row is cut short")
}

/// Parses a field that many rows repeat, and shares the result among them.
pub(super) struct Repeated<T>(foldhash::HashMap<Vec<u8>, T>);

impl<T> Default for Repeated<T> {
    fn default() -> Self {
        Repeated(Default::default())
    }
}

impl<T: DeserializeOwned + Clone> Repeated<T> {
    pub fn read(&mut self, fields: &mut Fields) -> Result<T, Unreadable> {
        let bytes = fields.next()?;
        if let Some(known) = self.0.get(bytes) {
            return Ok(known.clone());
        }
        Ok(self.0.entry(bytes.to_vec()).or_insert(parse_json(bytes)?).clone())
    }
}
