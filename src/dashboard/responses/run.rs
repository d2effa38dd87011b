//! What only this clone has, and an export never does: the supervisor's state, transcripts and check output.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::build_not_found_error;
use crate::{
    check::{CheckConfig, CheckRun},
    git::Oid,
    project::Project,
    store::{
        Board, RunDirectory, RunState, TranscriptEntry, TranscriptHeader, TranscriptReader, list_transcript_paths,
    },
    util::{Result, fs, redact_credentials},
};

#[derive(Serialize)]
pub struct RunResponse {
    /// `None` unless a supervisor is running.
    state: Option<RunState>,
    transcripts: Vec<ListedTranscript>,
}

#[derive(Serialize)]
struct ListedTranscript {
    id: String,
    #[serde(flatten)]
    header: TranscriptHeader,
}

fn open_run_directory(board: &Board<'_>) -> RunDirectory {
    RunDirectory::new(board.project, board.mission.meta.mission_id)
}

fn get_transcript_id(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn get_run(board: &Board<'_>) -> Result<RunResponse> {
    let directory = open_run_directory(board);
    let mut transcripts = Vec::new();
    for path in list_transcript_paths(&directory)? {
        let reader = TranscriptReader::open(&path)?;
        transcripts
            .extend(reader.map(|reader| ListedTranscript { id: get_transcript_id(&path), header: reader.header }));
    }
    Ok(RunResponse { state: directory.read_state()?, transcripts })
}

pub fn get_transcript(board: &Board<'_>, id: &str) -> Result<Vec<TranscriptEntry>> {
    let paths: Vec<PathBuf> = list_transcript_paths(&open_run_directory(board))?;
    let path = paths.iter().find(|path| get_transcript_id(path) == id).ok_or_else(|| build_not_found_error(id))?;
    TranscriptReader::open(path)?.map_or(Ok(Vec::new()), |mut reader| reader.read_new_entries())
}

#[derive(Serialize)]
pub struct CheckLogResponse {
    /// `None` if the check ran in another clone or with another command, or `gc` has deleted its log.
    output: Option<String>,
}

pub fn get_check_log(project: &Project, commit: Oid) -> Result<CheckLogResponse> {
    let run = match CheckConfig::read(&project.repo) {
        Ok(config) if project.repo.has_object(commit) => CheckRun::find_latest(project, &config, commit)?,
        _ => None,
    };
    let output = run.map(|run| fs::read_file(&run.log_path)).transpose()?.flatten().map(|bytes| {
        let plain_text: String = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).collect();
        redact_credentials(&plain_text).into_owned()
    });
    Ok(CheckLogResponse { output })
}
