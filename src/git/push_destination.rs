//! Where `git push` sends a branch.

use super::{Branch, Repo};
use crate::util::{redact_credentials, shell};

/// The remote and the ref that a branch is pushed to.
#[derive(Debug, Clone)]
pub struct PushDestination {
    /// A remote's name, or a URL that may contain credentials.
    pub remote: String,
    /// The full name of the ref on that remote.
    pub ref_name: String,
    /// The git config key that `remote` was read from.
    config_key: Option<String>,
}

impl PushDestination {
    /// Returns the remote without credentials.
    pub fn format_remote(&self) -> String {
        redact_credentials(&self.remote).into_owned()
    }

    /// Returns a shell word that expands to the remote, and shows no credentials.
    pub fn format_remote_argument(&self) -> String {
        match &self.config_key {
            Some(key) if self.format_remote() != self.remote => format!("\"$(git config {})\"", shell::quote(key)),
            _ => shell::quote(&self.remote).to_string(),
        }
    }
}

/// Returns the destination that `refspec` gives `ref_name`, if its source matches.
fn apply_refspec(refspec: &str, ref_name: &str) -> Option<String> {
    let (source, destination) = refspec.trim_start_matches('+').split_once(':')?;
    let Some((prefix, suffix)) = source.split_once('*') else {
        return (source == ref_name).then(|| destination.to_owned());
    };
    Some(destination.replacen('*', ref_name.strip_prefix(prefix)?.strip_suffix(suffix)?, 1))
}

impl Repo {
    /// Finds the push destination of `branch` by git's rules. `kitty.remote` precedes git's default remote.
    pub fn find_push_destination(&self, branch: &Branch) -> Option<PushDestination> {
        let upstream_key = format!("branch.{branch}.remote");
        let keys = [
            format!("branch.{branch}.pushRemote"),
            "remote.pushDefault".into(),
            upstream_key.clone(),
            "kitty.remote".into(),
        ];
        let configured_remote =
            keys.into_iter().find_map(|key| Some((self.get_config(&key).filter(|remote| remote != ".")?, Some(key))));
        let (remote, config_key) = configured_remote.or_else(|| Some((self.find_default_remote()?, None)))?;

        let local_ref = branch.to_ref_name();
        let refspecs = self.get_config_values(&format!("remote.{remote}.push"));
        let mut ref_name = refspecs.iter().find_map(|refspec| apply_refspec(refspec, &local_ref));
        // A branch may track a branch with another name, but git pushes there only with this setting.
        if ref_name.is_none()
            && matches!(self.get_config("push.default").as_deref(), Some("upstream" | "tracking"))
            && self.get_config(&upstream_key).as_ref() == Some(&remote)
        {
            ref_name = self.get_config(&format!("branch.{branch}.merge"));
        }
        let ref_name = match ref_name {
            Some(name) if name.starts_with("refs/") => name,
            Some(name) => format!("refs/heads/{name}"),
            None => local_ref,
        };
        Some(PushDestination { remote, ref_name, config_key })
    }

    /// Finds the only remote, or `origin`.
    pub fn find_default_remote(&self) -> Option<String> {
        let remotes = self.list_remotes();
        remotes.iter().find(|remote| *remote == "origin" || remotes.len() == 1).cloned()
    }
}
