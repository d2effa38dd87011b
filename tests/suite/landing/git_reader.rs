//! Reads merge results with libgit2, which shares no code with the git and gix that produce them.

use std::path::Path;

use git2::{Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};

use crate::{sandbox::TestRepo, steps::EVENT_LOG};

pub struct CommitSummary {
    pub parents: Vec<String>,
}

fn find_tree<'a>(repository: &'a Repository, revision: &str) -> Tree<'a> {
    repository.revparse_single(revision).unwrap().peel_to_tree().unwrap()
}

pub fn get_tree_id(repo: &TestRepo, revision: &str) -> Oid {
    find_tree(&Repository::open(&repo.path).unwrap(), revision).id()
}

/// Returns the content of the file `path` at `revision`.
pub fn read_blob(repo: &TestRepo, revision: &str, path: &str) -> String {
    let repository = Repository::open(&repo.path).unwrap();
    let entry = find_tree(&repository, revision).get_path(Path::new(path)).unwrap();
    let blob = repository.find_blob(entry.id()).unwrap();
    String::from_utf8(blob.content().to_vec()).unwrap()
}

/// Returns the commits of `range`, which has the form `A..B`.
pub fn list_commits(repo: &TestRepo, range: &str) -> Vec<CommitSummary> {
    let repository = Repository::open(&repo.path).unwrap();
    let mut revwalk = repository.revwalk().unwrap();
    revwalk.push_range(range).unwrap();
    let mut commits = Vec::new();
    for id in revwalk {
        let commit = repository.find_commit(id.unwrap()).unwrap();
        commits.push(CommitSummary { parents: commit.parent_ids().map(|parent| parent.to_string()).collect() });
    }
    commits
}

/// Returns whether `ancestor` is `revision` or is reachable from it.
pub fn has_ancestor(repo: &TestRepo, revision: &str, ancestor: &str) -> bool {
    list_commits(repo, &format!("{revision}..{ancestor}")).is_empty()
}

/// Counts the transitions to `done` in the event log on `main`.
pub fn count_done_events(repo: &TestRepo) -> usize {
    read_blob(repo, "main", EVENT_LOG).matches(r#""to_lane":"done""#).count()
}

/// Asserts that the file `path` contains `expected`, both on `main` and in the checkout.
#[track_caller]
pub fn assert_landed_file(repo: &TestRepo, path: &str, expected: &str) {
    assert_eq!(read_blob(repo, "main", path), expected, "main:{path}");
    assert_eq!(repo.read_file(path), expected, "{path} in the checkout");
}

/// Asserts that the files at or under `prefixes` are exactly `expected`, both on `main` and in the index.
#[track_caller]
pub fn assert_landed_paths(repo: &TestRepo, prefixes: &[&str], expected: &[&str]) {
    let repository = Repository::open(&repo.path).unwrap();
    let mut paths = Vec::new();
    let collect_file = |directory: &str, entry: &git2::TreeEntry| {
        if entry.kind() == Some(git2::ObjectType::Blob) {
            paths.push(format!("{directory}{}", entry.name().unwrap()));
        }
        TreeWalkResult::Ok
    };
    find_tree(&repository, "main").walk(TreeWalkMode::PreOrder, collect_file).unwrap();
    paths.retain(|path| prefixes.iter().any(|prefix| Path::new(path).starts_with(prefix)));
    assert_eq!(paths, expected, "files on main");
    assert_eq!(repo.run_git(&format!("ls-files {}", prefixes.join(" "))), expected.join("\n"), "files in the index");
}
