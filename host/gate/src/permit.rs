//! What one provider may do.

use std::sync::Arc;

use cofferdam_model::{Failure, ProviderAddr, ProviderSource, Write};
use http::{HeaderMap, Method, Uri};

use crate::credentials::Credentials;
use crate::files::{Folders, mount_path};
use crate::gate::Shared;
use crate::grants::{HttpGrant, quoted};
use crate::net::Route;
use crate::policy::authorise::authorise;
use crate::policy::refusal::shortened;
use crate::{Call, Capability, Lease, Mount};

/// One provider's grant, with its credentials and its connections.
pub struct Permit {
    pub(crate) holder: Holder,
    pub(crate) http: Vec<HttpGrant>,
    /// One for each of `http`.
    pub(crate) routes: Vec<Route>,
    pub(crate) credentials: Credentials,
    pub(crate) shared: Shared,
    folders: Folders,
}

impl Permit {
    pub(crate) fn new(holder: Holder, http: Vec<HttpGrant>, folders: Folders, shared: Shared) -> Self {
        let routes = http.iter().map(|grant| Route::new(grant, &shared.network)).collect();
        let credentials = Credentials::new(&holder.provider, &http, shared.known.clone());
        Permit { holder, http, routes, credentials, shared, folders }
    }

    /// The granted origins, each once, in the order of the grant.
    pub fn origins(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        self.http
            .iter()
            .map(|grant| grant.origin.to_string())
            .filter(|origin| seen.insert(origin.clone()))
            .collect()
    }

    /// The granted folders, as they are mounted.
    pub fn directories(&self) -> Vec<String> {
        self.folders.paths().map(str::to_owned).collect()
    }

    /// Fails, with the grant to add, if this write would be refused during an apply.
    pub fn permits(&self, write: &Write) -> Result<(), Failure> {
        let refused = |what: String, reason: &str| {
            Failure::rejected(format!(
                "provider `{}` may not {}: {reason}",
                self.holder.provider,
                shortened(&what)
            ))
        };
        match write {
            Write::Http { method, url } => {
                let (Ok(method), Ok(url)) = (method.parse::<Method>(), url.parse::<Uri>()) else {
                    return Err(refused(
                        format!("send a {method} request"),
                        "its method or URL is not valid",
                    ));
                };
                let verdict =
                    authorise(&self.http, Capability::Write, &method, &url, HeaderMap::new(), false);
                verdict.map(drop).map_err(|refusal| refusal.explain(&self.holder, "apply", &method, &url))
            }
            Write::File(path) => {
                let what = || format!("write {path}");
                let path = mount_path(path).map_err(|reason| refused(what(), reason))?;
                let (folder, reason) = match self.folders.holding(&path) {
                    Some(dir) if dir.write => return Ok(()),
                    Some(dir) => (Some(dir.path.as_str()), "its folder is granted only for reading".into()),
                    None => {
                        (path.rsplit_once('/').map(|(folder, _)| folder), self.holder.lacks("that folder"))
                    }
                };
                let help = match folder.filter(|folder| folder.contains(|c| c != '.' && c != '/')) {
                    Some(folder) => {
                        let block = format!("dir {} {{\n    write = true\n  }}", quoted(&shortened(folder)));
                        self.holder.suggest("To allow it, add this to the grants:", &block)
                    }
                    None => {
                        "Put the file in a folder of its own, such as `out`, and grant that folder.".into()
                    }
                };
                Err(refused(what(), &reason).with_help(help))
            }
        }
    }

    /// The folders that a call may see. A missing one is made if the call may write to it, and is
    /// otherwise empty.
    pub fn mounts(&self, capability: Capability, call: &Call) -> Result<Vec<Mount>, Failure> {
        self.folders.mounts(&self.holder, capability, call, self.shared.audit.as_ref())
    }

    /// Lends the permit to one call, at the cost of one allocation.
    pub fn lease(self: &Arc<Self>, capability: Capability, call: Call) -> Lease {
        Lease::new(self.clone(), capability, call)
    }
}

/// Who holds a permit, for messages.
pub(crate) struct Holder {
    pub provider: ProviderAddr,
    pub source: ProviderSource,
    pub digest: String,
    pub standing: Standing,
}

pub(crate) enum Standing {
    Granted,
    Ungranted,
    OtherSource(ProviderSource),
}

impl Holder {
    /// Why `what` is not allowed.
    pub fn lacks(&self, what: &str) -> String {
        match &self.standing {
            Standing::Granted => format!("its grant does not include {what}"),
            Standing::Ungranted => "it has no grant".into(),
            Standing::OtherSource(other) => format!("its grant is for {other}, not for {}", self.source),
        }
    }

    /// Help that shows `block` inside this provider's grant.
    pub fn suggest(&self, lead: &str, block: &str) -> String {
        let pin = if self.digest.is_empty() {
            String::new()
        } else {
            format!("  digest = {}\n", quoted(&self.digest))
        };
        let source = quoted(&self.source.to_string());
        format!("{lead}\n\ngrant \"{}\" {{\n  source = {source}\n{pin}\n  {block}\n}}", self.provider)
    }
}
