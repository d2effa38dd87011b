//! The commands and links in the documentation and the templates are valid.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::{CommandFactory, Parser, error::ErrorKind};
use git_kitty::cli::Cli;

use crate::sandbox::TestRepo;

fn get_project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns the path and the content of each Markdown and Rust file under `directory`.
fn read_sources(directory: &Path) -> Vec<(PathBuf, String)> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            sources.extend(read_sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "md" || extension == "rs") {
            let content = fs::read_to_string(&path).unwrap();
            sources.push((path, content));
        }
    }
    sources
}

/// Returns the path and the content of the README and of each page under `docs/`.
fn read_doc_pages() -> Vec<(PathBuf, String)> {
    let mut sources = read_sources(&get_project_root().join("docs"));
    let readme = get_project_root().join("README.md");
    let content = fs::read_to_string(&readme).unwrap();
    sources.push((readme, content));
    sources
}

/// Returns the arguments of each `git kitty` command in the code blocks and code spans of `markdown`.
fn extract_commands(markdown: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut in_fence = false;
    for line in markdown.lines() {
        in_fence ^= line.starts_with("```");
        let is_code_block = in_fence || line.starts_with("  ");
        for (index, span) in line.split('`').enumerate() {
            if is_code_block || index % 2 == 1 {
                let statements = span.split(" && ").map(|part| part.trim_start().trim_start_matches("- run: "));
                commands.extend(statements.filter_map(|statement| statement.strip_prefix("git kitty ")));
            }
        }
    }
    commands
}

/// Concatenates the `sh` code blocks that follow `heading` in `page`.
fn extract_shell_script(page: &str, heading: &str) -> String {
    let text = fs::read_to_string(get_project_root().join(page)).unwrap();
    let blocks = text.split_once(heading).unwrap().1.split("```sh\n").skip(1);
    format!("set -e\n{}", blocks.map(|block| block.split_once("```").unwrap().0).collect::<String>())
}

#[test]
fn tutorials_run_successfully() {
    for (page, heading, expected_lanes) in
        [("docs/first-mission.md", "## Plan", "done done"), ("README.md", "## A small change", "done")]
    {
        let repo = TestRepo::new();
        repo.run_shell(&extract_shell_script(page, heading)).assert_success();
        assert_eq!(repo.get_lanes(), expected_lanes, "{page}");
        assert_eq!(repo.run_shell("sh greet.sh Ada").assert_success(), "Hello, Ada");
    }
}

#[test]
fn every_command_in_the_docs_and_templates_parses() {
    let mut parsed_count = 0;
    for (file, text) in
        read_doc_pages().into_iter().chain(read_sources(&get_project_root().join("src/mission/templates")))
    {
        if file.ends_with("commands.md") {
            continue;
        }
        for command in extract_commands(&text) {
            let Some(args) = shlex::split(command.split(" > ").next().unwrap()) else {
                panic!("{command} in {file:?}")
            };
            match Cli::try_parse_from(["git-kitty".to_owned()].iter().chain(&args)) {
                Ok(_) => {
                    let is_known = Cli::command().find_subcommand(&args[0]).is_some();
                    assert!(is_known || args[0] == "foo", "{command} in {file:?}");
                    parsed_count += 1;
                }
                Err(error) => {
                    let is_allowed = match error.kind() {
                        ErrorKind::DisplayHelp
                        | ErrorKind::DisplayVersion
                        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => true,
                        // Prose may name a command without its arguments.
                        ErrorKind::MissingRequiredArgument => args.len() <= 2,
                        _ => false,
                    };
                    assert!(is_allowed, "{command} in {file:?}: {error}");
                }
            }
        }
    }
    assert!(parsed_count > 50, "{parsed_count}");
}

#[test]
fn doc_links_resolve_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(get_project_root().join("README.md")).unwrap();
    for (file, text) in read_doc_pages() {
        let name = file.strip_prefix(get_project_root()).unwrap().to_str().unwrap().replace('\\', "/");
        assert!(name == "README.md" || readme.contains(&format!("({name})")), "the README does not list {name}");
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains(':'))
        {
            let (page, anchor) = link.split_once('#').unwrap_or((link, ""));
            let page = if page.is_empty() { file.clone() } else { file.with_file_name(page) };
            let bytes = fs::read(&page).unwrap_or_else(|_| panic!("{name} links to {link}"));
            let target = String::from_utf8_lossy(&bytes);
            let format_anchor = |heading: &str| {
                heading.trim_start_matches(['#', ' ']).to_lowercase().replace(['`', ',', '\''], "").replace(' ', "-")
            };
            assert!(
                anchor.is_empty() || target.lines().any(|line| line.starts_with('#') && format_anchor(line) == anchor),
                "{name} links to {link}"
            );
        }
    }
}
