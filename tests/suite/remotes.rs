//! What is fetched from a remote and published to it, and which locks are held meanwhile.

use serde_json::{Value, json};

use crate::{sandbox::TestRepo, steps::*, teams::create_team};

fn has_object(repo: &TestRepo, id: &str) -> bool {
    repo.run_shell(&format!("git cat-file -e {id}")).exit_code == 0
}

fn list_user_refs(repo: &TestRepo) -> String {
    repo.run_git("for-each-ref refs/remotes refs/tags")
}

fn read_hook_output(repo: &TestRepo, name: &str) -> Value {
    serde_json::from_str(&repo.join(repo.get_home()).read_file(name)).unwrap()
}

#[test]
fn shared_mode_leaves_remote_tracking_refs_unchanged() {
    for branch_prefix in ["", "kitty-sync"] {
        let (_remote, clones) = create_team(&[("a", "")], 2);
        for clone in &clones {
            clone.run_git(&format!("config kitty.branchPrefix '{branch_prefix}'"));
        }
        clones[1].commit_files(&[("upstream", "1")]);
        clones[1].run_shell("git tag v1 && git push -q origin main main:topic v1").assert_success();
        let expected_refs = list_user_refs(&clones[0]);
        clones[0].approve_package("WP01", &[("a", "a")]);
        clones[0].run_shell("git kitty sync && git kitty status --fetch").assert_success();
        assert_eq!(list_user_refs(&clones[0]), expected_refs, "{branch_prefix}");

        clones[0].run_json("merge --push");
        assert_eq!(clones[0].run_git("rev-parse origin/main"), clones[0].get_head());
        assert!(!list_user_refs(&clones[0]).contains("topic"));
    }
}

#[test]
fn command_on_a_known_mission_fetches_no_unrelated_ref() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    let unrelated_commit = clones[1].commit_files(&[("unrelated", "1")]);
    clones[1].run_git("push -q origin main:topic main:refs/pull/1/head");
    let trace = "export GIT_TRACE_PACKET=$HOME/packets";
    clones[0].run_shell(&format!("{trace}; git kitty implement")).assert_success();
    assert!(!has_object(&clones[0], &unrelated_commit));
    clones[0].run_shell(&format!("rm ~/packets; {trace}; git kitty sync")).assert_success();
    let packets = remote.join(remote.get_home()).read_file("packets");
    assert!(packets.contains("refs/heads/topic") && !packets.contains("refs/pull/"), "{packets}");
}

#[test]
fn remote_tracking_ref_supersedes_an_earlier_fetch() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].start_package("WP01");
    clones[1].write_file(&format!("{MISSION_DIRECTORY}/tasks/WP02.md"), "---\ntitle: More\nowned_files: b\n---\n");
    clones[1].run_shell("git kitty finalize && git push -q").assert_success();
    worktree.expect_error("own c --reason Needed", "not_pulled");
    clones[0].run_shell("git fetch -q && git commit -q --allow-empty -m Replace && git push -qf").assert_success();
    worktree.run_json("own c --reason Needed --offline");
}

#[test]
fn retarget_in_another_clone_fetches_the_new_target() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    clones[1].run_git("switch -qc release");
    let release_commit = clones[1].commit_files(&[("release", "1")]);
    clones[1].run_shell("git kitty retarget release && git push -q origin release").assert_success();
    clones[0].run_kitty("implement");
    assert!(has_object(&clones[0], &release_commit));
}

#[test]
fn status_fetch_imports_events_and_pushes_nothing() {
    let (remote, clones) = create_team(&[("a", ""), ("b", "")], 2);
    clones[0].start_package("WP01 --offline").commit_files(&[("a", "unfinished")]);
    clones[1].start_package("WP02");
    let expected_refs = remote.run_git("for-each-ref");
    assert_eq!(clones[0].run_json("status --fetch")["lanes"]["in_progress"], 2);
    assert_eq!(remote.run_git("for-each-ref"), expected_refs);
}

#[test]
fn merge_push_follows_the_push_configuration() {
    for (settings, expected_ref) in [
        ("git config remote.pushDefault fork", "main"),
        ("git config remote.pushDefault origin && git config branch.main.pushRemote fork", "main"),
        ("git config remote.pushDefault fork && git config remote.fork.push 'refs/heads/*:refs/heads/x/*'", "x/main"),
    ] {
        let (remote, clones) = create_team(&[("a", "")], 1);
        let clone = &clones[0];
        clone.run_shell("git clone -q --bare . ../fork && git remote add fork ../fork").assert_success();
        clone.run_shell(settings).assert_success();
        let expected_origin_tip = remote.get_head();
        clone.approve_package("WP01", &[("a", "a")]);
        assert_eq!(clone.run_json("merge --push")["pushed"], "fork");
        assert_eq!(clone.join("../fork").run_git(&format!("rev-parse {expected_ref}")), clone.get_head());
        assert_eq!(remote.get_head(), expected_origin_tip);
    }
}

#[test]
fn credentials_are_absent_from_errors_hints_results_and_the_log() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    let clone = clones[0].with_env("KITTY_LOG", "debug");
    let url = "https://ann:SECRET@example.invalid/remote";
    clone.run_git(&format!("config url.{}.insteadOf {url}", remote.path.display()));
    clone.run_git(&format!("config branch.main.remote {url}"));
    clone.approve_package("WP01", &[("a", "a")]);
    clone.commit_files(&[("local", "1")]);
    clones[1].commit_files(&[("upstream", "1")]);
    clones[1].run_git("push -q");
    let diverged = clone.run_shell("git kitty merge --push 2>&1");
    assert!(diverged.stdout.contains("diverged") && !diverged.stdout.contains("SECRET"), "{}", diverged.stdout);
    clone.run_hint_command(&diverged.stdout, "pull");
    let output = clone.run_shell("git kitty merge --push 2>&1").assert_success();
    assert!(output.contains("***@example.invalid") && !output.contains("SECRET"), "{output}");
    assert_eq!(remote.run_git("show main:a"), "a");
}

#[test]
fn exported_dashboard_has_no_absolute_path() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.start_package("WP01");
    repo.run_shell("echo damaged >> .git/kitty/journal/$(ls .git/kitty/journal)").assert_success();
    repo.run_json("dashboard --export board.html");
    let page = repo.read_file("board.html");
    assert!(page.contains(".git/kitty/journal/") && !page.contains(repo.path.to_str().unwrap()));
}

#[test]
fn only_current_commits_are_published() {
    let (remote, clones) = create_team(&[("a", ""), ("b", "")], 1);
    let clone = &clones[0];
    clone.run_git("config --unset kitty.remote");
    let resubmitted = clone.submit_package("WP01", &[("a/key", "secret")]);
    let reset = clone.submit_package("WP02", &[("b/key", "secret")]);
    let superseded_commits = [resubmitted.get_head(), reset.get_head()];
    for worktree in [&resubmitted, &reset] {
        worktree.run_shell("git kitty reject --reason Key && git reset -q --hard HEAD~").assert_success();
    }
    let current_commit = clone.submit_package("WP01", &[("a/code", "1")]).get_head();
    clone.run_json("sync");
    assert!(has_object(&remote, &current_commit));
    assert!(superseded_commits.iter().all(|commit| !has_object(&remote, commit)));
}

#[test]
fn unpushed_target_commits_are_not_published() {
    let (remote, clones) = create_team(&[("a", ""), ("b", "")], 1);
    let clone = &clones[0];
    let private_commit = clone.commit_files(&[("private", "1")]);
    let worktree = clone.start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    clone.expect_error("sync", "not_published");
    let error = worktree.expect_error("submit", "not_published");
    clone.start_package("WP02");
    assert_eq!(clone.get_lanes(), "in_progress in_progress");
    assert!(!has_object(&remote, &private_commit));
    worktree.run_hint_command(error, "git push");
    worktree.run_json("submit");
}

#[test]
fn commit_that_the_target_dropped_is_not_published() {
    let (remote, clones) = create_team(&[("a", "")], 1);
    let private_commit = clones[0].commit_files(&[("private", "1")]);
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    clones[0].run_git("reset -q --hard HEAD~");
    worktree.run_hint_command(clones[0].expect_error("sync", "not_published"), "rebase");
    worktree.run_json("submit");
    assert!(!has_object(&remote, &private_commit));
}

#[test]
fn unpushed_plan_and_log_commits_do_not_block_a_submission() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    clones[1].commit_files(&[("upstream", "1")]);
    clones[1].run_git("push -q");
    clones[0].run_shell("git kitty note WP01 Hello && git kitty save").assert_success();
    clones[0].run_git("pull -q --no-rebase --no-edit");
    clones[0].run_json("init --agents claude");
    let worktree = clones[0].open_workspace(&clones[0].run_json("quick Fix --own f"));
    let commit = worktree.commit_files(&[("f", "f")]);
    worktree.run_json("submit");
    assert!(has_object(&remote, &commit));
}

#[test]
fn submission_with_unpulled_upstream_commits_is_refused() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].start_package("WP01");
    clones[1].commit_files(&[("a/upstream", "1")]);
    clones[1].run_git("push -q");
    worktree.commit_files(&[("a/own", "1")]);
    worktree.run_git("pull -q --rebase origin main");
    worktree.run_hint_command(worktree.expect_error("submit", "not_pulled"), "pull");
    worktree.run_json("submit");
    assert_eq!(worktree.run_json("diff")["files"], json!(["a/own"]));
}

#[test]
fn synced_events_outlive_the_branch_that_was_checked_out() {
    // The first clone either pushes its claim, or leaves it to the second to publish from the saved log.
    for claim_args in ["WP01", "WP01 --offline"] {
        let (_remote, clones) = create_team(&[("a", "")], 2);
        clones[0].start_package(claim_args);
        clones[0].run_shell("git switch -qc topic && git kitty save && git push -q origin topic").assert_success();
        clones[1].run_json("note WP01 Hello --offline");
        clones[1].run_shell("git fetch -q && git switch -q topic && git kitty sync").assert_success();
        clones[1].run_git("switch -q main");
        assert_eq!(clones[1].get_lanes(), "in_progress", "{claim_args}");
    }
}

#[test]
fn sync_restores_events_that_an_earlier_version_did_not_journal() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    clones[0].start_package("WP01");
    clones[1].run_json("sync");
    let state_path = clones[1].run_shell("rm .git/kitty/journal/*; ls .git/kitty/sync/origin/0*").assert_success();
    let state = clones[1].read_file(state_path.trim());
    clones[1].write_file(state_path.trim(), state.replace(",\"journaled\":true", ""));
    clones[1].run_json("sync");
    assert_eq!(clones[1].get_lanes(), "in_progress");
}

#[test]
fn hook_failure_is_distinguished_from_a_remote_rejection_whatever_they_print() {
    let (remote, clones) = create_team(&[("a", "")], 1);
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    clones[0].install_hook("pre-push", "echo 'fatal: x' >&2; printf '\\n ! [remote rejected]\\n'; exit 1");
    worktree.expect_error("submit", "push_failed");

    // The hook accepts the commits once, although a git process inside it fails.
    clones[0].install_hook("pre-push", "git rev-parse --verify -q missing; echo run >> ~/runs");
    remote.write_executable("hooks/update", "#!/bin/sh\nexit 1\n");
    assert_eq!(worktree.run_json("submit")["warnings"][0]["code"], "remote_refused");
    assert_eq!(remote.join(remote.get_home()).read_file("runs"), "run\n");
}

#[test]
fn events_can_be_written_during_a_push() {
    let (_remote, clones) = create_team(&[("a", ""), ("b", "")], 2);
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    // The second note moves the remote's ref, so the submission also loses a race.
    clones[0].install_hook("pre-push", "git kitty note WP02 offline --offline && git kitty note WP02 online");
    assert_eq!(worktree.run_json("submit")["warnings"], json!([]));
    assert_eq!(clones[1].run_json("status --fetch")["work_packages"][0]["lane"], "for_review");
    assert_eq!(collect_field(&clones[1].run_json("log WP02")["events"], "reason"), ["offline", "online"]);
    let journal = clones[0].run_shell("sort .git/kitty/journal/*.jsonl | uniq -d").assert_success();
    assert_eq!(journal, "");
}

#[test]
fn concurrent_claims_in_one_clone_get_distinct_packages() {
    let files = generate_file_names(6);
    let (_remote, clones) = create_team(&plan_package_per_file(&files), 1);
    let mut codes = run_concurrently(6, |index| {
        let started = clones[0].run_json(&format!("implement --agent agent{index}"));
        assert_eq!(started["warnings"], json!([]));
        started["work_package"]["code"].as_str().unwrap().to_owned()
    });
    codes.sort();
    assert_eq!(codes, ["WP01", "WP02", "WP03", "WP04", "WP05", "WP06"]);
    assert_eq!(clones[0].run_shell("sort .git/kitty/journal/*.jsonl | uniq -d").assert_success(), "");
    assert_eq!(clones[0].run_json("sync")["sent"], 0);
    assert_eq!(clones[0].get_problem_codes(), [""; 0]);
}

#[test]
fn post_merge_hook_can_save_write_events_and_sync() {
    let (_remote, clones) = create_team(&[("a", "")], 1);
    clones[0].approve_package("WP01", &[("a", "a")]);
    clones[0].install_hook(
        "post-merge",
        "git kitty save && git kitty note WP01 Landed && git kitty sync && git kitty status --json > ~/status",
    );
    clones[0].run_json("merge");
    assert_eq!(read_hook_output(&clones[0], "status")["lanes"]["done"], 1);
    assert_eq!(clones[0].get_problem_codes(), [""; 0]);
}

#[test]
fn approval_cannot_be_withdrawn_while_the_target_is_updated() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.install_hook(
        "reference-transaction",
        "[ $1 = prepared ] && grep -q refs/heads/main || exit 0\n\
         git kitty note WP01 Landing --json > ~/note; git kitty reject WP01 --reason Late --json > ~/reject; exit 0",
    );
    repo.run_json("merge");
    assert!(read_hook_output(&repo, "note")["error"].is_null());
    assert_eq!(read_hook_output(&repo, "reject")["error"]["code"], "merge_in_progress");
    assert_eq!(repo.get_lanes(), "done");
}

#[test]
fn sync_publishes_the_events_that_a_force_push_removed_from_the_target() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let (author, teammate) = (&clones[0], &clones[1]);
    author.run_git("config --unset kitty.remote");
    author.start_package("WP01");
    author.run_shell("git kitty save && git push -q && git kitty sync").assert_success();
    teammate.run_git("push -q --force origin main");

    author.run_json("sync");
    teammate.run_json("sync");
    assert_eq!(teammate.get_lanes(), "in_progress");
}

#[test]
fn lock_timeout_names_the_holder() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    // Without the variable that names its ancestors, the second command waits like an unrelated process.
    repo.install_hook(
        "post-merge",
        "git kitty merge --json > ~/descendant\n\
         KITTY_LOCK_HOLDERS= KITTY_LOCK_TIMEOUT=1s git kitty merge --json > ~/unrelated",
    );
    let process_id = repo.run_shell("echo $$; exec git-kitty merge > /dev/null").assert_success();
    for name in ["descendant", "unrelated"] {
        let error = &read_hook_output(&repo, name)["error"];
        assert_eq!(error["code"], "timeout");
        assert_message_names(error["message"].as_str().unwrap(), &[process_id.trim(), "git kitty merge"]);
    }
}
