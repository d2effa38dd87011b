//! Reading a mission's events: the journal, checkpoints and the board. Only `transaction` writes the journal.

mod board;
mod board_cache;
mod checkpoint;
mod dependencies;
mod discussion;
mod journal;
mod log_limit;
mod next_action;
mod package_view;
mod partners;
mod records;
mod run_state;
mod shown_commits;
mod supervision;
mod target;
mod target_changes;
mod tracked_log;
mod transcript;

pub use board::{Board, DetachedBoard, MissionSummary};
pub use board_cache::{CachedValue, MappedBoards, map_all_boards};
pub use journal::Journal;
pub use package_view::{PackageRef, PackageView};
pub use run_state::{RUNS_DIR, RunDirectory, RunState, RunningAgent, get_or_create_clone_id, list_transcript_paths};
pub use transcript::{EntryKind, TranscriptEntry, TranscriptHeader, TranscriptReader, TranscriptWriter};
