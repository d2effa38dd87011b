//! The checks that `finalize` and `validate` run on a plan's working files. One pass reports every error.

mod check;
mod directory_cache;
mod overlaps;
mod package_file;
mod requirements;

pub use check::{PlanCheck, check_plan};
pub use overlaps::check_cross_mission_overlaps;
pub use package_file::{get_explicit_surface, infer_authoritative_surface};
