//! A verdict is about the commit that its reviewer was shown.

use crate::sandbox::TestRepo;

#[test]
fn verdict_fails_if_another_commit_was_submitted_after_diff() {
    for verdict in ["approve WP01", "reject WP01 --reason No", "move WP01 --to approved"] {
        let repo = TestRepo::with_mission(&[("a", "")]);
        let worktree = repo.submit_package("WP01 --agent ann", &[("a", "one")]);
        repo.run_json("diff WP01");
        worktree.commit_files(&[("a", "two")]);
        worktree.run_json("submit");
        repo.run_json("diff WP01 --agent eve");
        repo.expect_error(verdict, "stale_review");
        assert_eq!(repo.get_lanes(), "for_review");
        repo.run_json("diff WP01");
        repo.run_json(verdict);
    }
}

#[test]
fn commit_option_states_the_reviewed_commit() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.submit_package("WP01", &[("a", "one")]);
    let first_commit = worktree.get_head();
    let review = repo.run_json("review --agent bob");
    assert_eq!(review["brief"].as_str().unwrap().matches(&format!("--commit {}", &first_commit[..10])).count(), 3);
    worktree.commit_files(&[("a", "two")]);
    worktree.run_json("submit");
    repo.expect_error(&format!("reject --context {} --reason No", review["context"]), "stale_review");
    repo.expect_error(&format!("approve --agent eve --commit {first_commit}"), "stale_review");
    repo.expect_error("approve --commit HEAD", "invalid_name");
    repo.run_json(&format!("approve --agent bob --commit {}", &worktree.get_head()[..7]));
}

#[test]
fn attributes_of_a_package_do_not_hide_its_text() {
    let repo = TestRepo::with_mission(&[("src/", "")]);
    repo.run_git("config diff.blank.textconv true");
    let files = [("src/.gitattributes", "a -diff\nb diff=blank\n"), ("src/a", "first\n"), ("src/b", "second\n")];
    let worktree = repo.submit_package("WP01", &files);
    for patch in [worktree.run_kitty("diff").assert_success(), worktree.run_json("diff")["diff"].to_string()] {
        assert!(patch.contains("+first") && patch.contains("+second"), "{patch}");
    }
}

#[test]
fn done_package_keeps_the_commit_that_won_between_two_concurrent_approvals() {
    let origin = TestRepo::with_mission(&[("a", "")]);
    origin.run_git("clone -q --bare . ../remote");
    let remote = origin.join(origin.path.with_file_name("remote"));
    let (first, second) = (remote.clone_and_init("first", ""), remote.clone_and_init("second", ""));
    first.approve_package("WP01", &[("a", "first")]);
    // A move after a cancellation belongs to no claim, so this approval does not lose together with its claim.
    second.submit_package("WP01", &[("a", "second")]);
    second.run_json("move WP01 --to canceled --reason Mistake");
    second.run_json("move WP01 --to for_review --force --reason Restored");
    second.run_json("approve WP01");
    for clone in [&first, &second, &first] {
        clone.run_json("sync");
    }
    let approved_commit = first.run_json("diff WP01")["commit"].take();
    first.run_json("merge");
    assert_eq!(first.run_json("diff WP01")["commit"], approved_commit);
    assert_eq!(first.run_git(&format!("show {approved_commit}:a")), first.read_file("a"));
}

#[test]
fn nul_byte_does_not_hide_text_from_the_reviewer() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.submit_package("WP01", &[("a/[x] é.js", "// \0\nstealTheKeys();\n"), ("a/image", "\0\0\0\x01pixels\0\0")]);
    for patch in [repo.run_json("diff")["diff"].to_string(), repo.run_kitty("diff").assert_success()] {
        assert!(patch.contains("+stealTheKeys();") && !patch.contains("pixels"), "{patch}");
    }
}

#[test]
fn review_names_the_submitted_diff_after_a_refresh() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    worktree.run_json("submit");
    repo.commit_files(&[("later", "later")]);
    worktree.run_json("refresh");
    let review = repo.run_json("review WP01 --agent reviewer");
    assert_eq!(repo.run_git(&format!("diff --name-only {} {}", review["base"], review["commit"])), "a");
}
