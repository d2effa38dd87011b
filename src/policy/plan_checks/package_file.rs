//! The checks of one package file's frontmatter.

use super::directory_cache::DirectoryCache;
use crate::{
    mission::{ExecutionMode, Package, PackageFile, frontmatter::Frontmatter},
    ownership::{Pattern, PatternSet},
    store::PackageView,
    util::{Diagnostic, ErrorCode, Hint, WpCode, text},
};

pub(super) const TYPO_HINT: &str = "If that is a typo, fix it and finalize again.";

/// Returns the default `authoritative_surface`: the first nonempty literal prefix in `owned_files`.
pub fn infer_authoritative_surface(owned_files: &[String]) -> Option<String> {
    let patterns = PatternSet::parse_lenient(owned_files);
    patterns.0.iter().map(Pattern::literal_prefix).find(|prefix| !prefix.is_empty()).map(String::from)
}

/// Returns the `authoritative_surface` of `file`, unless it is the value that an earlier `finalize` inferred.
pub fn get_explicit_surface<'f>(file: &'f PackageFile, view: Option<PackageView<'_>>) -> Option<&'f String> {
    let inferred_surface = view.and_then(|view| infer_authoritative_surface(&view.definition.owned_files));
    file.frontmatter.authoritative_surface.as_ref().filter(|surface| Some(*surface) != inferred_surface.as_ref())
}

pub(super) struct PackageFileChecker<'a> {
    /// The path of `file`, relative to the repository root.
    pub path: &'a str,
    pub file: &'a PackageFile,
    /// The package's finalized definition and state; `None` for a new package.
    pub view: Option<PackageView<'a>>,
    pub errors: &'a mut Vec<Diagnostic>,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl PackageFileChecker<'_> {
    /// Returns the patterns that the package will own, including the changes that `own` has recorded.
    pub fn run_checks(mut self, directories: &DirectoryCache<'_>) -> PatternSet {
        self.check_key_spelling();
        self.check_values();
        let mut patterns = self.parse_owned_files();
        self.check_surface(&patterns);
        self.check_path_typos(&patterns, directories);
        if let Some(state) = self.view.map(|view| view.state) {
            patterns.0.retain(|pattern| !state.released_patterns.iter().any(|released| released == pattern.as_str()));
            patterns.0.extend(PatternSet::parse_lenient(state.acquired_patterns.iter().map(|(pattern, _)| pattern)).0);
        }
        patterns
    }

    fn add_error(&mut self, code: ErrorCode, cause: &str, hint: impl Into<Hint>) {
        self.errors.push(Diagnostic::new(code, format!("{}: {cause}", self.path), hint));
    }

    fn check_key_spelling(&mut self) {
        let frontmatter = &self.file.frontmatter;
        for key in &frontmatter.keys {
            if !Frontmatter::KEYS.contains(&text::normalize_keyword(key).as_str())
                && let Some(suggestion) = text::find_closest_match(key, Frontmatter::KEYS)
                && frontmatter.find_key_spelling(suggestion).is_none()
            {
                let hint = format!("Did you mean {suggestion}?");
                self.add_error(ErrorCode::InvalidPlan, &format!("unknown key {key}"), hint);
            }
        }
    }

    fn check_values(&mut self) {
        let PackageFile { code, frontmatter, .. } = self.file;
        if frontmatter.title.is_none() {
            let hint = "Add a line such as `title: Add the session store`.";
            self.add_error(ErrorCode::InvalidPlan, "the frontmatter has no title", hint);
        }
        if frontmatter.owned_files.is_empty() {
            let hint = "List the paths that the package may modify, as in `owned_files: [\"src/session/**\"]`.";
            self.add_error(ErrorCode::InvalidPlan, "the frontmatter has no owned_files", hint);
        }
        if let Some(mode) = &frontmatter.execution_mode
            && ExecutionMode::parse(mode).is_none()
        {
            let hint = "Use code_change or planning_artifact.";
            self.add_error(ErrorCode::InvalidPlan, &format!("unknown execution_mode {mode}"), hint);
        }
        if let Some(weight) = &frontmatter.weight
            && Package::parse_weight(weight).is_none()
        {
            self.add_error(ErrorCode::InvalidPlan, &format!("invalid weight {weight}"), "Use a positive number.");
        }
        // After a rename of the file, `wp_code` is only out of date, and `finalize` rewrites it.
        if let Some(Ok(declared_code)) = frontmatter.wp_code.as_deref().map(str::parse::<WpCode>)
            && declared_code != *code
            && self.view.is_some_and(|view| view.definition.code == *code)
        {
            let cause = format!("wp_code is {declared_code}, but the file name has the label {code}");
            self.add_error(ErrorCode::InvalidPlan, &cause, "To relabel a package, rename its file.");
        }
    }

    fn parse_owned_files(&mut self) -> PatternSet {
        let mut patterns = PatternSet::default();
        for input in &self.file.frontmatter.owned_files {
            match input.parse::<Pattern>() {
                Ok(pattern) if !input.contains('{') && (input.contains(", ") || input.starts_with("- ")) => {
                    let cause = format!("{pattern} looks like several patterns");
                    self.add_error(ErrorCode::InvalidPattern, &cause, "Write a list: [\"a\", \"b\"]");
                }
                Ok(pattern) => patterns.0.push(pattern),
                Err(error) => self.add_error(error.code(), &error.to_string(), error.hint()),
            }
        }
        patterns
    }

    fn check_surface(&mut self, patterns: &PatternSet) {
        let Some(surface) = get_explicit_surface(self.file, self.view) else { return };
        let is_owned_prefix = surface.parse::<Pattern>().is_ok_and(|surface| {
            let prefix = surface.as_str().trim_end_matches(['/', '*']);
            patterns.0.iter().any(|pattern| pattern.as_str().starts_with(prefix))
        });
        if !is_owned_prefix && !patterns.0.is_empty() {
            let cause = format!("authoritative_surface {surface} is not a prefix of any pattern in owned_files");
            self.add_error(ErrorCode::InvalidPlan, &cause, "Delete that line; `finalize` infers the value.");
        }
    }

    /// Checks only the patterns that were added since the last `finalize`.
    fn check_path_typos(&mut self, patterns: &PatternSet, directories: &DirectoryCache<'_>) {
        let finalized_patterns = self.view.map_or(&[][..], |view| &view.definition.owned_files);
        for pattern in &patterns.0 {
            if !finalized_patterns.iter().any(|finalized| finalized == pattern.as_str())
                && let Some(similar_path) =
                    directories.find_similar_path(pattern.literal_prefix().trim_end_matches('/'))
            {
                let message = format!("{}: {pattern} matches nothing yet, but {similar_path} exists", self.path);
                self.warnings.push(Diagnostic::new(ErrorCode::InvalidPattern, message, TYPO_HINT));
            }
        }
    }
}
