//! `merge --reconcile`, `merge --push` and `retarget`.

use serde_json::json;

use super::git_reader::{assert_landed_file, has_ancestor, read_blob};
use crate::{sandbox::TestRepo, steps::MISSION_DIRECTORY};

#[test]
fn reconcile_marks_done_only_packages_whose_changes_are_in_the_target() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", ""), ("d", "")]);
    repo.submit_package("WP01", &[("a", "a\n")]);
    repo.approve_package("WP02", &[("b", "b")]);
    repo.start_package("WP03");
    repo.run_json("move WP03 --to approved --force --reason 'It is empty'");
    repo.approve_package("WP04", &[("d", "d")]);
    repo.run_shell("git merge -q --squash kitty/001-demo/WP01 && git commit -qm squashed && git merge -q --no-edit -s ours kitty/001-demo/WP04").assert_success();
    let head = repo.commit_files(&[("a", "edited since\n")]);
    assert_eq!(repo.run_json("merge --reconcile")["reconciled"], json!(["WP01"]));
    assert_eq!(repo.get_lanes(), "done approved approved approved");
    assert_eq!(repo.get_head(), head);
}

#[test]
fn mission_can_be_retargeted_after_its_branch_is_squashed_and_deleted() {
    let repo = TestRepo::new();
    repo.run_shell(
        "git kitty init && echo 'delivery: pull_request' >> .kittify/config.yaml && git add -A && git commit -qm setup",
    )
    .assert_success();
    let repo = repo.plan_mission(&[("a", ""), ("b", "WP01")]);
    assert_eq!(repo.run_git("branch --show-current"), "001-demo");
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_shell("git kitty merge --ready && git switch -q main && git merge -q --squash 001-demo && git commit -qm PR && git branch -qD 001-demo").assert_success();
    repo.run_git("clone -q --no-local . ../fresh");
    let fresh = repo.join("../fresh");
    assert_eq!(fresh.get_lanes(), "done planned");
    assert_eq!(fresh.approve_package("WP02", &[("b", "b")]).read_file("a"), "a");
    fresh.run_hint_command(fresh.expect_error("merge", "unknown_branch"), "retarget main");
    fresh.run_json("merge");
    assert_eq!(fresh.get_lanes(), "done done");
    assert_eq!(fresh.read_file("b"), "b");
}

#[test]
fn retarget_merges_mission_documents_and_refuses_conflicts() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let [spec, plan, notes] = ["spec.md", "plan.md", "notes.md"].map(|name| format!("{MISSION_DIRECTORY}/{name}"));
    repo.commit_files(&[(&spec, "first\n"), (&plan, "first\n")]);
    repo.run_shell("git switch -qc release $(git rev-list --max-parents=0 HEAD) && git merge -q --squash main")
        .assert_success();
    repo.commit_files(&[]);
    repo.commit_files(&[(&spec, "fixed on release\n"), (&plan, "theirs\n"), (&notes, "only on release\n")]);
    repo.run_git("switch -q main");
    repo.write_packages(&[("a", ""), ("b", "")]);
    repo.run_json("finalize");
    repo.commit_files(&[(&plan, "ours\n")]);

    let before = repo.run_git("rev-parse release");
    let error = repo.expect_error("retarget release", "conflict");
    assert!(repo.run_hint_command(error, "git diff").contains("+ours"));
    assert_eq!(repo.run_git("rev-parse release"), before);

    repo.commit_files(&[(&plan, "theirs\n")]);
    repo.run_shell("git kitty retarget release && git switch -q release").assert_success();
    assert_eq!([repo.read_file(&spec), repo.read_file(&notes)], ["fixed on release\n", "only on release\n"]);
    assert_eq!(repo.get_lanes(), "planned planned");
}

#[test]
fn retarget_to_a_branch_without_the_landed_work_lands_it_again() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_shell("git kitty merge --ready && git branch release $(git rev-list --max-parents=0 HEAD) && git kitty retarget release").assert_success();
    assert_eq!(repo.get_lanes(), "approved planned");
    repo.run_json("merge --ready");
    assert_eq!(read_blob(&repo, "release", "a"), "a");
    assert!(!has_ancestor(&repo, "release", "main~2"));
}

#[test]
fn merge_push_fast_forwards_first_never_forces_and_reports_unpushed_work() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.expect_error("merge --ready --push", "push_failed");
    repo.run_shell(
        "git clone -q --bare . ../remote && git remote add origin ../remote && git clone -q ../remote ../other",
    )
    .assert_success();
    let remote = repo.join("../remote");
    let other = repo.join("../other");
    other.commit_files(&[("upstream", "x")]);
    other.run_git("push -q");
    repo.run_json("merge --ready --push");
    assert_eq!(remote.run_git("rev-parse main"), repo.get_head());
    assert_landed_file(&repo, "upstream", "x");

    repo.approve_package("WP02", &[("b", "b")]);
    let race =
        format!("cd {} && git pull -q && git commit -q --allow-empty -m race && git push -q", other.path.display());
    let error = repo.expect_error(&format!("merge --push --verify '{race}'"), "push_failed");
    assert_eq!(error["landed"], json!(["WP02"]));
    assert_eq!(remote.run_git("rev-parse main"), other.get_head());
    repo.run_hint_command(&error, "pull");
    repo.run_hint_command(&error, "--push");
    assert_eq!(read_blob(&remote, "main", "b"), "b");
}
