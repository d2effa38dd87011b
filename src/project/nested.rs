//! Spec Kitty projects below the repository root. git kitty supports one project per repository, at its root.

use std::collections::BTreeSet;

use super::{KITTIFY_DIR, Project, SPECS_DIR};
use crate::util::{Hint, KittyCommand, Result, shell};

impl Project {
    /// Returns the working directory relative to the checkout's root, with a trailing `/`; `None` at the root.
    pub fn find_cwd_prefix(&self) -> Option<String> {
        let path = self.cwd.strip_prefix(self.repo.root()?).ok()?.to_str()?;
        (!path.is_empty()).then(|| format!("{}/", path.replace(std::path::MAIN_SEPARATOR, "/")))
    }
}

/// A directory below the root that has tracked missions.
pub struct NestedProject {
    /// Relative to the root.
    pub directory: String,
    /// Whether it contains the working directory.
    pub contains_cwd: bool,
    /// The command that moves it to the root and upgrades it.
    move_command: String,
}

impl NestedProject {
    /// Finds the project that contains the working directory, or else the first one.
    pub fn find(project: &Project) -> Result<Option<Self>> {
        let Ok(checkout) = project.repo.require_checkout() else { return Ok(None) };
        let tracked_paths = checkout.list_tracked_paths()?;
        let separator = format!("/{SPECS_DIR}/");
        let directories: BTreeSet<_> =
            tracked_paths.iter().filter_map(|path| Some(path.split_once(&separator)?.0)).collect();
        let cwd_prefix = project.find_cwd_prefix().unwrap_or_default();
        let current_directory = directories.iter().rfind(|directory| cwd_prefix.starts_with(&format!("{directory}/")));
        let Some(directory) = current_directory.or(directories.first()) else { return Ok(None) };

        let mut steps = vec![shell::format_cd(&checkout.root)];
        let mut moved_paths = Vec::new();
        for name in [SPECS_DIR, KITTIFY_DIR] {
            let prefix = format!("{directory}/{name}/");
            if !tracked_paths.iter().any(|path| path.starts_with(&prefix)) {
                continue;
            }
            if !checkout.root.join(name).exists() {
                steps.push(format!("git mv -- {} {name}", shell::quote(&prefix)));
            } else if name == SPECS_DIR {
                steps.push(format!("git mv -- {}* {name}/", shell::quote(&prefix)));
            } else {
                continue;
            }
            moved_paths.extend([prefix, name.into()]);
        }
        steps.push(format!(
            "git commit -m 'chore: move the missions to the root' -- {}",
            shell::quote_all(&moved_paths)
        ));
        steps.push(KittyCommand::new("upgrade").to_string());
        let contains_cwd = current_directory.is_some();
        Ok(Some(Self { directory: (*directory).into(), contains_cwd, move_command: steps.join(" && ") }))
    }

    /// States why the project is not used.
    pub fn describe(&self) -> String {
        format!("the Spec Kitty project in {} is not at the repository root", self.directory)
    }

    /// Returns the steps that convert the project.
    pub fn build_hint(&self) -> Hint {
        let pattern_hint = format!("Then prefix the owned_files of its unfinished packages with {}/.", self.directory);
        Hint::new("Move it to the root, and upgrade it", self.move_command.clone()).with_hint(pattern_hint)
    }
}
