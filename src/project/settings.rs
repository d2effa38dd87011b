//! The settings in `config.yaml`.
//!
//! The file also has keys of other modules and of Spec Kitty, so an unknown key is an error only if it
//! resembles a known key. The other unknown keys are listed in [`Settings::unknown_keys`].

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{CONFIG_FILE, FileSource};
use crate::util::{
    Error, ErrorCode, Result, text,
    time::{self, SignedDuration},
    yaml,
};

/// The commit history that `merge` creates. Every strategy produces the same tree.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum MergeStrategy {
    /// A merge commit for each package
    #[default]
    Merge,
    /// One commit for each package
    Squash,
    /// Each package's commits, in a linear history
    Rebase,
}

/// How a mission's work reaches the main branch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The mission lands on the branch on which it was specified.
    #[default]
    Direct,
    /// The mission lands on a new branch, for review as a pull request.
    PullRequest,
}

/// A project's settings.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// `delivery`
    pub delivery: Delivery,
    /// `merge.strategy`
    pub strategy: MergeStrategy,
    /// `merge.marker_fixtures`: patterns of the files that may gain conflict markers.
    pub marker_fixtures: Vec<String>,
    /// `review.independent`: an implementer cannot approve their own package.
    pub independent_review: bool,
    /// `checks.required`: `approve` needs a passed check of the submitted commit.
    pub requires_check: bool,
    /// `ownership.strict`: a package may not overlap even with its dependencies.
    pub strict_ownership: bool,
    /// `ownership.shared`: patterns that every package may modify, in addition to the standard manifests.
    pub shared_patterns: Vec<String>,
    /// `claims.stale_after`
    stale_after: Option<SignedDuration>,
    /// `progress.lane_weights`, by lane name.
    pub lane_weights: BTreeMap<String, f64>,
    /// `commits.subject_format`
    pub(super) subject_format: Option<String>,
    /// `commits.signoff`: every commit gets a `Signed-off-by` trailer.
    pub(super) signoff: bool,
    /// `worktrees.caches`
    cache_names: Option<Vec<String>>,
    /// Keys that git kitty does not read.
    pub unknown_keys: Vec<String>,
}

/// The default of `worktrees.caches`. Cargo's `target` and others are recognized by their `CACHEDIR.TAG`.
const DEFAULT_CACHE_NAMES: [&str; 15] = [
    "node_modules",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".venv",
    "venv",
    "__pycache__",
    "*.egg-info",
    ".tox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".gradle",
];

const KEYS: [&str; 12] = [
    "checks.required",
    "commits.subject_format",
    "commits.signoff",
    "delivery",
    "merge.strategy",
    "merge.marker_fixtures",
    "review.independent",
    "ownership.strict",
    "ownership.shared",
    "claims.stale_after",
    "progress.lane_weights",
    "worktrees.caches",
];
const SECTIONS: [&str; 8] = ["checks", "commits", "merge", "review", "ownership", "claims", "progress", "worktrees"];
/// Top-level keys that other modules read.
const OTHER_MODULE_KEYS: [&str; 3] = ["agents", "doctrine", "charter"];
/// Top-level keys of Spec Kitty that remain in a migrated project.
const SPEC_KITTY_KEYS: [&str; 3] = ["vcs", "project", "mission_type_activations"];

impl Settings {
    /// Reads the settings in `source`; the defaults if it has no `config.yaml`.
    pub fn read(source: &FileSource<'_>) -> Result<Self> {
        source.read_text(CONFIG_FILE)?.map_or_else(|| Ok(Self::default()), |text| Self::parse(&text))
    }

    /// The time without an event or a commit after which a claim is reported as stale.
    pub fn stale_after(&self) -> SignedDuration {
        self.stale_after.unwrap_or(SignedDuration::from_hours(2))
    }

    /// The names or patterns of the ignored directories that can be rebuilt.
    pub fn list_cache_names(&self) -> Vec<&str> {
        match &self.cache_names {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => DEFAULT_CACHE_NAMES.into(),
        }
    }

    /// Parses the content of `config.yaml`.
    pub fn parse(content: &str) -> Result<Self> {
        let mut settings = Self::default();
        for (key, value) in yaml::parse::<Option<BTreeMap<String, Value>>>(CONFIG_FILE, content)?.unwrap_or_default() {
            let key = text::normalize_keyword(&key);
            match value {
                Value::Object(section) if SECTIONS.contains(&key.as_str()) => {
                    for (nested_key, value) in section {
                        settings.set_value(&format!("{key}.{}", text::normalize_keyword(&nested_key)), value)?;
                    }
                }
                _ if OTHER_MODULE_KEYS.contains(&key.as_str()) || SPEC_KITTY_KEYS.contains(&key.as_str()) => {}
                _ if key.starts_with("activated_") => {}
                value => settings.set_value(&key, value)?,
            }
        }
        Ok(settings)
    }

    fn set_value(&mut self, key: &str, value: Value) -> Result<()> {
        let build_invalid_value_error = |expected: &str| {
            let message = format!("{CONFIG_FILE}: invalid value {value} for {key}");
            Error::new(ErrorCode::InvalidSetting, message, format!("Set it to {expected}."))
        };
        let keyword = text::normalize_keyword(&value.as_str().map_or_else(|| value.to_string(), String::from));
        let parse_bool = || match keyword.as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(build_invalid_value_error("true or false")),
        };
        let parse_patterns = || match deserialize_value::<yaml::StringList>(value.clone()) {
            Some(patterns) => Ok(patterns.0),
            None => Err(build_invalid_value_error("a list of patterns")),
        };
        match key {
            _ if value.is_null() => {}
            "delivery" => {
                self.delivery = deserialize_value(keyword.into())
                    .ok_or_else(|| build_invalid_value_error("direct or pull_request"))?
            }
            "merge.strategy" => {
                self.strategy = deserialize_value(keyword.into())
                    .ok_or_else(|| build_invalid_value_error("merge, squash or rebase"))?
            }
            "review.independent" => self.independent_review = parse_bool()?,
            "checks.required" => self.requires_check = parse_bool()?,
            "ownership.strict" => self.strict_ownership = parse_bool()?,
            "commits.signoff" => self.signoff = parse_bool()?,
            "commits.subject_format" => {
                let is_valid = |template: &&str| {
                    let literal_text = template.replace("{type}", "").replace("{mission}", "").replace("{summary}", "");
                    template.contains("{summary}") && !literal_text.contains(['{', '\n'])
                };
                let expected = "one quoted line with {summary}, and optionally {type} and {mission}";
                let template = value.as_str().map(str::trim).filter(is_valid);
                self.subject_format = Some(template.ok_or_else(|| build_invalid_value_error(expected))?.into());
            }
            "ownership.shared" => self.shared_patterns = parse_patterns()?,
            "merge.marker_fixtures" => self.marker_fixtures = parse_patterns()?,
            "worktrees.caches" => {
                let names = deserialize_value::<yaml::StringList>(value.clone());
                self.cache_names = Some(names.ok_or_else(|| build_invalid_value_error("a list of directory names"))?.0);
            }
            "claims.stale_after" => {
                let duration = time::parse_duration(&keyword.replace('_', " "));
                self.stale_after =
                    Some(duration.map_err(|_| build_invalid_value_error("a duration such as 30m or 4h"))?);
            }
            "progress.lane_weights" => {
                let weights = deserialize_value::<BTreeMap<String, f64>>(value.clone());
                let weights = weights.filter(|weights| weights.values().all(|weight| (0.0..=1.0).contains(weight)));
                self.lane_weights = weights
                    .ok_or_else(|| build_invalid_value_error("a mapping from lanes to weights between 0 and 1"))?;
            }
            _ if SECTIONS.contains(&key) => return Err(build_invalid_value_error("indented `key: value` lines")),
            _ => {
                let key_in_other_section =
                    KEYS.into_iter().find(|known_key| known_key.split('.').nth(1) == key.rsplit('.').next());
                let known_keys = KEYS.into_iter().chain(SECTIONS).chain(OTHER_MODULE_KEYS);
                if let Some(suggestion) = text::find_closest_match(key, known_keys).or(key_in_other_section) {
                    let message = format!("{CONFIG_FILE}: unknown setting {key}");
                    return Err(Error::new(ErrorCode::InvalidSetting, message, format!("Did you mean {suggestion}?")));
                }
                self.unknown_keys.push(key.into());
            }
        }
        Ok(())
    }
}

fn deserialize_value<T: DeserializeOwned>(value: Value) -> Option<T> {
    serde_json::from_value(value).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_values_are_parsed_leniently() {
        let input = "Delivery: Pull-Request\nreview:\n  independent: yes\nownership.shared: src/lib.rs\nvcs: {type: git}\nown: 1\n";
        let settings = Settings::parse(input).unwrap();
        assert_eq!(settings.delivery, Delivery::PullRequest);
        assert!(settings.independent_review);
        assert_eq!((settings.shared_patterns, settings.unknown_keys), (vec!["src/lib.rs".into()], vec!["own".into()]));
    }

    #[test]
    fn misspelled_or_misplaced_key_gets_a_suggestion() {
        for (input, suggestion) in
            [("ownership:\n  strikt: true", "ownership.strict"), ("strategy: squash", "merge.strategy")]
        {
            assert!(Settings::parse(input).unwrap_err().hint().to_string().contains(suggestion));
        }
    }
}
