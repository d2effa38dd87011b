//! `run logs`: the transcripts of a mission's attempts in this clone.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{PackageRequest, open_session};
use crate::{
    project::Project,
    store::{RunDirectory, TranscriptEntry, TranscriptHeader, TranscriptReader, list_transcript_paths},
    transaction::FetchPolicy,
    util::{Result, WpCode},
};

/// The transcript of one attempt.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Transcript {
    /// The attempt.
    #[serde(flatten)]
    pub header: TranscriptHeader,
    /// The agent's brief, messages, tool calls and output.
    pub entries: Vec<TranscriptEntry>,
}

/// The result of `run logs`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunLogsResult {
    /// The transcripts, the oldest first.
    pub transcripts: Vec<Transcript>,
}

/// Reads the transcripts of a mission or of one package, each entry once.
pub struct RunLogsReader {
    directory: RunDirectory,
    package: Option<WpCode>,
    readers: BTreeMap<PathBuf, TranscriptReader>,
}

impl RunLogsReader {
    /// Selects the mission, and the package if the request names one.
    pub fn open(project: &Project, request: &PackageRequest) -> Result<Self> {
        let session = open_session(project, &request.selector, FetchPolicy::Cached)?;
        let board = session.board();
        let package = request.package.as_deref().map(|name| board.resolve_package(name)).transpose()?;
        Ok(Self {
            directory: RunDirectory::new(project, board.mission.meta.mission_id),
            package: package.map(|package| package.code()),
            readers: BTreeMap::new(),
        })
    }

    /// Whether a supervisor is running, and so may add entries.
    pub fn is_supervised(&self) -> Result<bool> {
        self.directory.is_supervised()
    }

    /// Reads the entries that were written since the previous call. Transcripts without any are omitted.
    pub fn read_new_entries(&mut self) -> Result<RunLogsResult> {
        for path in list_transcript_paths(&self.directory)? {
            if !self.readers.contains_key(&path)
                && let Some(reader) = TranscriptReader::open(&path)?
            {
                self.readers.insert(path, reader);
            }
        }
        let mut transcripts = Vec::new();
        for reader in self.readers.values_mut() {
            if self.package.is_some() && reader.header.work_package != self.package {
                continue;
            }
            let entries = reader.read_new_entries()?;
            if !entries.is_empty() {
                transcripts.push(Transcript { header: reader.header.clone(), entries });
            }
        }
        Ok(RunLogsResult { transcripts })
    }
}
