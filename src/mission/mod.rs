//! Missions and their plans: the authored definitions, as opposed to the state in the event log.

mod catalog;
mod definition;
pub mod frontmatter;
mod goal;
mod graph;
mod meta;
mod package;
mod paths;
mod plan;
mod ref_index;
mod registry;
pub mod templates;

pub use catalog::MissionCatalog;
pub use definition::{Mission, MissionOrigin};
pub use goal::read_goal;
pub use graph::{Graph, Reachability};
pub use meta::{FORMAT_VERSION, MissionMeta};
pub use package::{ExecutionMode, Package, PackageFile};
pub use paths::{LOG_FILE, META_FILE, TASKS_DIR, format_file_path};
pub use plan::{Plan, PlanDiagnostic};
