//! Reconciles the project's agent files with its list of harnesses.
//!
//! The manifest records what was generated. An unmodified file is updated, an edited file is kept,
//! and a deleted file stays deleted until its harness is added again.

use std::collections::BTreeMap;

use super::{
    ChangeSet, HARNESSES, Harness,
    config::{contains_harness, read_agent_names, update_agent_names},
    content::{AGENTS_MD, ManagedContent, ManagedScope, ORIENTATION, render_files},
    find_harness, list_configured_harnesses,
    manifest::{Manifest, ManifestEntry, compute_hash},
    resolve_harnesses, section, settings,
    table::CLAUDE_MD,
};
use crate::{
    project::{AGENT_MANIFEST_FILE, CONFIG_FILE},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, fs, shell},
};

const BOM: &str = "\u{feff}";

/// Adds `added_harnesses` to the project, restores their deleted files, and updates the files of every harness.
///
/// Returns a warning for each file that was skipped.
pub fn generate_files(change_set: &mut ChangeSet<'_>, added_harnesses: &[&Harness]) -> Result<Vec<Diagnostic>> {
    update_agent_names(change_set, |names| {
        for harness in added_harnesses {
            if !contains_harness(names, harness) {
                names.push(harness.key.into());
            }
        }
    })?;
    let harnesses = list_configured_harnesses(change_set)?;
    let old_manifest = Manifest::read(change_set)?;
    // If two harnesses share a path, the first in the table determines the content.
    let mut expected_files: BTreeMap<_, _> = harnesses.iter().rev().flat_map(|harness| render_files(harness)).collect();
    if harnesses.is_empty() && old_manifest.as_ref().is_none_or(|manifest| manifest.files.contains_key(AGENTS_MD)) {
        expected_files.insert(AGENTS_MD.into(), ManagedContent::Section(ORIENTATION.into()));
    }
    if let Some(ManagedContent::Section(body)) = expected_files.get_mut(CLAUDE_MD)
        && would_shadow_agents_md(change_set)
    {
        body.push_str("\n@../AGENTS.md\n");
    }
    let restored_paths: Vec<_> = added_harnesses.iter().flat_map(|harness| render_files(harness).into_keys()).collect();
    let (new_manifest, mut warnings) = reconcile_files(change_set, &expected_files, &restored_paths)?;
    if old_manifest.as_ref() != Some(&new_manifest) {
        change_set.set_file(AGENT_MANIFEST_FILE, Some(fs::to_pretty_json(&new_manifest).into_bytes()))?;
    }
    for name in read_agent_names(change_set)?.unwrap_or_default() {
        if let Err(error) = resolve_harnesses(&[name]) {
            warnings.push(Diagnostic::new(error.code(), format!("{CONFIG_FILE}: {error}"), error.hint()));
        }
    }
    Ok(warnings)
}

/// Removes `harnesses` from the project, with those of their files that no other harness needs.
pub fn remove_harnesses(change_set: &mut ChangeSet<'_>, harnesses: &[&Harness]) -> Result<Vec<Diagnostic>> {
    update_agent_names(change_set, |names| {
        names.retain(|name| find_harness(name).is_none_or(|harness| !harnesses.contains(&harness)));
    })?;
    generate_files(change_set, &[])
}

/// Removes all generated content. `agents.available` is kept for a later `init`.
pub fn remove_generated_files(change_set: &mut ChangeSet<'_>) -> Result<Vec<Diagnostic>> {
    let (_, warnings) = reconcile_files(change_set, &BTreeMap::new(), &[])?;
    change_set.set_file(AGENT_MANIFEST_FILE, None)?;
    Ok(warnings)
}

/// Claude Code reads `AGENTS.md` only if there is no `CLAUDE.md`, so a generated `CLAUDE.md` must import it.
fn would_shadow_agents_md(change_set: &ChangeSet<'_>) -> bool {
    let has_user_text = |path| -> Result<bool> {
        let file = TextFile::read(change_set, path)?.unwrap_or_default();
        Ok(!section::remove_section(path, &file.text)?.trim().is_empty())
    };
    matches!([AGENTS_MD, "CLAUDE.md", CLAUDE_MD].map(has_user_text), [Ok(true), Ok(false), Ok(false)])
}

/// Returns the new manifest, and a warning for each file that was skipped.
fn reconcile_files(
    change_set: &mut ChangeSet<'_>,
    expected_files: &BTreeMap<String, ManagedContent>,
    restored_paths: &[String],
) -> Result<(Manifest, Vec<Diagnostic>)> {
    let old_entries = Manifest::read(change_set)?.unwrap_or_default().files;
    let mut manifest = Manifest::default();
    let mut warnings: Vec<Diagnostic> = Vec::new();
    // The manifest is tracked and therefore untrusted: only a path that some harness generates is removed.
    let known_paths: Vec<_> = HARNESSES.iter().flat_map(|harness| render_files(harness).into_keys()).collect();
    for (path, entry) in &old_entries {
        if !expected_files.contains_key(path)
            && known_paths.contains(path)
            && let Err(error) = remove_content(change_set, path, entry)
        {
            warnings.push(error.into());
        }
    }
    for (path, content) in expected_files {
        let old_entry = old_entries.get(path);
        match write_content(change_set, path, content, old_entry, restored_paths.contains(path)) {
            Ok(entry) => {
                manifest.files.insert(path.clone(), entry);
            }
            Err(error) => {
                let retry_hint = Hint::new("The file was skipped. Afterwards, run", KittyCommand::new("init"));
                let warning = error.with_extra_hint(retry_hint).into();
                // A symlinked directory gives the same warning for each file in it.
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
                if let Some(entry) = old_entry {
                    manifest.files.insert(path.clone(), entry.clone());
                }
            }
        }
    }
    Ok((manifest, warnings))
}

/// A UTF-8 file. Other encodings could not be written back unchanged.
#[derive(Default)]
struct TextFile {
    /// The byte-order mark, or an empty string.
    bom: &'static str,
    text: String,
}

impl TextFile {
    fn read(change_set: &ChangeSet<'_>, path: &str) -> Result<Option<Self>> {
        let Some(bytes) = change_set.read_file(path)? else { return Ok(None) };
        let text = String::from_utf8(bytes).map_err(|_| {
            Error::new(ErrorCode::InvalidFile, format!("{path} is not UTF-8 text"), "Save the file as UTF-8.")
        })?;
        Ok(Some(match text.strip_prefix(BOM) {
            Some(text) => Self { bom: BOM, text: text.into() },
            None => Self { bom: "", text },
        }))
    }

    /// Encodes `new_text` with this file's byte-order mark.
    fn encode_text(&self, new_text: &str) -> Vec<u8> {
        format!("{}{new_text}", self.bom).into_bytes()
    }
}

/// Content that has an `old_entry` and that the user deleted is written again only if `should_restore` is set.
fn write_content(
    change_set: &mut ChangeSet<'_>,
    path: &str,
    content: &ManagedContent,
    old_entry: Option<&ManifestEntry>,
    should_restore: bool,
) -> Result<ManifestEntry> {
    let file = TextFile::read(change_set, path)?;
    let is_absent = file.is_none();
    let file = file.unwrap_or_default();
    let may_add = old_entry.is_none() || should_restore;
    let is_created = content.scope() != ManagedScope::File && old_entry.map_or(is_absent, |entry| entry.is_created);
    let mut entry = ManifestEntry { scope: content.scope(), hash: None, is_created };
    let new_text = match content {
        ManagedContent::File(text) => {
            entry.hash = Some(compute_hash(text));
            let recorded_hash = old_entry.and_then(|entry| entry.hash.clone());
            let actual_hash = Some(compute_hash(&file.text));
            if is_absent {
                may_add.then(|| text.clone())
            } else if actual_hash == entry.hash || (recorded_hash == entry.hash && !should_restore) {
                None
            } else if actual_hash == recorded_hash {
                Some(text.clone())
            } else {
                let message = format!("{path} contains your own text, so it was not overwritten");
                let hint =
                    format!("To use the generated version, delete the file and its entry in {AGENT_MANIFEST_FILE}.");
                return Err(Error::new(ErrorCode::InvalidFile, message, hint));
            }
        }
        ManagedContent::Section(body) if may_add || section::has_section(path, &file.text)? => {
            Some(section::upsert_section(path, &file.text, body)?)
        }
        ManagedContent::Hooks(hooks) if may_add => {
            Some(settings::add_hooks(path, &settings::update_guard(path, &file.text, hooks)?, hooks)?)
        }
        ManagedContent::Hooks(hooks) if !is_absent => Some(settings::update_guard(path, &file.text, hooks)?),
        _ => None,
    };
    if let Some(new_text) = new_text {
        change_set.set_file(path, Some(file.encode_text(&new_text)))?;
    }
    Ok(entry)
}

/// Removes the managed content of `path`, and the file if nothing else remains.
fn remove_content(change_set: &mut ChangeSet<'_>, path: &str, entry: &ManifestEntry) -> Result<()> {
    let Some(file) = TextFile::read(change_set, path)? else { return Ok(()) };
    let remaining_text = match entry.scope {
        ManagedScope::File if entry.hash == Some(compute_hash(&file.text)) => String::new(),
        ManagedScope::File => {
            let hint = Hint::new("If you do not need it, delete it", format!("rm {}", shell::quote(path)));
            return Err(Error::new(ErrorCode::InvalidFile, format!("{path} was edited, so it was not removed"), hint));
        }
        ManagedScope::Section => section::remove_section(path, &file.text)?,
        ManagedScope::Hooks => settings::remove_hooks(path, &file.text)?,
    };
    change_set.set_file(path, (!remaining_text.is_empty()).then(|| file.encode_text(&remaining_text)))
}
