//! Claims, lane transitions, and the event log under concurrent writes, git merges and crashes.

use std::{io::BufRead, process::Stdio};

use serde_json::{Value, json};

use crate::{sandbox::TestRepo, steps::*};

fn read_events(repo: &TestRepo) -> Vec<Value> {
    serde_json::from_value(repo.run_json("log")["events"].take()).unwrap()
}

fn get_journal_path(repo: &TestRepo) -> String {
    format!(".git/kitty/journal/{}.jsonl", repo.run_json("status")["mission"]["id"].as_str().unwrap())
}

#[test]
fn status_changes_create_no_commit_and_modify_no_file() {
    let files = generate_file_names(5);
    let repo = TestRepo::with_mission(&plan_package_per_file(&files));
    let plan_commit = repo.get_head();
    let status_before = repo.run_git("status --porcelain");
    for (index, file) in files.iter().enumerate() {
        let worktree = repo.submit_package(&format!("WP{}", index + 1), &[(file, "first")]);
        worktree.run_json("reject --reason 'Not yet' --agent reviewer");
        worktree.commit_files(&[(file, "second")]);
        worktree.run_shell("git kitty submit && git kitty approve --agent reviewer").assert_success();
    }
    assert_eq!(repo.get_head(), plan_commit);
    assert_eq!(repo.run_git("status --porcelain"), status_before);
    repo.run_json("merge");
    assert_eq!(repo.run_git(&format!("rev-list --count --no-merges {plan_commit}..")), "6");
    assert_eq!(repo.run_json("status")["unsaved_events"], 0);
    assert_eq!(repo.run_json("save")["commit"], Value::Null);
    repo.run_shell("git kitty doctor && git kitty validate").assert_success();
}

#[test]
fn concurrent_claims_have_one_winner_and_concurrent_moves_all_persist() {
    let files = generate_file_names(30);
    let repo = TestRepo::with_mission(&plan_package_per_file(&files));
    let claims = run_concurrently(30, |_| repo.run_kitty("implement WP01 --agent same --json"));
    assert_eq!(claims.iter().filter(|output| output.exit_code == 0).count(), 1);
    assert_eq!(claims.iter().filter(|output| output.stdout.contains("already_claimed")).count(), 29);
    let mut claimed_codes =
        run_concurrently(29, |_| repo.run_json("implement --agent same")["work_package"]["code"].to_string());
    claimed_codes.sort();
    claimed_codes.dedup();
    assert_eq!(claimed_codes.len(), 29);
    run_concurrently(30, |index| repo.run_json(&format!("move WP{} --to blocked --reason waiting", index + 1)));
    assert_eq!(repo.run_json("status")["lanes"]["blocked"], 30);
}

#[test]
fn implement_prefers_rework_then_the_longest_dependency_chain() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", ""), ("d", "WP03")]);
    repo.submit_package("WP02", &[("b", "b")]).run_json("reject --reason Again");
    let claimed: [Value; 3] = std::array::from_fn(|_| repo.run_json("implement")["work_package"]["code"].take());
    assert_eq!(claimed, ["WP02", "WP03", "WP01"]);
    repo.expect_error("implement", "nothing_ready");
    repo.expect_error("implement WP04", "dependencies_not_ready");
}

#[test]
fn takeover_keeps_the_worktree_and_revokes_the_token() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let claim = repo.run_json("implement --agent ann");
    let worktree = repo.open_workspace(&claim);
    let revoked_token = claim["context"].as_str().unwrap();
    worktree.write_file("a", "half done");
    let error = repo.expect_error("implement WP01 --agent ann", "already_claimed");
    assert!(repo.run_hint_command(&error, "--context").contains(revoked_token));
    repo.expect_error("submit WP01 --agent bob", "already_claimed");
    repo.commit_config("claims:\n  stale_after: 0s");
    assert_eq!(repo.get_problem_codes(), ["stale_claim"]);
    assert_eq!(repo.run_json("status")["work_packages"][0]["stale"], true);

    repo.with_env("KITTY_AGENT", "bob").run_hint_command(&error, "--takeover");
    assert_eq!(worktree.read_file("a"), "half done");
    assert_eq!(repo.run_json("status")["work_packages"][0]["holder"], "bob");
    worktree.commit_files(&[]);
    for args in ["submit", "note hello", "own b --reason r", "implement"] {
        repo.expect_error(&format!("{args} --context {revoked_token}"), "context_void");
    }
    worktree.run_json("submit");
}

#[test]
fn move_enforces_the_transition_table_and_its_guards() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let move_to = |args: &str| repo.run_json(&format!("move WP01 --to {args}"))["lane"].take();
    repo.expect_error("move WP01 --to for_review", "illegal_transition");
    repo.run_hint_command(repo.expect_error("move WP01 --to blocked", "reason_required"), "--reason");
    repo.expect_error("move WP01 --to approved", "illegal_transition");
    assert_eq!([move_to("planned"), move_to("claimed")], ["planned", "claimed"]);
    repo.run_hint_command(repo.expect_error("move WP01 --to doing", "no_workspace"), "implement");
    repo.expect_error("move WP01 --to for_review", "no_changes");
    let worktree = repo.join(".worktrees/001-demo-WP01");
    worktree.write_file("a", "a");
    repo.run_hint_command(repo.expect_error("move WP01 --to for_review", "dirty_worktree"), "commit");
    assert_eq!(
        [move_to("for_review"), move_to("in_review"), move_to("for_review"), move_to("approved")],
        ["for_review", "in_review", "for_review", "approved"]
    );
    repo.expect_error("move WP01 --to done", "illegal_transition");
    assert_eq!([move_to("blocked --reason r"), move_to("approved")], ["blocked", "approved"]);
    assert_eq!(repo.run_json("accept")["order"], json!(["WP01"]));
    repo.expect_error("move WP01 --to planned", "reason_required");
    assert_eq!([move_to("planned --reason r"), move_to("done --force --reason r")], ["planned", "done"]);
    assert_eq!(read_events(&repo).iter().filter(|event| event["force"] == true).count(), 1);
    repo.run_hint_command(repo.expect_error("implement WP01", "illegal_transition"), "reopen");
    assert_eq!(repo.start_package("").read_file("a"), "a");
}

#[test]
fn submit_requires_all_subtasks_to_be_done() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.write_file(
        &format!("{MISSION_DIRECTORY}/tasks/WP01.md"),
        "---\ntitle: x\nowned_files: a\nsubtasks: [T001 One, T002, T003]\n---\n",
    );
    repo.run_json("finalize");
    let worktree = repo.start_package("");
    worktree.commit_files(&[("a", "a")]);
    worktree.expect_error("subtask done T9", "unknown_subtask");
    worktree.run_json("subtask done t1 T002");
    let error = worktree.expect_error("submit", "subtasks_open");
    let message = error["message"].as_str().unwrap();
    assert!(message.contains("T003") && !message.contains("T001") && !message.contains("T002"), "{message}");
    worktree.run_hint_command(error, "--subtasks-done");
}

#[test]
fn actor_is_resolved_from_its_sources_and_self_approval_is_flagged_or_refused() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("--tool codex --model gpt --role implementer");
    worktree.with_env("KITTY_AGENT", "env:big").run_json("note one --profile rusty");
    worktree.run_json("note two");
    repo.run_json("note three");
    repo.with_env("GIT_AUTHOR_NAME", "Author").run_json("note four");
    let actors: Vec<_> = read_events(&repo)[2..].iter().map(|event| event["actor"].clone()).collect();
    assert_eq!(actors[0], json!({"tool": "env", "model": "big", "profile": "rusty", "role": "unknown"}));
    assert_eq!([&actors[1]["role"], &actors[2]["tool"]], ["implementer", "Test"]);
    assert_eq!(actors[3]["tool"], "Author");
    worktree.commit_files(&[("a", "a")]);
    worktree.run_json("submit");
    assert_eq!(repo.run_json("approve --agent codex:gpt::reviewer")["self_approved"], true);
    repo.commit_config("review:\n  independent: true");
    worktree.commit_files(&[("a", "b")]);
    worktree.run_json("submit");
    worktree.expect_error("approve", "self_approval");
    repo.run_json("approve --agent claude");
}

#[test]
fn approve_refuses_a_commit_other_than_the_reviewed_one() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.submit_package("WP01", &[("a", "one")]);
    let token = repo.run_json("review --agent bob")["context"].take();
    worktree.commit_files(&[("a", "two")]);
    assert_eq!(repo.open_workspace(&repo.run_json("review WP01 --agent eve")).read_file("a"), "one");
    worktree.run_json("submit");
    repo.expect_error(&format!("approve --context {token}"), "stale_review");
    repo.run_hint_command(repo.expect_error("approve WP01 --agent bob", "stale_review"), "review");
    assert_eq!(repo.run_json("approve WP01 --agent bob")["commit"], worktree.get_head());
}

#[test]
fn rejection_wins_despite_clock_skew() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    let future_journal = repo.read_file(&get_journal_path(&repo)).replace("\"at\":\"20", "\"at\":\"21");
    repo.write_file(&get_journal_path(&repo), future_journal);
    repo.run_json("reject WP01 --reason 'On second thought'");
    repo.run_json("save");
    assert_eq!(repo.clone_and_init("other", "").get_lanes(), "in_progress");
}

#[test]
fn rejection_overrides_a_concurrent_approval_after_merge_rebase_or_cherry_pick() {
    let without_binaries = "PATH=$(dirname \"$(command -v git)\"):/usr/bin:/bin ";
    for (is_initialized, git_command) in [
        (true, "git merge -q --no-edit"),
        (true, "git rebase -q"),
        (true, "git cherry-pick"),
        (false, "git merge -q --no-edit"),
        (true, &format!("{without_binaries}git merge -q --no-edit")),
    ] {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.submit_package("WP01", &[("a", "a")]);
        repo.run_json("save");
        repo.run_git("clone -q . ../other");
        let other = repo.join("../other");
        if is_initialized {
            other.run_json("init");
        }
        repo.run_shell("git kitty reject WP01 --reason No && git kitty save").assert_success();
        other
            .run_shell(&format!(
                "git kitty approve WP01 && git kitty save && git fetch -q && {git_command} origin/main"
            ))
            .assert_success();
        assert_eq!(other.read_file(EVENT_LOG).lines().count(), 5, "{git_command}");
        let package = other.run_json("status")["work_packages"][0].take();
        assert_eq!(package["lane"], "in_progress", "{git_command}");
        assert_eq!(package["forked"], true, "{git_command}");
        other.run_json("note WP01 'Seen both'");
        let package = other.run_json("status")["work_packages"][0].take();
        assert_eq!(package["lane"], "in_progress", "{git_command}");
        assert_eq!(package["forked"], false, "{git_command}");
    }
}

#[test]
fn truncated_log_is_detected_and_restored_from_the_journal() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_json("save");
    let complete_log = repo.read_file(EVENT_LOG);
    let base = repo.get_head();
    repo.write_file(EVENT_LOG, complete_log.lines().next().unwrap());
    let output = repo.run_shell("git commit -qam truncate").assert_failure();
    let event_ids = collect_field(&repo.run_json("log")["events"], "event_id");
    assert_message_names(&output, &[EVENT_LOG, "3", &event_ids[1], &event_ids[2], &event_ids[3]]);
    repo.run_git("commit -q --no-verify -am truncate");
    assert_eq!(repo.get_lanes(), "approved");
    repo.expect_error(&format!("validate --base {base}"), "lost_events");
    assert_eq!(repo.run_json("save")["event_ids"].as_array().unwrap().len(), 3);
    assert_eq!(repo.read_file(EVENT_LOG), complete_log);
    repo.run_json(&format!("validate --base {base}"));
}

#[test]
fn unknown_log_lines_are_preserved_and_damaged_lines_are_quarantined() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_json("save");
    let unknown_lines = "{\"event_id\": \"x1\",  \"event_type\": \"Decided\", \"wp_id\": null}\n{\"by\": \"hand\"}\n";
    repo.commit_files(&[(
        EVENT_LOG,
        &format!("\u{feff}{}{unknown_lines}{{\"event_id\":\"torn", repo.read_file(EVENT_LOG).replace('\n', "\r\n")),
    )]);
    assert_eq!(repo.get_lanes(), "approved");
    let error = repo.expect_error("merge", "damaged_log");
    assert!(error["message"].as_str().unwrap().contains("status.events.jsonl:7:"), "{error}");
    assert!(repo.run_hint_command(error, "doctor").contains("damaged/001-demo.txt"));
    assert!(repo.read_file(".git/kitty/damaged/001-demo.txt").contains("{\"event_id\":\"torn"));
    repo.run_json("merge");
    assert!(repo.read_file(EVENT_LOG).contains(unknown_lines));
}

#[test]
fn duplicate_event_id_reduces_deterministically_and_fails_validation() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let format_event =
        |lane| format!("{{\"event_id\":\"e1\",\"wp_id\":\"WP01\",\"to_lane\":\"{lane}\",\"at\":\"2026-01-01\"}}\n");
    for log in [format_event("blocked") + &format_event("doing"), format_event("doing") + &format_event("blocked")] {
        repo.write_file(EVENT_LOG, log);
        assert_eq!(repo.get_lanes(), "blocked");
        repo.expect_error("validate", "damaged_log");
    }
}

#[test]
fn partial_journal_line_does_not_corrupt_the_next_event() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("note WP01 one");
    repo.write_file(&get_journal_path(&repo), repo.read_file(&get_journal_path(&repo)) + "{\"event_id\":\"01");
    repo.run_json("note WP01 two");
    assert_eq!(collect_field(&json!(read_events(&repo)), "reason"), ["one", "two"]);
    assert_eq!(repo.get_problem_codes(), [""; 0]);
}

#[test]
fn killed_writers_lose_no_acknowledged_event() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let acknowledged = run_concurrently(4, |writer| {
        let mut random = fastrand::Rng::with_seed(writer as u64);
        let mut acknowledged_notes = Vec::new();
        for round in 0..25 {
            let text = format!("note-{writer}-{round}");
            let mut child =
                repo.build_command("git-kitty").args(["note", "WP01", &text]).stdout(Stdio::null()).spawn().unwrap();
            if round % 5 != 0 {
                std::thread::sleep(std::time::Duration::from_micros(random.u64(..40_000)));
                child.kill().unwrap();
            }
            if child.wait().unwrap().success() {
                acknowledged_notes.push(text);
            }
        }
        acknowledged_notes
    });
    let written = collect_field(&json!(read_events(&repo)), "reason");
    assert!(acknowledged.concat().len() >= 20 && acknowledged.concat().iter().all(|text| written.contains(text)));
    assert_eq!(repo.get_problem_codes(), [""; 0]);
    assert_eq!(repo.run_json("status")["work_packages"][0]["forked"], false);
}

#[test]
fn log_follow_prints_one_event_per_line() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("note WP01 before");
    let mut follower =
        repo.build_command("git-kitty").args(["log", "--follow", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut read_next_reason =
        || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["reason"].take();
    assert_eq!(read_next_reason(), "before");
    repo.run_shell("git kitty save && git kitty note WP01 \"$(printf 'after\\033[2J')\"").assert_success();
    assert_eq!(read_next_reason(), "after\u{1b}[2J");
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert!(repo.with_env("CLICOLOR_FORCE", "1").run_kitty("log").assert_success().contains("after\u{fffd}[2J"));
}

#[test]
fn progress_is_weighted_and_derived_views_can_be_rebuilt() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.start_package("WP01");
    assert_eq!(repo.run_json("status")["progress"], 15.0);
    repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP01.md"), "---\ntitle: x\nowned_files: a\nweight: 3\n---\n");
    repo.commit_config("progress:\n  lane_weights: {doing: 0.5}");
    repo.run_json("finalize");
    assert_eq!(repo.run_json("status")["progress"], 37.5);
    repo.run_json("move WP02 --to blocked --reason r");
    let read_views = || repo.run_shell("cat .kittify/derived/001-demo/*.json").assert_success();
    let before = read_views();
    assert!(before.contains("\"progress\":37.5") && before.contains("\"blocked\":[\"WP02\"]"), "{before}");
    repo.write_file(".kittify/derived/001-demo/status.json", "nonsense");
    repo.run_shell("rm -r .git/kitty/cache").assert_success();
    assert_eq!(repo.get_lanes(), "in_progress blocked");
    assert_eq!(repo.run_json("materialize --if-stale")["written"].as_array().unwrap().len(), 1);
    assert_eq!(repo.run_json("materialize")["written"].as_array().unwrap().len(), 3);
    assert_eq!(read_views(), before);
}

#[test]
fn abandon_cancels_a_mission_and_undo_restores_it() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
    let clean = repo.approve_package("WP01", &[("a", "a")]);
    let started = repo.run_json("implement WP02");
    let dirty = repo.open_workspace(&started);
    dirty.write_file("b", "unsaved");
    repo.run_json("specify 'only a spec'");
    let abandoned = repo.run_json("abandon --reason 'Not needed' --mission 1");
    assert!(!clean.has_path(""));
    assert_eq!(dirty.read_file("b"), "unsaved");
    assert_eq!(abandoned["kept"].as_array().unwrap().len(), 1);
    assert_eq!(repo.run_git("branch --list 'kitty/*'").lines().count(), 2);
    repo.expect_error(&format!("submit --context {}", started["context"]), "abandoned");
    assert_eq!(repo.run_json("abandon --reason 'Nor this'")["mission"]["slug"], "002-only-a-spec");
    assert_eq!(repo.run_json("next")["action"], "specify");

    repo.run_shell(abandoned["next"].as_str().unwrap()).assert_success();
    assert_eq!(repo.get_lanes(), "approved in_progress planned");
    assert_eq!(repo.start_package("WP02").read_file("b"), "unsaved");
    repo.expect_error(&format!("submit --context {}", started["context"]), "context_void");
    assert_eq!(repo.run_json("merge --ready")["landed"], json!(["WP01"]));
}

#[test]
fn three_clones_converge_after_random_operations() {
    let files = generate_file_names(3);
    let origin = TestRepo::with_mission(&plan_package_per_file(&files));
    let clones = ["a", "b", "c"].map(|name| origin.clone_and_init(name, "").with_env("KITTY_AGENT", name));
    let pull = |destination: &TestRepo, source_index: usize| {
        clones[source_index].run_json("save");
        destination
            .run_shell(&format!(
                "git kitty save && git pull -q --no-rebase --no-edit ../{} main",
                ["a", "b", "c"][source_index]
            ))
            .assert_success();
    };
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..70 {
        let clone = &clones[random.usize(..3)];
        let number = random.usize(1..=3);
        if round % 6 == 5 {
            pull(clone, random.usize(..3));
            continue;
        }
        let submit_script = format!(
            "git kitty implement WP{number} && cd .worktrees/*-WP0{number} && echo {round} >> f{number} && git add -A && git commit -qm work && git kitty submit"
        );
        let fallback_commands = [
            "approve",
            "approve",
            "reject --reason r",
            "review",
            "move --to blocked --reason r",
            "move --to planned --reason r",
        ];
        let fallback_script = format!("git kitty {} WP{number}", random.choice(fallback_commands).unwrap());
        // Most transitions are illegal in a package's current lane, so exit code 1 is expected.
        let output = clone.run_shell(&format!("({submit_script}) || {fallback_script}"));
        assert!(output.exit_code <= 1 && !output.stderr.contains("internal error"), "{output:?}");
    }
    let written: Vec<_> =
        clones.iter().flat_map(|clone| collect_field(&json!(read_events(clone)), "event_id")).collect();
    for (destination, source_index) in [(0, 1), (0, 2), (1, 0), (2, 0)] {
        pull(&clones[destination], source_index);
    }
    for clone in &clones {
        assert_eq!(clone.run_json("status")["work_packages"], clones[0].run_json("status")["work_packages"]);
        assert!(written.len() > 60 && written.iter().all(|id| clone.read_file(EVENT_LOG).contains(id)));
    }
}

#[test]
fn rework_keeps_the_holder_and_warns_about_an_unchanged_commit() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.submit_package("WP01 --agent carol", &[("a", "one\n")]);
    let next = repo.run_json("reject WP01 --agent rita --reason Wrong")["next"].take();
    assert_eq!(repo.run_json("next")["command"], next);
    repo.run_shell(next.as_str().unwrap()).assert_success();
    assert_eq!(repo.run_json("status")["work_packages"][0]["holder"], "carol");
    assert_eq!(worktree.run_json("submit")["warnings"][0]["code"], "no_changes");
    assert_eq!(repo.run_json("review --agent rita")["warnings"][0]["code"], "no_changes");
}
