//! The process's working directory, its project and its standard input.

use std::{io, path::PathBuf};

use super::color;
use crate::{
    project::{Project, schema},
    util::{IoContext, Result},
};

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().with_path_context("find", "the current directory".as_ref())
}

/// Opens the project of the current directory. Fails unless its schema version is the current one.
pub fn open_project() -> Result<Project> {
    let project = discover_project()?;
    schema::require_current_schema(&project)?;
    Ok(project)
}

/// Opens the project of the current directory, whatever its schema version.
pub fn discover_project() -> Result<Project> {
    let project = Project::discover(&current_dir()?)?;
    color::use_repository_setting(&project.repo);
    Ok(project)
}

pub fn read_stdin() -> Result<String> {
    io::read_to_string(io::stdin()).with_path_context("read", "standard input".as_ref())
}
