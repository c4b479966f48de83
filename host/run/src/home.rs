//! The user's own folders, which no checkout controls.

use std::env;
use std::path::PathBuf;

use cofferdam_model::Diagnostic;
use etcetera::BaseStrategy;

/// Where keys, accepted grants and compiled components are kept.
#[derive(Clone, Debug)]
pub struct Home {
    pub configuration: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    /// `COFFERDAM_HOME` and `COFFERDAM_CACHE`, or else the platform's usual folders.
    pub fn find() -> Result<Self, Diagnostic> {
        let named = |name| {
            env::var_os(name).filter(|path| !path.is_empty()).and_then(|path| std::path::absolute(path).ok())
        };
        let (configuration, cache) = (named("COFFERDAM_HOME"), named("COFFERDAM_CACHE"));
        let cache = cache.or_else(|| Some(configuration.as_ref()?.join("cache")));
        let usual = etcetera::choose_base_strategy().ok();
        let configuration = configuration.or_else(|| Some(usual.as_ref()?.config_dir().join("cofferdam")));
        match configuration.zip(cache.or_else(|| Some(usual?.cache_dir().join("cofferdam")))) {
            Some((configuration, cache)) => Ok(Home { configuration, cache }),
            None => Err(Diagnostic::error("cannot find your home folder")
                .with_help("Set COFFERDAM_HOME to a folder for keys and caches, outside the project.")),
        }
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.configuration.join("key.txt")
    }

    pub(crate) fn cache_key_file(&self) -> PathBuf {
        self.configuration.join("cache.key")
    }

    pub(crate) fn trust_folder(&self) -> PathBuf {
        self.configuration.join("trusted")
    }

    /// What neither a stack nor a provider may read or write.
    pub(crate) fn off_limits(&self) -> Vec<PathBuf> {
        vec![self.key_file(), self.cache_key_file(), self.configuration.clone(), self.cache.clone()]
    }
}
