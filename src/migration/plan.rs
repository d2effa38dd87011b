//! The changes of an upgrade, held in memory until they are applied.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{repository_snapshot::RepositorySnapshot, result::UpgradeResult};
use crate::{
    git::{Branch, Checkout, Oid},
    mission::META_FILE,
    project::{CONFIG_FILE, CommitMessage, KITTIFY_DIR, METADATA_FILE, PROJECT_SCOPE, Project, SPECS_DIR, Settings},
    util::{Diagnostic, Error, ErrorCode, Hint, KittyCommand, Result, map_chunks_in_parallel, shell, text},
};

/// A file's content before and after the upgrade. `None` means that the file does not exist.
pub struct PlannedFile {
    pub path: String,
    pub old_content: Option<Vec<u8>>,
    pub new_content: Option<Vec<u8>>,
    pub is_committed: bool,
    /// Whether `old_content` is copied into the backup.
    pub is_backed_up: bool,
    /// Whether the file is the new location of an untracked file.
    pub stays_untracked: bool,
    /// Whether the file is the new location of an executable file.
    pub is_executable: bool,
    /// Whether the file has uncommitted changes.
    is_dirty: bool,
}

impl PlannedFile {
    pub fn new(path: String, old_content: Option<Vec<u8>>, new_content: Option<Vec<u8>>) -> Self {
        Self {
            path,
            old_content,
            new_content,
            is_committed: false,
            is_backed_up: false,
            stays_untracked: false,
            is_executable: false,
            is_dirty: false,
        }
    }

    fn render_diff(&self) -> String {
        let Some(new_content) = &self.new_content else { return format!("deleted {}\n", self.path) };
        let old_text = String::from_utf8_lossy(self.old_content.as_deref().unwrap_or_default());
        let new_text = String::from_utf8_lossy(new_content);
        let old_name = if self.old_content.is_some() { format!("a/{}", self.path) } else { "/dev/null".into() };
        similar::TextDiff::from_lines(&*old_text, &*new_text)
            .unified_diff()
            .header(&old_name, &format!("b/{}", self.path))
            .to_string()
    }
}

/// The changes of a whole upgrade, or of one mission.
#[derive(Default)]
pub struct UpgradePlan {
    pub files: Vec<PlannedFile>,
    /// The branches to create unless they exist.
    pub branches: BTreeMap<Branch, Oid>,
    /// The commits that events refer to, which must outlive their branches.
    pub pinned_commits: BTreeSet<Oid>,
    /// Whether the project itself is converted, not only missions that were merged into it later.
    pub is_first_upgrade: bool,
    pub result: UpgradeResult,
}

impl UpgradePlan {
    /// Plans a change to `path`, unless both contents are equal.
    pub fn change_file(&mut self, path: String, old_content: Option<Vec<u8>>, new_content: Option<Vec<u8>>) {
        if old_content != new_content {
            self.files.push(PlannedFile::new(path, old_content, new_content));
        }
    }

    pub fn add_warning(&mut self, code: ErrorCode, message: impl Into<String>, hint: impl Into<Hint>) {
        self.result.warnings.push(Diagnostic::new(code, message, hint));
    }

    /// Warns that `subject` is not converted because of `error`.
    pub fn warn_skipped(&mut self, subject: &str, error: &Error) {
        self.add_warning(error.code(), format!("{subject} was skipped: {error}"), error.hint());
    }

    /// Appends the plan of one mission.
    pub fn append_mission_plan(&mut self, other: Self) {
        self.files.extend(other.files);
        self.branches.extend(other.branches);
        self.pinned_commits.extend(other.pinned_commits);
        self.result.missions.extend(other.result.missions);
        self.result.package_count += other.result.package_count;
        self.result.event_count += other.result.event_count;
        self.result.adopted_packages.extend(other.result.adopted_packages);
        self.result.guessed_ownership_paths.extend(other.result.guessed_ownership_paths);
        self.result.repaired_paths.extend(other.result.repaired_paths);
        self.result.lane_conflicts.extend(other.result.lane_conflicts);
        self.result.warnings.extend(other.result.warnings);
    }

    /// Decides which files are committed and which are backed up, and lists them in the result.
    pub fn classify_files(&mut self, checkout: &Checkout, snapshot: &RepositorySnapshot) -> Result<()> {
        self.files.sort_by(|left, right| left.path.cmp(&right.path));
        let mut check_paths: HashSet<_> = self.files.iter().map(|file| get_ignore_check_path(&file.path)).collect();
        check_paths.retain(|path| !snapshot.tracked_paths.contains(path));
        // Without the metadata, a new clone would take the converted missions for Spec Kitty's.
        if snapshot.tracked_paths.iter().any(|path| find_mission_directory(path).is_some()) {
            check_paths.remove(METADATA_FILE);
        }
        let ignored_paths = checkout.filter_ignored_paths(check_paths.iter().map(String::as_str))?;
        let mut ignored_missions = Vec::new();
        let mut ignored_roots = Vec::new();
        for file in &mut self.files {
            let is_tracked = snapshot.tracked_paths.contains(&file.path);
            let is_ignored = ignored_paths.contains(&get_ignore_check_path(&file.path));
            let is_written = file.new_content.is_some();
            let first_component = file.path.split('/').next().unwrap_or_default();
            // An untracked file of the user's stays untracked.
            let is_managed = file.old_content.is_none() || [KITTIFY_DIR, SPECS_DIR].contains(&first_component);
            file.is_committed = is_tracked || (is_managed && !is_ignored && is_written && !file.stays_untracked);
            file.is_backed_up =
                file.old_content.is_some() && (!is_tracked || self.result.unverified_paths.contains(&file.path));
            file.is_dirty = snapshot.dirty_paths.contains(&file.path);
            if !file.is_committed && is_ignored && is_written {
                ignored_missions.extend(find_mission_directory(&file.path));
                if first_component != SPECS_DIR {
                    ignored_roots.push(first_component.to_owned());
                }
            }
            let paths = if is_written { &mut self.result.written_paths } else { &mut self.result.removed_paths };
            paths.push(file.path.clone());
        }
        ignored_missions.dedup();
        ignored_roots.dedup();
        self.warn_ignored_paths(&ignored_missions, &ignored_roots);
        Ok(())
    }

    fn warn_ignored_paths(&mut self, mission_directories: &[String], other_paths: &[String]) {
        if !mission_directories.is_empty() {
            let names = text::format_truncated_list(mission_directories);
            let message =
                format!("git ignores {names}: converted on disk only, and the board shows only committed packages");
            let paths = shell::quote_pathspecs(mission_directories);
            let command = format!("git add -f -- {paths} && git commit -m 'Track missions' -- {paths}");
            self.add_warning(ErrorCode::NotFinalized, message, Hint::new("To work on them, commit them", command));
        }
        if !other_paths.is_empty() {
            let names = other_paths.join(", ");
            let message = format!("git ignores {names}, so git kitty's files there exist in this checkout only");
            let hint = Hint::new(
                "Remove those rules from .gitignore, or run in each other clone",
                KittyCommand::new("upgrade"),
            )
            .with_hint("Then add the agents there with `git kitty agent add NAME`.");
            self.add_warning(ErrorCode::NotWired, message, hint);
        }
    }

    /// Fails if a file that must change has uncommitted changes.
    pub fn require_clean_files(&self, checkout: &Checkout) -> Result<()> {
        let dirty_paths: Vec<_> = self.files.iter().filter(|file| file.is_dirty).map(|file| &file.path).collect();
        if dirty_paths.is_empty() {
            return Ok(());
        }
        let names = text::format_truncated_list(&dirty_paths);
        let message = format!("the upgrade must modify files that have uncommitted changes: {names}");
        let command = format!(
            "{} commit --no-verify -m 'Save before the upgrade' -- {}",
            shell::format_git_in(&checkout.root),
            shell::quote_all(&dirty_paths)
        );
        let hint = Hint::new("Commit them, then upgrade", command);
        Err(Error::new(ErrorCode::DirtyWorktree, message, hint).with_detail("paths", &dirty_paths))
    }

    /// Formats the message with the settings that the project has after the upgrade.
    pub fn render_commit_message(&self, project: &Project, custom_text: Option<&str>) -> Result<String> {
        let totals = self.result.format_totals();
        let mut body = String::new();
        let summary = if self.is_first_upgrade {
            body += &format!("Convert {totals}.\n\n");
            "upgrade to git kitty".into()
        } else if self.result.missions.is_empty() {
            "refresh the generated files".into()
        } else {
            format!("upgrade {totals}")
        };
        if !self.result.lane_conflicts.is_empty() {
            body += "Conflicting lanes, resolved by the most recent source:\n";
            body.extend(self.result.lane_conflicts.iter().map(|conflict| format!("- {conflict}\n")));
        }
        let new_config =
            self.files.iter().find(|file| file.path == CONFIG_FILE).and_then(|file| file.new_content.as_ref());
        let settings = match new_config {
            Some(bytes) => Settings::parse(&text::decode(CONFIG_FILE, bytes)?)?,
            None => Settings::read(&project.current_source()?)?,
        };
        let custom_text = custom_text.map(String::from);
        CommitMessage { body, custom_text, ..CommitMessage::new(PROJECT_SCOPE, summary) }
            .render(&project.repo, &settings)
    }

    /// Renders the file changes as a unified diff. A deleted file is listed without its content.
    pub fn render_diff(&self) -> String {
        map_chunks_in_parallel(&self.files, 64, |files| files.iter().map(PlannedFile::render_diff).collect()).concat()
    }
}

fn find_mission_directory(path: &str) -> Option<String> {
    let (slug, _) = path.strip_prefix(SPECS_DIR)?.strip_prefix('/')?.split_once('/')?;
    Some(format!("{SPECS_DIR}/{slug}"))
}

/// All files of a mission follow its `meta.json`. Committed without its log, it would have no lanes in other clones.
fn get_ignore_check_path(path: &str) -> String {
    find_mission_directory(path).map_or_else(|| path.into(), |directory| format!("{directory}/{META_FILE}"))
}
