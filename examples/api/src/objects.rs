//! The stored objects, and what each request does to them.

use std::collections::BTreeMap;

use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::{Reply, Request};

/// What `GET /version` reports.
pub const VERSION: &str = "1.4.2";

/// Objects by collection and id.
#[derive(Debug, Default)]
pub struct Objects {
    collections: BTreeMap<String, BTreeMap<String, Value>>,
    last_id: u64,
}

impl Objects {
    /// One object.
    pub fn get(&self, collection: &str, id: &str) -> Option<&Value> {
        self.collections.get(collection)?.get(id)
    }

    /// One object, to change in place.
    pub fn get_mut(&mut self, collection: &str, id: &str) -> Option<&mut Value> {
        self.collections.get_mut(collection)?.get_mut(id)
    }

    /// A collection's objects, ordered by the text of their ids.
    pub fn list(&self, collection: &str) -> Vec<Value> {
        self.collections.get(collection).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    /// How many objects there are in all.
    pub fn count(&self) -> usize {
        self.collections.values().map(BTreeMap::len).sum()
    }

    /// Stores an object exactly as given.
    pub fn insert(&mut self, collection: &str, id: &str, object: Value) {
        self.collections.entry(collection.to_owned()).or_default().insert(id.to_owned(), object);
    }

    /// Removes an object and returns it.
    pub fn remove(&mut self, collection: &str, id: &str) -> Option<Value> {
        self.collections.get_mut(collection)?.remove(id)
    }

    pub(crate) fn answer(&mut self, request: &Request) -> Reply {
        self.route(request).unwrap_or_else(|failure| failure)
    }

    fn route(&mut self, request: &Request) -> Result<Reply, Reply> {
        let decoded: Vec<_> = request
            .path
            .split('/')
            .skip(1)
            .map(|part| percent_decode_str(part).decode_utf8_lossy())
            .collect();
        let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        match (&request.method, segments.as_slice()) {
            (_, [""] | [_, ""]) => Err(not_found()),
            (&Method::GET, ["version"]) => Ok(Reply::json(StatusCode::OK, &json!({ "version": VERSION }))),
            (_, ["version"]) => Err(wrong_method()),
            (&Method::GET, [collection]) => Ok(Reply::json(StatusCode::OK, &self.list(collection).into())),
            (&Method::POST, [collection]) => self.create(collection, fields_of(request)?),
            (&Method::GET, [collection, id]) => {
                Ok(Reply::json(StatusCode::OK, self.get(collection, id).ok_or_else(not_found)?))
            }
            (&Method::PUT, [collection, id]) => self.update(collection, id, fields_of(request)?),
            (&Method::DELETE, [collection, id]) => {
                self.remove(collection, id).ok_or_else(not_found)?;
                Ok(Reply::empty(StatusCode::NO_CONTENT))
            }
            (_, [_] | [_, _]) => Err(wrong_method()),
            _ => Err(not_found()),
        }
    }

    fn create(&mut self, collection: &str, mut fields: Map<String, Value>) -> Result<Reply, Reply> {
        let id = match fields.entry("id").or_insert_with(|| self.free_id(collection).into()) {
            Value::String(id) if !id.is_empty() => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => return Err(Reply::error(StatusCode::BAD_REQUEST, "the id must be a name or a number")),
        };
        if self.get(collection, &id).is_some() {
            return Err(Reply::error(StatusCode::CONFLICT, "that id is taken"));
        }
        fields.insert("created_at".into(), jiff::Timestamp::now().to_string().into());
        let object = Value::Object(fields);
        let reply = Reply::json(StatusCode::CREATED, &object);
        self.insert(collection, &id, object);
        Ok(reply)
    }

    fn update(&mut self, collection: &str, id: &str, mut fields: Map<String, Value>) -> Result<Reply, Reply> {
        let object = self.get_mut(collection, id).ok_or_else(not_found)?;
        for fixed in ["id", "created_at"] {
            if let Some(value) = object.get(fixed) {
                fields.insert(fixed.into(), value.clone());
            }
        }
        *object = Value::Object(fields);
        Ok(Reply::json(StatusCode::OK, object))
    }

    fn free_id(&mut self, collection: &str) -> u64 {
        loop {
            self.last_id += 1;
            if self.get(collection, &self.last_id.to_string()).is_none() {
                return self.last_id;
            }
        }
    }
}

fn fields_of(request: &Request) -> Result<Map<String, Value>, Reply> {
    match request.json() {
        Value::Object(fields) => Ok(fields),
        _ => Err(Reply::error(StatusCode::BAD_REQUEST, "the body must be a JSON object")),
    }
}

fn not_found() -> Reply {
    Reply::error(StatusCode::NOT_FOUND, "not found")
}

fn wrong_method() -> Reply {
    Reply::error(StatusCode::METHOD_NOT_ALLOWED, "method not allowed")
}
