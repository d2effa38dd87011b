//! Errors, hints, ids, locks, file system access, text, time, YAML and platform-specific code.

pub mod cancellation;
mod credentials;
mod error;
mod error_code;
pub mod file_tree;
pub mod fs;
mod hint;
mod ids;
mod lock;
mod panic;
mod parallel;
pub mod platform;
pub mod process_tree;
pub mod progress;
pub mod shared_permissions;
pub mod shell;
pub mod text;
pub mod time;
pub mod watch;
pub mod yaml;

pub use credentials::redact_credentials;
pub use error::{Diagnostic, Error, IoContext, Result};
pub use error_code::ErrorCode;
pub use hint::{Hint, KittyCommand, SuggestedAction, SuggestedCommand, with_command_formatter};
pub use ids::{ClaimId, CloneId, ContextToken, EventId, MissionId, PackageId, ProjectId, Slug, WpCode};
pub use lock::{FileLock, LockName};
pub use panic::{build_panic_error, catch_panic};
pub use parallel::{MIN_FILES_PER_THREAD, map_chunks_in_parallel, write_files_in_parallel};

/// The version of this program.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
