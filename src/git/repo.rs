//! Repository discovery, and the repository's directories.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{GitCommand, error::build_repository_error};
use crate::util::{Error, ErrorCode, Hint, IoContext, Result, shared_permissions};

const OBJECT_CACHE_BYTES: usize = 4 << 20;

/// A repository, opened from one of its checkouts. Clone it to use it on another thread.
#[derive(Clone)]
pub struct Repo {
    pub(super) inner: gix::Repository,
    pub(super) uses_reftable: bool,
    git_dir: PathBuf,
    common_dir: PathBuf,
    root: Option<PathBuf>,
}

impl Repo {
    /// Opens the repository that git would use in `directory`.
    pub fn discover(directory: &Path) -> Result<Self> {
        let open = |requires_trust: bool| {
            gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
                directory,
                gix::discover::upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() },
                |options, _| {
                    let options = if requires_trust {
                        options
                    } else {
                        gix::open::Options::default().with_enforced_trust(gix::sec::Trust::Full)
                    };
                    options.bail_if_untrusted(requires_trust).cli_overrides(read_command_line_config())
                },
            )
        };
        let mut inner: gix::Repository = match open(true) {
            Ok(repository) => repository.into(),
            // Git decides whether `safe.directory` allows a repository that another user owns.
            Err(_) => {
                require_git_repository(directory)?;
                open(false).map_err(build_repository_error)?.into()
            }
        };
        inner.object_cache_size(OBJECT_CACHE_BYTES);

        let ref_storage = inner.config_snapshot().string("extensions.refStorage");
        let repo = Self {
            uses_reftable: ref_storage.is_some_and(|format| format == "reftable"),
            git_dir: resolve_path(inner.git_dir())?,
            common_dir: resolve_path(inner.common_dir())?,
            root: inner.workdir().map(resolve_path).transpose()?,
            inner,
        };
        if let Some(mode) = repo.get_shared_mode() {
            shared_permissions::share_directory(repo.state_directory(), mode);
        }
        Ok(repo)
    }

    /// The git directory of the current checkout.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The git directory that all checkouts share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The directory of git kitty's state, which all checkouts share and `git clean` does not delete.
    pub fn state_directory(&self) -> PathBuf {
        self.common_dir.join("kitty")
    }

    /// The root of the current checkout; `None` in a bare repository.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// Builds `git ARGS` for this repository.
    pub fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> GitCommand {
        match &self.root {
            Some(root) if root.join(".git").exists() => GitCommand::new(root, args),
            _ => GitCommand::new(&self.git_dir, args).env("GIT_DIR", &self.git_dir),
        }
    }
}

/// Canonicalizes `path`, which must be UTF-8 because results and contexts have it as JSON text.
fn resolve_path(path: &Path) -> Result<PathBuf> {
    let path = dunce::canonicalize(path).with_path_context("resolve", path)?;
    if path.to_str().is_none() {
        let message = format!("the path {} is not valid UTF-8", path.display());
        return Err(Error::new(
            ErrorCode::UnsafePath,
            message,
            "Rename the directory whose name has another encoding.",
        ));
    }
    Ok(path)
}

/// Reads the `KEY=VALUE` settings of `git -c`, which git passes to its subcommands as shell words.
fn read_command_line_config() -> Vec<String> {
    let parameters = std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    let mut settings = Vec::new();
    for word in shlex::split(&parameters).unwrap_or_default() {
        let (key, value) = word.split_once('=').unwrap_or((&word, ""));
        // gix rejects a key that it cannot parse. `--config-env` can give one that has `=` in its subsection.
        let name = key.rsplit_once('.').map_or_default(|(_, name)| name);
        if name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            // A key without a value means true, unlike one with an empty value.
            let has_no_value = value.is_empty() && !parameters.contains(&format!("'{key}'=''"));
            settings.push(if has_no_value { format!("{key}=true") } else { word });
        }
    }
    settings
}

/// Fails unless git accepts `directory`. Git's message includes the fix for a repository that another user owns.
fn require_git_repository(directory: &Path) -> Result<()> {
    match GitCommand::new(directory, ["rev-parse", "--git-dir"]).env("LC_ALL", "C").run() {
        Err(error) if error.to_string().contains("not a git repository") => Err(Error::new(
            ErrorCode::NotARepository,
            format!("{} is not in a git repository", directory.display()),
            Hint::new("Change to your project's directory, or create a repository here", "git init"),
        )),
        result => result,
    }
}
