//! One entry point per command: a request in, a result out. The CLI, the MCP server and the dashboard call these.
//!
//! The doc comments of result fields are the reference in `docs/json.md`.

mod abandon;
mod accept;
mod agent;
mod approve;
mod attempts;
mod charter;
mod check;
mod comment;
mod commit;
mod context;
mod diff;
mod dispatch;
mod doctor;
mod edit_guard;
mod finalize;
mod gc;
mod hook;
mod implement;
mod inbox;
mod init;
mod landing_claim;
mod log;
mod materialize;
mod merge;
mod move_package;
mod next;
mod note;
mod own;
mod owner;
mod plan;
mod planner_attempts;
mod pool;
mod profile;
mod question;
mod quick;
mod refresh;
mod reject;
mod reopen;
mod report;
mod retarget;
mod review;
mod run_logs;
mod run_stop;
mod save;
mod session_start;
mod shared;
mod specify;
mod status;
mod submit;
mod subtask;
mod sync;
mod tasks;
mod undo;
mod uninstall;
mod upgrade;
mod validate;

pub use abandon::{AbandonRequest, AbandonResult, abandon_mission};
pub use accept::{AcceptRequest, AcceptResult, accept_mission};
pub use agent::{AgentChangeRequest, AgentChangeResult, AgentListResult, add_agents, list_agents, remove_agents};
pub use approve::{ApproveRequest, approve_package, withdraw_approval};
pub(crate) use attempts::{
    AttemptRequest, StartedAttempt, block_exhausted_package, finish_attempt, finish_orphaned_attempts, release_slots,
    return_for_rework, start_implementer, start_reviewer,
};
pub use charter::{
    ActivationRequest, ActivationResult, CharterContextRequest, CharterContextResult, CharterGenerateResult,
    DoctrineListRequest, DoctrineListResult, InterviewPrompt, InterviewRequest, InterviewResult, activate_doctrine,
    deactivate_doctrine, generate_charter, get_charter_context, list_doctrine, run_interview,
};
pub use check::{CheckRequest, CheckResult, run_check};
pub use comment::{
    CommentAddRequest, CommentReport, CommentResolveRequest, CommentResult, Reply, add_comment, list_comments,
    resolve_comment,
};
pub use commit::{CommitRequest, commit_package};
pub use context::{resolve_context, show_context};
pub use diff::{DiffRequest, DiffResult, compute_package_diff, diff_package, select_shown_submission};
pub use dispatch::{DispatchRequest, DispatchResult, dispatch_request};
pub use doctor::{DoctorRequest, diagnose_clone};
pub use edit_guard::{EditGuardResult, check_tool_call};
pub use finalize::{FinalizeRequest, FinalizeResult, finalize_plan};
pub use gc::{GcRequest, GcResult, collect_garbage};
pub use hook::{HookRequest, merge_log_files, run_hook_check};
pub use implement::{ImplementRequest, implement_in_any_mission, implement_package};
pub use inbox::{InboxRequest, InboxResult, list_inbox};
pub use init::{InitRequest, InitResult, init_project};
pub(crate) use landing_claim::{claim_landing, release_landing};
pub use log::{LogReader, LogResult, LoggedEvent};
pub use materialize::{MaterializeRequest, MaterializeResult, materialize_views};
pub use merge::{MergeOperation, MergeReport, MergeRequest, MergeResult, merge_mission};
pub use move_package::{MoveRequest, move_package};
pub use next::{NextRequest, get_next_step, get_next_step_in_scope};
pub use note::{NoteRequest, add_note};
pub use own::{OwnRequest, change_ownership};
pub use owner::{MissionPackage, OwnerRequest, OwnerResult, PathOwnership, look_up_owners};
pub use plan::scaffold_plan;
pub(crate) use planner_attempts::{finish_planner_attempt, list_plan_errors, scaffold_planning_steps};
pub use pool::{PoolListResult, PoolWarmRequest, PoolWarmResult, SlotSummary, list_pool, warm_pool};
pub use profile::{
    ActivationState, ProfileListRequest, ProfileListResult, ProfileShowRequest, ProfileShowResult, ProfileSummary,
    list_profiles, show_profile,
};
pub use question::{QuestionRequest, QuestionResult, answer_question, ask_question};
pub use quick::{QuickRequest, start_quick_mission};
pub use refresh::{RefreshRequest, RefreshResult, refresh_package};
pub use reject::{RejectRequest, reject_package};
pub use reopen::{ReopenRequest, reopen_package};
pub use report::{ReportResult, build_report};
pub use retarget::{RetargetRequest, RetargetResult, retarget_mission};
pub use review::{ReviewRequest, review_in_any_mission, review_package};
pub use run_logs::{RunLogsReader, RunLogsResult, Transcript};
pub use run_stop::{RunStopResult, stop_run};
pub use save::{SaveRequest, SaveResult, save_events};
pub use session_start::{BoundPackage, SessionStartResult, SuggestedStep, start_session};
pub use shared::{NextAction, NextResult, PackageRequest, PlanningResult, TransitionResult, WorkspaceResult};
pub(crate) use shared::{list_unfinished_missions, open_session, open_session_without_views, require_text};
pub use specify::{SpecifyRequest, specify_mission};
pub use status::{StatusReport, StatusRequest, StatusResult, SyncStatus, get_status};
pub use submit::{SubmitRequest, submit_package};
pub use subtask::{SubtaskRequest, finish_subtasks};
pub(crate) use sync::fetch_missions;
pub use sync::{SyncRequest, SyncResult, sync_missions};
pub use tasks::scaffold_tasks;
pub use undo::{UndoRequest, UndoResult, undo_landing};
pub use uninstall::{UninstallResult, uninstall_project};
pub use upgrade::{UpgradeRequest, UpgradeResult, upgrade_project};
pub use validate::{ValidateRequest, ValidateResult, validate_project};

pub use crate::merge::{CheckFailure, FailureCause};
