//! Reads a stack's folder and those of the modules that it calls, each once.

use std::path::Path;
use std::sync::Arc;

use cofferdam_model::{Diagnostic, Diagnostics, FileInfo, Limits, Loader, Place, SourceFile};
use foldhash::HashMap;
use hcl_edit::structure::Body;

use crate::limits::Budget;
use crate::lower::{self, Setting, place_in};
use crate::module::Module;
use crate::syntax;

pub(crate) const ROOT: &str = ".";
const STACK_SUFFIX: &str = ".stack.hcl";
/// For all of a stack's files together: over 100,000 blocks, whose syntax tree takes about a gigabyte.
const MOST_SOURCE_BYTES: u64 = 32 << 20;
/// Loading recurses, and every address spells out its modules.
const MOST_NESTING: usize = 64;
/// Links can give a few folders any number of names.
const MOST_FOLDERS: usize = 10_000;
/// The greatest [`Module::unfolded`], which can double with every level.
const MOST_UNFOLDED: usize = 200_000;

pub(crate) struct Folders<'a> {
    loader: &'a dyn Loader,
    stage: Arc<str>,
    generating: bool,
    /// `None` for a folder whose errors have been reported.
    lowered: HashMap<String, Option<Arc<Module>>>,
    /// The folders being read, outermost first.
    open: Vec<String>,
    bytes_left: u64,
    budget: Budget,
    /// Set once a limit is passed, after which no other module is read.
    stopped: bool,
    pub errors: Diagnostics,
}

impl<'a> Folders<'a> {
    pub fn new(loader: &'a dyn Loader, stage: &str, limits: Limits, generating: bool) -> Self {
        Folders {
            loader,
            stage: stage.into(),
            generating,
            lowered: HashMap::default(),
            open: Vec::new(),
            bytes_left: MOST_SOURCE_BYTES,
            budget: Budget::new(limits),
            stopped: false,
            errors: Vec::new(),
        }
    }

    /// The names of the files in a folder, which must include a stack file.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Diagnostic> {
        let (subject, advice) = match folder {
            ROOT => ("the stack's folder".to_owned(), "Change to a stack's folder, or write one in"),
            _ => (format!("the folder `{folder}`"), "Correct `source`, or write the module in"),
        };
        let listing = (self.loader.list(Path::new(folder)))
            .map_err(|error| Diagnostic::error(format!("cannot list {subject}: {error}")))?;
        let files = listing.into_iter().filter(|(_, info)| *info != FileInfo::Folder);
        // Editors keep locks and backups under names that start with a dot.
        let names: Vec<_> = files.map(|(name, _)| name).filter(|name| !name.starts_with('.')).collect();
        names.iter().try_for_each(|name| check_case(folder, name))?;
        if names.iter().any(|name| name.ends_with(STACK_SUFFIX)) {
            return Ok(names);
        }
        let advice = match names.iter().any(|name| name.ends_with(".tf")) {
            true => "Terraform's `.tf` files are not read. Rename them, as in `main.tf` to",
            false => advice,
        };
        let subject = if folder == ROOT { "this folder" } else { &subject };
        Err(Diagnostic::error(format!("{subject} has no `*.stack.hcl` file"))
            .with_help(format!("{advice} `main.stack.hcl`.")))
    }

    pub fn read(&mut self, name: &str) -> Option<Arc<SourceFile>> {
        let bytes = self.loader.read(Path::new(name), self.bytes_left).map_err(|error| match error.kind() {
            std::io::ErrorKind::FileTooLarge => {
                (self.bytes_left, self.stopped) = (0, true);
                let limit = MOST_SOURCE_BYTES >> 20;
                Diagnostic::error(format!("{name} takes the stack's files past the limit of {limit} MiB"))
            }
            _ => Diagnostic::error(format!("cannot read {name}: {error}")),
        });
        let file = bytes.and_then(|bytes| {
            self.bytes_left = self.bytes_left.saturating_sub(bytes.len() as u64);
            SourceFile::decode(name, &bytes)
        });
        self.reported(file)
    }

    fn reported<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    /// Lowers the stack files among `names`, after the modules that they call.
    pub fn lower(&mut self, folder: &str, names: &[String]) -> Option<Module> {
        let parse = |name: &String| {
            let file = self.read(&joined(folder, name))?;
            Some((file.clone(), self.reported(syntax::parse(&file))?))
        };
        let files: Vec<_> = names.iter().filter(|name| name.ends_with(STACK_SUFFIX)).map(parse).collect();
        // Without a file's declarations, every reference to them would be reported too.
        let files: Vec<(Arc<SourceFile>, Body)> = files.into_iter().collect::<Option<_>>()?;

        self.open.push(folder.to_owned());
        let mut sources = HashMap::default();
        for (file, body) in &files {
            for written in body.get_blocks("module").filter_map(|call| call.body.get_attribute("source")) {
                let Some(source) = written.value.as_str() else { continue };
                if let Some(module) = self.called(folder, source, &place_in(file, &written.value)) {
                    sources.insert(source.to_owned(), module);
                }
            }
        }
        self.open.pop();

        let setting = Setting {
            folder: folder.into(),
            stage: self.stage.clone(),
            sources,
            generating: self.generating,
        };
        let lowered = lower::module(&files, setting, &mut self.budget);
        let module = lowered.map_err(|errors| self.errors.extend(errors)).ok()?;
        if module.unfolded > MOST_UNFOLDED {
            let summary = format!(
                "these modules unfold into more than the limit of {MOST_UNFOLDED} calls, moves and removals"
            );
            return self.stop(summary, &module.calls[0].inputs.header);
        }
        Some(module)
    }

    fn called(&mut self, from: &str, source: &str, place: &Place) -> Option<Arc<Module>> {
        if self.stopped {
            return None;
        }
        if !matches!(source.split('/').next(), Some("." | "..")) {
            let help = "Modules are never fetched from a registry or from git. Copy the module into the project, \
                        and write a path that starts with `./` or `../`.";
            let error = Diagnostic::error("a module's `source` must be a local folder").with_help(help);
            return self.reported(Err(error.at(place.clone())));
        }
        let folder = joined(from, source);
        if let Some(start) = self.open.iter().position(|open| *open == folder) {
            let summary = format!("a module calls itself: {} -> {folder}", self.open[start..].join(" -> "));
            let error = Diagnostic::error(summary).with_help("Remove one of these calls.");
            return self.reported(Err(error.at(place.clone())));
        }
        let known = self.lowered.get(&folder).cloned();
        let below = known.iter().flatten().map(|module| module.nesting).sum::<usize>();
        if self.open.len() + below > MOST_NESTING {
            return self.stop(format!("modules are nested more than {MOST_NESTING} levels deep"), place);
        }
        if let Some(known) = known {
            return known;
        }
        if self.lowered.len() >= MOST_FOLDERS {
            return self.stop(format!("the stack uses more than the limit of {MOST_FOLDERS} folders"), place);
        }
        let names = self.list(&folder).map_err(|error| error.at(place.clone()));
        let module = self.reported(names).and_then(|names| self.lower(&folder, &names)).map(Arc::new);
        self.lowered.insert(folder, module.clone());
        module
    }

    fn stop<T>(&mut self, summary: String, place: &Place) -> Option<T> {
        self.stopped = true;
        let error = Diagnostic::error(summary).with_help("Call fewer modules, or split the stack.");
        self.reported(Err(error.at(place.clone())))
    }
}

/// Refuses a name such as `db.stack.HCL`. To pass over it would plan to destroy what it declares.
fn check_case(folder: &str, name: &str) -> Result<(), Diagnostic> {
    let (written, lower) = (format!(".{name}"), format!(".{}", name.to_ascii_lowercase()));
    match [STACK_SUFFIX, ".vars.hcl"].iter().find(|end| lower.ends_with(*end) && !written.ends_with(*end)) {
        None => Ok(()),
        Some(end) => {
            let summary = format!("the name of {} must end in lower case", joined(folder, name));
            Err(Diagnostic::error(summary).with_help(format!("Rename it to end in `{}`.", &end[1..])))
        }
    }
}

/// The shortest spelling of a path inside `folder`, from the stack's folder.
fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { ROOT.to_owned() } else { parts.join("/") }
}
