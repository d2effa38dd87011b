//! The doctrine settings of `config.yaml`: organisation directories and activation lists.

use std::{collections::BTreeMap, path::Path};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    DoctrineKind,
    document::{Document, build_doctrine_diagnostic},
    fields::{Fields, as_list, format_scalar},
    files::LayeredFiles,
};
use crate::{
    project::{CONFIG_FILE, KITTIFY_DIR},
    util::{Diagnostic, Result, text},
};

/// Which items of a kind are active.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActivationMode {
    /// Every item: the setting is absent.
    All,
    /// No item: the setting is an empty list.
    None,
    /// The items whose ids the setting lists.
    #[serde(rename = "listed")]
    Explicit,
}

/// An entry of `doctrine.org.packs`.
pub(super) struct OrganisationPack {
    pub path: String,
    /// `file:line`
    pub location: String,
}

/// An `activated_KINDs` setting.
pub(super) struct ActivationList {
    pub ids: Vec<String>,
    /// `file:line`
    pub location: String,
}

#[derive(Default)]
pub(super) struct DoctrineConfig {
    pub packs: Vec<OrganisationPack>,
    pub activation_lists: BTreeMap<DoctrineKind, ActivationList>,
    /// The file that the `charter` setting names. It holds the activation lists instead of `config.yaml`.
    charter_file: Option<String>,
}

impl DoctrineConfig {
    /// Reads the settings. An error that leaves the other settings usable is added to `diagnostics`.
    pub fn read(files: &LayeredFiles<'_>, diagnostics: &mut Vec<Diagnostic>) -> Result<Self> {
        let config_text = files.read_text(CONFIG_FILE)?.unwrap_or_default();
        let document = Document { display_path: CONFIG_FILE, text: &config_text };
        let fields = document.parse_fields()?;
        let packs = parse_packs(&document, &fields, diagnostics);
        let charter_file = fields.get("charter").and_then(format_scalar);
        let activation_lists = match &charter_file {
            None => parse_activation_lists(&document, &fields, diagnostics)?,
            Some(path) => {
                let charter_text = read_charter_file(files, &document, path)?;
                let document = Document { display_path: path, text: &charter_text };
                parse_activation_lists(&document, &document.parse_fields()?, diagnostics)?
            }
        };
        Ok(Self { packs, activation_lists, charter_file })
    }

    /// The file that holds the activation lists.
    pub fn activation_file(&self) -> &str {
        self.charter_file.as_deref().unwrap_or(CONFIG_FILE)
    }

    pub fn get_activation_mode(&self, kind: DoctrineKind) -> ActivationMode {
        match self.activation_lists.get(&kind) {
            None => ActivationMode::All,
            Some(list) if list.ids.is_empty() => ActivationMode::None,
            Some(_) => ActivationMode::Explicit,
        }
    }
}

/// Returns the kind whose activation list the normalized `key` names.
pub(super) fn parse_activation_key(key: &str) -> Option<DoctrineKind> {
    key.strip_prefix("activated_").and_then(DoctrineKind::from_name)
}

fn read_charter_file(files: &LayeredFiles<'_>, config: &Document<'_>, path: &str) -> Result<String> {
    if Path::new(path.trim_start_matches("./")).starts_with(KITTIFY_DIR)
        && let Some(text) = files.read_text(path)?
    {
        return Ok(text);
    }
    let cause = format!("{path} is not a file in {KITTIFY_DIR}");
    let hint = "Restore that file, or remove the `charter:` line.";
    Err(build_doctrine_diagnostic(&config.locate_text("charter:"), cause, hint).into())
}

fn parse_packs(document: &Document<'_>, fields: &Fields, diagnostics: &mut Vec<Diagnostic>) -> Vec<OrganisationPack> {
    let organisation = fields.get("doctrine").and_then(|doctrine| doctrine.get("org")).unwrap_or(&Value::Null);
    let mut packs = Vec::new();
    for pack in as_list(organisation.get("packs").unwrap_or(organisation)) {
        match format_scalar(pack.get("local_path").unwrap_or(pack)) {
            Some(path) => packs.push(OrganisationPack { location: document.locate_text(&path), path }),
            None => diagnostics.push(build_doctrine_diagnostic(
                &document.locate_text("org"),
                "an entry of doctrine.org.packs has no local_path",
                "Write each entry as `- {name: NAME, local_path: DIRECTORY}`.",
            )),
        }
    }
    packs
}

fn parse_activation_lists(
    document: &Document<'_>,
    fields: &Fields,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<BTreeMap<DoctrineKind, ActivationList>> {
    let valid_keys: Vec<_> = DoctrineKind::iter().map(DoctrineKind::activation_key).collect();
    let mut lists = BTreeMap::new();
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        if let Some(kind) = parse_activation_key(key) {
            let location = document.locate_text(key);
            let Some(ids) = as_list(value).iter().map(format_scalar).collect() else {
                let cause = format!("invalid value {value} for {key}");
                return Err(build_doctrine_diagnostic(&location, cause, "Set it to a list of ids.").into());
            };
            lists.insert(kind, ActivationList { ids, location });
        } else if let Some(suggestion) = text::find_closest_match(key, valid_keys.iter().map(String::as_str)) {
            let hint = format!("Did you mean {suggestion}?");
            diagnostics.push(build_doctrine_diagnostic(
                &document.locate_text(key),
                format!("unknown setting {key}"),
                hint,
            ));
        }
    }
    Ok(lists)
}
