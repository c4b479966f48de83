//! Compiled components on disk.
//!
//! Loading compiled code runs it unchecked, so an entry is a tag followed by the code, where the tag
//! is a keyed hash of the entry's name and that code. Any fault here costs a compilation, no more.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use wasmtime::Engine;
use wasmtime::component::Component;

/// An entry is read whole before it is trusted. Code is a few times the size of its component.
const LARGEST_ENTRY: u64 = 1 << 30;

type Key = [u8; blake3::KEY_LEN];

pub(crate) struct Cache {
    folder: PathBuf,
    key_file: PathBuf,
    key: OnceLock<Option<Key>>,
}

impl Cache {
    pub fn new(folder: PathBuf, key_file: PathBuf) -> Self {
        Cache { folder, key_file, key: OnceLock::new() }
    }

    /// The compiled form of `wasm`, whose hash is `digest`.
    pub fn load(&self, engine: &Engine, digest: &str, wasm: &[u8]) -> wasmtime::Result<Component> {
        let name = entry_name(engine, digest);
        if let Some(component) = self.fetch(engine, &name) {
            return Ok(component);
        }
        let component = Component::from_binary(engine, wasm)?;
        let _ = self.keep(&name, &component);
        Ok(component)
    }

    fn fetch(&self, engine: &Engine, name: &str) -> Option<Component> {
        let path = self.folder.join(name);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= LARGEST_ENTRY)?;
        let entry = fs::read(path).ok()?;
        let (tag, code) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        // `blake3::Hash` compares in constant time.
        if self.tag(name, code)? != *tag {
            return None;
        }
        // SAFETY: the tag shows that `keep` had these very bytes from `Component::serialize`, and they
        // are in our own memory, where no one can change them after the check.
        #[allow(unsafe_code)]
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    fn keep(&self, name: &str, component: &Component) -> Option<()> {
        let code = component.serialize().ok()?;
        let draft = draft(&self.folder, &[self.tag(name, &code)?.as_bytes(), &code]).ok()?;
        draft.persist(self.folder.join(name)).ok().map(drop)
    }

    fn tag(&self, name: &str, code: &[u8]) -> Option<blake3::Hash> {
        let key = self.key.get_or_init(|| read_key(&self.key_file).or_else(|| make_key(&self.key_file)));
        Some(blake3::Hasher::new_keyed(key.as_ref()?).update(name.as_bytes()).update(code).finalize())
    }
}

/// Of a fixed length, so that a tag cannot be read as that of another name and other code.
fn entry_name(engine: &Engine, digest: &str) -> String {
    let mut configuration = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut configuration);
    format!("{}-{:016x}", blake3::hash(digest.as_bytes()), configuration.finish())
}

fn read_key(path: &Path) -> Option<Key> {
    fs::metadata(path).ok().filter(|file| file.is_file() && is_private(file))?;
    fs::read(path).ok()?.try_into().ok()
}

/// Replaces a key that is missing, damaged or open to others, which voids every entry.
fn make_key(path: &Path) -> Option<Key> {
    let mut key = Key::default();
    getrandom::fill(&mut key).ok()?;
    draft(path.parent()?, &[&key]).ok()?.persist(path).ok()?;
    Some(key)
}

/// A file that only its owner can read, ready to be renamed into place.
fn draft(folder: &Path, parts: &[&[u8]]) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    Ok(file)
}

#[cfg(unix)]
fn is_private(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o077 == 0
}

#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    struct Fixture {
        home: tempfile::TempDir,
        engine: Engine,
    }

    impl Fixture {
        fn with_entry_for(digest: &str) -> Self {
            let fixture = Fixture { home: tempfile::tempdir().unwrap(), engine: Engine::default() };
            fixture.cache().load(&fixture.engine, digest, EMPTY_COMPONENT).unwrap();
            fixture
        }

        fn cache(&self) -> Cache {
            Cache::new(self.home.path().join("cache"), self.home.path().join("keys/cache"))
        }

        fn entry(&self, digest: &str) -> PathBuf {
            self.cache().folder.join(entry_name(&self.engine, digest))
        }

        /// Offers nothing that compiles, so that only the cache can answer.
        fn hits(&self, digest: &str) -> bool {
            self.cache().load(&self.engine, digest, b"").is_ok()
        }
    }

    #[test]
    fn an_entry_serves_only_its_own_digest_and_engine() {
        let mut fixture = Fixture::with_entry_for("a");
        assert!(fixture.hits("a"));
        fs::copy(fixture.entry("a"), fixture.entry("b")).unwrap();
        assert!(!fixture.hits("b"));
        fixture.engine = Engine::new(wasmtime::Config::new().epoch_interruption(true)).unwrap();
        assert!(!fixture.entry("a").exists());
    }

    #[test]
    fn a_changed_entry_is_compiled_again() {
        let fixture = Fixture::with_entry_for("a");
        let whole = fs::read(fixture.entry("a")).unwrap();
        for changed in [[&whole[..], b"x"].concat(), whole[..10].to_vec()] {
            fs::write(fixture.entry("a"), changed).unwrap();
            assert!(!fixture.hits("a"));
            fixture.cache().load(&fixture.engine, "a", EMPTY_COMPONENT).unwrap();
            assert!(fixture.hits("a"));
        }
    }

    #[test]
    fn an_entry_made_under_another_key_is_not_loaded() {
        let (ours, theirs) = (Fixture::with_entry_for("a"), Fixture::with_entry_for("a"));
        fs::copy(theirs.entry("a"), ours.entry("a")).unwrap();
        assert!(!ours.hits("a"));
    }

    #[test]
    fn a_cache_that_cannot_be_written_still_compiles() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::new(file.path().join("cache"), file.path().join("key"));
        assert!(cache.load(&Engine::default(), "a", EMPTY_COMPONENT).is_ok());
    }

    #[cfg(unix)]
    #[test]
    fn everything_is_private_and_an_exposed_key_is_given_up() {
        let fixture = Fixture::with_entry_for("a");
        let Cache { folder, key_file, .. } = fixture.cache();
        for path in [&folder, &key_file, &fixture.entry("a")] {
            assert!(is_private(&fs::metadata(path).unwrap()), "{path:?}");
        }
        fs::set_permissions(key_file, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
        assert!(!fixture.hits("a"));
    }
}
