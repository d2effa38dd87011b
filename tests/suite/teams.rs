//! Several clones that share one board through a git remote.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    time::Duration,
};

use serde_json::json;

use crate::{sandbox::TestRepo, steps::*};

/// Creates a bare remote with a finalized mission, and `clone_count` clones in shared mode with distinct agents.
pub fn create_team(packages: &[PackageSpec], clone_count: usize) -> (TestRepo, Vec<TestRepo>) {
    let repo = TestRepo::with_mission(packages);
    repo.run_git("clone -q --bare . ../remote");
    let remote = repo.join(repo.path.with_file_name("remote"));
    let clone = |index| {
        remote
            .clone_and_init(&format!("clone{index}"), "--remote origin")
            .with_env("KITTY_AGENT", &format!("agent{index}"))
    };
    let clones = (0..clone_count).map(clone).collect();
    (remote, clones)
}

/// Repeats `git kitty ARGS --json` while it fails with a remote or git error, and returns the first other output.
fn retry_until_reachable(clone: &TestRepo, args: &str) -> serde_json::Value {
    loop {
        let output = clone.run_kitty(&format!("{args} --json"));
        let response: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        let error_code = response["error"]["code"].as_str().unwrap_or_default();
        if !error_code.starts_with("remote_") && error_code != "git" {
            return response;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Each clone claims and submits packages until none is ready. The next clone approves them, and the first merges.
fn run_concurrent_mission(clones: &[TestRepo], package_count: usize) {
    let claimed_codes = run_concurrently(clones.len(), |index| {
        let mut claimed_codes = Vec::new();
        loop {
            let started = retry_until_reachable(&clones[index], "implement");
            let Some(code) = started["work_package"]["code"].as_str() else {
                assert_eq!(started["error"]["code"], "nothing_ready", "{started}");
                return claimed_codes;
            };
            let worktree = clones[index].open_workspace(&started);
            worktree.commit_files(&[(&format!("f{}", code[2..].trim_start_matches('0')), code)]);
            worktree.run_json("submit");
            claimed_codes.push(code.to_owned());
        }
    });
    let mut all_codes = claimed_codes.concat();
    all_codes.sort();
    assert_eq!(all_codes, (1..=package_count).map(|number| format!("WP{number:02}")).collect::<Vec<_>>());
    run_concurrently(clones.len(), |index| retry_until_reachable(&clones[index], "sync"));
    run_concurrently(clones.len(), |index| {
        for code in &claimed_codes[(index + 1) % clones.len()] {
            assert_eq!(clones[index].run_json(&format!("approve {code}"))["lane"], "approved");
        }
    });
    assert_eq!(clones[0].run_json("merge --push")["landed"].as_array().unwrap().len(), package_count);
    for clone in clones {
        clone.run_shell("git kitty sync && git pull -q").assert_success();
        assert_eq!(clone.run_json("status")["work_packages"], clones[0].run_json("status")["work_packages"]);
        assert_eq!(clone.run_json("status")["progress"], 100.0);
        assert_eq!(clone.get_problem_codes(), [""; 0]);
    }
}

#[test]
fn eight_clones_claim_twenty_packages_without_duplicates() {
    let files = generate_file_names(20);
    let (remote, clones) = create_team(&plan_package_per_file(&files), 8);
    run_concurrent_mission(&clones, 20);
    assert_eq!(remote.run_git("for-each-ref --format='%(refname)'"), "refs/heads/main");
}

struct GitDaemon(Child);

impl GitDaemon {
    fn start(home: &TestRepo, port: u16) -> Self {
        let mut daemon = home.build_command(&format!("{}/git-daemon", home.run_git("--exec-path")));
        daemon.args(["--reuseaddr", "--listen=127.0.0.1", "--export-all", "--enable=receive-pack", "--base-path=."]);
        let daemon = Self(daemon.arg(format!("--port={port}")).stderr(Stdio::null()).spawn().unwrap());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            std::thread::sleep(Duration::from_millis(10));
        }
        daemon
    }
}

impl Drop for GitDaemon {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn concurrent_claims_survive_a_server_restart_and_killed_clients() {
    let files = generate_file_names(20);
    let (remote, clones) = create_team(&plan_package_per_file(&files), 8);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for clone in &clones {
        clone.run_git(&format!("remote set-url origin git://127.0.0.1:{port}/remote"));
    }
    let daemon = GitDaemon::start(&remote.join(".."), port);
    // The server's hooks kill a client during its push: one before the ref update, and one after it.
    for (index, hook) in ["pre-receive", "post-receive"].into_iter().enumerate() {
        remote.write_file(
            &format!("hooks/{hook}"),
            format!("#!/bin/sh\nrm hooks/{hook}; kill -9 $(cat ../pid); exit 1\n"),
        );
        remote.run_shell(&format!("chmod +x hooks/{hook}")).assert_success();
        assert_ne!(clones[index].run_shell(&format!("echo $$ > ../pid; exec git-kitty note WP01 {hook}")).exit_code, 0);
    }
    clones[2].run_json("sync");
    assert_eq!(collect_field(&clones[2].run_json("log")["events"], "reason"), ["post-receive"]);

    std::thread::scope(|scope| {
        let restart = scope.spawn(|| {
            while remote.run_git("rev-list --count --glob='refs/kitty/*'").parse::<usize>().unwrap() < 15 {
                std::thread::sleep(Duration::from_millis(20));
            }
            drop(daemon);
            std::thread::sleep(Duration::from_millis(300));
            GitDaemon::start(&remote.join(".."), port)
        });
        run_concurrent_mission(&clones, 20);
        drop(restart.join().unwrap());
    });
}

#[test]
fn packages_can_be_reviewed_extended_and_taken_over_in_other_clones() {
    let (_, clones) = create_team(&[("a", ""), ("b", "WP01")], 2);
    let first = &clones[0];
    let second = &clones[1];
    first.submit_package("WP01", &[("a", "a")]);
    assert_eq!(second.get_lanes(), "planned planned");
    assert_eq!(second.run_json("status --fetch")["work_packages"][0]["lane"], "for_review");
    assert!(second.run_json("status")["sync"]["synced_at"].is_string());
    assert_eq!(second.open_workspace(&second.run_json("review")).read_file("a"), "a");
    second.run_json("approve");
    let worktree = second.start_package("WP02");
    worktree.commit_files(&[("b", "half")]);
    second.run_json("sync");
    first.expect_error("submit WP02", "already_claimed");
    let taken_over = first.start_package("WP02 --takeover --reason 'Went home'");
    assert_eq!(taken_over.read_file("a") + &taken_over.read_file("b"), "ahalf");
    worktree.expect_error("submit", "context_void");

    taken_over.run_shell("git kitty submit && git kitty approve").assert_success();
    first.run_json("merge --push");
    let problems = second.run_json("sync")["problems"].take();
    assert_eq!(second.get_lanes(), "approved approved");
    second.expect_error("merge", "not_pulled");
    second.run_hint_command(&problems[0], "pull");
    assert_eq!(second.get_lanes(), "done done");
}

#[test]
fn unreachable_remote_allows_only_an_offline_claim_and_a_lost_claim_is_reported() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    remote.run_shell("mv ../remote ../away").assert_success();
    let error = clones[0].expect_error("implement", "remote_unreachable");
    assert_eq!(clones[0].get_lanes(), "planned");
    clones[0].run_hint_command(error, "--offline");
    let worktree = clones[0].join(".worktrees/001-demo-WP01");
    worktree.commit_files(&[("a", "mine")]);
    assert_eq!(worktree.run_json("note 'Still here'")["warnings"][0]["code"], "remote_unreachable");
    clones[0].run_shell("mv ../away ../remote").assert_success();
    clones[1].start_package("");
    assert_eq!(clones[0].run_json("sync")["problems"][0]["code"], "claim_lost");
    worktree.expect_error("submit", "claim_lost");
    assert_eq!(worktree.read_file("a"), "mine");
    assert_eq!(clones[0].run_json("status")["work_packages"][0]["holder"], "agent1");
}

#[test]
fn rewound_or_damaged_event_ref_is_reported_and_restored() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    clones[0].run_shell("git kitty note WP01 one && git kitty note WP01 two").assert_success();
    let name = remote.run_git("for-each-ref --format='%(refname)' refs/kitty");
    let garbage = "$(git commit-tree -m x $(printf '100644 blob %s\\tevents.jsonl' $(echo garbage | git hash-object -w --stdin) | git mktree))";
    for value in [&format!("{name}~1"), garbage, "main"] {
        remote.run_shell(&format!("git update-ref {name} {value}")).assert_success();
        assert_eq!(clones[0].run_json("sync")["problems"][0]["code"], "remote_damaged", "{value}");
        clones[1].run_json("sync");
        assert_eq!(collect_field(&clones[1].run_json("log")["events"], "reason"), ["one", "two"], "{value}");
        assert_eq!(clones[1].get_problem_codes(), [""; 0]);
    }
}

#[test]
fn event_fields_are_not_used_as_paths_or_options() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let event = json!({"event_id": "../../x", "parents": [], "wp_id": "WP01", "to_lane": "in_progress", "claim": "../../x",
        "mission_slug": "../../x", "branch": "--force", "base": "--output=../x", "commit": "--output=../x"});
    repo.write_file(EVENT_LOG, event.to_string());
    assert_eq!(repo.run_json("implement WP01 --takeover --reason r")["branch"], "kitty/001-demo/WP01");
    assert!(!repo.has_path("../x"));
}

#[test]
fn branch_prefix_works_with_a_host_that_rejects_custom_refs() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    remote.write_file("hooks/update", "#!/bin/sh\ncase $1 in refs/heads/*) ;; *) exit 1 ;; esac\n");
    remote.run_shell("chmod +x hooks/update").assert_success();
    let error = clones[0].expect_error("implement", "remote_refused");
    for clone in &clones {
        clone.run_hint_command(&error, "git config");
    }
    clones[0].start_package("");
    clones[1].expect_error("implement WP01", "already_claimed");
}

#[test]
fn publish_command_shares_the_plan_and_local_mode_pushes_nothing() {
    let (remote, clones) = create_team(&[("a", "")], 2);
    clones[0].run_json("specify second --branch second");
    clones[0].write_file("kitty-specs/002-second/tasks/WP01.md", "---\ntitle: x\nowned_files: b\n---\n");
    clones[0].run_shell(clones[0].run_json("finalize --mission 2")["publish"].as_str().unwrap()).assert_success();
    clones[1].start_package("--mission 2");
    let before = remote.run_git("for-each-ref");
    clones[0].run_git("config --unset kitty.remote");
    clones[0].approve_package("--mission 1", &[("a", "a")]);
    assert_eq!(remote.run_git("for-each-ref"), before);
}

#[test]
fn implement_continues_from_the_remote_commit_and_keeps_diverged_local_commits() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].submit_package("WP01", &[("a/first", "1")]);
    let local = worktree.commit_files(&[("a/local", "l")]);
    clones[1].run_json("reject WP01 --reason More");
    clones[1].submit_package("WP01", &[("a/second", "2")]);
    clones[1].run_json("reject WP01 --reason Still");
    let started = clones[0].run_json("implement WP01");
    assert!(worktree.has_path("a/second") && !worktree.has_path("a/local"));
    worktree.run_hint_command(&started["warnings"][0], "merge");
    assert_eq!(worktree.run_git("rev-parse HEAD^2"), local);

    // `implement` does not restore commits that the holder has reset away.
    worktree.run_git("reset -q --hard HEAD~2");
    worktree.run_json("implement");
    assert!(!worktree.has_path("a/second"));
}

#[test]
fn package_landed_in_another_clone_cannot_change_lane_before_a_pull() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    clones[0].approve_package("WP01", &[("a", "a")]);
    clones[0].run_json("merge --push");
    clones[1].run_json("sync");
    clones[1].run_json("note WP01 'A note changes nothing'");
    for args in
        ["reject WP01 --reason No", "move WP01 --to canceled --reason No", "abandon --reason No", "implement WP01"]
    {
        clones[1].expect_error(args, "not_pulled");
    }
    clones[1].run_hint_command(clones[1].expect_error("merge", "not_pulled"), "pull");
    assert_eq!(clones[1].get_lanes(), "done");
}

#[test]
fn undone_merge_does_not_block_other_clones() {
    for is_clone_lost in [false, true] {
        let (remote, clones) = create_team(&[("a", "")], 2);
        clones[0].approve_package("WP01", &[("a", "a")]);
        clones[0].run_json("merge");
        let error = clones[1].expect_error("merge", "not_pulled");
        if is_clone_lost {
            clones[1].run_hint_command(error, "--force");
        } else {
            clones[0].run_shell("git reset -q --keep origin/main && git kitty sync").assert_success();
        }
        clones[1].run_json("merge --push");
        assert_eq!(remote.run_git("show main:a"), "a");
    }
}

#[test]
fn merge_removes_a_worktree_superseded_by_another_clone() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].submit_package("WP01", &[("a", "1")]);
    clones[1].run_json("reject WP01 --reason More");
    clones[1].approve_package("WP01", &[("a", "2")]);
    assert_eq!(clones[0].run_json("merge")["kept"], json!([]));
    assert!(!worktree.path.exists());
}

#[test]
fn own_requires_the_latest_plan_and_concurrent_acquisition_is_reported() {
    let (_remote, clones) = create_team(&[("a", ""), ("b", "")], 2);
    let worktrees = [clones[0].start_package("WP01"), clones[1].start_package("WP02")];
    for worktree in &worktrees {
        worktree.run_json("own z --reason Needed --offline");
    }
    clones[0].run_json("sync");
    clones[1].run_json("sync");
    let problems = clones[1].run_json("status")["problems"].take();
    assert_eq!(collect_field(&problems, "code"), ["ownership_overlap"]);
    assert_message_names(problems[0]["message"].as_str().unwrap(), &["WP01", "WP02", "z"]);
    worktrees[1].run_json("own --release z");
    assert_eq!(clones[1].get_problem_codes(), [""; 0]);

    clones[0].write_file(&format!("{MISSION_DIRECTORY}/tasks/WP03.md"), "---\ntitle: More\nowned_files: c\n---\n");
    clones[0].run_shell("git kitty sync && git kitty finalize && git push -q").assert_success();
    worktrees[1].run_hint_command(worktrees[1].expect_error("own c --reason Needed", "not_pulled"), "main");
    worktrees[1].expect_error("own c --reason Needed", "ownership_overlap");
}

#[test]
fn failing_pre_push_hook_blocks_only_the_submission() {
    let (_remote, clones) = create_team(&[("a", ""), ("b", "")], 1);
    clones[0].install_hook("pre-push", "echo the tests fail; exit 1");
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a", "a")]);
    let error = worktree.expect_error("submit", "push_failed");
    assert!(error["message"].as_str().unwrap().contains("the tests fail"), "{error}");
    clones[0].start_package("WP02");
    assert_eq!(clones[0].get_lanes(), "in_progress in_progress");

    // An approval pushes no code, so it skips the pre-push hook.
    clones[0].install_hook("pre-push", "exit 0");
    worktree.run_json("submit");
    clones[0].install_hook("pre-push", "exit 1");
    assert_eq!(clones[0].run_json("approve WP01")["warnings"], json!([]));
}

#[test]
fn offline_hint_preserves_the_original_arguments() {
    let (remote, clones) = create_team(&[("a", "")], 1);
    std::fs::rename(&remote.path, remote.path.with_file_name("away")).unwrap();
    let clone = &clones[0];
    clone.run_hint_command(clone.expect_error("implement WP01 --agent ann --here", "remote_unreachable"), "--offline");
    assert_eq!(clone.run_git("branch --show-current"), "kitty/001-demo/WP01");
    clone.run_hint_command(
        clone.expect_error("implement WP01 --agent bob --takeover --reason Gone", "remote_unreachable"),
        "--offline",
    );
    assert_eq!(clone.run_json("status")["work_packages"][0]["holder"], "bob");
}

#[test]
fn quick_suggests_a_command_that_publishes_its_plan() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    clones[0].run_hint_command(&clones[0].run_json("quick Fix --own f")["warnings"][0], "push");
    assert_eq!(clones[1].run_json("status --fetch --mission fix")["lanes"]["in_progress"], 1);
}

#[test]
fn reopened_package_with_an_outdated_branch_starts_from_the_landed_work() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    clones[0].start_package("WP01");
    let other_worktree = clones[1].start_package("WP01 --takeover --reason Mine");
    other_worktree.commit_files(&[("a/first", "1")]);
    other_worktree.run_shell("git kitty submit && git kitty approve").assert_success();
    clones[1].run_json("merge --push");
    clones[0].run_shell("git pull -q && git kitty reopen WP01 --reason More").assert_success();
    assert_eq!(clones[0].approve_package("WP01", &[("a/second", "2")]).read_file("a/first"), "1");
    clones[0].run_json("merge");
    assert_eq!(clones[0].run_git("show main:a/first main:a/second"), "12");
}

#[test]
fn base_published_without_its_commit_does_not_revert_target_changes() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a/own", "own")]);
    clones[0].run_json("sync");
    clones[1].commit_files(&[("a/later", "later"), ("other", "other")]);
    clones[1].run_git("push -q");
    clones[1].start_package("WP01 --takeover --reason Mine").run_json("refresh");
    clones[0].run_git("pull -q");
    clones[0]
        .start_package("WP01 --takeover --reason Back")
        .run_shell("git kitty submit && git kitty approve")
        .assert_success();
    clones[0].run_json("merge");
    assert_eq!(clones[0].run_git("show main:a/own main:a/later main:other"), "ownlaterother");
}

#[test]
fn branch_that_failed_to_update_does_not_overwrite_published_work() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a", "first")]);
    clones[0].run_json("sync");
    clones[1]
        .start_package("WP01 --takeover --reason Mine")
        .run_shell("echo amended > a && git commit -qa --amend -m a && git kitty sync")
        .assert_success();
    worktree.write_file("a", "dirty");
    let error = clones[0].expect_error("implement WP01 --takeover --reason Back", "git");
    worktree.run_shell("git commit -qam dirty && git kitty sync").assert_success();
    clones[0].run_hint_command(error, "--context");
    assert_eq!(worktree.read_file("a"), "amended\n");
    assert_eq!(clones[0].run_git("show $(git branch --list '*-at-*'):a"), "dirty");
}

#[test]
fn commit_removed_in_another_clone_is_not_restored() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    let worktree = clones[0].start_package("WP01");
    worktree.commit_files(&[("a/good", "g")]);
    worktree.commit_files(&[("a/bad", "b")]);
    worktree.run_json("submit");
    clones[1].run_json("reject WP01 --reason Bad");
    clones[1]
        .start_package("WP01")
        .run_shell("git reset -q --hard HEAD~ && git kitty submit && git kitty reject --reason More")
        .assert_success();
    clones[0].start_package("WP01");
    assert!(worktree.has_path("a/good") && !worktree.has_path("a/bad"));
}

#[test]
fn merge_that_is_later_pushed_or_reopened_must_still_be_pulled() {
    let (_remote, clones) = create_team(&[("a", "")], 2);
    clones[0].approve_package("WP01", &[("a", "a")]);
    let landed = clones[0].run_json("merge")["commit"].as_str().unwrap().to_owned();
    clones[0]
        .run_shell(&format!(
            "git reset -q --keep origin/main && git kitty sync && git merge -q {landed} && git push -q"
        ))
        .assert_success();
    clones[1].expect_error("reject WP01 --reason No", "not_pulled");
    clones[0].run_json("reopen WP01 --reason More");
    clones[1].run_hint_command(clones[1].expect_error("implement WP01", "not_pulled"), "pull");
    assert_eq!(clones[1].start_package("WP01").read_file("a"), "a");
}
