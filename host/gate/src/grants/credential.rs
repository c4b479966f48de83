//! The `credential` block: how a request proves who sends it, and where the values come from.

use std::fmt;
use std::path::{Path, PathBuf};

use cofferdam_model::{Diagnostic, Place};
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use http::header::AUTHORIZATION;
use http::{HeaderName, Uri};

use super::quoted;
use super::section::{Report, Section};
use super::settings::{header, origin};
use crate::policy::origin::Origin;

#[derive(Clone, Debug)]
pub(crate) enum Credential {
    /// A bearer token is the header `Authorization`, with the prefix `Bearer `.
    Header {
        name: HeaderName,
        prefix: String,
        value: SecretSource,
    },
    Basic {
        username: SecretSource,
        password: SecretSource,
    },
    Certificate {
        certificate: SecretSource,
        key: SecretSource,
    },
    OAuth2(Box<OAuth2>),
}

#[derive(Clone, Debug)]
pub(crate) struct OAuth2 {
    pub token_url: Uri,
    /// The two halves of `token_url`.
    pub origin: Origin,
    pub target: Uri,
    pub client_id: SecretSource,
    pub client_secret: SecretSource,
    pub scopes: Vec<String>,
}

/// Where one of a credential's values comes from.
#[derive(Clone, Debug)]
pub(crate) enum SecretSource {
    /// Only for what is no secret, such as a user name.
    Literal(String),
    Env {
        name: String,
        place: Option<Place>,
    },
    File {
        written: String,
        path: PathBuf,
        place: Option<Place>,
    },
    /// At least one word.
    Command {
        words: Vec<String>,
        place: Option<Place>,
    },
}

impl Credential {
    /// The header that it takes up.
    pub fn header(&self) -> Option<&HeaderName> {
        static USUAL: HeaderName = AUTHORIZATION;
        match self {
            Self::Header { name, .. } => Some(name),
            Self::Basic { .. } | Self::OAuth2(_) => Some(&USUAL),
            Self::Certificate { .. } => None,
        }
    }

    pub fn sources(&self) -> Vec<&SecretSource> {
        match self {
            Self::Header { value, .. } => vec![value],
            Self::Basic { username, password } => vec![username, password],
            Self::Certificate { certificate, key } => vec![certificate, key],
            Self::OAuth2(client) => vec![&client.client_id, &client.client_secret],
        }
    }

    /// The secret that a server is told, and so could echo. A private key never leaves.
    pub fn sent_secret(&self) -> Option<&SecretSource> {
        match self {
            Self::Header { value, .. } => Some(value),
            Self::Basic { username, password: SecretSource::Literal(_) } => Some(username),
            Self::Basic { password, .. } => Some(password),
            Self::Certificate { .. } => None,
            Self::OAuth2(client) => Some(&client.client_secret),
        }
    }

    /// Whether fetching it again may give another value.
    pub fn can_change(&self) -> bool {
        let changes = |source| matches!(source, &SecretSource::File { .. } | &SecretSource::Command { .. });
        matches!(self, Self::OAuth2(_)) || self.sources().into_iter().any(changes)
    }
}

impl fmt::Display for SecretSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(text) => f.write_str(&quoted(text)),
            Self::Env { name, .. } => write!(f, "${name}"),
            Self::File { written, .. } => write!(f, "file({})", quoted(written)),
            Self::Command { words, .. } => {
                write!(
                    f,
                    "command([{}])",
                    words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }
}

/// What a plain string may stand for, where a value is expected.
#[derive(Clone, Copy)]
enum Plain {
    Nothing,
    Itself,
    /// Some APIs take their key as the user name, with no password.
    OnlyEmpty,
    FileName,
}

type ReadKind = fn(&mut Section, &Block, &Path) -> Option<Credential>;

pub(super) fn credential(section: &mut Section, block: &Block, folder: &Path) -> Option<Credential> {
    let report = section.report;
    let bearer = section.expression("bearer").map(|token| {
        let value = source(report, token, folder, Plain::Nothing)?;
        Some(Credential::Header { name: AUTHORIZATION, prefix: "Bearer ".into(), value })
    });
    let kinds: [(_, ReadKind); 4] =
        [("basic", basic), ("header", own_header), ("client_certificate", certificate), ("oauth2", oauth2)];
    let blocks = kinds.into_iter().filter_map(|(key, read)| {
        let block = section.block(key)?;
        Some(Section::read(report, &block.body, |section| read(section, block, folder)))
    });
    let mut found: Vec<_> = bearer.into_iter().chain(blocks).collect();
    let unsupported = section.unsupported(&["aws", "gcp"]);
    if found.len() != 1 && !unsupported {
        let summary = "a credential needs exactly one of `bearer`, `basic`, `header`, `client_certificate` and `oauth2`";
        report.error(&block.ident, summary, "For example: bearer = env(\"API_TOKEN\")");
    }
    found.pop()?
}

fn own_header(section: &mut Section, block: &Block, folder: &Path) -> Option<Credential> {
    section.require(block, "name", "\"X-Api-Key\"");
    let name = section.string("name", "\"X-Api-Key\"", header);
    let prefix = section.string("prefix", "\"token \"", |text: &str| {
        let printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if printable { Ok(text.to_owned()) } else { Err("it is not printable ASCII".into()) }
    });
    let value = value(section, block, "value", folder, Plain::Nothing)?;
    Some(Credential::Header { name: name?, prefix: prefix.unwrap_or_default(), value })
}

fn basic(section: &mut Section, block: &Block, folder: &Path) -> Option<Credential> {
    let password = value(section, block, "password", folder, Plain::OnlyEmpty);
    let plain =
        if matches!(password, Some(SecretSource::Literal(_))) { Plain::Nothing } else { Plain::Itself };
    Some(Credential::Basic {
        username: value(section, block, "username", folder, plain)?,
        password: password?,
    })
}

fn certificate(section: &mut Section, block: &Block, folder: &Path) -> Option<Credential> {
    let [certificate, key] =
        ["certificate", "key"].map(|key| value(section, block, key, folder, Plain::FileName));
    Some(Credential::Certificate { certificate: certificate?, key: key? })
}

fn oauth2(section: &mut Section, block: &Block, folder: &Path) -> Option<Credential> {
    let example = "\"https://login.example.com/oauth/token\"";
    section.require(block, "token_url", example);
    let url = section.string("token_url", example, token_url);
    let scopes = section.list("scopes", r#"["teams:read"]"#, |text: &str| {
        let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        if is_word { Ok(text.to_owned()) } else { Err("a scope is one word of ASCII".into()) }
    });
    let client_id = value(section, block, "client_id", folder, Plain::Itself);
    let client_secret = value(section, block, "client_secret", folder, Plain::Nothing)?;
    let ((token_url, origin, target), scopes) = (url?, scopes.unwrap_or_default());
    Some(Credential::OAuth2(Box::new(OAuth2 {
        token_url,
        origin,
        target,
        client_id: client_id?,
        client_secret,
        scopes,
    })))
}

fn token_url(text: &str) -> Result<(Uri, Origin, Uri), String> {
    let url = text.parse::<Uri>().ok().filter(|_| text.is_ascii()).ok_or("it is not a URL")?;
    let (scheme, authority) = url.scheme().zip(url.authority()).ok_or("it does not start with https://")?;
    let pattern = origin(&format!("{scheme}://{authority}"))?;
    if pattern.wildcard {
        return Err("its host cannot be a wildcard".into());
    }
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let target = format!("{}{query}", url.path()).parse().map_err(|_| "it is not a URL")?;
    Ok((url, pattern.base, target))
}

fn value(
    section: &mut Section,
    block: &Block,
    key: &'static str,
    folder: &Path,
    plain: Plain,
) -> Option<SecretSource> {
    section.require(block, key, &format!("env(\"API_{}\")", key.to_ascii_uppercase()));
    source(section.report, section.expression(key)?, folder, plain)
}

fn source(report: &Report, expression: &Expression, folder: &Path, plain: Plain) -> Option<SecretSource> {
    let place = report.place(expression);
    let read = match (expression.as_str(), plain) {
        (Some(text), Plain::Itself) | (Some(text @ ""), Plain::OnlyEmpty) => {
            Ok(SecretSource::Literal(text.into()))
        }
        (Some(name), Plain::FileName) => file(name, folder, place.clone()),
        _ => call(expression, folder, place.clone()),
    };
    // The text may be the secret itself, so the message gives the line and does not quote it.
    let refuse = |why| {
        let at = place.map(|place| format!("{place}: ")).unwrap_or_default();
        let help = r#"For example: env("API_TOKEN"), file("token.txt") or command(["gh", "auth", "token"])"#;
        report.errors.borrow_mut().push(Diagnostic::error(format!("{at}{why}")).with_help(help));
    };
    read.map_err(refuse).ok()
}

fn call(expression: &Expression, folder: &Path, place: Option<Place>) -> Result<SecretSource, &'static str> {
    const EXPECTED: &str = "a credential's value must be env(\"NAME\"), file(\"PATH\") or command([...])";
    let call = expression
        .as_func_call()
        .filter(|call| !call.name.is_namespaced() && call.args.len() == 1 && !call.args.expand_final());
    let (function, argument) =
        call.and_then(|call| Some((call.name.name.as_str(), call.args.get(0)?))).ok_or(EXPECTED)?;
    let is_variable =
        |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    match (function, argument.as_str(), argument.as_array()) {
        ("env", Some(name), _) if is_variable(name) => Ok(SecretSource::Env { name: name.into(), place }),
        ("file", Some(name), _) => file(name, folder, place),
        ("command", _, Some(words)) => {
            let words = words.iter().map(|word| word.as_str().map(String::from)).collect::<Option<Vec<_>>>();
            let words =
                words.filter(|words| !words.is_empty()).ok_or("a command is a list of plain strings")?;
            let program = words[0].as_str();
            let is_name = !matches!(program, "" | "." | "..") && !program.contains(['/', '\\']);
            if program.contains(char::is_control) || !(is_name || Path::new(program).is_absolute()) {
                return Err(
                    "a command starts with a program's name or absolute path, since it never runs from the project",
                );
            }
            Ok(SecretSource::Command { words, place })
        }
        _ => Err(EXPECTED),
    }
}

fn file(written: &str, folder: &Path, place: Option<Place>) -> Result<SecretSource, &'static str> {
    if written.is_empty() || written.contains(char::is_control) {
        return Err("a file's path cannot be empty, or hold a control character");
    }
    let path = match written.strip_prefix("~/") {
        Some(below) => {
            std::env::home_dir().ok_or("there is no home folder for `~` to stand for")?.join(below)
        }
        None => folder.join(written),
    };
    Ok(SecretSource::File { written: written.into(), path, place })
}
