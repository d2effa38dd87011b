//! Context tokens, the caller of a command, and the selection of its mission and package.

mod caller;
mod mission_selection;
mod role;
mod scope;
mod stored_context;

pub use caller::{Caller, build_already_claimed_error};
pub use mission_selection::select_mission;
pub use role::RoleLimit;
pub use scope::{
    AGENT_VARIABLE, CONTEXT_VARIABLE, CommandScope, MISSION_VARIABLE, ROLE_VARIABLE, Selector,
    is_supervised_environment, read_environment_actor, require_unsupervised_environment,
};
pub use stored_context::{Context, ContextPurpose};
