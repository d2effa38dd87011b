//! Damaged lines of event logs. They are moved to a quarantine file, and never deleted.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use super::Diagnosis;
use crate::{
    events::log_format,
    mission::LOG_FILE,
    project::FileSource,
    report::views,
    store::Board,
    transaction::Transaction,
    util::{IoContext, LockName, Result, fs},
};

/// Finds the damaged lines of the journal, of the target's log and of the current checkout's log.
pub fn check_damaged_lines(board: &mut Board<'_>, diagnosis: &mut Diagnosis) {
    let Some(first_problem) = board.damaged_lines.first().cloned() else { return };
    if !diagnosis.should_fix {
        diagnosis.problems.append(&mut board.damaged_lines);
        return;
    }
    diagnosis.handle_problem(first_problem, || {
        let quarantine = Quarantine { path: board.project.state_path(format!("damaged/{}.txt", board.mission.slug)) };
        let _commit_lock = board.project.acquire_lock(LockName::Commit)?;
        repair_journal(board, &quarantine)?;
        repair_tracked_logs(board, &quarantine)?;
        Ok(format!("moved the damaged lines of the log to {}", quarantine.path.display()))
    });
}

struct Quarantine {
    path: PathBuf,
}

impl Quarantine {
    /// Appends the damaged lines of `log` to the file, and returns the other lines. Returns `None` if none is damaged.
    fn extract_damaged_lines(&self, log: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut valid_lines = Vec::new();
        let mut damaged_lines = Vec::new();
        for line in log_format::split_lines(&log_format::decode_log(log)) {
            let destination = if log_format::is_damaged_line(line) { &mut damaged_lines } else { &mut valid_lines };
            destination.extend_from_slice(line);
            destination.push(b'\n');
        }
        if damaged_lines.is_empty() {
            return Ok(None);
        }
        let mut file = fs::open_for_append(&self.path)?;
        file.write_all(&damaged_lines).and_then(|()| file.sync_data()).with_path_context("write", &self.path)?;
        Ok(Some(valid_lines))
    }
}

fn repair_journal(board: &mut Board<'_>, quarantine: &Quarantine) -> Result<()> {
    let transaction = Transaction::begin(board, views::refresh_views)?;
    match quarantine.extract_damaged_lines(&transaction.board().read_journal()?)? {
        Some(valid_lines) => transaction.replace_journal(&valid_lines),
        None => Ok(()),
    }
}

fn repair_tracked_logs(board: &Board<'_>, quarantine: &Quarantine) -> Result<()> {
    let repo = &board.project.repo;
    let mission = &board.mission;
    let log_path = mission.file_path(LOG_FILE);
    let read_log = |root: &Path| -> Result<Vec<u8>> {
        Ok(FileSource::Directory(root.into()).read_bytes(&log_path)?.unwrap_or_default())
    };
    let target_root = repo.find_branch_checkout(&mission.target)?.map(|checkout| checkout.root);
    // A package's branch may not modify the log, so its copy is not repaired.
    let is_on_package_branch = repo.find_head_branch()?.is_some_and(|branch| branch.is_package_branch());
    let current_root = if is_on_package_branch { None } else { repo.root() };
    for root in target_root.as_deref().into_iter().chain(current_root) {
        if let Some(valid_lines) = quarantine.extract_damaged_lines(&read_log(root)?)? {
            fs::write_file(&fs::join_within_root(root, &log_path)?, valid_lines)?;
        }
    }
    if mission.plan_commit().is_none() {
        return Ok(());
    }
    let Some(valid_lines) =
        quarantine.extract_damaged_lines(&mission.read_file(repo, LOG_FILE)?.unwrap_or_default())?
    else {
        return Ok(());
    };
    let tip = board.require_local_target()?;
    let mut log = log_format::decode_owned_log(target_root.as_deref().map(read_log).transpose()?.unwrap_or_default());
    if !log_format::find_lost_events(&valid_lines, &log).is_empty() {
        log = log_format::merge_logs(&[&valid_lines, &log]);
    }
    let message = format!("Remove the damaged lines from the log of {}", mission.slug);
    repo.commit_files_on_branch(&mission.target, tip, &[(log_path, log)], &message).map(drop)
}
