//! One mission's event ref on a remote: reading its new lines, and building and pushing the next commit.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{
    PublicationScope, Remote,
    publication::{check_target_commits, list_current_work},
};
use crate::{
    events::{Event, log_format},
    git::{Oid, PushContent, PushFailure, TreeEntry},
    mission::{LOG_FILE, Mission},
    project::FileSource,
    store::Board,
    util::{Diagnostic, Error, ErrorCode, MissionId, Result, fs},
};

/// The only file in each commit of the chain.
const EVENTS_FILE: &str = "events.jsonl";
/// The size limit of that file.
const MAX_CHUNK_BYTES: usize = 64 << 20;

/// What the remote is known to have. If it is lost, the next sync reads the whole chain.
#[derive(Default, Serialize, Deserialize)]
struct SyncState {
    /// The last commit of the chain that was imported.
    tip: Option<Oid>,
    /// The blob of the log on the remote's target that was imported.
    #[serde(rename = "log")]
    target_log: Option<Oid>,
    /// The digests of the lines in both.
    #[serde(rename = "lines")]
    line_digests: HashSet<u128>,
    /// Whether the journal has all those lines. Version 0.1.0 left out the lines that the checkout's log had.
    #[serde(default, rename = "journaled")]
    is_journaled: bool,
}

/// What a writer has to do so that the remote has its events.
pub enum PushPlan {
    /// The remote has everything.
    UpToDate,
    /// Push this commit.
    Push(EventCommit),
    /// The push would publish commits that are the user's to publish.
    Refused(Error),
}

/// A commit that extends the chain, and has not been pushed yet.
pub struct EventCommit {
    /// The commit.
    pub id: Oid,
    /// The commits of packages that it has as parents.
    pub code_commits: Vec<Oid>,
    /// The lines that it adds.
    pub lines: Vec<u8>,
}

/// The commits of the chain that follow the last imported one.
#[derive(Default)]
struct NewChunks {
    /// The events file of each commit, the latest first.
    files: Vec<Vec<u8>>,
    /// Whether the chain no longer contains the last imported commit.
    is_rewound: bool,
}

/// The event ref of one mission.
pub struct RemoteEventRef {
    mission_id: MissionId,
    state: SyncState,
    /// The last imported commit when [`Self::fetch_again`] began.
    tip_before_fetch: Option<Oid>,
    /// The number of lines imported.
    pub received_count: usize,
    /// The number of lines pushed.
    pub sent_count: usize,
    /// The defects found in the chain.
    pub problems: Vec<Diagnostic>,
}

impl RemoteEventRef {
    /// The event ref of the mission of `board`. Call [`Self::load_state`] under the journal lock before using it.
    pub fn new(board: &Board<'_>) -> Self {
        Self {
            mission_id: board.mission.meta.mission_id,
            state: SyncState::default(),
            tip_before_fetch: None,
            received_count: 0,
            sent_count: 0,
            problems: Vec::new(),
        }
    }

    /// Loads what is known of the remote. The file is a cache, so an unreadable one counts as empty.
    pub fn load_state(&mut self, remote: &Remote<'_>) {
        let state = fs::read_json::<SyncState>(&remote.state_path(self.mission_id)).ok().flatten();
        self.state = state.filter(|state| state.is_journaled).unwrap_or_default();
        self.state.is_journaled = true;
    }

    fn store_state(&self, remote: &Remote<'_>) -> Result<()> {
        fs::write_file(&remote.state_path(self.mission_id), serde_json::to_vec(&self.state).unwrap_or_default())
    }

    /// Whether the fetched tip lacks the last imported commit.
    ///
    /// Either another process of this clone imported more, or the ref was rewound. Only another fetch can tell which.
    pub fn is_fetch_outdated(&self, remote: &Remote<'_>) -> Result<bool> {
        match self.state.tip {
            Some(imported_tip) if remote.has_fetched() && self.tip_before_fetch != Some(imported_tip) => {
                Ok(!remote.project.repo.is_reachable(imported_tip, remote.get_tip(self.mission_id).as_slice())?)
            }
            _ => Ok(false),
        }
    }

    /// Fetches after [`Self::load_state`]. If the fetched tip still lacks the loaded one, the ref was rewound.
    pub fn fetch_again(&mut self, remote: &mut Remote<'_>, mission: &Mission) -> Result<()> {
        remote.fetch_mission(mission)?;
        self.tip_before_fetch = self.state.tip;
        Ok(())
    }

    /// Whether the fetched tip is the last imported commit.
    pub fn is_up_to_date(&self, remote: &Remote<'_>) -> bool {
        remote.get_tip(self.mission_id) == self.state.tip
    }

    fn report_problem(&mut self, remote: &Remote<'_>, cause: &str) {
        let message = format!("{} on {} {cause}", remote.format_remote_ref(self.mission_id), remote.name);
        let hint = "No local event is lost; the events that the remote lacks are pushed again.";
        self.problems.push(Diagnostic::new(ErrorCode::RemoteDamaged, message, hint));
    }

    /// Returns the lines of the last fetch that were not imported before, or `None` if the remote has not changed.
    ///
    /// After the lines are in the journal, call [`Self::confirm_import`].
    pub fn read_new_lines(&mut self, remote: &Remote<'_>, board: &Board<'_>) -> Result<Option<Vec<u8>>> {
        let previous_tip = self.state.tip;
        let tip = if remote.has_fetched() { remote.get_tip(self.mission_id) } else { previous_tip };
        let target_log = find_remote_target_log(remote, board)?;
        if tip == previous_tip && target_log == self.state.target_log {
            return Ok(None);
        }
        let mut chunks = self.read_new_chunks(remote, tip);
        if chunks.is_rewound {
            self.state.line_digests.clear();
        } else if self.has_target_lost_lines(remote, target_log) {
            // The chain may lack those lines too. Reading all of it again shows which ones must be pushed.
            self.state.line_digests.clear();
            self.state.tip = None;
            chunks.files = self.read_new_chunks(remote, tip).files;
        }
        if let Some(blob) = target_log
            && (chunks.is_rewound || target_log != self.state.target_log)
        {
            match remote.project.repo.read_blob(LOG_FILE, blob) {
                Ok(bytes) => chunks.files.push(bytes),
                Err(error) => self.problems.push(error.into()),
            }
        }
        let previous_count = self.received_count;
        let new_lines = self.select_new_lines(remote, board, &chunks.files);
        // A ref is pruned once its lines are in the target's log, which loses nothing.
        let is_pruned = tip.is_none() && (board.is_finished() || self.received_count > previous_count);
        if chunks.is_rewound && previous_tip.is_some() && !is_pruned {
            self.report_problem(remote, "was rewound or deleted");
        }
        self.state.tip = tip;
        self.state.target_log = target_log;
        Ok(Some(new_lines))
    }

    /// Whether `target_log` lacks a line of the last imported log, as it may after a force-push of the target.
    fn has_target_lost_lines(&self, remote: &Remote<'_>, target_log: Option<Oid>) -> bool {
        if self.state.target_log.is_none() || self.state.target_log == target_log {
            return false;
        }
        let read_log = |blob: Option<Oid>| remote.project.repo.read_blob(LOG_FILE, blob?).ok();
        let (Some(previous_log), Some(current_log)) = (read_log(self.state.target_log), read_log(target_log)) else {
            return true;
        };
        let current_lines: HashSet<_> = log_format::split_lines(&current_log).collect();
        log_format::split_lines(&previous_log).any(|line| !current_lines.contains(line))
    }

    /// Records that the lines from [`Self::read_new_lines`] are in the journal.
    pub fn confirm_import(&self, remote: &Remote<'_>) -> Result<()> {
        self.store_state(remote)
    }

    /// Anyone who can push may have written the chain, so an unreadable commit is a warning and not an error.
    fn read_new_chunks(&mut self, remote: &Remote<'_>, tip: Option<Oid>) -> NewChunks {
        let repo = &remote.project.repo;
        let mut files = Vec::new();
        let mut cursor = tip;
        while let Some(id) = cursor
            && cursor != self.state.tip
        {
            let short_id = id.to_short_hex();
            let Ok(commit) = repo.read_commit(id) else {
                self.report_problem(remote, &format!("has an object, {short_id}, that is not a commit"));
                break;
            };
            match FileSource::Tree(repo, commit.tree).read_bytes(EVENTS_FILE) {
                Ok(Some(bytes)) if bytes.len() <= MAX_CHUNK_BYTES => files.push(bytes),
                Ok(None) => {
                    self.report_problem(remote, &format!("has a commit, {short_id}, without {EVENTS_FILE}"));
                    break;
                }
                _ => self.report_problem(
                    remote,
                    &format!("has a commit, {short_id}, whose {EVENTS_FILE} is over 64 MiB or unreadable"),
                ),
            }
            cursor = commit.parents.first().copied();
        }
        NewChunks { files, is_rewound: cursor != self.state.tip }
    }

    /// A line that `board` has is included: it may be only in the log of the branch that is checked out.
    fn select_new_lines(&mut self, remote: &Remote<'_>, board: &Board<'_>, files: &[Vec<u8>]) -> Vec<u8> {
        let local_digests: HashSet<_> = board.iter_lines().map(xxh3_128).collect();
        let mut new_lines = Vec::new();
        let mut has_damaged_lines = false;
        for line in files.iter().rev().flat_map(|file| log_format::split_lines(file)) {
            let digest = xxh3_128(line);
            if !self.state.line_digests.insert(digest) {
                continue;
            }
            if log_format::is_damaged_line(line) {
                has_damaged_lines = true;
            } else {
                new_lines.extend_from_slice(line);
                new_lines.push(b'\n');
                self.received_count += usize::from(!local_digests.contains(&digest));
            }
        }
        if has_damaged_lines {
            self.report_problem(remote, "has damaged lines, which were skipped");
        }
        new_lines
    }

    /// Builds the next commit from the lines of `board` that the remote lacks, and from `new_events`, whose lines are
    /// `new_lines`.
    pub fn plan_push(
        &self,
        remote: &Remote<'_>,
        board: &Board<'_>,
        new_events: &[Event],
        new_lines: &str,
        scope: PublicationScope,
    ) -> Result<PushPlan> {
        let repo = &remote.project.repo;
        let mut unsent: Vec<_> =
            board.filter_lines(|line| !self.state.line_digests.contains(&xxh3_128(line))).collect();
        unsent.extend(new_lines.lines().map(str::as_bytes).zip(new_events.iter().map(Some)));
        let named_commits: HashSet<_> = unsent.iter().filter_map(|(_, event)| (*event)?.commit()).collect();
        let is_in_scope = |commit| scope == PublicationScope::AllCommits || named_commits.contains(&commit);
        let mut code_commits = BTreeSet::new();
        for work in list_current_work(board, new_events, is_in_scope)? {
            let mut unpublished_commits = Vec::new();
            for commit in work.list_commits() {
                if repo.has_commit(commit)? && !repo.is_reachable(commit, self.state.tip.as_slice())? {
                    unpublished_commits.push(commit);
                }
            }
            if unpublished_commits.is_empty() {
                continue;
            }
            let mut published_tips = repo.list_tips_on_remote(&remote.name)?;
            published_tips.extend(self.find_chain_tip(remote)?);
            if let Some(error) = check_target_commits(remote, &work, &published_tips)? {
                return Ok(PushPlan::Refused(error));
            }
            code_commits.extend(unpublished_commits);
        }
        if unsent.is_empty() && code_commits.is_empty() {
            return Ok(PushPlan::UpToDate);
        }
        let lines: Vec<_> = unsent.into_iter().map(|(line, _)| line).collect();
        self.build_event_commit(remote, board, &lines, Vec::from_iter(code_commits)).map(PushPlan::Push)
    }

    /// Finds the last imported commit. The remote's ref may have named another kind of object.
    fn find_chain_tip(&self, remote: &Remote<'_>) -> Result<Option<Oid>> {
        match self.state.tip {
            Some(tip) if remote.project.repo.has_commit(tip)? => Ok(Some(tip)),
            _ => Ok(None),
        }
    }

    fn build_event_commit(
        &self,
        remote: &Remote<'_>,
        board: &Board<'_>,
        unsent_lines: &[&[u8]],
        code_commits: Vec<Oid>,
    ) -> Result<EventCommit> {
        let repo = &remote.project.repo;
        let write_chunk = |bytes: &[u8], parents: &[Oid]| {
            let tree =
                repo.edit_tree(repo.empty_tree(), [(EVENTS_FILE, Some(TreeEntry::file(repo.write_blob(bytes)?)))])?;
            repo.write_scratch_commit(tree, parents, &format!("Events of {}\n", board.mission.slug))
        };
        let mut parent = match self.find_chain_tip(remote)? {
            Some(tip) => tip,
            // The first parent must always belong to the chain, so a new chain starts with an empty commit.
            None => write_chunk(b"", &[])?,
        };
        let mut lines = Vec::new();
        let mut chunk_start = 0;
        for line in unsent_lines {
            if lines.len() - chunk_start + line.len() >= MAX_CHUNK_BYTES {
                parent = write_chunk(&lines[chunk_start..], &[parent])?;
                chunk_start = lines.len();
            }
            lines.extend_from_slice(line);
            lines.push(b'\n');
        }
        let id = write_chunk(&lines[chunk_start..], &[&[parent], &code_commits[..]].concat())?;
        Ok(EventCommit { id, code_commits, lines })
    }

    /// Pushes `commit`. It fails unless it is a fast-forward of the remote's ref.
    pub fn push_commit(
        &self,
        remote: &Remote<'_>,
        commit: &EventCommit,
        content: PushContent,
    ) -> Result<Option<PushFailure>> {
        remote.project.repo.push_ref(&remote.name, commit.id, &remote.format_remote_ref(self.mission_id), content)
    }

    /// Records that the remote has accepted `commit`, and that the journal has its lines. Call it under the journal lock.
    pub fn confirm_push(&mut self, remote: &mut Remote<'_>, commit: &EventCommit) -> Result<()> {
        if let Some(tips) = &mut remote.tips {
            tips.insert(self.mission_id, commit.id);
        }
        self.sent_count += log_format::split_lines(&commit.lines).count();
        let tip_before_push = self.state.tip;
        self.load_state(remote);
        // Otherwise another process has imported `commit`, or a later one, during the push.
        if self.state.tip == tip_before_push {
            self.state.line_digests.extend(log_format::split_lines(&commit.lines).map(xxh3_128));
            self.state.tip = Some(commit.id);
            self.store_state(remote)?;
        }
        Ok(())
    }

    /// Deletes the ref of a finished mission whose whole log is on the remote's target. Returns whether it did.
    pub fn prune_if_finished(&mut self, remote: &Remote<'_>, board: &Board<'_>) -> Result<bool> {
        let repo = &remote.project.repo;
        let (Some(tip), Some(target_log), true) = (self.state.tip, self.state.target_log, board.is_finished()) else {
            return Ok(false);
        };
        let target_log = repo.read_blob(LOG_FILE, target_log)?;
        let saved_lines: HashSet<_> = log_format::split_lines(&target_log).collect();
        if !board.iter_lines().all(|line| saved_lines.contains(line)) {
            return Ok(false);
        }
        // Pruning is optional: the host may forbid deletions, or another clone may have just pushed.
        if repo.delete_remote_ref(&remote.name, &remote.format_remote_ref(self.mission_id), tip).is_err() {
            return Ok(false);
        }
        self.state.tip = None;
        self.store_state(remote)?;
        Ok(true)
    }
}

/// Finds the blob of the mission's log on the remote's target, as it was last fetched.
fn find_remote_target_log(remote: &Remote<'_>, board: &Board<'_>) -> Result<Option<Oid>> {
    let repo = &remote.project.repo;
    let Some(tip) = repo.find_tip_on_remote(&remote.name, &board.mission.target)? else {
        return Ok(None);
    };
    Ok(repo.find_entry(repo.read_tree_id(tip)?, &board.mission.file_path(LOG_FILE))?.map(|entry| entry.id))
}
