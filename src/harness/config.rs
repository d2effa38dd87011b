//! The `agents.available` setting of `config.yaml`: the harnesses that a project uses.

use serde::Deserialize;

use super::{ChangeSet, HARNESSES, Harness, find_harness};
use crate::{
    project::CONFIG_FILE,
    util::{Result, text, yaml},
};

#[derive(Deserialize)]
struct ConfigFile {
    agents: Option<AgentsSection>,
}

#[derive(Deserialize)]
struct AgentsSection {
    available: Option<yaml::StringList>,
}

fn read_config_text(change_set: &ChangeSet<'_>) -> Result<String> {
    Ok(text::decode(CONFIG_FILE, &change_set.read_file(CONFIG_FILE)?.unwrap_or_default())?.into_owned())
}

/// Returns `None` if the setting is absent.
pub(super) fn read_agent_names(change_set: &ChangeSet<'_>) -> Result<Option<Vec<String>>> {
    let config = yaml::parse::<Option<ConfigFile>>(CONFIG_FILE, &read_config_text(change_set)?)?;
    Ok(config.and_then(|config| config.agents?.available).map(|names| names.0))
}

pub(super) fn update_agent_names(change_set: &mut ChangeSet<'_>, update: impl FnOnce(&mut Vec<String>)) -> Result<()> {
    let old_names = read_agent_names(change_set)?.unwrap_or_default();
    let mut names = old_names.clone();
    update(&mut names);
    if names == old_names {
        return Ok(());
    }
    let old_text = read_config_text(change_set)?;
    let new_text = yaml::edit(CONFIG_FILE, &old_text, &[(&["agents", "available"], Some(names.into()))])?;
    change_set.set_file(CONFIG_FILE, Some(new_text.into_bytes()))
}

pub(super) fn contains_harness(names: &[String], harness: &Harness) -> bool {
    names.iter().any(|name| find_harness(name) == Some(harness))
}

/// Returns the harnesses in `agents.available`, in the order of [`HARNESSES`].
pub fn list_configured_harnesses(change_set: &ChangeSet<'_>) -> Result<Vec<&'static Harness>> {
    let names = read_agent_names(change_set)?.unwrap_or_default();
    Ok(HARNESSES.iter().filter(|harness| contains_harness(&names, harness)).collect())
}
