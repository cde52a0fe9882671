//! Tells one remote from another, however it is named.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Repository;

/// A remote. What is serialized holds no password.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    pub(crate) name: Option<String>,
    pub(crate) url: String,
    /// The URL as it was typed.
    #[serde(skip)]
    typed: Option<String>,
}

/// The remotes that a repository has names for.
#[derive(Default)]
pub(crate) struct Remotes {
    named: Vec<Address>,
    /// Each start of a URL that `insteadOf` replaces, and what takes its place.
    rewrites: Vec<(String, String)>,
}

impl Address {
    /// What to give `git`.
    pub(crate) fn argument(&self) -> &str {
        self.name.as_ref().or(self.typed.as_ref()).unwrap_or(&self.url)
    }

    /// What to call it in a message.
    pub(crate) fn label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.url)
    }

    pub(crate) fn by_url(self) -> Self {
        Self { name: None, ..self }
    }
}

impl Remotes {
    pub(crate) fn of(repository: &Repository) -> Self {
        let settings = repository.configuration().unwrap_or_default();
        let rewrite = |(key, start): &(String, String)| {
            Some((start.clone(), key.strip_prefix("url.")?.strip_suffix(".insteadof")?.into()))
        };
        let mut remotes = Self { named: Vec::new(), rewrites: settings.iter().filter_map(rewrite).collect() };
        for (key, url) in &settings {
            // Git fetches from a remote's first URL.
            let name = key.strip_prefix("remote.").and_then(|key| key.strip_suffix(".url"));
            if let Some(name) = name.filter(|name| remotes.named(name).is_none()) {
                let url = if Path::new(url).is_absolute() { located(url) } else { url.into() };
                remotes.named.push(Address { name: Some(name.into()), url: remotes.destination(&url), typed: None });
            }
        }
        remotes
    }

    pub(crate) fn named(&self, name: &str) -> Option<Address> {
        self.named.iter().find(|remote| remote.name.as_deref() == Some(name)).cloned()
    }

    pub(crate) fn with_url(&self, url: &str) -> Option<Address> {
        self.named.iter().find(|remote| remote.url == url).cloned()
    }

    /// The remote that a name, URL or path means.
    pub(crate) fn resolve(&self, given: &str) -> Address {
        self.named(given).unwrap_or_else(|| {
            let typed = located(given);
            Address { name: None, url: self.destination(&typed), typed: Some(typed) }
        })
    }

    /// Where a URL leads.
    fn destination(&self, url: &str) -> String {
        let rewritten = self.rewrites.iter().filter_map(|(start, base)| Some((url.strip_prefix(start)?, base)));
        without_password(
            &rewritten.min_by_key(|(rest, _)| rest.len()).map_or(url.into(), |(rest, base)| format!("{base}{rest}")),
        )
    }

    /// The only remote, else the current branch's, else `origin`.
    pub(crate) fn default_in(&self, repository: &Repository) -> Option<Address> {
        if let [only] = self.named.as_slice() {
            return Some(only.clone());
        }
        let branch = repository.run(&["branch", "--show-current"], "").ok();
        let upstream =
            branch.and_then(|branch| repository.run(&["config", &format!("branch.{branch}.remote")], "").ok());
        upstream.and_then(|name| self.named(&name)).or_else(|| self.named("origin"))
    }
}

/// A path in the one spelling that means the same from any folder. Anything else is left as it is.
fn located(address: &str) -> String {
    let path = dunce::canonicalize(address).ok();
    path.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or_else(|| address.into())
}

/// Over HTTP the user's name may be a token, so it goes too.
fn without_password(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        Some((_, host)) if scheme.contains("http") => format!("{scheme}://{host}{path}"),
        Some((user, host)) => format!("{scheme}://{}@{host}{path}", user.split(':').next().unwrap_or(user)),
        None => url.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::without_password;

    #[test]
    fn only_credentials_are_left_out_of_a_url() {
        for (url, kept) in [
            ("https://me:a@b@host.example/x.git", "https://host.example/x.git"),
            ("https://host.example/team@other.example/x.git", "https://host.example/team@other.example/x.git"),
            ("https://token@host.example/a@b", "https://host.example/a@b"),
            ("ssh://git:word@host.example:22/a@b", "ssh://git@host.example:22/a@b"),
            ("git@host.example:a@b", "git@host.example:a@b"),
        ] {
            assert_eq!(without_password(url), kept);
        }
    }
}
