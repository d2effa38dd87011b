//! Queries about the working files that list each directory at most once.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crate::{git::FileKind, ownership, project::FileSource, util::text};

/// Short names such as `a.rs` and `b.rs` differ by one character without being typos.
const MIN_TYPO_STEM_LENGTH: usize = 4;

type DirectoryListing = Rc<HashMap<String, FileKind>>;

pub(super) struct DirectoryCache<'a> {
    source: &'a FileSource<'a>,
    listings: RefCell<HashMap<String, DirectoryListing>>,
}

impl<'a> DirectoryCache<'a> {
    pub fn new(source: &'a FileSource<'a>) -> Self {
        Self { source, listings: RefCell::default() }
    }

    /// Returns the entries of the parent directory of `path`, and the last component of `path`.
    fn list_parent<'p>(&self, path: &'p str) -> (DirectoryListing, &'p str) {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut listings = self.listings.borrow_mut();
        // A pattern may name any path. One that cannot be listed counts as empty.
        let listing = listings
            .entry(directory.into())
            .or_insert_with(|| Rc::new(self.source.list_names(directory).unwrap_or_default().into_iter().collect()));
        (listing.clone(), name)
    }

    /// Whether `path` is a file, or does not exist and has an extension.
    pub fn is_file(&self, path: &str) -> bool {
        let (listing, name) = self.list_parent(path);
        listing.get(name).map_or_else(|| ownership::has_file_extension(name), |kind| *kind != FileKind::Directory)
    }

    /// Finds an existing path of which the first missing component of `path` is probably a typo.
    pub fn find_similar_path(&self, path: &str) -> Option<String> {
        let component_ends = path.match_indices('/').map(|(index, _)| index).chain([path.len()]);
        let missing_path = component_ends.map(|end| &path[..end]).find(|prefix| {
            let (listing, name) = self.list_parent(prefix);
            !listing.contains_key(name)
        })?;
        let (listing, name) = self.list_parent(missing_path);
        // Names that differ only in digits, such as `v1` and `v2`, are intentional.
        let strip_digits = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        let has_long_stem = name.split('.').next().is_some_and(|stem| stem.len() >= MIN_TYPO_STEM_LENGTH);
        let candidates = listing.keys().map(String::as_str).filter(|candidate| {
            candidate.len().abs_diff(name.len()) <= 2
                && (candidate.eq_ignore_ascii_case(name)
                    || (has_long_stem && strip_digits(candidate) != strip_digits(name)))
        });
        Some(format!("{}{}", missing_path.strip_suffix(name)?, text::find_closest_match(name, candidates)?))
    }
}
