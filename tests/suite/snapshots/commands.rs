//! The output of every command when it succeeds or pauses.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

use super::transcript::{Format, Transcript, assert_transcripts, extract_token};
use crate::{
    sandbox::{CommandOutput, TestRepo},
    steps::MISSION_DIRECTORY,
    supervisor::{IMPLEMENTER, RUN, create_mission},
};

#[test]
fn planning_commands() {
    assert_transcripts("planning", |transcript| {
        let repo = TestRepo::new();
        for args in ["init --setup true --verify true", "init", "next", "specify demo", "next"] {
            transcript.record(&repo, args);
        }
        repo.write_file(&format!("{MISSION_DIRECTORY}/spec.md"), "# Demo\n\nGreet people.\n");
        for args in ["next", "status", "plan", "next"] {
            transcript.record(&repo, args);
        }
        repo.write_file(&format!("{MISSION_DIRECTORY}/plan.md"), "# Demo\n\nOne script.\n");
        for args in ["next", "tasks", "next"] {
            transcript.record(&repo, args);
        }
        repo.write_packages(&[("a", ""), ("b", "WP01")]);
        for args in [
            "next",
            "finalize",
            "finalize",
            "validate",
            "materialize",
            "materialize --if-stale",
            "quick 'Fix a typo' --own README.md --agent ann",
            "next",
            "status --all",
            "abandon --mission 2 --reason Unnecessary",
            "status --all --full",
            "abandon --mission 2 --undo",
        ] {
            transcript.record(&repo, args);
        }
        repo.run_git("branch release");
        transcript.record(&repo, "retarget release --mission 1");
    });
}

#[test]
fn package_commands() {
    assert_transcripts("package", |transcript| {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
        let package = "---\ntitle: Greeting\nowned_files: [a]\nsubtasks: [T001 Write, T002 Test]\n---\nGreet.\n";
        repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP01.md"), package);
        repo.run_json("finalize");
        transcript.record(&repo, "next");
        let token = extract_token(&transcript.record(&repo, "implement --agent ann"));
        transcript.record(&repo, &format!("context show {token}"));
        transcript.record(&repo, "context resolve --wp WP02");
        transcript.record(&repo, "next --agent bob");

        let worktree = repo.join(".worktrees/001-demo-WP01");
        for args in [
            "next",
            "subtask done T001",
            "note 'Uses UTF-8'",
            "own c d --reason 'Shared helper'",
            "own --release d",
            "owner a b c d Cargo.lock",
            "refresh",
        ] {
            transcript.record(&worktree, args);
        }
        worktree.commit_files(&[("a", "hello\n")]);
        repo.commit_files(&[("unrelated", "text\n")]);
        for args in ["refresh", "diff", "diff --stat", "diff --name-only", "next", "submit --subtasks-done"] {
            transcript.record(&worktree, args);
        }
        for args in ["next --agent bob", "review --agent bob", "reject --agent bob --reason 'Add a name'", "status"] {
            transcript.record(&repo, args);
        }
        transcript.record(&worktree, "implement");
        worktree.commit_files(&[("a", "hello, name\n")]);
        worktree.run_json("submit");
        for args in [
            "diff WP01 --since-rejection",
            "approve --agent eve --reason Correct",
            "move WP02 --to blocked --reason 'No API key'",
            "status",
            "status --format markdown",
            "move WP02 --to canceled --reason Unnecessary",
            "reopen WP02 --reason Required",
            "log",
            "log WP02",
            "save",
            "save",
        ] {
            transcript.record(&repo, args);
        }
    });
}

#[test]
fn check_commands() {
    assert_transcripts("check", |transcript| {
        let repo = TestRepo::with_mission(&[("a", "")]);
        repo.commit_config("checks:\n  required: true");
        repo.run_git("config kitty.verify 'cat a; grep -q good a'");
        let worktree = repo.submit_package("WP01", &[("a", "bad\n")]);
        transcript.record_code(&repo, "check_required", "approve");
        for args in ["check", "status", "review --agent bob"] {
            transcript.record(&repo, args);
        }
        worktree.commit_files(&[("a", "good\n")]);
        worktree.run_json("submit");
        transcript.record(&repo, "check");
        repo.run_json("approve");
        transcript.record(&repo, "check --merged");
        transcript.record(&repo, "approve --undo");

        let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
        repo.approve_package("WP01", &[("a", "a\n")]);
        repo.approve_package("WP02", &[("b", "b\n")]);
        transcript.record(&repo, "merge --ready --verify '! test -e a -a -e b'");
        let worktree = repo.start_package("WP03");
        repo.commit_files(&[("b", "target\n"), ("c", "target\n")]);
        transcript.record_code(&worktree, "target_changed", "status");
    });
}

#[test]
fn merge_commands() {
    assert_transcripts("merge", |transcript| {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "")]);
        repo.approve_package("WP01", &[("a", "a\n")]);
        for args in ["accept --ready", "merge --ready --dry-run", "merge --ready --verify true"] {
            transcript.record(&repo, args);
        }
        repo.approve_package("WP02", &[("b", "b\n")]);
        repo.run_shell("git merge -q --squash kitty/001-demo/WP02 && git commit -qm squash").assert_success();
        transcript.record(&repo, "merge --reconcile");

        let worktree = repo.approve_package("WP03", &[("c", "package\n")]);
        repo.commit_files(&[("c", "target\n")]);
        for args in ["next", "accept", "merge --dry-run", "merge", "merge --abort"] {
            transcript.record(&repo, args);
        }
        let workspace = repo.open_workspace(&repo.run_kitty("merge --strategy squash --json").parse_json(3));
        transcript.record(&repo, "next");
        workspace.write_file("c", "both\n");
        worktree.write_file("untracked", "text\n");
        for args in [
            "merge --resume",
            "merge",
            "status",
            "next",
            "undo --dry-run",
            "undo",
            "merge --dry-run",
            "merge --drop-resolution c",
        ] {
            transcript.record(&repo, args);
        }

        let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "WP01, WP02")]);
        repo.approve_package("WP01", &[("go.sum", "one\n")]);
        let worktree = repo.approve_package("WP02", &[("go.sum", "two\n")]);
        transcript.record(&repo, "implement WP03");
        repo.commit_files(&[("go.sum", "target\n")]);
        transcript.record(&worktree, "refresh");
    });
}

#[test]
fn remote_commands() {
    assert_transcripts("remote", |transcript| {
        let origin = TestRepo::with_mission(&[("a", "")]);
        origin.run_git("clone -q --bare . ../remote");
        let remote = origin.join(origin.path.with_file_name("remote"));
        let first = remote.clone_and_init("first", "");
        let second = remote.clone_and_init("second", "--remote origin");
        first.approve_package("WP01", &[("a", "a\n")]);
        transcript.record(&first, "sync");
        transcript.record(&first, "init --remote origin");
        for args in ["sync", "status --fetch", "merge --push"] {
            transcript.record(&second, args);
        }
    });
}

#[test]
fn agent_commands() {
    assert_transcripts("agents", |transcript| {
        let repo = TestRepo::new();
        for args in ["init --agents claude", "agent add gemini", "agent list", "agent remove gemini", "session-start"] {
            transcript.record(&repo, args);
        }
        let repo = repo.plan_mission(&[("a", ""), ("b", "")]);
        transcript.record(&repo, "agent shim next --agent claude --raw-args 001");
        let worktree = repo.start_package("WP01 --agent claude");
        transcript.record(&worktree, "session-start");
        transcript.record(&worktree, "session-start --agent claude");
        for (args, path) in [
            ("agent guard", "a"),
            ("agent guard", "b"),
            ("agent guard --agent claude", "b"),
            ("agent guard --agent gemini", "../../a"),
        ] {
            let tool_call =
                format!(r#"{{"cwd": "{}", "tool_input": {{"file_path": "{path}"}}}}"#, worktree.path.display());
            transcript.record_shell(&worktree, &format!("echo '{tool_call}' | {}", transcript.format_command(args)));
        }
        transcript.record(&repo, "uninstall");
    });
}

#[test]
fn governance_commands() {
    assert_transcripts("governance", |transcript| {
        let repo = TestRepo::new();
        repo.run_json("init");
        for args in [
            "charter interview --defaults",
            "charter generate",
            "charter context --action implement",
            "charter context --include directive:honest-checks",
            "charter list",
            "profile list",
            "profile show reviewer",
            "dispatch 'Fix the typo in README.md'",
            "ask reviewer 'Check WP01'",
            "charter deactivate profile --all",
            "profile list",
            "charter activate profile reviewer",
            "charter activate profile reviewer",
            "charter list profile",
            "profile list --all",
        ] {
            transcript.record(&repo, args);
        }
        repo.write_file(".kittify/charter/charter.md", "# Custom charter\n");
        transcript.record(&repo, "charter generate");
    });
}

/// Records what `git kitty dashboard` prints before it serves its first request, and then kills it.
fn record_dashboard_startup(transcript: &mut Transcript, repo: &TestRepo) {
    let mut command = repo.build_command("git-kitty-dashboard");
    if transcript.format == Format::Json {
        command.arg("--json");
    }
    let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut reader = BufReader::new(server.stdout.take().unwrap());
    let mut stdout = String::new();
    while !stdout.contains("http://") {
        assert_ne!(reader.read_line(&mut stdout).unwrap(), 0, "no URL in {stdout:?}");
    }

    // A response proves that the startup message is complete.
    let (_, url) = stdout.split_once("http://").unwrap();
    let (address, _) = url.split_once('/').unwrap();
    let mut connection = TcpStream::connect(address).unwrap();
    connection.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    connection.read_exact(&mut [0]).unwrap();

    server.kill().unwrap();
    let exit_code = server.wait().unwrap().code().unwrap_or(-1);
    reader.read_to_string(&mut stdout).unwrap();
    let script = transcript.format_command("dashboard");
    transcript.append_output(repo, &script, &CommandOutput { exit_code, stdout, stderr: String::new() });
}

#[test]
fn maintenance_commands() {
    assert_transcripts("maintenance", |transcript| {
        let repo = TestRepo::with_mission(&[("a", "")]);
        transcript.record(&repo, "doctor");
        repo.run_shell("rm .git/hooks/pre-commit").assert_success();
        for args in ["doctor --fix", "upgrade", "dashboard --export ../board.html", "man ../manual"] {
            transcript.record(&repo, args);
        }
        for args in ["pool warm 1", "pool list", "gc --now --dry-run", "gc --now"] {
            transcript.record(&repo, args);
        }

        record_dashboard_startup(transcript, &repo);

        let legacy = TestRepo::new();
        let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/lane-directories");
        legacy.run_shell(&format!("cp -R '{fixture}/.' .")).assert_success();
        legacy.commit_files(&[]);
        transcript.record(&legacy, "upgrade --dry-run");
        transcript.record(&legacy, "upgrade");
    });
}

#[test]
fn supervisor_commands() {
    assert_transcripts("run", |transcript| {
        let repo = create_mission(&[""]);
        transcript.record_code(&repo, "no_runner", "run");
        transcript.record_code(&repo, "unknown_cost", &format!("{RUN} --max-cost 5 --dry-run"));
        let nested_run = transcript.format_command(RUN);
        repo.define_runner(
            "coder",
            &format!("{nested_run} >~/role; env -u KITTY_CONTEXT -u KITTY_ROLE {nested_run} >~/lock"),
        );
        transcript.record(&repo, &format!("{RUN} --max-attempts 1"));
        if transcript.format == Format::Json {
            transcript.record_shell_code(&repo, "wrong_role", "cat ~/role");
            transcript.record_shell_code(&repo, "already_running", "cat ~/lock");
        }
        transcript.record(&repo, "run logs");
        repo.run_json("move WP01 --to in_progress");
        repo.define_runner("coder", IMPLEMENTER);
        for args in [RUN, "run stop"] {
            transcript.record(&repo, args);
        }
    });
}

#[test]
fn help_commands() {
    assert_transcripts("help", |transcript| {
        let directory = TestRepo::empty();
        for args in ["", "help", "completions bash", "completions zsh", "completions fish"] {
            transcript.record(&directory, args);
        }
    });
}

#[test]
fn demo_command() {
    assert_transcripts("demo", |transcript| {
        let directory = TestRepo::empty();
        let script = transcript.format_command("demo .");
        let mut output = directory.run_shell(&script);
        // The supervisor's jobs run in parallel, so the order of their events varies.
        let events = regex::Regex::new(r"( *\d\d:\d\d:\d\d WP[^\n\\]*(\n|\\n))+").unwrap();
        output.stdout = events.replace_all(&output.stdout, "[EVENTS]$2").into_owned();
        transcript.append_output(&directory, &script, &output);
    });
}
