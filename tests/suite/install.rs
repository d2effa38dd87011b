//! `init`, `uninstall`, and coexistence with the user's git hooks.

use crate::sandbox::TestRepo;

/// Returns a handle in which `git-kitty` is a spy that logs its calls, and fails while the file `~/refuse` exists.
fn with_spy(repo: &TestRepo) -> TestRepo {
    let spy = "#!/bin/sh\necho \"ours $*\" >>~/log\n[ $2 = pre-commit ] || cat >>~/log\n[ ! -e ~/refuse ]\n";
    repo.write_executable("../spy/git-kitty", spy);
    repo.with_env("PATH", &format!("{}:{}", repo.join("../spy").path.display(), std::env::var("PATH").unwrap()))
}

/// Makes a commit and returns what the hooks logged during it.
fn commit_and_read_hook_log(repo: &TestRepo) -> String {
    repo.run_shell(": >~/log; git commit -q --allow-empty -m change && cat ~/log").assert_success()
}

#[test]
fn init_commits_nothing_and_suggests_a_command_that_commits_only_its_files() {
    let repo = TestRepo::new();
    repo.run_shell("echo edit >>README.md && git add README.md && mkdir sub").assert_success();
    let report = repo.join("sub").run_json("init --setup 'npm ci' --verify 'npm test'");
    assert_eq!(repo.run_git("rev-list --count HEAD"), "1");
    assert_eq!(repo.run_git("config kitty.setup"), "npm ci");
    assert!(repo.read_file(".kittify/metadata.yaml").contains(report["project_uuid"].as_str().unwrap()));
    assert_eq!(repo.join("sub").run_json("init")["commit"], report["commit"]);
    repo.join("sub").run_shell(report["commit"].as_str().unwrap()).assert_success();
    assert_eq!(repo.run_git("status --porcelain"), "M  README.md");

    let second_report = repo.run_json("init --setup ''");
    assert_eq!(second_report["project_uuid"], report["project_uuid"]);
    assert!(second_report["commit"].is_null());
    assert_eq!(repo.run_git("status --porcelain"), "M  README.md");
    repo.run_shell("git config kitty.setup").assert_failure();
}

#[test]
fn init_installs_hooks_and_merge_driver_in_a_clone_without_modifying_files() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.commit_files(&[]);
    repo.run_git("clone -q -c core.autocrlf=true . ../clone");
    let clone = repo.join("../clone");
    let get_merge_attribute = || clone.run_git("check-attr merge kitty-specs/001-a/status.events.jsonl");
    assert!(get_merge_attribute().ends_with("union"));
    clone.run_json("init");
    assert!(get_merge_attribute().ends_with("kitty-events"));
    assert_eq!(clone.run_git("status --porcelain"), "");
    assert_eq!(commit_and_read_hook_log(&with_spy(&clone)), "ours hook pre-commit");
}

#[test]
fn init_writes_nothing_when_it_fails() {
    let empty = TestRepo::empty();
    empty.expect_error("init", "not_a_repository");
    empty.run_git("init -q");
    empty.expect_error("init", "no_commits");
    empty.commit_files(&[]);
    empty.expect_error("init --remote nowhere", "invalid_setting");
    empty.write_executable("../old/git", "#!/bin/sh\necho git version 2.38.1\n");
    let error = empty.run_shell("PATH=~/old:$PATH git-kitty init --json").parse_json(1)["error"].take();
    assert_eq!(error["code"], "git_too_old");
    assert!(error["message"].as_str().unwrap().contains("2.39"), "{error:#}");
    empty.commit_files(&[("kitty-specs/001-old/spec.md", "old")]);
    empty.expect_error("init", "migration_required");
    assert!(!empty.has_path(".kittify") && !empty.has_path(".git/hooks/pre-commit") && !empty.has_path(".git/kitty"));
}

#[test]
fn user_hook_keeps_its_name_directory_arguments_stdin_and_exit_code() {
    let repo = TestRepo::new();
    let user_hook = "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\necho \"$who $(basename \"$0\")\" $1 >>~/log\n";
    repo.write_executable("tools/hook", &format!("{user_hook}cat >>~/log\n[ ! -e ~/theirs-refuse ]\n"));
    repo.write_file(".git/hooks/lib.sh", "who=theirs\n");
    repo.run_shell("cd .git/hooks && ln -s ../../tools/hook pre-commit && ln -s pre-commit pre-push").assert_success();
    repo.run_shell("ln -s pre-commit .git/hooks/post-commit && git init -q --bare ../up && git remote add up ../up")
        .assert_success();
    repo.run_json("init");
    repo.run_json("init");
    let spied = with_spy(&repo);
    assert_eq!(commit_and_read_hook_log(&spied), "ours hook pre-commit\ntheirs pre-commit\ntheirs post-commit");
    let refs = format!("refs/heads/main {} refs/heads/main {}", repo.run_git("rev-parse HEAD"), "0".repeat(40));
    let push = || spied.run_shell(": >~/log; git push -q up main && cat ~/log").assert_success();
    assert_eq!(push(), format!("ours hook pre-push up ../up\n{refs}\ntheirs pre-push up\n{refs}"));
    assert_eq!(push(), "theirs pre-push up");
    for failure_marker in ["refuse", "theirs-refuse"] {
        spied.run_shell(&format!("touch ~/{failure_marker}; git commit --allow-empty -m no")).assert_failure();
        repo.run_shell(&format!("rm ~/{failure_marker}")).assert_success();
    }
}

#[test]
fn hooks_path_is_preserved_and_both_hooks_run_on_package_branches() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.commit_files(&[]);
    // Like husky's, this hooks path is relative and ignored, so a linked worktree has no copy of it.
    repo.write_file(".husky/_/.gitignore", "*");
    for hook in ["pre-commit", "commit-msg"] {
        repo.write_executable(&format!(".husky/_/{hook}"), "#!/bin/sh\necho theirs ${0##*/} >>~/log\n");
    }
    repo.run_git("config core.hooksPath .husky/_");
    repo.run_git("worktree add -q -b kitty/001-a/WP01 ../package");
    let worktree = repo.join("../package");
    repo.run_json("init");
    worktree.run_json("init");
    assert_eq!(
        commit_and_read_hook_log(&with_spy(&worktree)),
        "ours hook pre-commit\ntheirs pre-commit\ntheirs commit-msg"
    );
    assert_eq!(commit_and_read_hook_log(&with_spy(&repo)), "theirs pre-commit\ntheirs commit-msg");
    assert_eq!(
        repo.run_shell("git config core.hooksPath; ls .husky/_").assert_success(),
        ".husky/_\ncommit-msg\npre-commit"
    );

    repo.run_git("config --unset core.hooksPath");
    repo.run_json("init");
    assert_eq!(commit_and_read_hook_log(&with_spy(&worktree)), "ours hook pre-commit");
}

#[test]
fn hooks_outside_the_repository_are_not_modified() {
    for redirect_script in
        ["git config --global core.hooksPath '~/shared'", "rm -r .git/hooks && ln -s ~/shared .git/hooks"]
    {
        let repo = TestRepo::new();
        repo.write_executable("../shared/pre-commit", "#!/bin/sh\necho theirs >>~/log\n");
        repo.run_shell(redirect_script).assert_success();
        repo.run_json("init");
        repo.run_git("switch -qc kitty/001-a/WP01");
        assert_eq!(commit_and_read_hook_log(&with_spy(&repo)), "ours hook pre-commit\ntheirs");
        assert_eq!(repo.run_shell("ls -A ~/shared").assert_success(), "pre-commit");
    }
}

#[test]
fn pre_commit_framework_hook_stays_installed_and_calls_the_kitty_hook() {
    let repo = TestRepo::new();
    let tool = "#!/bin/sh\n# File generated by pre-commit: x\n\"$0.legacy\" && echo tool >>~/log\n";
    repo.write_executable(".git/hooks/pre-commit", tool);
    repo.write_executable(".git/hooks/pre-commit.legacy", "#!/bin/sh\necho theirs >>~/log\n");
    repo.run_json("init");
    assert_eq!(commit_and_read_hook_log(&with_spy(&repo)), "ours hook pre-commit\ntheirs\ntool");
}

#[test]
fn concurrent_repairs_move_the_user_hook_once_and_keep_appended_lines() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.write_executable(".git/hooks/pre-commit", "#!/bin/sh\necho theirs >>~/log\n");
    repo.run_shell("for n in 1 2 3 4 5 6; do git kitty init & done; wait").assert_success();
    repo.run_shell("echo 'echo added >>~/log' >>.git/hooks/pre-commit; chmod -x .git/hooks/pre-commit")
        .assert_success();
    repo.run_json("init");
    assert_eq!(commit_and_read_hook_log(&with_spy(&repo)), "ours hook pre-commit\ntheirs\nadded");
    assert_eq!(repo.run_shell("ls .git/hooks.user").assert_success(), "pre-commit");
}

#[test]
fn git_commits_and_merges_logs_after_the_binary_is_removed() {
    let repo = TestRepo::new();
    repo.run_shell("mkdir ~/bin && cp \"$(command -v git-kitty)\" ~/bin && ~/bin/git-kitty init").assert_success();
    repo.run_shell("mkdir ~/bare && ln -s \"$(command -v git)\" \"$(command -v sh)\" ~/bare").assert_success();
    let minimal_path = repo.with_env("PATH", repo.join("../bare").path.to_str().unwrap());
    assert_eq!(minimal_path.run_shell("git commit -q --allow-empty -m found").stderr, "");
    repo.run_shell("rm ~/bin/git-kitty").assert_success();
    assert!(minimal_path.run_shell("git commit -q --allow-empty -m gone").stderr.starts_with("warning:"));

    let log = "kitty-specs/001-a/status.events.jsonl";
    minimal_path.commit_files(&[(log, "a\n")]);
    minimal_path.run_git("switch -qc side");
    minimal_path.commit_files(&[(log, "a\nb\n")]);
    minimal_path.run_git("switch -q main");
    minimal_path.commit_files(&[(log, "a\nc\n")]);
    minimal_path.run_git("merge -q side");
    assert_eq!(repo.read_file(log), "a\nc\nb\n");
}

#[test]
fn lfs_pre_push_runs_when_lfs_is_enabled_after_init() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.write_file("../bin/git-lfs", "#!/bin/sh\necho \"lfs $1 $2\"; cut -d' ' -f3\n");
    repo.run_shell("chmod +x ../bin/git-lfs && git init -q --bare ../up && git remote add up ../up").assert_success();
    let push =
        |branch| repo.run_shell(&format!("PATH=$PWD/../bin:$PATH git push -q up main:{branch}")).assert_success();
    assert_eq!(push("before"), "");
    repo.run_shell("mkdir -p .git/lfs/objects").assert_success();
    assert_eq!(push("after"), "lfs pre-push up\nrefs/heads/after");
}
