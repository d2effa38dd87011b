//! A mission's packages and the dependencies between them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Graph, Package, PackageFile, TASKS_DIR, format_file_path};
use crate::{
    git::FileKind,
    project::FileSource,
    util::{
        Diagnostic, Error, ErrorCode, Hint, KittyCommand, MIN_FILES_PER_THREAD, PackageId, Result, Slug, WpCode,
        map_chunks_in_parallel, text,
    },
};

const MAX_PACKAGES: usize = 10_000;

/// The valid packages of a mission, and the errors in its package files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The packages, sorted by label.
    pub packages: Vec<Package>,
    /// Files that are invalid or not finalized, and dependencies that are unknown or cyclic.
    pub errors: Vec<Diagnostic>,
}

/// An error in a plan, with the package files that it applies to.
#[derive(Debug, Clone)]
pub struct PlanDiagnostic {
    /// Paths relative to the mission directory; empty for an error in the plan as a whole.
    pub files: Vec<String>,
    /// The error.
    pub diagnostic: Diagnostic,
}

impl PlanDiagnostic {
    /// Creates an error that applies to one `file`.
    pub fn new(file: &str, diagnostic: Diagnostic) -> Self {
        Self { files: vec![file.into()], diagnostic }
    }
}

impl From<Diagnostic> for PlanDiagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { files: Vec::new(), diagnostic }
    }
}

impl Plan {
    /// Returns the package files of the mission `slug`, sorted by label, and an error for each invalid file.
    pub fn read_package_files(source: &FileSource<'_>, slug: &Slug) -> Result<(Vec<PackageFile>, Vec<PlanDiagnostic>)> {
        let directory = format_file_path(slug, TASKS_DIR);
        let mut entries: Vec<_> = source
            .list_entries(&directory)?
            .into_iter()
            .filter(|entry| entry.kind != FileKind::Directory)
            .filter_map(|entry| Some((PackageFile::parse_code(&entry.name)?, entry)))
            .collect();
        if entries.len() > MAX_PACKAGES {
            let message = format!("{directory} has {} packages, and the limit is 10,000", entries.len());
            return Err(Error::new(ErrorCode::LimitExceeded, message, "Split the work into several missions."));
        }
        entries.sort_by_key(|(code, _)| *code);
        let contents: Vec<_> =
            entries.iter().map(|(code, entry)| (*code, &entry.name, source.read_entry(&directory, entry))).collect();
        let results = map_chunks_in_parallel(&contents, MIN_FILES_PER_THREAD, |chunk| {
            let parse_file = |(code, name, bytes): &(_, &String, Result<Vec<u8>>)| {
                PackageFile::parse(slug, *code, name, bytes.as_ref().map_err(Clone::clone)?)
            };
            chunk.iter().map(parse_file).collect()
        });
        let mut files = Vec::new();
        let mut errors = Vec::new();
        for ((_, entry), result) in entries.iter().zip(results) {
            match result {
                Ok(file) => files.push(file),
                Err(error) => errors.push(PlanDiagnostic::new(&format!("{TASKS_DIR}/{}", entry.name), error.into())),
            }
        }
        Ok((files, errors))
    }

    /// Reads the finalized packages of the mission `slug`.
    pub fn read(source: &FileSource<'_>, slug: &Slug) -> Result<Self> {
        let (files, mut errors) = Self::read_package_files(source, slug)?;
        let mut finalized_files = Vec::new();
        for file in &files {
            if let Some(id) = file.id() {
                finalized_files.push((id, file));
            } else {
                let message = format!("{} has no work_package_id", format_file_path(slug, &file.file));
                let hint = Hint::new("Add it to the plan", KittyCommand::new("finalize").option("mission", slug));
                errors.push(PlanDiagnostic::new(&file.file, Diagnostic::new(ErrorCode::NotFinalized, message, hint)));
            }
        }
        let mut plan = Self::from_files(slug, &finalized_files, &mut errors);
        plan.errors = errors.into_iter().map(|error| error.diagnostic).collect();
        Ok(plan)
    }

    /// Builds the plan of `files`, which are sorted by label, and resolves each dependency by label or id.
    ///
    /// It appends to `errors`, and leaves [`Self::errors`] empty.
    pub fn from_files(slug: &Slug, files: &[(PackageId, &PackageFile)], errors: &mut Vec<PlanDiagnostic>) -> Self {
        let format_path = |file: &PackageFile| format_file_path(slug, &file.file);
        let mut index_by_code = HashMap::new();
        let mut index_by_id = HashMap::new();
        for (index, (id, file)) in files.iter().enumerate() {
            let mut check_unique = |first_index: usize, key_name: &str, hint: &str| {
                if first_index != index {
                    let (_, first_file) = files[first_index];
                    let message =
                        format!("{} and {} have the same {key_name}", format_path(first_file), format_path(file));
                    errors.push(PlanDiagnostic {
                        files: vec![first_file.file.clone(), file.file.clone()],
                        diagnostic: Diagnostic::new(ErrorCode::InvalidPlan, message, hint),
                    });
                }
            };
            check_unique(*index_by_code.entry(file.code).or_insert(index), "label", "Rename one of the files.");
            let hint = "Delete the work_package_id line from the copy.";
            check_unique(*index_by_id.entry(*id).or_insert(index), "id", hint);
        }
        let find_dependency = |name: &str| {
            let code = WpCode::parse_prefix(name).or_else(|| name.parse().ok().map(WpCode::new));
            code.and_then(|code| index_by_code.get(&code)).or_else(|| index_by_id.get(&name.parse().ok()?)).copied()
        };
        let mut plan = Self::default();
        for (id, file) in files {
            let mut dependencies = Vec::new();
            for name in &file.frontmatter.dependencies {
                if let Some(index) = find_dependency(name) {
                    dependencies.push(index);
                    continue;
                }
                let diagnostic = Diagnostic::new(
                    ErrorCode::UnknownDependency,
                    format!("{} depends on {name}, which is not a package of this mission", format_path(file)),
                    format!("Use one of {}.", text::format_truncated_list(files.iter().map(|(_, file)| file.code))),
                );
                errors.push(PlanDiagnostic::new(&file.file, diagnostic));
            }
            dependencies.sort_unstable();
            dependencies.dedup();
            plan.packages.push(Package::new(*id, file, dependencies));
        }
        errors.extend(plan.check_acyclic().map(PlanDiagnostic::from));
        plan
    }

    fn check_acyclic(&self) -> Option<Diagnostic> {
        let labels = self.build_graph().find_cycle()?.into_iter().map(|index| self.packages[index].code);
        let message = format!("the dependencies form a cycle: {}", text::join(labels, " -> "));
        Some(Diagnostic::new(ErrorCode::DependencyCycle, message, "Remove one of these dependencies."))
    }

    /// Builds the dependency graph over the indexes of [`Self::packages`].
    pub fn build_graph(&self) -> Graph {
        Graph(self.packages.iter().map(|package| package.dependencies.clone()).collect())
    }

    /// Finds the index of the package with the label `code`.
    pub fn find_by_code(&self, code: WpCode) -> Option<usize> {
        let index = self.packages.partition_point(|package| package.code < code);
        (self.packages.get(index)?.code == code).then_some(index)
    }

    /// Finds the index of the package `id`.
    pub fn find_by_id(&self, id: PackageId) -> Option<usize> {
        self.packages.iter().position(|package| package.id == id)
    }
}
