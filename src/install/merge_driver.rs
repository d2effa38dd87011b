//! Registers the merge driver for event logs in a clone.
//!
//! The tracked attribute is git's built-in `merge=union`, and `info/attributes` overrides it with our driver.
//! A clone without the driver therefore does not fall back to a text merge.

use std::path::PathBuf;

use super::append_missing_rules;
use crate::{
    project::Project,
    util::{Diagnostic, ErrorCode, Hint, KittyCommand, LockName, Result, fs},
};

const DRIVER_KEY: &str = "merge.kitty-events.driver";
/// Without the fallback, a missing program would leave only our side of the log, with no conflict markers.
const DRIVER_COMMAND: &str = "git-kitty-merge-driver %O %A %B %P || git merge-file --union %A %O %B";
const ATTRIBUTE_RULE: &str = include_str!("../../gitattributes-templates/info.gitattributes");

/// Returns the path and text of `info/attributes`.
fn read_attributes(project: &Project) -> Result<(PathBuf, String)> {
    let path = fs::join_within_root(project.repo.common_dir(), "info/attributes")?;
    let bytes = fs::read_file(&path)?.unwrap_or_default();
    Ok((path, String::from_utf8_lossy_owned(bytes)))
}

fn is_configured(project: &Project) -> bool {
    project.repo.get_config(DRIVER_KEY).as_deref() == Some(DRIVER_COMMAND)
}

/// Configures the driver before the attribute refers to it.
pub fn install_driver(project: &Project) -> Result<()> {
    let _lock_guard = project.acquire_lock(LockName::Hooks)?;
    if !is_configured(project) {
        project.repo.set_config(DRIVER_KEY, Some(DRIVER_COMMAND))?;
    }
    let (path, old_text) = read_attributes(project)?;
    if let Some(new_text) = append_missing_rules(&old_text, ATTRIBUTE_RULE) {
        fs::write_file(&path, new_text)?;
    }
    Ok(())
}

/// Reports what [`install_driver`] would repair.
pub fn check_driver(project: &Project) -> Result<Option<Diagnostic>> {
    if is_configured(project) && append_missing_rules(&read_attributes(project)?.1, ATTRIBUTE_RULE).is_none() {
        return Ok(None);
    }
    let message =
        format!("the merge driver for event logs is not set up in this clone ({DRIVER_KEY}, info/attributes)");
    let hint = Hint::new("Set it up", KittyCommand::new("doctor").flag("fix"));
    Ok(Some(Diagnostic::new(ErrorCode::NotWired, message, hint)))
}

/// Unregisters the driver, so that the tracked `merge=union` applies.
pub fn remove_driver(project: &Project) -> Result<()> {
    let (path, old_text) = read_attributes(project)?;
    let new_text: String = old_text.split_inclusive('\n').filter(|line| line.trim() != ATTRIBUTE_RULE.trim()).collect();
    if new_text.is_empty() {
        fs::remove_file(&path)?;
    } else if new_text != old_text {
        fs::write_file(&path, new_text)?;
    }
    project.repo.set_config(DRIVER_KEY, None)
}
