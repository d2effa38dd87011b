//! Glob patterns of owned files, and overlap detection between them. This module performs no I/O.
//!
//! `*` matches within one path component, `**` matches across components, `?` matches one character and `{a,b}`
//! lists alternatives. A pattern that ends in a literal name or in `/` also matches the paths under it.

mod expansion;
mod overlap;
mod pattern;
mod shared;
mod wildcard;

pub use overlap::{Overlap, find_overlaps, has_file_extension};
pub use pattern::{Pattern, PatternSet};
pub use shared::{build_shared_patterns, is_lock_file};
