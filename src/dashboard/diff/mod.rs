//! A package's diff: first the list of its files, then each file's lines and syntax on demand.

mod file;
mod highlight;
mod summary;
mod words;

pub use file::FileVersions;
pub use highlight::highlight_file;
pub use summary::{DiffCache, DiffScope, DiffSummary};
