//! A folder in memory, and the smallest engine that follows the node protocol.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::io;
use std::sync::Arc;

use cofferdam_lang::{BoundStack, Inputs, Stack};
use cofferdam_model::*;

struct Folder(BTreeMap<String, String>);

impl Folder {
    fn text(&self, path: &std::path::Path) -> io::Result<&String> {
        self.0.get(path.to_str().unwrap().trim_start_matches("./")).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Loader for Folder {
    fn open(&self, path: &std::path::Path) -> io::Result<Box<dyn io::Read + Send>> {
        Ok(Box::new(io::Cursor::new(self.text(path)?.clone())))
    }

    fn info(&self, path: &std::path::Path) -> io::Result<FileInfo> {
        Ok(FileInfo::File { size: self.text(path)?.len() as u64, executable: false })
    }

    fn list(&self, folder: &std::path::Path) -> io::Result<Vec<(String, FileInfo)>> {
        let paths: BTreeSet<_> =
            self.0.keys().flat_map(|path| std::path::Path::new(path).ancestors()).collect();
        let inside = paths
            .into_iter()
            .filter(|path| path.parent() == Some(folder.strip_prefix(".").unwrap_or(folder)));
        inside
            .map(|path| {
                Ok((
                    path.file_name().unwrap().display().to_string(),
                    self.info(path).unwrap_or(FileInfo::Folder),
                ))
            })
            .collect()
    }
}

pub fn load(files: &[(&str, &str)]) -> Result<Stack, Diagnostics> {
    load_within(Limits::default(), files)
}

pub fn load_within(limits: Limits, files: &[(&str, &str)]) -> Result<Stack, Diagnostics> {
    Stack::load_within(folder(files), "prod", limits)
}

pub fn folder(files: &[(&str, &str)]) -> Arc<dyn Loader> {
    Arc::new(Folder(files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect()))
}

/// `;` ends a line, and the line `#folder NAME` starts that folder's stack file.
pub fn load_folders(limits: Limits, text: &str) -> Result<Stack, Diagnostics> {
    let text = format!(".\n{}", text.replace(';', "\n"));
    let files = text.split("#folder ").map(|part| {
        let (folder, text) = part.split_once('\n').unwrap();
        (format!("{folder}/main.stack.hcl").replace("./", ""), text.to_owned())
    });
    Stack::load_within(Arc::new(Folder(files.collect())), "prod", limits)
}

pub fn stack(text: &str) -> Result<Stack, Diagnostics> {
    load(&[&[("main.stack.hcl", text)], crate::samples::FILES].concat())
}

pub fn messages(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n")).collect()
}

#[derive(Default)]
pub struct Run {
    pub declared: BTreeMap<String, Declaration>,
    pub providers: Vec<ProviderSpec>,
    pub outputs: BTreeMap<String, Value>,
    pub deferred: Vec<(Scope, Value)>,
    pub errors: Diagnostics,
    /// The labels of all that each node said it needed.
    pub needs: HashMap<String, Vec<String>>,
}

pub fn run(text: &str) -> Run {
    run_loaded(stack(text))
}

pub fn run_folders(text: &str) -> Run {
    run_loaded(load_folders(Limits::default(), text))
}

fn run_loaded(stack: Result<Stack, Diagnostics>) -> Run {
    match stack.and_then(|stack| stack.bind(&Inputs::default())) {
        Ok(bound) => drive(&bound, Purpose::Run),
        Err(errors) => Run { errors, ..Run::default() },
    }
}

/// Every instance is pending, with its address as `id` and an unknown `later`.
pub fn drive(bound: &BoundStack, purpose: Purpose) -> Run {
    let (mut evaluation, mut results, mut run) = (bound.start(purpose), Results::default(), Run::default());
    let mut queue = VecDeque::from(evaluation.roots());
    let mut seen: HashSet<NodeId> = queue.iter().copied().collect();
    let (mut waiters, mut waiting) = (HashMap::<NodeId, Vec<NodeId>>::new(), HashMap::new());
    while let Some(node) = queue.pop_front() {
        let value = match evaluation.evaluate(node, &results) {
            Answer::Needs(needed) => {
                assert!(!needed.is_empty() && needed.iter().all(|need| results.get(*need).is_none()));
                let labels = needed.iter().map(|need| evaluation.label(*need));
                run.needs.entry(evaluation.label(node)).or_default().extend(labels);
                waiting.insert(node, needed.len());
                needed.iter().for_each(|need| waiters.entry(*need).or_default().push(node));
                queue.extend(needed.into_iter().filter(|need| seen.insert(*need)));
                continue;
            }
            Answer::Expands { nodes, value } => {
                queue.extend(nodes.into_iter().filter(|node| seen.insert(*node)));
                value
            }
            answer => run.settle(answer),
        };
        results.settle(node, value);
        for waiter in waiters.remove(&node).unwrap_or_default() {
            let left = waiting.get_mut(&waiter).unwrap();
            *left -= 1;
            queue.extend((*left == 0).then_some(waiter));
        }
    }
    assert!(waiters.is_empty(), "the nodes wait in a cycle");
    run
}

impl Run {
    fn settle(&mut self, answer: Answer) -> Value {
        match answer {
            Answer::Declares(declaration) => {
                let address = declaration.address.to_string();
                let outputs = Value::map([("id", address.as_str().into()), ("later", Value::unknown())]);
                let origins = Origins::scope(Scope::of(&declaration.address), Fate::PENDING);
                let value = declaration.inputs.without_origins().overlaid(&outputs).with_origins(&origins);
                assert!(self.declared.insert(address, *declaration).is_none());
                value
            }
            Answer::Configures(spec) => {
                let origins = spec.settings.deep_marks().origins;
                self.providers.push(spec);
                Value::null().with_origins(&origins)
            }
            Answer::Exports { name, value } => self.outputs.entry(name.to_string()).or_insert(value).clone(),
            Answer::Defers { scope, cause } => {
                self.deferred.push((scope, cause));
                Value::fated(Fate::DEFERRED)
            }
            Answer::Fails(errors) => {
                self.errors.extend(errors);
                Value::fated(Fate::FAILED)
            }
            Answer::Is(value) => value,
            Answer::Needs(_) | Answer::Expands { .. } => unreachable!(),
        }
    }
}

/// The value of an expression after some declarations, or the errors as text.
pub fn evaluate(declarations: &str, expression: &str) -> Result<Value, String> {
    let mut run = run(&format!("{declarations}\noutput \"it\" {{\nvalue = {expression}\n}}"));
    if run.errors.is_empty() { Ok(run.outputs.remove("it").unwrap()) } else { Err(messages(&run.errors)) }
}

/// The scopes among some origins, sorted and joined by spaces.
pub fn scopes(origins: &Origins) -> String {
    let mut seen = HashSet::new();
    let scope = |node: &Origins| match node.kind() {
        OriginKind::Scope(scope) => Some(scope.to_string()),
        _ => None,
    };
    let mut found: Vec<_> =
        origins.walk(|node| seen.insert(node.id())).into_iter().filter_map(scope).collect();
    found.sort();
    found.join(" ")
}
