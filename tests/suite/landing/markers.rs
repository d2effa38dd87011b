//! Conflict markers do not land, unless a file has them on purpose.

use super::git_reader::assert_landed_file;
use crate::sandbox::TestRepo;

fn format_conflict(size: usize) -> String {
    let [opening, separator, closing] = ["<", "=", ">"].map(|character| character.repeat(size));
    format!("{opening} ours\na\n{separator}\nb\n{closing} theirs\n")
}

#[test]
fn submit_refuses_markers_of_any_size_outside_fixtures() {
    let repo = TestRepo::with_mission(&[("src/", "")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("src/heading.rst", "Heading\n=======\n")]);
    for size in [3, 7, 32] {
        worktree.commit_files(&[("src/fixture", &format_conflict(size))]);
        worktree.expect_error("submit", "conflict");
    }
    repo.commit_config("merge.marker_fixtures: [src/fixture]");
    repo.run_shell("git kitty submit && git kitty approve && git kitty merge").assert_success();
    assert_landed_file(&repo, "src/fixture", &format_conflict(32));
}

#[test]
fn existing_fixture_can_be_edited_and_renamed() {
    let repo = TestRepo::new();
    repo.commit_files(&[("src/a", &format_conflict(7)), ("src/b", &format_conflict(9))]);
    let repo = repo.plan_mission(&[("src/", "")]);
    let worktree = repo.start_package("WP01");
    worktree.run_git("mv src/b src/c");
    worktree.commit_files(&[("src/a", &(format_conflict(7) + "more\n"))]);
    worktree.run_json("submit");
}

#[test]
fn resume_refuses_every_remaining_or_added_marker() {
    for size in [3, 7, 32] {
        let repo = TestRepo::new();
        repo.commit_files(&[("a", "base\n"), (".gitattributes", &format!("a conflict-marker-size={size}\n"))]);
        let repo = repo.plan_mission(&[("a", "")]);
        repo.approve_package("WP01", &[("a", "package\n")]);
        repo.commit_files(&[("a", "target\n")]);
        let workspace = repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3));
        workspace.run_git("add a");
        repo.expect_error("merge --resume", "conflict");
        workspace.write_file("a", format!("target\n{}\npackage\n", "=".repeat(size)));
        repo.expect_error("merge --resume", "conflict");
        workspace.write_file("a", "both\n");
        workspace.write_file("new", format_conflict(size));
        workspace.run_git("add new");
        repo.expect_error("merge --resume", "conflict");
        workspace.run_git("rm -qf new");
        repo.run_json("merge --resume");
        assert_landed_file(&repo, "a", "both\n");
    }
}
