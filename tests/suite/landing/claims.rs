//! A holder keeps its work and its paths.

use crate::sandbox::TestRepo;

#[test]
fn rejected_package_stays_with_a_holder_who_has_continued() {
    for is_committed in [false, true] {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
        let worktree = repo.submit_package("WP01 --agent ann", &[("a", "one")]);
        repo.run_json("reject WP01 --reason No");
        worktree.write_file("a", "two");
        if is_committed {
            worktree.run_git("commit -qam two");
            assert_eq!(repo.run_json("next --agent bob")["work_package"], "WP02");
            repo.expect_error("implement WP01 --agent bob", "already_claimed");
        }
        assert_eq!(repo.run_json("implement --agent bob")["work_package"]["code"], "WP02");
        assert_eq!(repo.run_json("status")["work_packages"][0]["ready"], false);
        worktree.run_json("implement");
        repo.run_json("implement WP01 --agent eve --takeover --reason Gone");
    }
}

#[test]
fn only_the_holder_releases_paths() {
    let repo = TestRepo::with_mission(&[("a, c", ""), ("b", "")]);
    let holder = repo.start_package("WP01 --agent ann");
    let other = repo.start_package("WP02 --agent ann");
    let overlap = other.expect_error("own a --reason Needed", "ownership_overlap");
    assert!(!overlap["hint"].as_str().unwrap().contains("--release"), "{overlap}");
    other.run_hint_command(overlap, "note");
    other.expect_error("own --release a --wp WP01", "already_claimed");
    repo.expect_error("own --release a --wp WP01", "already_claimed");
    holder.run_json("own --release a");
    other.run_json("own a --reason Needed");
}

#[test]
fn undoing_abandon_restores_every_lane() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", ""), ("d", "WP01")]);
    repo.submit_package("WP01", &[("a", "a")]);
    repo.run_json("move WP01 --to blocked --reason 'Legal hold'");
    repo.start_package("WP02");
    repo.approve_package("WP03", &[("c", "c")]);
    repo.run_shell("git kitty abandon --reason Later && git kitty abandon --undo").assert_success();
    assert_eq!(repo.get_lanes(), "blocked in_progress approved planned");
    assert_eq!(repo.run_json("status")["work_packages"][0]["reason"], "Legal hold");
    assert_eq!(repo.run_json("implement")["work_package"]["code"], "WP02");
    repo.run_shell("git kitty move WP01 --to for_review && git kitty approve WP01").assert_success();
}

#[test]
fn undoing_abandon_restores_the_holder_and_its_token() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let claim = repo.run_json("implement --agent ann");
    repo.open_workspace(&claim).commit_files(&[("a", "a")]);
    let holder = repo.run_json("status")["work_packages"][0]["holder"].take();
    repo.run_shell("git kitty abandon --reason Later && git kitty gc && git kitty abandon --undo").assert_success();
    assert_eq!(repo.run_json("status")["work_packages"][0]["holder"], holder);
    repo.start_package(&format!("--context {}", claim["context"])).run_json("own b --reason Needed");
    repo.expect_error("implement WP01 --agent bob", "already_claimed");
}
