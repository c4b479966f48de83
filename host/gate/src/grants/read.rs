//! Reads a grants file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use cofferdam_model::{Diagnostic, Diagnostics, ProviderAddr, ProviderSource, SourceFile};
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use http::{HeaderName, Method};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::section::{Report, Section};
use super::{Authorities, Credential, DirGrant, Grant, Grants, HttpGrant, SecretSource};
use crate::files::mount_path;
use crate::policy::address::{Reach, reach};
use crate::policy::authorise::is_forbidden;
use crate::policy::headers::{self, HeaderKind};
use crate::policy::origin::{Host, OriginPattern};
use crate::policy::path::PathPattern;

const USUAL_METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// Several times the bundle of every public authority.
const LARGEST_CA_FILE: u64 = 1 << 20;

impl Grants {
    /// Checks the parsed `file`, which lies in `folder`, and reports all of its errors at once.
    pub fn read(body: &Body, file: &Arc<SourceFile>, folder: &Path) -> Result<Grants, Diagnostics> {
        let report = Report { file, errors: Default::default() };
        let mut grants = Vec::new();
        Section::read(&report, body, |section| {
            let mut seen = HashSet::new();
            let name = |text: &str| text.parse::<ProviderAddr>().map_err(|error| error.to_string());
            for (provider, block) in section.labelled("grant", "\"rest\"", name) {
                if let Some(provider) = provider.as_ref().filter(|&provider| !seen.insert(provider.clone())) {
                    let help = "Put all of a provider's `http` and `dir` blocks in one grant.";
                    report.error(&block.labels[0], format!("`{provider}` has two grants"), help);
                }
                grants.extend(Section::read(&report, &block.body, |section| {
                    grant(section, block, provider, folder)
                }));
            }
        });
        let mut errors = report.errors.into_inner();
        if !errors.is_empty() {
            errors.sort_by_key(|error| error.place.as_ref().map(|place| place.span.start));
            return Err(errors);
        }
        let authorities = grants.iter().flat_map(|grant| &grant.http).filter_map(|http| http.ca.as_ref());
        let own_name = Path::new(&file.name).file_name().map(Path::new);
        let own_files =
            authorities.map(|ca| Path::new(&ca.name)).chain(own_name).map(|name| folder.join(name)).collect();
        Ok(Grants { grants, own_files })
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
    match (&source, pins) {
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
        Section::read(section.report, &block.body, |section| credential(section, block))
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
    let may_be_loopback = match base.host {
        Host::Address(address) => reach(address) == Reach::Loopback,
        Host::Name(_) => private || base.is_localhost(),
    };
    if grant.has_credential() && !base.tls && !may_be_loopback {
        let help = "Use https://. Over http://, credentials go only to this machine.";
        section.report.error(
            &block.labels[0],
            format!("a credential would travel to {origin} unencrypted"),
            help,
        );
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

fn credential(section: &mut Section, block: &Block) -> Option<Credential> {
    let report = section.report;
    match (section.expression("bearer"), section.block("header")) {
        (Some(token), None) => {
            let value = secret_source(report, token)?;
            Some(Credential::Header { name: http::header::AUTHORIZATION, prefix: "Bearer ".into(), value })
        }
        (None, Some(block)) => Section::read(report, &block.body, |section| {
            section.require(block, "name", "\"X-Api-Key\"");
            section.require(block, "value", "env(\"API_KEY\")");
            let name = section.string("name", "\"X-Api-Key\"", header);
            let prefix = section.string("prefix", "\"token \"", |text: &str| {
                let printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
                if printable { Ok(text.to_owned()) } else { Err("it is not printable ASCII".into()) }
            });
            let value = secret_source(report, section.expression("value")?)?;
            Some(Credential::Header { name: name?, prefix: prefix.unwrap_or_default(), value })
        }),
        _ => {
            let summary = "a credential needs exactly one of `bearer` and `header`";
            report.error(&block.ident, summary, "For example: bearer = env(\"API_TOKEN\")");
            None
        }
    }
}

fn secret_source(report: &Report, expression: &Expression) -> Option<SecretSource> {
    let call = expression.as_func_call().filter(|call| !call.name.is_namespaced() && call.args.len() == 1);
    let name =
        call.filter(|call| call.name.name.as_str() == "env").and_then(|call| call.args.get(0)?.as_str());
    let is_variable =
        |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    if let Some(name) = name.filter(is_variable) {
        return Some(SecretSource::Env { name: name.into(), place: report.place(expression) });
    }
    // The text may be the secret itself, so the message gives the line and does not quote it.
    let at = report.place(expression).map(|place| format!("{place}: ")).unwrap_or_default();
    let error = Diagnostic::error(format!("{at}a credential's value must be env(\"NAME\")"))
        .with_help("Put the value in an environment variable, and name it here: env(\"API_TOKEN\")");
    report.errors.borrow_mut().push(error);
    None
}

fn origin(text: &str) -> Result<OriginPattern, String> {
    let origin = OriginPattern::parse(text)?;
    match origin.base.host {
        Host::Address(address) if reach(address) == Reach::Never => {
            Err("link-local, metadata and reserved addresses cannot be granted".into())
        }
        _ => Ok(origin),
    }
}

fn path(text: &str) -> Result<PathPattern, String> {
    Ok(PathPattern::parse(text)?)
}

fn method(text: &str) -> Result<Method, String> {
    match text.parse::<Method>() {
        Ok(method) if is_forbidden(&method) => Err(format!("{method} is never allowed")),
        Ok(method) if !text.contains(|c: char| c.is_ascii_lowercase() || c == '*') => Ok(method),
        _ => Err("expected a method in capitals".into()),
    }
}

fn header(text: &str) -> Result<HeaderName, String> {
    let name: HeaderName = text.parse().map_err(|_| "expected a header's name")?;
    match headers::kind(name.as_str()) {
        HeaderKind::Forbidden | HeaderKind::HostOwned => {
            Err(format!("the header `{name}` cannot be granted"))
        }
        HeaderKind::Ordinary | HeaderKind::Other => Ok(name),
    }
}

fn digest(text: &str) -> Result<String, String> {
    match text.strip_prefix("sha256:").map(hex::decode) {
        Some(Ok(bytes)) if bytes.len() == 32 => Ok(text.to_ascii_lowercase()),
        _ => Err("expected sha256: and 64 hex digits".into()),
    }
}

fn authorities(folder: &Path, name: &str) -> Result<Authorities, String> {
    let path = folder.join(name);
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    let metadata = std::fs::metadata(&path).map_err(unreadable)?;
    // An empty size also marks the kernel's endless files.
    if !metadata.is_file() || !(1..=LARGEST_CA_FILE).contains(&metadata.len()) {
        return Err(format!("{name} is empty, larger than 1 MiB or not a regular file"));
    }
    let pem = std::fs::read(&path).map_err(unreadable)?;
    let certificates =
        CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    let (usable, unusable) = rustls::RootCertStore::empty().add_parsable_certificates(certificates.clone());
    if usable == 0 || unusable > 0 {
        return Err(format!("{name} is not a file of PEM certificates"));
    }
    Ok(Authorities { name: name.into(), certificates })
}
