//! A work package: its source file, and its definition in a finalized plan.

use serde::{Deserialize, Serialize};

use super::{
    TASKS_DIR, format_file_path,
    frontmatter::{self, Frontmatter},
};
use crate::{
    project::SPECS_DIR,
    util::{Error, ErrorCode, MissionId, PackageId, Result, Slug, WpCode, text},
};

/// The kind of files that a package produces. Both kinds get a full worktree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExecutionMode {
    /// Source code.
    #[default]
    CodeChange,
    /// Documents.
    PlanningArtifact,
}

impl ExecutionMode {
    /// Parses `keyword`, ignoring case.
    pub fn parse(keyword: &str) -> Option<Self> {
        serde_json::from_value(text::normalize_keyword(keyword).into()).ok()
    }

    /// Returns the default mode of a package with these `owned_files`.
    pub fn infer(owned_files: &[String]) -> Self {
        let owns_only_documents = !owned_files.is_empty() && owned_files.iter().all(|path| path.contains(SPECS_DIR));
        if owns_only_documents { Self::PlanningArtifact } else { Self::CodeChange }
    }
}

/// A file `tasks/WPnn[-name].md` that is parsed but not validated.
#[derive(Debug, Clone)]
pub struct PackageFile {
    /// The label in the file name.
    pub code: WpCode,
    /// The path relative to the mission directory.
    pub file: String,
    /// The parsed frontmatter.
    pub frontmatter: Frontmatter,
    /// The Markdown after the frontmatter.
    pub body: String,
}

impl PackageFile {
    /// Parses the label in the file name `name`; `None` if that is not the name of a package file.
    pub fn parse_code(name: &str) -> Option<WpCode> {
        if name.to_ascii_lowercase().ends_with(".md") { WpCode::parse_prefix(name) } else { None }
    }

    /// Parses `bytes` as the package file `name`, which has the label `code`.
    pub fn parse(slug: &Slug, code: WpCode, name: &str, bytes: &[u8]) -> Result<Self> {
        let file = format!("{TASKS_DIR}/{name}");
        let path = format_file_path(slug, &file);
        let text = text::decode(&path, bytes)?;
        let frontmatter = Frontmatter::parse(&path, &text)?.ok_or_else(|| {
            let hint = if text.contains("---\r") && !text.contains('\n') {
                "The lines end in a carriage return without a line feed. Save the file with LF or CRLF line endings."
            } else {
                "Start the file with `title:` and `owned_files:` between two lines of `---`."
            };
            Error::new(ErrorCode::InvalidPlan, format!("{path} has no frontmatter"), hint)
        })?;
        Ok(Self { code, file, frontmatter, body: frontmatter::split_document(&text).body.into() })
    }

    /// The `work_package_id`, if it is present and valid.
    pub fn id(&self) -> Option<PackageId> {
        self.frontmatter.work_package_id.as_deref()?.trim().parse().ok()
    }
}

/// A package of a finalized plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// The immutable id.
    pub id: PackageId,
    /// The current label, which changes if the file is renamed.
    pub code: WpCode,
    /// The title, on one line.
    pub title: String,
    /// The path of the package file, relative to the mission directory.
    pub file: String,
    /// The indexes of its dependencies in the plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<usize>,
    /// The patterns in the plan, without the changes that `own` has recorded.
    pub owned_files: Vec<String>,
    /// Whether `owned_files` is an unconfirmed guess from `upgrade`, which is not enforced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ownership_guessed: bool,
    /// The kind of files that it produces.
    pub execution_mode: ExecutionMode,
    /// Each entry is an id, optionally followed by a description.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subtasks: Vec<String>,
    /// The profile whose rules appear in the implementer's brief.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_profile: Option<String>,
    /// The weight in the mission's progress; 1 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// A hash of the title, `owned_files`, subtasks and body. It ignores the label and line endings.
    pub digest: String,
}

impl Package {
    pub(super) fn new(id: PackageId, file: &PackageFile, dependencies: Vec<usize>) -> Self {
        let frontmatter = &file.frontmatter;
        let title = text::to_single_line(frontmatter.title.as_deref().unwrap_or_default());
        let digest_inputs =
            [&title].into_iter().chain(&frontmatter.owned_files).chain(&frontmatter.subtasks).map(String::as_str);
        Self {
            id,
            code: file.code,
            file: file.file.clone(),
            dependencies,
            owned_files: frontmatter.owned_files.clone(),
            is_ownership_guessed: frontmatter.owned_files_guess.as_ref()
                == Some(&Self::compute_guess_digest(&frontmatter.owned_files)),
            execution_mode: frontmatter.execution_mode.as_deref().and_then(ExecutionMode::parse).unwrap_or_default(),
            subtasks: frontmatter.subtasks.clone(),
            agent_profile: frontmatter.agent_profile.clone(),
            weight: frontmatter.weight.as_deref().and_then(Self::parse_weight),
            digest: hash_lines(digest_inputs.chain(file.body.trim().lines())),
            title,
        }
    }

    /// Parses a weight between 1e-6 and 1e6.
    pub fn parse_weight(text: &str) -> Option<f64> {
        text.parse().ok().filter(|weight| (1e-6..=1e6).contains(weight))
    }

    /// Computes the `owned_files_guess` that marks `owned_files` as guessed. Editing the list invalidates it.
    pub fn compute_guess_digest(owned_files: &[String]) -> String {
        hash_lines(owned_files.iter().map(String::as_str))
    }

    /// Derives a deterministic id for a package that had only a label. Events with only that label map to it.
    pub fn derive_id(mission: MissionId, code: WpCode) -> PackageId {
        PackageId::from_seed(&format!("{mission}/{code}"))
    }

    /// The ids of its subtasks.
    pub fn subtask_ids(&self) -> impl Iterator<Item = &str> {
        self.subtasks.iter().filter_map(|subtask| subtask.split([' ', ':']).next())
    }
}

/// The digest is stored in logs and files, so the algorithm must never change.
fn hash_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    for line in lines {
        hasher.update(line.as_bytes());
        hasher.update(b"\n");
    }
    format!("x{:016x}", hasher.digest())
}
