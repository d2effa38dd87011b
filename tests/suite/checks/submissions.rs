//! Empty submissions, and withdrawn approvals.

use crate::{sandbox::TestRepo, steps::STRATEGIES};

#[test]
fn empty_package_lands_after_its_approval_is_withdrawn_and_given_again() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01"), ("c", "")]);
    let worktree = repo.start_package("WP01");
    worktree.run_hint_command(worktree.expect_error("submit", "no_changes"), "--allow-empty");
    repo.expect_error("approve WP01 --undo", "illegal_transition");
    repo.run_json("approve --agent reviewer");
    repo.approve_package("WP02", &[("b", "b")]);
    repo.run_json("move WP03 --to canceled --reason Unnecessary");
    assert_eq!(repo.run_json("approve WP01 --undo")["lane"], "for_review");
    repo.expect_error("merge", "not_approved");
    repo.run_json("approve --agent reviewer");

    let start = repo.get_head();
    for strategy in STRATEGIES {
        repo.run_git(&format!("reset -q --hard {start}"));
        repo.run_json(&format!("merge --keep --strategy {strategy}"));
        assert_eq!(repo.get_lanes(), "done done canceled");
        assert_eq!(repo.run_git(&format!("diff --name-only {start} HEAD -- :!kitty-specs")), "b");
        assert!(repo.get_problem_codes().is_empty());
    }
    assert_eq!(repo.run_json("status")["progress"], 100.0);
}
