//! Failed creations, and worktrees whose git metadata is damaged.

use super::create_project;

#[test]
fn failed_checkout_leaves_no_worktree_and_no_branch() {
    for mode in ["nested", "pool"] {
        let repo = create_project(mode, &[("a", "")]);
        repo.commit_files(&[(".gitattributes", "settings.txt filter=secret\n")]);
        let key_check = "'test -f \"$(git rev-parse --git-dir)/git-crypt/key\" && cat'";
        repo.run_git(&format!("config filter.secret.smudge {key_check}"));
        repo.run_git("config filter.secret.clean cat && git config filter.secret.required true");
        let error = repo.run_kitty("implement WP01 --json").parse_json(1)["error"].clone();
        assert_eq!(repo.run_git("worktree list").lines().count(), 1);
        assert_eq!(repo.run_git("branch --list 'kitty/*'"), "");
        assert!(!repo.has_path(".worktrees/001-demo-WP01"));

        repo.write_file(".git/git-crypt/key", "key");
        repo.run_hint_command(error, "implement");
        assert_eq!(repo.start_package("WP01 --takeover --reason Check").read_file("settings.txt"), "default\n");
    }
}

#[test]
fn pruned_worktree_is_registered_again_with_its_edits() {
    for mode in ["nested", "pool"] {
        for repair_command in ["doctor --fix", "implement WP01 --takeover --reason Repair"] {
            let repo = create_project(mode, &[("a", "")]);
            let worktree = repo.start_package("WP01");
            worktree.commit_files(&[("a", "committed")]);
            worktree.write_file("a", "edited");
            repo.run_shell("rm -r .git/worktrees").assert_success();
            repo.expect_error("doctor", "no_workspace");
            repo.run_json(repair_command);
            assert_eq!(worktree.run_git("status --porcelain"), " M a");
            worktree.run_git("commit -qam Edited");
            assert_eq!(worktree.run_json("submit")["lane"], "for_review");
        }
    }
}

#[test]
fn deleted_index_is_rebuilt_without_overwriting_edits() {
    let repo = create_project("nested", &[("settings.txt", "")]);
    let worktree = repo.start_package("WP01");
    worktree.run_shell("echo edited > settings.txt && rm README.md $(git rev-parse --git-dir)/index").assert_success();
    worktree.run_json("implement");
    assert_eq!(worktree.run_git("status --porcelain"), " M settings.txt");
}
