//! The files of a diff, as `git kitty diff --stat` lists them.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use serde::Serialize;

use crate::{
    commands::compute_package_diff,
    git::Oid,
    store::PackageView,
    util::{Error, ErrorCode, KittyCommand, Result},
};

/// A file with more changed lines than this is loaded only on request.
const MAX_EAGER_LINE_COUNT: usize = 2000;
/// Only the name decides, because a package can write any `linguist-generated` attribute.
const GENERATED_SUFFIXES: [&str; 9] =
    [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".js.map", ".css.map", ".pb.go"];
const MAX_CACHED_DIFF_COUNT: usize = 128;

/// Which of a package's changes a diff has.
#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum DiffScope {
    All,
    SinceRejection,
}

#[derive(Serialize)]
pub struct DiffSummary {
    pub base: Oid,
    pub commit: Oid,
    pub files: Vec<FileSummary>,
    /// The command that prints the patch.
    command: KittyCommand,
}

#[derive(Serialize)]
pub struct FileSummary {
    pub path: String,
    /// The path before a rename.
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<String>,
    pub old: Option<FileVersion>,
    pub new: Option<FileVersion>,
    added_count: usize,
    removed_count: usize,
    /// Why the lines are not loaded with the diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deferral: Option<Deferral>,
}

#[derive(Serialize)]
pub struct FileVersion {
    /// The mode in octal, as git prints it.
    pub mode: String,
    pub id: Oid,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Deferral {
    Binary,
    Generated,
    Large,
}

impl DiffSummary {
    pub fn read(package: PackageView<'_>, scope: DiffScope) -> Result<Self> {
        let is_since_rejection = scope == DiffScope::SinceRejection;
        let diff = compute_package_diff(package, is_since_rejection)?;
        let options = ["--raw", "--numstat", "-z", "-M", "--no-abbrev", "--no-color", "--no-textconv"];
        let fields = diff.build_git_command(package.repo(), &options)?.read_fields()?;
        let files = parse_files(&fields).ok_or_else(|| {
            let message = format!("cannot parse the output of git diff for {}", package.code());
            Error::new(ErrorCode::Internal, message, "This is a bug in git kitty; please report it.")
        })?;
        let command = package.command("diff").flag_if("since-rejection", is_since_rejection);
        Ok(Self { base: diff.base, commit: diff.commit, files, command })
    }
}

/// Parses the fields of `git diff --raw --numstat -z`: each file's raw record, and then each file's counts.
fn parse_files(fields: &[String]) -> Option<Vec<FileSummary>> {
    let mut fields = fields.iter().peekable();
    let mut files = Vec::new();
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, new_mode, old_id, new_id, status] = record[1..].split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let parse_version = |mode: &str, id: &str| match mode {
            "000000" => None,
            _ => Some(FileVersion { mode: mode.into(), id: id.parse().ok()? }),
        };
        let old_path = if status.starts_with('R') { Some(fields.next()?.clone()) } else { None };
        files.push(FileSummary {
            path: fields.next()?.clone(),
            old_path,
            old: parse_version(old_mode, old_id),
            new: parse_version(new_mode, new_id),
            added_count: 0,
            removed_count: 0,
            deferral: None,
        });
    }
    for file in &mut files {
        // The counts of a binary file are dashes.
        let mut counts = fields.next()?.split('\t').map(|count| count.parse::<usize>().ok());
        let counts = counts.next()?.zip(counts.next()?);
        if file.old_path.is_some() {
            fields.nth(1)?;
        }
        (file.added_count, file.removed_count) = counts.unwrap_or_default();
        file.deferral = if counts.is_none() {
            Some(Deferral::Binary)
        } else if GENERATED_SUFFIXES.iter().any(|suffix| file.path.ends_with(suffix)) {
            Some(Deferral::Generated)
        } else {
            (file.added_count + file.removed_count > MAX_EAGER_LINE_COUNT).then_some(Deferral::Large)
        };
    }
    Some(files)
}

/// The diffs that were shown last. A request for a file names one of them and an index, so it can read nothing else,
/// and it still works after the package has a newer commit.
#[derive(Default)]
pub struct DiffCache(Mutex<VecDeque<Arc<DiffSummary>>>);

impl DiffCache {
    pub fn insert_diff(&self, diff: Arc<DiffSummary>) {
        let mut diffs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        diffs.retain(|other| (other.base, other.commit) != (diff.base, diff.commit));
        diffs.push_front(diff);
        diffs.truncate(MAX_CACHED_DIFF_COUNT);
    }

    pub fn find_diff(&self, base: Oid, commit: Oid) -> Option<Arc<DiffSummary>> {
        let diffs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        diffs.iter().find(|diff| (diff.base, diff.commit) == (base, commit)).cloned()
    }
}
