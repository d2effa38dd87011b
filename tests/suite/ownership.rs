//! Worktree setup, and ownership enforcement in the hooks, `submit` and `merge`.

use serde_json::json;

use crate::{sandbox::TestRepo, steps::*};

/// Asserts that `script` fails with a message that names the event log and the mission's first event.
#[track_caller]
fn assert_lost_events(repo: &TestRepo, script: &str) {
    let journal = repo.run_shell("head -n 1 .git/kitty/journal/*.jsonl").parse_json(0);
    assert_message_names(&repo.run_shell(script).assert_failure(), &[EVENT_LOG, journal["event_id"].as_str().unwrap()]);
}

#[test]
fn pre_commit_names_the_owner_and_its_hints_work() {
    let repo = TestRepo::with_mission(&[("a", ""), ("'b/**'", "")]);
    let worktree = repo.start_package("WP01");
    let special_path = "b/it's a \"[é]\" *.txt";
    worktree.write_file(special_path, "x");
    worktree.write_file("a/ok", "x");
    let output = worktree.run_shell("git add -A && git commit -qm x").assert_failure();
    assert_message_names(&output, &[special_path, "WP01", "WP02"]);
    assert!(!output.contains("kitty own"), "{output}");
    worktree.join("a").run_hint_command(output, "restore");
    worktree.run_git("commit -qm x");
    assert_eq!(worktree.read_file(special_path), "x");

    worktree.write_file("README.md", "changed");
    worktree.run_hint_command(worktree.run_shell("git commit -qam x").assert_failure(), "kitty own");
    worktree.run_shell("git commit -qam x && rm -r b && git kitty submit").assert_success();
    let events = repo.run_json("log")["events"].take();
    let reason = events.as_array().unwrap().iter().find_map(|event| event["reason"].as_str()).unwrap();
    assert_message_names(repo.run_json("review")["brief"].as_str().unwrap(), &["README.md", "Test", reason]);
}

#[test]
fn pre_commit_checks_every_kind_of_change_and_commit_mode() {
    let repo = TestRepo::new();
    repo.commit_files(&[("a/one", "1"), ("b/two", "2")]);
    let worktree = repo.plan_mission(&[("a", ""), ("b", "")]).start_package("WP01");
    for change in [
        "echo x > b/two && git commit -qam x",
        "echo x > b/two && git commit -qm x -- b/two",
        "git rm -q b/two && git commit -qm x",
        "git mv b/two a/two && git commit -qm x",
        "git mv a/one b/one && git commit -qm x",
        "chmod +x b/two && git commit -qam x",
        "echo x > b/two && git commit -qam x --no-verify && git commit -q --amend -m y",
    ] {
        assert_message_names(&worktree.run_shell(change).assert_failure(), &["b/", "WP02"]);
        worktree.run_git("reset -q --hard main");
    }
    worktree.run_shell("echo x > b/two && git add b && echo y > a/one && git commit -qm x -- a/one").assert_success();
}

#[test]
fn pre_commit_reads_every_index_format() {
    for index_setup in [
        "git update-index --index-version 4",
        "git update-index --split-index",
        "git config index.skipHash true",
        "git sparse-checkout set --sparse-index a b",
        "echo x > b/announced && git add --intent-to-add b/announced",
    ] {
        let repo = TestRepo::new();
        repo.commit_files(&[("a/one", "1"), ("b/two", "2"), ("c/three", "3")]);
        let worktree = repo.plan_mission(&[("a", ""), ("b", "")]).start_package("WP01");
        worktree.run_shell(index_setup).assert_success();
        let output = worktree.run_shell("echo x > a/one && git add a && git commit -qm x 2>&1").assert_success();
        assert_eq!(output, "", "{index_setup}");
        worktree.run_shell("echo x > b/two && git add b/two").assert_success();
        // A hook manager may run the check before git has written the tree.
        for check in ["git kitty hook pre-commit", "git commit -qm x"] {
            assert_message_names(&worktree.run_shell(check).assert_failure(), &["b/two", "WP01"]);
        }
    }
}

#[test]
fn pre_commit_does_not_lock_or_rewrite_the_index() {
    let worktree = TestRepo::with_mission(&[("a", ""), ("b", "")]).start_package("WP01");
    worktree.write_file("b/two", "x");
    worktree.run_shell("git add b && touch \"$(git rev-parse --git-path index).lock\"").assert_success();
    let hash_index = || worktree.run_shell("git hash-object \"$(git rev-parse --git-path index)\"").assert_success();
    let before = hash_index();
    assert_message_names(&worktree.run_shell("git kitty hook pre-commit").assert_failure(), &["b/two", "WP02"]);
    assert_eq!(hash_index(), before);
}

#[test]
fn hooks_refuse_moving_a_log_out_of_the_missions_directory() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("note WP01 x");
    repo.run_json("save");
    repo.run_shell("git init -q --bare .git/remote && git remote add origin .git/remote && git push -q origin main")
        .assert_success();
    assert_lost_events(&repo, &format!("git mv {MISSION_DIRECTORY} archive && git commit -qm x"));
    assert_lost_events(&repo, "git commit -qm x --no-verify && git push -q origin main");
}

#[test]
fn pre_commit_ignores_target_files_in_a_merge_commit() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("");
    worktree.commit_files(&[("a", "ours\n")]);
    repo.run_json("save");
    repo.commit_files(&[("a", "theirs\n"), ("other", "x")]);
    worktree.run_shell("git merge main").assert_failure();
    worktree.commit_files(&[("a", "both\n")]);
    worktree.run_json("submit");
    assert_eq!(worktree.run_json("diff")["files"], json!(["a"]));
}

#[test]
fn package_cannot_change_the_log_its_package_file_or_the_config() {
    let repo = TestRepo::with_mission(&[("'**'", "")]);
    let worktree = repo.start_package("");
    for path in [EVENT_LOG, &format!("{MISSION_DIRECTORY}/tasks/WP01.md"), ".kittify/config.yaml"] {
        worktree.run_shell(&format!("echo '#' >> {path} && git add -A")).assert_success();
        let output = worktree.run_shell("git commit -qm x").assert_failure();
        assert_message_names(&output, &[path]);
        assert!(!output.contains("kitty own"), "{output}");
        worktree.run_git("commit -q --no-verify -m x");
        worktree.run_hint_command(worktree.expect_error("submit", "forbidden_change"), "restore");
        worktree.expect_error(&format!("own {path} --reason r"), "forbidden_change");
    }
    worktree.expect_error("submit", "no_changes");
}

#[test]
fn pre_commit_outside_a_package_refuses_only_state_changes() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("note WP01 x");
    repo.write_file("anything", "x");
    let output = repo.run_shell("git add -A && git commit -qm x");
    assert_eq!(output.exit_code, 0);
    assert_eq!(output.stdout, "");
    assert_eq!(output.stderr, "");
    let hook_output =
        repo.run_shell("git add -f .kittify/derived/001-demo/status.json && git commit -qm x").assert_failure();
    repo.run_git("commit -q --no-verify -m x");
    repo.expect_error("doctor", "forbidden_change");
    repo.run_hint_command(hook_output, "git rm");
    repo.run_git("commit -qm 'untracking is allowed'");
    repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP01.md"), "---\ntitle: x\nlane: done\n---\n");
    assert_message_names(&repo.run_shell("git commit -qam x").assert_failure(), &["WP01.md", "lane"]);
}

#[test]
fn violations_that_skip_pre_commit_are_caught_by_push_submit_and_merge() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.run_shell("git init -q --bare ../remote && git remote add origin ../remote").assert_success();
    repo.run_shell(
        "git remote set-url origin \"$PWD/../remote\" && git push -q origin main main:gone && git push -q origin :gone",
    )
    .assert_success();
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    worktree
        .run_shell(
            "echo x > b && git add b && git commit -qm x --no-verify && git push -q origin HEAD~1:refs/heads/part",
        )
        .assert_success();
    assert_message_names(&worktree.run_shell("git push -q origin HEAD").assert_failure(), &["b", "WP02"]);
    assert_message_names(
        &repo.run_shell("git push -q origin kitty/001-demo/WP01:elsewhere").assert_failure(),
        &["b", "WP02"],
    );
    worktree.expect_error("submit", "ownership_violation");
    repo.run_json("move WP01 --to approved --force --reason 'Trust me'");
    repo.expect_error("merge --ready", "ownership_violation");

    repo.run_shell("git kitty save && git push -q origin main && git rm -q kitty-specs/*/status.events.jsonl && git commit -qm x --no-verify").assert_success();
    assert_lost_events(&repo, "git push -q origin main");
    assert_lost_events(&repo, "git push -q origin main:new");
}

#[test]
fn own_refuses_paths_of_a_concurrent_package_until_they_are_released() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b, c", ""), ("d", "WP01")]);
    let worktree = repo.start_package("WP01");
    worktree.run_json("own d 'new/**' --reason 'A dependent file and a new directory'");
    let error = worktree.expect_error("own 'c/*.rs' --reason r", "ownership_overlap");
    assert_eq!(error["owner"], "WP02");
    repo.run_hint_command(error, "--release");
    worktree.run_json("own 'c/*.rs' --reason r");
    let owners = repo.join("kitty-specs").run_json("owner ../c/x.rs ../d ../Cargo.lock")["paths"].take();
    assert_eq!(
        [&owners[0]["owners"], &owners[1]["owners"], &owners[2]["shared"]],
        [&json!(["WP01"]), &json!(["WP01", "WP03"]), &json!(true)]
    );
    let exit_codes = run_concurrently(2, |index| {
        repo.run_kitty(&format!("own contested --reason r --wp WP0{}", index + 1)).exit_code
    });
    assert_eq!(exit_codes.iter().sum::<i32>(), 1);
}

#[test]
fn parallel_packages_can_change_shared_files() {
    let repo = TestRepo::new();
    repo.commit_files(&[("Cargo.lock", "a\n\nm\n\nz\n"), ("src/lib.rs", "mod a;\n\nmod m;\n\nmod z;\n")]);
    let repo = repo.plan_mission(&[("src/b.rs", ""), ("src/y.rs", "")]);
    repo.commit_config("ownership:\n  shared: src/lib.rs");
    repo.approve_package(
        "WP01",
        &[("src/b.rs", ""), ("Cargo.lock", "a\nb\n\nm\n\nz\n"), ("src/lib.rs", "mod a;\nmod b;\n\nmod m;\n\nmod z;\n")],
    );
    repo.approve_package(
        "WP02",
        &[("src/y.rs", ""), ("Cargo.lock", "a\nc\n\nm\n\nz\n"), ("src/lib.rs", "mod a;\n\nmod m;\n\nmod y;\nmod z;\n")],
    );
    let paused = repo.run_kitty("merge");
    assert_eq!(paused.exit_code, 3, "{paused:?}");
    assert_message_names(&paused.stdout, &["Cargo.lock", "lock file"]);
    assert!(!paused.stdout.contains("lib.rs"), "{paused:?}");
    repo.run_shell("cd .kittify/runtime/merge/*/workspace && echo regenerated > Cargo.lock").assert_success();
    repo.run_json("merge --resume");
    assert_eq!(
        repo.read_file("src/lib.rs") + &repo.read_file("Cargo.lock"),
        "mod a;\nmod b;\n\nmod m;\n\nmod y;\nmod z;\nregenerated\n"
    );
}

#[test]
fn changes_merged_from_other_branches_count_as_the_packages_own() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
    repo.submit_package("WP02", &[("b", "unapproved")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    worktree.run_git("merge -q --no-edit kitty/001-demo/WP02");
    let error = worktree.expect_error("submit", "ownership_violation");
    assert_message_names(error["message"].as_str().unwrap(), &["b", "WP01", "WP02"]);

    let worktree = repo.start_package("WP03");
    worktree.commit_files(&[("c", "c")]);
    repo.commit_files(&[("README.md", "the target moved on")]);
    worktree.run_git("merge -q --no-edit -s ours main");
    worktree.expect_error("submit", "ownership_violation");
    assert!(worktree.run_json("diff")["diff"].as_str().unwrap().contains("-the target moved on"));
}

#[test]
fn new_worktree_gets_included_files_setup_and_a_unique_slot() {
    let repo = TestRepo::new();
    repo.commit_files(&[(".gitignore", ".env\nsecret\nready\n"), (".worktreeinclude", ".env\nloose\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", ""), ("c", "")]);
    for file in ["app/.env", "secret", "loose"] {
        repo.write_file(file, "x");
    }
    repo.run_git("config kitty.setup 'echo noise; test -e \"$KITTY_ROOT/go\" && git kitty note unlocked && echo $KITTY_WP $KITTY_SLOT > ready'");
    let error = repo.expect_error("implement WP01", "setup_failed");
    assert_eq!(repo.get_lanes(), "in_progress planned planned");
    repo.write_file("go", "");
    repo.run_hint_command(error, "implement");
    let first = repo.join(".worktrees/001-demo-WP01");
    let second = repo.start_package("WP02");
    assert_eq!(first.read_file("ready"), "WP01 1\n");
    assert_eq!(second.read_file("ready"), "WP02 2\n");
    assert_eq!(["app/.env", "secret", "loose"].map(|file| second.has_path(file)), [true, false, false]);

    first.commit_files(&[("a", "a")]);
    repo.run_git("config kitty.setup 'echo $KITTY_WP $KITTY_SLOT > ready'");
    repo.run_shell("git kitty submit WP01 && git kitty approve && git kitty merge --ready --verify 'test -e app/.env && grep -q \"merge 3\" ready'").assert_success();
    assert_eq!(repo.start_package("WP03").read_file("ready"), "WP03 1\n");
}

#[test]
fn implement_here_uses_the_main_checkout_and_merge_restores_its_branch() {
    let repo = TestRepo::with_mission(&[(&format!("{MISSION_DIRECTORY}/research.md"), "")]);
    repo.write_file("scratch", "mine");
    assert_eq!(repo.start_package("--here").path, repo.path);
    assert_eq!(repo.run_json("context show")["execution_mode"], "planning_artifact");
    let output = repo.run_shell("git add scratch && git commit -qm x").assert_failure();
    assert_message_names(&output, &["scratch", "WP01"]);
    assert!(output.contains("git kitty own scratch"), "{output}");
    repo.write_file(&format!("{MISSION_DIRECTORY}/research.md"), "findings");
    repo.run_shell(
        "git reset -q scratch && git add kitty-specs && git commit -qm x && git kitty submit && git kitty save",
    )
    .assert_success();
    repo.run_shell("git kitty approve && git kitty merge").assert_success();
    assert_eq!(repo.run_git("branch"), "* main");
    assert_eq!(repo.read_file("scratch"), "mine");
    assert_eq!(repo.get_lanes(), "done");
    repo.commit_files(&[("free", "again")]);
}

#[test]
fn doctor_fix_repairs_the_clone_and_keeps_uncommitted_files() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
    let landed = repo.approve_package("WP01", &[("a", "a")]);
    let dirty = repo.approve_package("WP02", &[("b", "b")]);
    let deleted = repo.start_package("WP03");
    repo.run_json("merge --ready --keep");
    dirty.write_file("notes", "mine");
    repo.run_shell(&format!("rm -r {} .git/hooks/pre-commit", deleted.path.display())).assert_success();
    assert_eq!(repo.run_kitty("doctor --json").parse_json(1)["error"]["faults"].as_array().unwrap().len(), 4);
    repo.expect_error("doctor --fix", "no_workspace");
    assert!(!landed.has_path(""));
    assert_eq!(dirty.read_file("notes"), "mine");
    assert!(repo.has_path(".git/hooks/pre-commit"));
    dirty.run_shell("rm notes").assert_success();
    repo.run_json("doctor --fix");
    assert_eq!(repo.run_git("worktree list").lines().count(), 1);
    assert_eq!(repo.run_shell("ls .git/kitty/contexts | wc -l").assert_success().trim(), "1");
}

#[test]
fn dirty_worktree_hints_commit_owned_files_and_discard_unowned_ones() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    worktree.commit_files(&[("a/old", "old\n")]);
    worktree
        .run_shell("git mv a/old a/new && echo one > a/one && echo stray >> README.md && touch stray")
        .assert_success();
    let error = worktree.expect_error("submit", "dirty_worktree");
    worktree.run_hint_command(&error, " commit ");
    worktree.run_hint_command(&error, "restore");
    worktree.run_json("submit");
    assert_eq!(collect_strings(&worktree.run_json("diff")["files"]), ["a/new", "a/one"]);
}
