//! The output for each error code, whether it is reported as an error, a warning or a problem of the board.

use serde_json::json;

use super::transcript::{Format, assert_transcripts};
use crate::{
    sandbox::TestRepo,
    steps::{EVENT_LOG, MISSION_DIRECTORY},
};

#[test]
fn project_errors() {
    assert_transcripts("errors_project", |transcript| {
        let repo = TestRepo::empty();
        transcript.record_code(&repo, "usage", "stauts");
        transcript.record_code(&repo, "usage", "reopen WP01");
        transcript.record_code(&repo, "not_a_repository", "status");
        repo.run_git("init -q");
        transcript.record_code(&repo, "no_commits", "init");
        repo.commit_files(&[("README.md", "hello\n")]);
        transcript.record_code(&repo, "not_initialized", "status");
        transcript.record_code(&repo, "invalid_name", "init --agents claud");
        transcript.record_code(&repo, "invalid_setting", "init --remote nowhere");

        // `git kitty` would put git's own directory first on PATH, so these run `git-kitty` directly.
        let json_flag = if transcript.format == Format::Json { " --json" } else { "" };
        repo.write_executable("../old/git", "#!/bin/sh\necho git version 2.38.1\n");
        transcript.record_shell_code(&repo, "git_too_old", &format!("PATH=~/old:$PATH git-kitty init{json_flag}"));
        let failing_git = "#!/bin/sh\n[ \"$1\" = version ] && echo git version 2.39.0 && exit\n\
            echo 'fatal: simulated failure' >&2\nexit 128\n";
        repo.write_executable("../failing/git", failing_git);
        transcript.record_shell_code(&repo, "git", &format!("PATH=~/failing:$PATH git-kitty init{json_flag}"));
        let demo = format!("PATH=~/failing:$PATH git-kitty demo ../demo{json_flag}");
        transcript.record_shell_code(&repo, "internal", &demo);

        repo.run_json("init");
        transcript.record_code(&repo, "no_mission", "implement");
        transcript.record_code(&repo, "unsafe_path", "dashboard --export kitty-specs");
        transcript.record_code(&repo, "io", "man README.md");
        repo.run_shell("rm .git/hooks/pre-commit").assert_success();
        transcript.record_code(&repo, "not_wired", "doctor");

        let metadata = repo.read_file(".kittify/metadata.yaml");
        for (code, version) in [("migration_required", "schema_version: 2"), ("tool_outdated", "schema_version: 4")] {
            repo.write_file(".kittify/metadata.yaml", metadata.replace("schema_version: 3", version));
            transcript.record_code(&repo, code, "status");
        }
    });
}

#[test]
fn planning_errors() {
    assert_transcripts("errors_planning", |transcript| {
        let repo = TestRepo::new();
        repo.run_shell("git kitty init && git kitty specify demo").assert_success();
        transcript.record_code(&repo, "not_finalized", "implement");
        transcript.record_code(&repo, "unknown_branch", "specify other --target missing");
        for (code, packages) in [
            ("invalid_pattern", [("../outside", ""), ("b", "")]),
            ("dependency_cycle", [("a", "WP02"), ("b", "WP01")]),
            ("unknown_dependency", [("a", "WP09"), ("b", "")]),
            ("ownership_overlap", [("'src/**'", ""), ("'**/*.rs'", "")]),
        ] {
            repo.write_packages(&packages);
            transcript.record_code(&repo, code, "finalize");
        }
        let package_path = format!("{MISSION_DIRECTORY}/tasks/WP02.md");
        repo.write_file(&package_path, "---\ndependancies: [WP01]\nlane: done\nowned_files: b\n---\n");
        transcript.record_code(&repo, "invalid_plan", "finalize");
        for frontmatter in ["owned_files: [.git/hooks, x]\nauthoritative_surface: y", "owned_files:\n- **/*.md"] {
            repo.write_file(&package_path, format!("---\ntitle: Part 2\n{frontmatter}\n---\n"));
            transcript.record(&repo, "finalize");
        }
        repo.write_file(&package_path, format!("---\ntitle: Large\nnotes: {}\n---\n", "x".repeat(1 << 20)));
        transcript.record_code(&repo, "limit_exceeded", "finalize");

        repo.write_packages(&[("a", ""), ("b", "")]);
        repo.install_hook("commit-msg", "echo 'commits are disabled' >&2; exit 1");
        transcript.record_code(&repo, "commit_refused", "finalize");
        repo.install_hook("commit-msg", "exit 0");
        repo.write_file(&format!("{MISSION_DIRECTORY}/spec.md"), "- FR-001: a\n- FR-002: b\n");
        repo.write_file(&package_path, "---\ntitle: Part 2\nowned_files: b\nrequirement_refs: FR-001\n---\n");
        transcript.record_code(&repo, "uncovered_requirement", "finalize");

        let worktree = repo.start_package("WP02");
        transcript.record_code(&worktree, "off_target", "finalize");
        repo.write_file(&package_path, repo.read_file(&package_path) + "More work.\n");
        repo.run_json("finalize");
        transcript.record_code(&worktree, "package_rewritten", "note Started");

        transcript.record_code(&repo, "unknown_mission", "status --mission missing");
        transcript.record_code(&repo, "unknown_package", "diff WP07");
        transcript.record_code(&repo, "unknown_context", "status --context ctx-missing");
        repo.start_package("WP01");
        transcript.record_code(&repo, "ambiguous_package", "submit");
        repo.run_json("specify other");
        transcript.record_code(&repo, "ambiguous_mission", "implement");
        repo.run_json("abandon --mission 1 --reason Unnecessary");
        transcript.record_code(&repo, "abandoned", "implement --mission 1");
        repo.write_file("kitty-specs/002-other/meta.json", "{ invalid");
        transcript.record_code(&repo, "invalid_file", "status --mission 2");
    });
}

#[test]
fn package_errors() {
    assert_transcripts("errors_package", |transcript| {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
        let package = "---\ntitle: Part 1\nowned_files: [a]\nsubtasks: [T001 Write]\n---\n";
        repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP01.md"), package);
        repo.run_json("finalize");
        transcript.record_code(&repo, "illegal_transition", "move WP01 --to approved");
        transcript.record_code(&repo, "reason_required", "move WP01 --to blocked");
        transcript.record_code(&repo, "dependencies_not_ready", "implement WP02");
        repo.run_json("move WP01 --to claimed --agent ann");
        transcript.record_code(&repo, "no_workspace", "move WP01 --to in_progress --agent ann");
        repo.run_json("move WP01 --to planned --agent ann");
        repo.run_git("config kitty.setup false");
        transcript.record_code(&repo, "setup_failed", "implement WP01 --agent ann");
        repo.run_git("config --unset kitty.setup");
        transcript.record_code(&repo, "already_claimed", "implement WP01 --agent bob");
        transcript.record_code(&repo, "nothing_ready", "implement --agent bob");
        transcript.record_code(&repo, "timeout", "next --wait --timeout 0 --agent bob");

        let worktree = repo.join(".worktrees/001-demo-WP01");
        let token = worktree.run_json("context show")["token"].take();
        repo.start_package("WP01 --agent bob --takeover --reason Unresponsive");
        transcript.record_code(&repo, "context_void", &format!("submit --context {token}"));
        transcript.record_code(&worktree, "no_changes", "submit");
        transcript.record_code(&worktree, "unknown_subtask", "subtask done T9");
        transcript.record_code(&worktree, "forbidden_change", "own .kittify/config.yaml --reason Required");
        worktree.write_file("a", "one\n");
        transcript.record_code(&worktree, "dirty_worktree", "submit");
        worktree.commit_files(&[]);
        transcript.record_code(&worktree, "subtasks_open", "submit");
        worktree.run_json("subtask done T001");

        worktree.run_shell("touch b unowned && echo '#' >> .kittify/config.yaml && git add -A").assert_success();
        transcript.record(&worktree, "hook pre-commit");
        worktree.run_git("restore -SW .kittify/config.yaml");
        worktree.run_git("commit -q --no-verify -m unowned");
        transcript.record_code(&worktree, "ownership_violation", "submit");
        worktree.run_shell("git reset -q --hard HEAD~ && git kitty submit").assert_success();

        repo.run_json("review --agent eve");
        worktree.commit_files(&[("a", "two\n")]);
        worktree.run_json("submit");
        transcript.record_code(&repo, "stale_review", "approve WP01 --agent eve");
        repo.commit_config("review:\n  independent: true\nclaims:\n  stale_after: 0s");
        transcript.record_code(&repo, "self_approval", "approve WP01 --agent bob");

        repo.run_json("approve WP01 --agent joe");
        let dependent = repo.start_package("WP02 --agent ann");
        transcript.record_code(&repo, "stale_claim", "status");
        dependent.commit_files(&[("b", "b\n")]);
        dependent.run_shell("git kitty submit && git kitty approve --agent joe").assert_success();
        worktree.commit_files(&[("a", "three\n")]);
        worktree.run_shell("git kitty submit && git kitty approve --agent joe").assert_success();
        transcript.record_code(&repo, "dependency_changed", "status");
        repo.run_json("move WP01 --to canceled --reason Unnecessary");
        transcript.record_code(&repo, "dependency_canceled", "merge");
    });
}

#[test]
fn lost_landing_error() {
    assert_transcripts("errors_lost_landing", |transcript| {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.approve_package("WP01", &[("a", "a\n")]);
        repo.run_shell("git kitty merge --strategy squash && git rebase -q --onto HEAD~2 HEAD~").assert_success();
        transcript.record_code(&repo, "landing_lost", "doctor");
    });
}

#[test]
fn merge_errors() {
    assert_transcripts("errors_merge", |transcript| {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
        transcript.record_code(&repo, "not_approved", "merge");
        transcript.record_code(&repo, "no_merge_in_progress", "merge --resume");
        let worktree = repo.approve_package("WP01", &[("a", "package\n")]);
        repo.write_file("a", "untracked\n");
        transcript.record_code(&repo, "not_acceptable", "accept");
        transcript.record_code(&repo, "checkout_in_the_way", "merge --ready");
        repo.run_shell("rm a").assert_success();
        transcript.record_code(&repo, "push_failed", "merge --ready --push");
        transcript.record_code(&repo, "verify_failed", "merge --ready --verify 'echo 1 test failed; false'");
        repo.run_json("merge --abort");

        repo.commit_files(&[("a", "target\n")]);
        let workspace = repo.open_workspace(&repo.run_kitty("merge --ready --json").parse_json(3));
        transcript.record_code(&repo, "merge_in_progress", "merge --ready");
        transcript.record_code(&repo, "conflict", "merge --resume");
        workspace.write_file("a", "both\n");
        repo.run_json("merge --resume");
        assert!(!worktree.path.exists());

        let worktree = repo.approve_package("WP02", &[("b", "b\n")]);
        worktree.run_git("commit -q --amend -m reworded");
        transcript.record_code(&repo, "unreviewed_commits", "merge --keep");
        repo.run_json("reopen WP02 --reason Incomplete");
        worktree.write_file("b", "more\n");
        repo.run_json("implement WP02");
        worktree.commit_files(&[]);
        transcript.record_code(&worktree, "stale_base", "submit");
    });
}

#[test]
fn event_log_errors() {
    assert_transcripts("errors_event_log", |transcript| {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
        repo.approve_package("WP01", &[("a", "a\n")]);
        repo.run_json("save");
        let other = repo.clone_and_init("other", "");
        other.run_shell("git kitty reject WP01 --agent bob --reason Incorrect && git kitty save").assert_success();
        repo.run_shell("git kitty merge --ready && git pull -q --no-rebase --no-edit ../other main").assert_success();
        transcript.record_code(&repo, "overridden", "status");

        let log = repo.read_file(EVENT_LOG);
        let event = json!({"event_id": "imported", "parents": [], "wp_id": "WP02", "to_lane": "for_review"});
        repo.write_file(EVENT_LOG, format!("{log}{event}\n"));
        transcript.record_code(&repo, "missing_commit", "approve WP02");
        repo.write_file(EVENT_LOG, format!("{log}{{\"event_id\":\"truncated\n"));
        transcript.record_code(&repo, "damaged_log", "validate");
        repo.write_file(EVENT_LOG, log.lines().next().unwrap());
        repo.run_git("add -u");
        transcript.record(&repo, "hook pre-commit");
        repo.run_git("commit -q --no-verify -m truncate");
        transcript.record_code(&repo, "lost_events", "validate --base HEAD~");
    });
}

#[test]
fn remote_errors() {
    assert_transcripts("errors_remote", |transcript| {
        let origin = TestRepo::with_mission(&[("a", "")]);
        origin.run_git("clone -q --bare . ../remote");
        let remote = origin.join(origin.path.with_file_name("remote"));
        let first = remote.clone_and_init("first", "--remote origin").with_env("KITTY_AGENT", "ann");
        let second = remote.clone_and_init("second", "--remote origin").with_env("KITTY_AGENT", "bob");

        first.run_shell("mv ../remote ../offline").assert_success();
        transcript.record_code(&first, "remote_unreachable", "implement");
        first.run_shell("mv ../offline ../remote").assert_success();
        remote.write_executable("hooks/update", "#!/bin/sh\nexit 1\n");
        transcript.record_code(&first, "remote_refused", "implement");
        remote.run_shell("rm hooks/update").assert_success();

        let worktree = first.start_package("--offline");
        second.approve_package("WP01", &[("a", "a\n")]);
        first.run_json("sync");
        transcript.record_code(&worktree, "claim_lost", "submit");
        remote.run_git("update-ref $(git for-each-ref --format='%(refname)' refs/kitty) main");
        transcript.record_code(&second, "remote_damaged", "sync");

        first.commit_files(&[("upstream", "text\n")]);
        first.run_git("push -q");
        second.commit_files(&[("local", "text\n")]);
        transcript.record_code(&second, "target_moved", "merge --push");
        second.run_json("merge");
        transcript.record_code(&first, "not_pulled", "merge");
        transcript.record_code(&first, "not_published", "quick Fix --own b");
    });
}

#[test]
fn governance_errors() {
    assert_transcripts("errors_governance", |transcript| {
        let repo = TestRepo::new();
        repo.run_json("init");
        transcript.record_code(&repo, "unknown_doctrine", "charter activate directive honest-cheks");
        transcript.record_code(&repo, "router_no_match", "dispatch hello");
        for id in ["css", "sql"] {
            let profile = format!("profile-id: {id}\nname: {id}\nrole: implementer\n");
            repo.write_file(&format!(".kittify/doctrine/{id}.agent.yaml"), profile);
        }
        transcript.record_code(&repo, "router_ambiguous", "dispatch 'fix the bug'");
        repo.run_json("charter deactivate directive honest-checks");
        transcript.record_code(&repo, "not_activated", "charter context --include directive:honest-checks");
        repo.write_file(".kittify/doctrine/orphan.agent.yaml", "profile-id: orphan\nspecializes_from: missing\n");
        transcript.record_code(&repo, "invalid_doctrine", "profile show orphan");
        repo.run_json("charter deactivate profile reviewer");
        transcript.record_code(&repo, "profile_not_activated", "profile show reviewer");

        for (name, content) in [
            ("a.directive.yaml", "id: a\ntitle: A\nintent: Text.\nreferences: [styleguide:missing]"),
            ("b.directive.yaml", "id: a\ntitle: Duplicate\nintent: Text."),
            ("c.agent.yaml", "profile-id: c\nname: C\nspecializes_from: d"),
            ("d.agent.yaml", "profile-id: d\nspecializes_from: c"),
            ("e.directive.yaml", "id: e\ntitle: E\nintent: Text.\nenforcement: maybe"),
            ("f.directive.yaml", "id: f\ntitle: F"),
            ("g.yaml", "id: g"),
            ("h.tactic.yaml", "id: h\nname: H\naction: review"),
        ] {
            repo.write_file(&format!(".kittify/doctrine/{name}"), content);
        }
        transcript.record_code(&repo, "invalid_doctrine", "validate");
    });
}
