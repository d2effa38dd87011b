//! Several unfinished missions at once.

use serde_json::json;

use crate::{sandbox::TestRepo, steps::*};

/// Finalizes the next mission, `slug`, with one package that owns `path`.
fn add_mission(repo: &TestRepo, slug: &str, specify_args: &str, path: &str) {
    repo.run_json(&format!("specify {specify_args}"));
    repo.write_file(
        &format!("kitty-specs/{slug}/tasks/WP01.md"),
        format!("---\ntitle: T\nowned_files: [{path}]\n---\n"),
    );
    repo.run_json(&format!("finalize --mission {slug}"));
}

#[test]
fn any_mission_chooses_by_priority_and_then_by_age() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    add_mission(&repo, "002-later", "later", "b");
    add_mission(&repo, "003-hotfix", "hotfix --priority 1", "c");
    repo.run_json("specify draft --priority 9");
    assert_eq!(repo.run_json("next")["action"], "choose");

    let mut worktrees = Vec::new();
    for (agent, expected_slug) in [("ann", "003-hotfix"), ("bob", "001-demo"), ("eve", "002-later")] {
        assert_eq!(repo.run_json(&format!("next --any-mission --agent {agent}"))["mission"], expected_slug);
        let started = repo.run_json(&format!("implement --any-mission --agent {agent}"));
        assert_eq!(started["mission"]["slug"], expected_slug);
        worktrees.push(repo.open_workspace(&started));
    }
    repo.expect_error("implement --any-mission --agent joe", "nothing_ready");
    repo.expect_error("review --any-mission --agent joe", "nothing_ready");
    assert_eq!(
        repo.run_json("next --any-mission --agent joe")["command"],
        "git kitty next --wait --any-mission --agent joe"
    );

    for (worktree, path) in worktrees.iter().zip(["c", "a"]) {
        worktree.commit_files(&[(path, "1")]);
        worktree.run_json("submit");
    }
    // Its own package precedes a review in a mission of higher priority, and others' work precedes its own.
    assert_eq!(repo.run_json("next --any-mission --agent eve")["mission"], "002-later");
    assert_eq!(worktrees[2].run_json("implement --any-mission")["mission"]["slug"], "002-later");
    assert_eq!(worktrees[0].run_json("review --any-mission")["mission"]["slug"], "001-demo");
    assert_eq!(repo.run_json("review --any-mission --agent joe")["mission"]["slug"], "003-hotfix");
}

#[test]
fn answer_needs_no_mission_if_only_one_has_the_question() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    add_mission(&repo, "002-other", "other", "b");
    repo.run_json("question WP01 First --mission 001");
    repo.run_json("question WP01 Second --mission 002");
    assert_eq!(collect_field(&repo.run_json("inbox --mission other")["items"], "mission"), ["002-other"]);
    repo.expect_error("answer WP01 Yes", "ambiguous_mission");
    repo.run_json("answer WP01 Yes --mission 001");
    assert_eq!(repo.run_json("answer WP01 Yes")["mission"], "002-other");
}

#[test]
fn owner_names_the_packages_of_other_missions_with_their_mission() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    add_mission(&repo, "002-other", "other", "a, b");
    assert_eq!(repo.run_kitty("owner a").assert_success(), "a: WP01 of 001-demo, WP01 of 002-other");
    assert_eq!(repo.run_kitty("owner b --mission 001").assert_success(), "b: nobody");
    let ownership = repo.start_package("WP01 --mission 001").run_json("owner a")["paths"][0].take();
    assert_eq!(ownership["owners"], json!(["WP01"]));
    assert_eq!(ownership["other_owners"], json!([{"mission": "002-other", "work_package": "WP01"}]));
}

#[test]
fn finalize_replans_from_an_untracked_copy_while_the_target_is_not_checked_out() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.open_workspace(&repo.run_json("quick fix --own b --branch fix"));
    let head = repo.get_head();
    worktree.write_file("kitty-specs/002-fix/tasks/WP02.md", "---\ntitle: Wider\nowned_files: [c]\n---\n");
    worktree.expect_error("finalize", "off_target");

    repo.run_hint_command(repo.expect_error("finalize --mission 002", "off_target"), "restore");
    repo.write_file("kitty-specs/002-fix/tasks/WP02.md", "---\ntitle: Second\nowned_files: [b]\n---\n");
    repo.expect_error("finalize --mission 002", "ownership_overlap");
    repo.write_file("kitty-specs/002-fix/tasks/WP02.md", "---\ntitle: Second\nowned_files: [c]\n---\n");
    let result = repo.run_json("finalize --mission 002");
    assert_eq!(collect_field(&result["work_packages"], "code"), ["WP01", "WP02"]);
    assert_eq!(result["commit"], repo.run_git("rev-parse fix"));
    assert_eq!(repo.get_head(), head);
    assert_eq!(repo.run_git("status --porcelain"), "");
}

#[test]
fn finalize_from_an_old_untracked_copy_keeps_the_later_changes_of_the_target() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("quick fix --own b --branch fix");
    let add_package = |code: &str| {
        repo.run_git("restore --source=fix -- kitty-specs/002-fix");
        repo.write_file(
            &format!("kitty-specs/002-fix/tasks/{code}.md"),
            format!("---\ntitle: T\nowned_files: [{code}]\n---\n"),
        );
    };
    add_package("WP03");
    repo.run_shell("mv kitty-specs/002-fix ../old-copy").assert_success();
    add_package("WP02");
    repo.run_json("finalize --mission 002");
    repo.run_shell("mv ../old-copy kitty-specs/002-fix").assert_success();
    assert_eq!(
        collect_field(&repo.run_json("finalize --mission 002")["work_packages"], "code"),
        ["WP01", "WP02", "WP03"]
    );
}

#[test]
fn finalize_from_a_tracked_copy_keeps_the_later_changes_of_the_target() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
    let edit_title = |code: &str, title: &str| {
        repo.run_shell(&format!("sed -i.old 's/^title:.*/title: {title}/' {MISSION_DIRECTORY}/tasks/{code}.md"))
            .assert_success();
        repo.run_shell(&format!("rm {MISSION_DIRECTORY}/tasks/{code}.md.old")).assert_success();
    };
    repo.run_git("branch side");
    edit_title("WP01", "On the target");
    repo.run_json("finalize");
    repo.run_git("switch -q side");
    edit_title("WP02", "In the copy");
    repo.run_git(&format!("rm -q {MISSION_DIRECTORY}/tasks/WP03.md"));
    repo.run_json("finalize");
    assert_eq!(collect_field(&repo.run_json("status")["work_packages"], "title"), ["On the target", "In the copy"]);
    assert_eq!(repo.run_json("finalize")["commit"], json!(null));

    edit_title("WP01", "Conflicting");
    let error = repo.expect_error("finalize", "off_target");
    assert!(error["message"].as_str().unwrap().contains("WP01.md"), "{error}");
}
