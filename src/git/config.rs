//! Git configuration. Reads use the snapshot from when the repository was opened.

use std::{collections::BTreeSet, path::PathBuf};

use super::Repo;
use crate::util::{Error, ErrorCode, Hint, Result};

impl Repo {
    /// Returns the value of `key`; `None` if it is unset or empty.
    pub fn get_config(&self, key: &str) -> Option<String> {
        self.inner.config_snapshot().string(key).map(|value| value.to_string()).filter(|value| !value.is_empty())
    }

    /// Returns every value of `key`. The effective value is last.
    pub fn get_config_values(&self, key: &str) -> Vec<String> {
        self.inner.config_snapshot().strings(key).unwrap_or_default().iter().map(ToString::to_string).collect()
    }

    /// Returns every value of `key` as a path with `~/` expanded. The effective value is last.
    pub fn get_config_paths(&self, key: &str) -> Vec<PathBuf> {
        let expand_home = |value: String| match (value.strip_prefix("~/"), std::env::home_dir()) {
            (Some(relative_path), Some(home)) => home.join(relative_path),
            _ => value.into(),
        };
        self.get_config_values(key).into_iter().map(expand_home).collect()
    }

    /// Returns the value of `key` as a boolean.
    pub fn get_config_bool(&self, key: &str) -> Option<bool> {
        self.inner.config_snapshot().boolean(key)
    }

    /// Returns the value of `key` as a number of bytes, which may have git's suffix `k`, `m` or `g`.
    pub fn get_config_size(&self, key: &str) -> Result<Option<u64>> {
        let Some(value) = self.get_config(key) else { return Ok(None) };
        let integer = gix::config::Integer::try_from(gix::bstr::BStr::new(&value)).ok();
        let size = integer.and_then(|integer| u64::try_from(integer.to_decimal()?).ok());
        size.map(Some).ok_or_else(|| {
            let hint = Hint::new("Set a size such as 256m, or use the default", format!("git config --unset {key}"));
            Error::new(ErrorCode::Usage, format!("{key}={value:?} is not a size"), hint)
        })
    }

    /// Lists the subsections of `section`: `b.c` for the key `section.b.c.d`.
    pub fn list_config_subsections(&self, section: &str) -> BTreeSet<String> {
        let snapshot = self.inner.config_snapshot();
        let sections = snapshot.sections_by_name(section).into_iter().flatten();
        sections.filter_map(|section| Some(section.header().subsection_name()?.to_string())).collect()
    }

    /// Returns the permission bits that `core.sharedRepository` adds to a new file.
    pub(super) fn get_shared_mode(&self) -> Option<u32> {
        match self.get_config("core.sharedRepository")?.to_lowercase().as_str() {
            "group" | "true" | "yes" | "on" | "1" => Some(0o660),
            "all" | "world" | "everybody" | "2" => Some(0o664),
            value => u32::from_str_radix(value, 8).ok().filter(|mode| *mode != 0),
        }
    }

    /// Whether the configuration defines any hook, which git supports from 2.54.
    pub(super) fn has_configured_hooks(&self) -> bool {
        self.inner.config_snapshot().sections_by_name("hook").is_some()
    }

    /// Sets `key` in the local configuration, or unsets it if `value` is `None`.
    pub fn set_config(&self, key: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => self.git(["config", "--local", "--replace-all", "--", key, value]).run(),
            None => self.unset_config(["--unset-all", key]),
        }
    }

    /// Runs `git config --local ARGS`, where `args` unset a key that need not be set.
    pub fn unset_config<const N: usize>(&self, args: [&str; N]) -> Result<()> {
        const KEY_NOT_SET: i32 = 5;
        let mut git = self.git(["config", "--local"]).args(args);
        let output = git.output()?;
        if matches!(output.status.code(), Some(0 | KEY_NOT_SET)) { Ok(()) } else { Err(git.build_error(&output)) }
    }

    /// Lists the names of the remotes.
    pub fn list_remotes(&self) -> Vec<String> {
        self.inner.remote_names().iter().map(|name| name.to_string()).collect()
    }

    /// Returns the committer as `Name <email>`.
    pub fn get_committer_identity(&self) -> Result<String> {
        let identity = self.git(["var", "GIT_COMMITTER_IDENT"]).read_text()?;
        Ok(identity.split_inclusive('>').next().unwrap_or_default().into())
    }

    /// Returns the configured author name.
    pub fn get_user_name(&self) -> Option<String> {
        // gix's `author()` also computes the local time, which scans the time zone database.
        // gix maps `GIT_AUTHOR_NAME` to `author.name`.
        self.get_config("author.name").or_else(|| self.get_config("user.name"))
    }
}
