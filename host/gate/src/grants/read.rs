//! Reads a grants file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use cofferdam_model::{Diagnostics, Limits, ProviderAddr, ProviderSource, SourceFile};
use hcl_edit::structure::{Block, Body};
use http::Method;

use super::credential::credential;
use super::section::{Report, Section};
use super::settings::{authorities, digest, header, method, origin, path, proxy};
use super::{Credential, DirGrant, Grant, Grants, HttpGrant, NetworkGrant, Stage};
use crate::files::mount_path;
use crate::policy::origin::{Host, Origin, OriginPattern};

const USUAL_METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

impl Grants {
    /// Checks the parsed `file`, which lies in `folder`, and reports all of its errors at once.
    pub fn read(body: &Body, file: &Arc<SourceFile>, folder: &Path) -> Result<Grants, Diagnostics> {
        let report = Report { file, errors: Default::default() };
        let mut grants = Section::read(&report, body, |section| {
            section.unsupported(&["state", "policy", "registries", "outputs"]);
            let (grants, stages) = (grants(section, folder), stages(section, folder));
            let limits = section.block("limits").map(|block| Section::read(&report, &block.body, limits));
            let network = (section.block("network"))
                .map(|block| Section::read(&report, &block.body, |section| network(section, folder)));
            let (limits, changed_limits) = limits.unwrap_or_default();
            Grants {
                grants,
                stages,
                limits,
                changed_limits,
                network: network.unwrap_or_default(),
                own_files: Vec::new(),
            }
        });
        let mut errors = report.errors.into_inner();
        if !errors.is_empty() {
            errors.sort_by_key(|error| error.place.as_ref().map(|place| place.span.start));
            return Err(errors);
        }
        let blocks = grants.of_all_stages().flat_map(|grant| &grant.http);
        let authorities = blocks.filter_map(|http| http.ca.as_ref()).chain(&grants.network.authorities);
        let own_name = Path::new(&file.name).file_name().map(Path::new);
        let names = authorities.map(|ca| Path::new(&ca.name)).chain(own_name);
        grants.own_files = names.map(|name| folder.join(name)).chain(grants.secret_files()).collect();
        Ok(grants)
    }
}

fn grants(section: &mut Section, folder: &Path) -> Vec<Grant> {
    let report = section.report;
    let (mut grants, mut seen) = (Vec::new(), HashSet::new());
    let name = |text: &str| text.parse::<ProviderAddr>().map_err(|error| error.to_string());
    for (provider, block) in section.labelled("grant", "\"rest\"", name) {
        if let Some(provider) = provider.as_ref().filter(|&provider| !seen.insert(provider.clone())) {
            let help = "Put all of a provider's `http` and `dir` blocks in one grant.";
            report.error(&block.labels[0], format!("`{provider}` has two grants"), help);
        }
        grants.extend(Section::read(report, &block.body, |section| grant(section, block, provider, folder)));
    }
    grants
}

fn stages(section: &mut Section, folder: &Path) -> Vec<Stage> {
    let (report, mut seen) = (section.report, HashSet::new());
    let name = |text: &str| {
        let is_name = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if is_name { Ok(text.to_owned()) } else { Err("expected one stage's name".into()) }
    };
    let stages = section.labelled("stage", "\"prod\"", name).into_iter().filter_map(|(name, block)| {
        let grants = Section::read(report, &block.body, |section| grants(section, folder));
        let name = name?;
        if !seen.insert(name.clone()) {
            report.error(
                &block.labels[0],
                format!("the stage `{name}` appears twice"),
                "Merge the two blocks.",
            );
        }
        Some(Stage { name, grants })
    });
    stages.collect()
}

fn limits(section: &mut Section) -> (Limits, Vec<(&'static str, u64)>) {
    let (mut limits, mut changed) = (Limits::default(), Vec::new());
    for name in Limits::names() {
        let Some(expression) = section.expression(name) else { continue };
        let number = expression.as_number().and_then(|number| number.as_u64());
        let number = number.ok_or_else(|| format!("`{name}` must be a positive whole number"));
        match number.and_then(|number| limits.set(name, number).map(|()| number)) {
            Ok(number) => changed.push((name, number)),
            Err(why) => section.report.error(expression, why, "Write a number, without quotes or a unit."),
        }
    }
    (limits, changed)
}

fn network(section: &mut Section, folder: &Path) -> NetworkGrant {
    NetworkGrant {
        proxy: section.string("proxy", "\"http://proxy.example.com:3128\"", proxy),
        authorities: section
            .list("ca", r#"["ca.pem"]"#, |name: &str| authorities(folder, name))
            .unwrap_or_default(),
    }
}

fn grant(
    section: &mut Section,
    block: &Block,
    provider: Option<ProviderAddr>,
    folder: &Path,
) -> Option<Grant> {
    let report = section.report;
    let example = "\"builtin:rest\"";
    section.require(block, "source", example);
    let source = section.string("source", example, |text: &str| {
        text.parse::<ProviderSource>().map_err(|error| error.to_string())
    });
    let digest = section.string("digest", "\"sha256:...\"", digest);
    let pins = usize::from(section.has("digest")) + usize::from(section.flag("unpinned"));
    let unsupported = section.unsupported(&["signed_by", "kubeconfig"]);
    match (&source, pins) {
        _ if unsupported => {}
        (Some(ProviderSource::Builtin(_)), 0) | (None, _) => {}
        (Some(ProviderSource::Builtin(_)), _) => {
            report.error(&block.ident, "a built-in provider cannot be pinned", "Remove `digest` and `unpinned`.");
        }
        (Some(_), 1) => {}
        (Some(source), _) => report.error(
            &block.ident,
            format!("the grant for {source} needs exactly one of `digest` and `unpinned`"),
            "Set digest = \"sha256:...\" to the file's SHA-256, or unpinned = true while you develop the provider.",
        ),
    }
    let http = (section.labelled("http", "\"https://api.example.com\"", origin).into_iter())
        .filter_map(|(origin, block)| {
            Section::read(report, &block.body, |section| http(section, block, origin, folder))
        })
        .collect();
    let mut mounted = HashSet::new();
    let dirs = section.labelled("dir", "\"out\"", |text: &str| mount_path(text).map_err(String::from));
    let dirs = dirs.into_iter().filter_map(|(path, block)| {
        let write = Section::read(report, &block.body, |section| section.flag("write"));
        let path = path?;
        if !mounted.insert(path.clone()) {
            report.error(&block.labels[0], format!("the folder `{path}` is granted twice"), "Keep only one.");
        }
        Some(DirGrant { path, write })
    });
    let dirs = dirs.collect();
    Some(Grant { provider: provider?, source: source?, digest, http, dirs })
}

fn http(
    section: &mut Section,
    block: &Block,
    origin: Option<OriginPattern>,
    folder: &Path,
) -> Option<HttpGrant> {
    let example = r#"["/teams/**", "/version"]"#;
    section.require(block, "paths", example);
    let paths = section.list("paths", example, path).unwrap_or_default();
    let methods = section.list("methods", r#"["GET", "POST"]"#, method);
    let headers = section.list("headers", r#"["X-Api-Version"]"#, header).unwrap_or_default();
    let also_reads = section.list("also_reads", r#"["POST /search"]"#, |text: &str| {
        let (name, pattern) = text.split_once(' ').ok_or("expected a method and a path")?;
        Ok((method(name)?, path(pattern)?))
    });
    let [read_only, encoded_slashes, private] =
        ["read_only", "encoded_slashes", "private"].map(|key| section.flag(key));
    let ca = section.string("ca", "\"ca.pem\"", |name: &str| authorities(folder, name));
    let [credential, read_credential] = ["credential", "read_credential"].map(|key| {
        let block = section.block(key)?;
        Section::read(section.report, &block.body, |section| credential(section, block, folder))
    });
    let grant = HttpGrant {
        origin: origin?,
        paths,
        methods: methods.unwrap_or_else(|| USUAL_METHODS.to_vec()),
        headers,
        read_only,
        also_reads: also_reads.unwrap_or_default(),
        encoded_slashes,
        private,
        ca,
        credential,
        read_credential,
    };
    let (origin, base) = (&grant.origin, &grant.origin.base);
    let token_origins = grant.credentials().filter_map(|credential| match credential {
        Credential::OAuth2(client) => Some(&client.origin),
        _ => None,
    });
    let is_safe = |to: &Origin| to.tls || to.is_loopback() || (private && matches!(to.host, Host::Name(_)));
    if let Some(to) =
        grant.has_credential().then_some(base).into_iter().chain(token_origins).find(|to| !is_safe(to))
    {
        let help = "Use https://. Over http://, credentials go only to this machine.";
        section.report.error(
            &block.labels[0],
            format!("a credential would travel to {to} unencrypted"),
            help,
        );
    }
    if !base.tls && grant.credentials().any(|credential| matches!(credential, Credential::Certificate { .. }))
    {
        let summary = format!("a client certificate cannot be used with {origin}");
        section.report.error(&block.labels[0], summary, "Use https://.");
    }
    if grant.ca.is_some() && !base.tls {
        section.report.error(
            &block.labels[0],
            format!("`ca` has no effect on {origin}"),
            "Use https://, or remove `ca`.",
        );
    }
    Some(grant)
}
