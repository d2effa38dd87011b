//! The error codes. Their doc comments are the reference in `docs/json.md`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The kind of an error or a diagnostic, given to programs as `code`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    /// The command line is invalid. The exit status is 2.
    Usage,
    /// A file system operation failed.
    Io,
    /// A git operation failed.
    Git,
    /// The installed git is older than 2.39.
    GitTooOld,
    /// A bug in git kitty.
    Internal,
    /// The input exceeds a documented limit.
    LimitExceeded,
    /// A path leaves the repository, enters `.git`, or goes through a symlink.
    UnsafePath,
    /// A file cannot be parsed.
    InvalidFile,
    /// A name or an id is malformed, or names nothing.
    InvalidName,

    /// The current directory is not in a git repository.
    NotARepository,
    /// The repository has no commit.
    NoCommits,
    /// `init` has not been run, or its files are not committed.
    NotInitialized,
    /// The project or mission is in a Spec Kitty format, and needs `upgrade`.
    MigrationRequired,
    /// The project or mission needs a newer git kitty.
    ToolOutdated,
    /// A setting is unknown or has an invalid value.
    InvalidSetting,
    /// The git hooks or the merge driver are not installed in this clone.
    NotWired,

    /// The project has no unfinished mission.
    NoMission,
    /// No mission has the given name.
    UnknownMission,
    /// Several missions match.
    AmbiguousMission,
    /// No package has the given label, or none is in a lane that fits the command.
    UnknownPackage,
    /// Several packages fit the command.
    AmbiguousPackage,
    /// This clone has no such context token.
    UnknownContext,
    /// The context token no longer holds its package.
    ContextVoid,
    /// The role of an agent that `run` started does not allow the command.
    WrongRole,
    /// The plan or a package has not been finalized.
    NotFinalized,
    /// The mission is abandoned.
    Abandoned,

    /// A package file or the plan is invalid.
    InvalidPlan,
    /// An ownership pattern is invalid.
    InvalidPattern,
    /// The dependencies form a cycle.
    DependencyCycle,
    /// A dependency names no package of the mission.
    UnknownDependency,
    /// Packages that can run concurrently own the same path.
    OwnershipOverlap,
    /// No package covers a requirement of the spec.
    UncoveredRequirement,
    /// The command must run in a checkout of the target branch.
    OffTarget,
    /// A branch does not exist, or cannot be used as a target.
    UnknownBranch,
    /// `git commit` failed, usually in a hook or for a missing identity.
    CommitRefused,

    /// The package's lane does not allow the command.
    IllegalTransition,
    /// Another actor holds the package.
    AlreadyClaimed,
    /// No package can be claimed or reviewed now.
    NothingReady,
    /// A dependency is neither approved nor done.
    DependenciesNotReady,
    /// The package's base contains a version of a dependency that is not the approved one.
    DependencyChanged,
    /// A dependency is canceled.
    DependencyCanceled,
    /// The command needs a worktree that does not exist, or a worktree is orphaned.
    NoWorkspace,
    /// `kitty.setup` or `kitty.teardown` failed.
    SetupFailed,
    /// The package has no changes, or no new commit.
    NoChanges,
    /// A worktree has uncommitted changes or an unfinished git operation.
    DirtyWorktree,
    /// The package modifies a path outside its `owned_files`.
    OwnershipViolation,
    /// A change affects a path that no package or commit may modify.
    ForbiddenChange,
    /// The package has subtasks that are not done.
    SubtasksOpen,
    /// The package has no such subtask.
    UnknownSubtask,
    /// The package has comments that are not resolved.
    CommentsOpen,
    /// The mission has no comment with the given id.
    UnknownComment,
    /// The commit lacks the path or the line of a comment.
    UnknownLocation,
    /// No question waits for an answer.
    NoOpenQuestion,
    /// A reason, note or message is missing or empty.
    ReasonRequired,
    /// The base of a reopened package does not contain the package's earlier landing.
    StaleBase,
    /// The submitted commit is not the one that the reviewer was shown.
    StaleReview,
    /// `review.independent` forbids an author to approve the package.
    SelfApproval,
    /// `checks.required` is set, and the submitted commit has no passed check.
    CheckRequired,
    /// The package's file changed after it was claimed or approved.
    PackageRewritten,
    /// The target has changed files that a package in progress owns.
    TargetChanged,
    /// A commit that the command needs is not in this clone, or was never recorded.
    MissingCommit,

    /// An event log has a line that is not valid JSON, or two events with one id.
    DamagedLog,
    /// A change removes events from a log.
    LostEvents,
    /// A package landed concurrently with its rejection or cancellation.
    Overridden,
    /// A package is done, but a rewrite of the target's history or a concurrent undo has removed its changes.
    LandingLost,
    /// A concurrent claim from another clone won.
    ClaimLost,
    /// A claim has had no event or commit for `claims.stale_after`.
    StaleClaim,
    /// The local target lacks a landing or a plan change from another clone.
    NotPulled,
    /// The remote lacks commits of the local target that other clones need.
    NotPublished,

    /// No runner is configured and installed, or one is not logged in.
    NoRunner,
    /// A supervisor of the mission is running in this clone.
    AlreadyRunning,
    /// A runner reports no cost, so `--max-cost` does not apply to it.
    UnknownCost,

    /// A doctrine file is invalid.
    InvalidDoctrine,
    /// No doctrine item has the given id.
    UnknownDoctrine,
    /// The doctrine item is not activated.
    NotActivated,
    /// The profile is not activated.
    ProfileNotActivated,
    /// Several profiles match the request equally.
    RouterAmbiguous,
    /// No profile matches the request.
    RouterNoMatch,

    /// A package is not approved, or its approval was withdrawn during a merge.
    NotApproved,
    /// Several problems with different codes; see `faults`.
    NotAcceptable,
    /// A branch or a conflict resolution has changes that were not reviewed.
    UnreviewedCommits,
    /// A merge is paused or unfinished.
    MergeInProgress,
    /// There is no merge to resume or abort.
    NoMergeInProgress,
    /// A conflict is unresolved.
    Conflict,
    /// The target moved concurrently, or has diverged from its upstream.
    TargetMoved,
    /// Uncommitted files or a rebase prevent the update of the target's checkout.
    CheckoutInTheWay,
    /// `kitty.verify` or `--verify` failed; see `culprits` and `diagnosis`.
    VerifyFailed,
    /// A push failed.
    PushFailed,
    /// `kitty.notify` failed or reached its timeout. It is only a warning.
    NotifyFailed,
    /// A wait reached its timeout.
    Timeout,
    /// The remote cannot be reached.
    RemoteUnreachable,
    /// The remote rejected the events.
    RemoteRefused,
    /// The event ref on the remote is corrupt, or was rewound.
    RemoteDamaged,
}
