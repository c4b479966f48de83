//! Compiled components on disk.
//!
//! Loading compiled code runs it unchecked, so an entry is a tag followed by the code, where the tag
//! is a keyed hash of the entry's name and that code. Any fault here costs a compilation, no more.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::compiler::{Compiled, LARGEST_CODE};

/// How often an entry in use is marked as such, so that most runs write nothing.
const DAY: Duration = Duration::from_secs(24 * 3600);
/// An entry unused for this long belongs to an old version of a provider or of Cofferdam.
const LONGEST_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);
/// Room for dozens of the largest real providers.
const LARGEST_CACHE: u64 = 4 << 30;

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

    /// A cache that never has or keeps anything.
    pub fn unused() -> Self {
        Cache { folder: PathBuf::new(), key_file: PathBuf::new(), key: None.into() }
    }

    /// The component whose hash is `digest`, from the cache or else from `compile`.
    pub fn load(
        &self,
        engine: &Engine,
        digest: &str,
        compile: impl FnOnce() -> wasmtime::Result<Compiled>,
    ) -> wasmtime::Result<Component> {
        let name = entry_name(engine, digest);
        // SAFETY: both callers pass what `precompile_component` made, in this process or its child. For
        // an entry the tag shows that, and the bytes are in our own memory, where no one can change them.
        #[allow(unsafe_code)]
        let deserialize = |code: &[u8]| unsafe { Component::deserialize(engine, code) };
        if let Some(Ok(component)) = self.fetch(&name).map(|entry| deserialize(&entry[blake3::OUT_LEN..])) {
            return Ok(component);
        }
        let code = compile()?;
        let component = deserialize(code.bytes())?;
        let _ = self.keep(&name, code.bytes());
        Ok(component)
    }

    /// An entry whose tag is right.
    fn fetch(&self, name: &str) -> Option<Vec<u8>> {
        self.key()?;
        let (file, entry) = read_private(&self.folder.join(name), LARGEST_CODE)?;
        let (tag, code) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        // `blake3::Hash` compares in constant time.
        if self.tag(name, code)? != *tag {
            return None;
        }
        if file.metadata().is_ok_and(|file| age(&file) > DAY) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(entry)
    }

    fn keep(&self, name: &str, code: &[u8]) -> Option<()> {
        let draft = draft(&self.folder, &[self.tag(name, code)?.as_bytes(), code]).ok()?;
        draft.persist(self.folder.join(name)).ok()?;
        self.prune(LARGEST_CACHE).ok()
    }

    /// Removes entries long unused, and the least recently used that do not fit in `room`.
    fn prune(&self, room: u64) -> io::Result<()> {
        let files = fs::read_dir(&self.folder)?.flatten();
        let mut entries: Vec<_> = (files.filter(|file| file.file_name().to_str().is_some_and(is_entry_name)))
            .filter_map(|file| file.metadata().ok().map(|about| (age(&about), about.len(), file.path())))
            .collect();
        entries.sort();
        let mut total = 0;
        for (age, bytes, path) in entries {
            total += bytes;
            if age > LONGEST_UNUSED || total > room {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn key(&self) -> Option<&Key> {
        self.key.get_or_init(|| read_key(&self.key_file).or_else(|| make_key(&self.key_file))).as_ref()
    }

    fn tag(&self, name: &str, code: &[u8]) -> Option<blake3::Hash> {
        Some(blake3::Hasher::new_keyed(self.key()?).update(name.as_bytes()).update(code).finalize())
    }
}

/// Of a fixed length, so that a tag cannot be read as that of another name and other code.
fn entry_name(engine: &Engine, digest: &str) -> String {
    let mut configuration = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut configuration);
    format!("{}-{:016x}", blake3::hash(digest.as_bytes()), configuration.finish())
}

/// The folder may be one that holds other things, which are not ours to remove.
fn is_entry_name(name: &str) -> bool {
    let is_hex =
        |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.split_once('-').is_some_and(|(digest, engine)| is_hex(digest, 64) && is_hex(engine, 16))
}

fn age(file: &fs::Metadata) -> Duration {
    file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

fn read_private(path: &Path, most: u64) -> Option<(File, Vec<u8>)> {
    // Opening a named pipe would block.
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let file = File::open(path).ok()?;
    let length = file.metadata().ok().filter(|file| is_private(file) && file.len() <= most)?.len();
    let mut bytes = Vec::with_capacity(length as usize);
    (&file).take(length).read_to_end(&mut bytes).ok()?;
    Some((file, bytes))
}

fn read_key(path: &Path) -> Option<Key> {
    read_private(path, blake3::KEY_LEN as u64)?.1.try_into().ok()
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
    use std::os::unix::fs::MetadataExt;
    file.mode() & 0o077 == 0 && file.uid() == rustix::process::geteuid().as_raw()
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
            fixture.fill(&fixture.cache(), digest);
            fixture
        }

        fn fill(&self, cache: &Cache, digest: &str) {
            cache.load(&self.engine, digest, || Compiled::here(&self.engine, EMPTY_COMPONENT)).unwrap();
        }

        fn cache(&self) -> Cache {
            Cache::new(self.home.path().join("cache"), self.home.path().join("keys/cache"))
        }

        fn entry(&self, digest: &str) -> PathBuf {
            self.cache().folder.join(entry_name(&self.engine, digest))
        }

        /// Offers nothing that compiles, so that only the cache can answer.
        fn hits(&self, digest: &str) -> bool {
            self.cache().load(&self.engine, digest, || Compiled::here(&self.engine, b"")).is_ok()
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
            fixture.fill(&fixture.cache(), "a");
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
        let engine = Engine::default();
        for cache in [cache, Cache::unused()] {
            assert!(cache.load(&engine, "a", || Compiled::here(&engine, EMPTY_COMPONENT)).is_ok());
            assert!(cache.fetch(&entry_name(&engine, "a")).is_none());
        }
    }

    #[test]
    fn only_entries_that_are_unused_or_do_not_fit_are_pruned() {
        let fixture = Fixture::with_entry_for("old");
        fixture.fill(&fixture.cache(), "used");
        let other = fixture.cache().folder.join("notes");
        fs::write(&other, "").unwrap();
        for path in [&other, &fixture.entry("old"), &fixture.entry("used")] {
            let file = File::options().write(true).open(path).unwrap();
            file.set_modified(SystemTime::now() - 2 * LONGEST_UNUSED).unwrap();
        }
        assert!(fixture.hits("used"));
        fixture.fill(&fixture.cache(), "new");
        assert_eq!(["old", "used", "new"].map(|digest| fixture.hits(digest)), [false, true, true]);
        fixture.cache().prune(1).unwrap();
        assert!(!fixture.hits("new") && other.exists());
    }

    #[cfg(unix)]
    #[test]
    fn everything_is_private_and_an_exposed_key_is_given_up() {
        let fixture = Fixture::with_entry_for("a");
        let Cache { folder, key_file, .. } = fixture.cache();
        for path in [&folder, &key_file, &fixture.entry("a")] {
            assert!(is_private(&fs::metadata(path).unwrap()), "{path:?}");
        }
        fs::set_permissions(fixture.entry("a"), std::os::unix::fs::PermissionsExt::from_mode(0o602)).unwrap();
        assert!(!fixture.hits("a"));
        fixture.fill(&fixture.cache(), "a");
        fs::set_permissions(key_file, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
        assert!(!fixture.hits("a"));
    }
}
