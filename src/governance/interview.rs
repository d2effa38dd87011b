//! The charter interview: its questions and the stored answers.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    DoctrineCatalog, DoctrineKind,
    document::{Document, build_doctrine_diagnostic},
    fields::{Fields, format_scalar},
    files::{LayeredFiles, decode_text, read_for_edit, resolve_writable_path},
    markdown,
};
use crate::{
    project::Project,
    util::{IoContext, Result, fs, yaml},
};

const ANSWERS_FILE: &str = ".kittify/charter/interview/answers.yaml";

/// A question of the charter interview.
#[derive(Debug)]
pub struct InterviewQuestion {
    /// The key in `answers.yaml`.
    pub key: &'static str,
    /// The text that is shown to the user.
    pub prompt: &'static str,
    default_answer: &'static str,
}

/// The questions, in the order in which they are asked.
pub const INTERVIEW_QUESTIONS: [InterviewQuestion; 5] = [
    InterviewQuestion { key: "project_intent", prompt: "What is this project for?", default_answer: "" },
    InterviewQuestion {
        key: "languages_frameworks",
        prompt: "Which languages and frameworks does it use?",
        default_answer: "Those already in the repository.",
    },
    InterviewQuestion {
        key: "testing_requirements",
        prompt: "What must be tested?",
        default_answer: "Every change of behaviour.",
    },
    InterviewQuestion {
        key: "quality_gates",
        prompt: "What must pass before review?",
        default_answer: "The project's tests, linter and formatter.",
    },
    InterviewQuestion {
        key: "review_policy",
        prompt: "Who reviews a change?",
        default_answer: "Someone other than its author.",
    },
];

/// A project's answers to the charter interview.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct InterviewAnswers {
    /// The answers by question key. An imported file may add other keys.
    answers: Fields,
    /// The profile whose rules the charter lists.
    pub agent_profile: Option<String>,
    /// The role whose rules the charter lists.
    pub agent_role: Option<String>,
}

impl InterviewAnswers {
    /// Loads the saved answers, with the default for each unanswered question.
    pub fn load(project: &Project) -> Result<Self> {
        let mut answers = Self::default();
        for question in INTERVIEW_QUESTIONS {
            answers.set_answer(question.key, question.default_answer);
        }
        let text = LayeredFiles::for_project(project, None).read_text(ANSWERS_FILE)?.unwrap_or_default();
        answers.merge_document(&Document { display_path: ANSWERS_FILE, text: &text })?;
        Ok(answers)
    }

    /// Merges the answers in the YAML file at `path`.
    pub fn import_file(&mut self, path: &Path) -> Result<()> {
        let display_path = path.display().to_string();
        let text = decode_text(&display_path, &std::fs::read(path).with_path_context("read", path)?)?;
        self.merge_document(&Document { display_path: &display_path, text: &text })
    }

    /// The answers are under `answers:`, as Spec Kitty writes them, or at the top level.
    fn merge_document(&mut self, document: &Document<'_>) -> Result<()> {
        let mut fields = document.parse_fields()?;
        for (key, field) in [("agent_profile", &mut self.agent_profile), ("agent_role", &mut self.agent_role)] {
            if let Some(value) = fields.shift_remove(key) {
                *field = format_scalar(&value);
            }
        }
        match fields.shift_remove("answers") {
            Some(Value::Object(answers)) => self.answers.extend(answers),
            Some(Value::Null) => {}
            Some(_) => {
                let hint = "Write each answer under it as an indented `key: text` line.";
                return Err(build_doctrine_diagnostic(
                    &document.locate_text("answers"),
                    "answers is not a mapping",
                    hint,
                )
                .into());
            }
            None => self.answers.extend(fields),
        }
        Ok(())
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.answers.keys()
    }

    /// Returns the answer for `key`, or an empty string.
    pub fn get_answer(&self, key: &str) -> String {
        self.answers.get(key).map_or_default(markdown::render_inline)
    }

    /// Sets the answer for `key`.
    pub fn set_answer(&mut self, key: &str, answer: &str) {
        self.answers.insert(key.into(), answer.into());
    }

    /// Writes the answers, preserving the rest of the file. Returns the file's path.
    pub fn save(&self, project: &Project) -> Result<&'static str> {
        let path = resolve_writable_path(project, ANSWERS_FILE)?;
        if let Some(id) = &self.agent_profile {
            DoctrineCatalog::load(project, None).require_active_item(DoctrineKind::AgentProfile, id)?;
        }
        let old_text = read_for_edit(ANSWERS_FILE, &path)?;
        let key_paths: Vec<_> = self.keys().map(|key| ["answers", key]).collect();
        let mut edits: Vec<yaml::Edit<'_>> = key_paths
            .iter()
            .zip(self.answers.values())
            .map(|(keys, answer)| (&keys[..], Some(answer.clone())))
            .collect();
        edits.push((&["agent_profile"], self.agent_profile.clone().map(Value::from)));
        edits.push((&["agent_role"], self.agent_role.clone().map(Value::from)));
        fs::write_if_changed(&path, yaml::edit(ANSWERS_FILE, &old_text, &edits)?)?;
        Ok(ANSWERS_FILE)
    }
}
