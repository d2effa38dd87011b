//! What a running supervisor shares with other processes of its clone: its live state, and requests to stop.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TranscriptHeader;
use crate::{
    events::Usage,
    project::Project,
    util::{CloneId, EventId, FileLock, LockName, MissionId, Result, Slug, WpCode, fs, time::Timestamp},
};

/// The directory in the state directory that has one [`RunDirectory`] for each mission.
pub const RUNS_DIR: &str = "runs";
const CLONE_ID_FILE: &str = "clone-id";

/// An agent that is running.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunningAgent {
    /// The attempt.
    #[serde(flatten)]
    pub header: TranscriptHeader,
    /// What it has consumed so far.
    #[serde(flatten)]
    pub usage: Usage,
    /// Its latest message or tool call, on one line.
    pub latest_action: String,
}

/// The state of a mission's supervisor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunState {
    /// The mission's slug.
    pub mission: Slug,
    /// The supervisor's process id.
    pub pid: u32,
    /// When the supervisor started.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// Whether it starts reviewers, which it does not under `--reviewer human`.
    pub reviews: bool,
    /// Whether it merges, which it does not under `--land never`.
    pub lands: bool,
    /// The command that continues the mission with the same runners and limits.
    pub command: String,
    /// The agents that are running.
    pub agents: Vec<RunningAgent>,
    /// The packages whose check is running.
    pub checking: Vec<WpCode>,
    /// The packages that wait for an agent.
    pub queue: Vec<WpCode>,
    /// Whether a merge is running.
    pub merging: bool,
    /// The cost of this run so far; null if no runner has reported one.
    pub cost_usd: Option<f64>,
}

/// The local files of one mission's supervisor.
#[derive(Debug, Clone)]
pub struct RunDirectory {
    /// The directory.
    pub path: PathBuf,
    state_directory: PathBuf,
    mission_id: MissionId,
}

impl RunDirectory {
    /// The directory of the mission `mission_id`. It need not exist.
    pub fn new(project: &Project, mission_id: MissionId) -> Self {
        let path = project.state_path(RUNS_DIR).join(mission_id.to_string());
        Self { path, state_directory: project.repo.state_directory(), mission_id }
    }

    /// Whether a supervisor of the mission is running in this clone.
    pub fn is_supervised(&self) -> Result<bool> {
        FileLock::is_held(&self.state_directory, LockName::Run(self.mission_id))
    }

    fn state_path(&self) -> PathBuf {
        self.path.join("state.json")
    }

    /// Reads the supervisor's state. Returns `None` unless one is running, because a killed one leaves its file.
    pub fn read_state(&self) -> Result<Option<RunState>> {
        let Some(bytes) = fs::read_file(&self.state_path())? else { return Ok(None) };
        if !self.is_supervised()? {
            return Ok(None);
        }
        // The file may be empty after a power failure, until the supervisor replaces it.
        Ok(serde_json::from_slice(&bytes).ok())
    }

    /// Replaces the supervisor's state.
    pub fn write_state(&self, state: &RunState) -> Result<()> {
        fs::write_cache_file(&self.state_path(), fs::to_pretty_json(state).as_bytes())
    }

    /// Deletes the supervisor's state.
    pub fn remove_state(&self) -> Result<()> {
        fs::remove_file(&self.state_path())
    }

    /// The directory that has one file for each attempt.
    pub fn transcript_directory(&self) -> PathBuf {
        self.path.join("transcripts")
    }

    /// The directory that has the harnesses' conversation ids.
    pub fn conversation_directory(&self) -> PathBuf {
        self.path.join("conversations")
    }

    /// Lists the transcripts and conversation ids that were last written before `cutoff`, unless a run may need them.
    pub fn list_expired_files(&self, cutoff: Timestamp) -> Result<Vec<PathBuf>> {
        if self.is_supervised()? {
            return Ok(Vec::new());
        }
        let mut entries = fs::list_directory(&self.transcript_directory())?;
        entries.extend(fs::list_directory(&self.conversation_directory())?);
        Ok(entries.iter().map(|entry| entry.path()).filter(|path| fs::is_modified_before(path, cutoff)).collect())
    }

    /// The directory that has one file for each request to stop.
    pub fn stop_directory(&self) -> PathBuf {
        self.path.join("stop")
    }

    /// Asks the supervisor to stop the agent of `package`, or with `None` the whole mission.
    pub fn request_stop(&self, package: Option<WpCode>) -> Result<()> {
        let path = self.stop_directory().join(format!("{}.json", EventId::generate()));
        fs::write_file(&path, fs::to_pretty_json(&package))
    }

    /// Reads and deletes the requests of [`Self::request_stop`].
    pub fn take_stop_requests(&self) -> Result<Vec<Option<WpCode>>> {
        let mut requests = Vec::new();
        for entry in fs::list_directory(&self.stop_directory())? {
            let path = entry.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                requests.extend(fs::read_json::<Option<WpCode>>(&path)?);
                fs::remove_file(&path)?;
            }
        }
        Ok(requests)
    }
}

/// Lists the transcript files of a mission, the oldest first.
pub fn list_transcript_paths(directory: &RunDirectory) -> Result<Vec<PathBuf>> {
    Ok(fs::list_directory(&directory.transcript_directory())?.iter().map(|entry| entry.path()).collect())
}

/// Returns the id that this clone's supervisors write in their events. It is created on the first call.
pub fn get_or_create_clone_id(project: &Project) -> Result<CloneId> {
    let path = project.state_path(CLONE_ID_FILE);
    let _missions_lock = project.acquire_lock(LockName::Missions)?;
    if let Some(clone_id) = fs::read_json(&path)? {
        return Ok(clone_id);
    }
    let clone_id = CloneId::generate();
    fs::write_durably(&path, fs::to_pretty_json(&clone_id).as_bytes())?;
    Ok(clone_id)
}
