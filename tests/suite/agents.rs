//! The files that are generated for coding agents, and the commands that those files call.

use serde_json::{Value, json};

use crate::{
    sandbox::{CommandOutput, TestRepo},
    steps::{assert_message_names, collect_strings},
};

pub const ALL_AGENTS: &str =
    "claude,codex,gemini,qwen,auggie,letta,cursor,copilot,windsurf,antigravity,kiro,q,vibe,opencode,pi,kilocode,roo";
const OPENING_MARKER: &str = "<!-- git-kitty:orientation -->";
const SETTINGS: &str = ".claude/settings.json";
const MANIFEST: &str = ".kittify/agent-files.json";

fn join_warning_messages(report: &Value) -> String {
    report["warnings"].as_array().unwrap().iter().map(|warning| warning["message"].to_string()).collect()
}

#[test]
fn init_generates_files_only_for_named_or_detected_agents() {
    let repo = TestRepo::new();
    repo.expect_error("init --agents claud", "invalid_name");
    assert_eq!(repo.run_git("status --porcelain"), "");
    let report = repo.run_json("init --agents claude");
    assert!(repo.run_git("status --porcelain -uall").lines().count() <= 20);
    assert_eq!(repo.run_shell("ls -A").assert_success(), ".claude\n.git\n.kittify\nREADME.md\nkitty-specs");
    repo.run_shell(report["commit"].as_str().unwrap()).assert_success();
    assert_eq!(repo.run_git("status --porcelain"), "");

    let detected = TestRepo::new();
    detected.commit_files(&[
        ("GEMINI.md", "mine\n"),
        (".cursor/rules/a.mdc", "mine\n"),
        (".github/workflows/ci.yml", ""),
    ]);
    assert_eq!(detected.run_json("init")["agents"], json!(["gemini", "cursor"]));
    detected.write_file(".claude/settings.local.json", "{}");
    assert_eq!(detected.run_json("init")["written"], json!([]));

    let unconfigured = TestRepo::new();
    let report = unconfigured.run_json("init");
    let mut written = collect_strings(&report["written"]);
    written.retain(|path| !path.contains("kitt"));
    assert_eq!(written, ["AGENTS.md"]);
}

#[test]
fn init_generates_valid_files_for_every_harness_and_uninstall_removes_them() {
    let repo = TestRepo::new();
    let settings = "{\r\n\t// mine\r\n\t\"model\": \"x\",\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"mine\"}]}\r\n\t\t]\r\n\t}\r\n}";
    repo.commit_files(&[
        ("AGENTS.md", "\u{feff}# Mine\r\nno last line end"),
        ("GEMINI.md", "mine\n\n"),
        (".gemini/settings.json", settings),
        (".vibe/hooks.toml", "[[hooks]]\nname = \"mine\"\n"),
    ]);
    repo.run_shell("echo mine >.git/hooks/pre-push; echo '*.x -diff' >.git/info/attributes; cp -r .git ../before")
        .assert_success();
    let report = repo.run_json(&format!("init --agents {ALL_AGENTS}"));
    assert_eq!(join_warning_messages(&report), "");
    for path in &collect_strings(&report["written"]) {
        let text = repo.read_file(path);
        match path.rsplit('.').next().unwrap() {
            "toml" => drop(text.parse::<toml::Table>().unwrap()),
            "json" => drop(serde_json::from_str::<Value>(&text.replace("// mine", "")).unwrap()),
            _ if path.ends_with("SKILL.md") => {
                assert!(text.contains(&format!("name: {}\n", path.split('/').nth(2).unwrap())))
            }
            _ => {}
        }
    }
    for path in ["AGENTS.md", ".gemini/settings.json"] {
        assert_eq!(repo.read_file(path).matches('\n').count(), repo.read_file(path).matches("\r\n").count(), "{path}");
    }
    assert!(repo.read_file(".claude/CLAUDE.md").contains("@../AGENTS.md"));
    for path in [".cursor/hooks.json", ".github/hooks/git-kitty.json"] {
        assert!(repo.read_file(path).contains("agent guard"), "{path}");
    }
    assert_eq!(repo.run_json(&format!("init --agents {ALL_AGENTS}"))["written"], json!([]));

    repo.run_json("uninstall");
    assert_eq!(repo.run_git("status --porcelain"), "?? .kittify/\n?? kitty-specs/");
    repo.run_shell("for path in hooks info config; do diff -r .git/$path ../before/$path || exit; done")
        .assert_success();
    assert!(!repo.has_path(".claude") && !repo.has_path(".git/hooks.user"));
    assert_eq!(repo.run_json("init")["agents"].as_array().unwrap().len(), 17);
}

#[test]
fn init_updates_generated_files_but_keeps_edits_and_deletions() {
    let repo = TestRepo::new();
    repo.run_json("init --agents claude");
    let [stale, edited, deleted] = ["plan", "review", "merge"].map(|step| format!(".claude/commands/kitty-{step}.md"));
    let current = repo.read_file(&stale);
    // Simulates the manifest of an earlier version.
    let mut manifest: Value = serde_json::from_str(&repo.read_file(MANIFEST)).unwrap();
    for path in [&stale, &edited] {
        manifest["files"][path]["hash"] = json!(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(b"earlier\n")));
    }
    manifest["files"]["README.md"] =
        json!({"share": "whole", "hash": format!("{:016x}", xxhash_rust::xxh3::xxh3_64(b"hello\n"))});
    repo.write_file(MANIFEST, manifest.to_string());
    repo.write_file(&stale, "earlier\r\n");
    repo.write_file(&edited, "my own\n");
    repo.run_shell(&format!("rm {deleted} .claude/CLAUDE.md; echo '{{}}' >{SETTINGS}")).assert_success();

    assert!(join_warning_messages(&repo.run_json("init")).contains(&edited));
    assert_eq!(repo.read_file(&stale), current);
    assert_eq!(repo.read_file(&edited), "my own\n");
    assert_eq!(repo.read_file(SETTINGS), "{}\n");
    assert!(!repo.has_path(&deleted) && !repo.has_path(".claude/CLAUDE.md") && repo.has_path("README.md"));
    assert_eq!(repo.run_json("agent list")["agents"][0]["missing"], json!([".claude/CLAUDE.md", deleted]));

    repo.run_json("agent add claude");
    assert!(repo.has_path(&deleted) && repo.read_file(SETTINGS).contains("session-start"));
    assert!(join_warning_messages(&repo.run_json("agent remove claude")).contains(&edited));
    assert_eq!(repo.run_shell("find .claude -type f").assert_success(), edited);
}

#[test]
fn agent_remove_keeps_a_shared_file_that_another_agent_uses() {
    let repo = TestRepo::new();
    repo.run_json("init --agents codex,antigravity,claude,cursor");
    let report = repo.run_json("agent remove codex Claude-Code");
    assert_eq!(report["agents"], json!(["cursor", "antigravity"]));
    assert!(repo.read_file(".agents/skills/kitty-next/SKILL.md").contains("--agent antigravity"));
    assert!(repo.has_path(".cursor/hooks.json") && !repo.has_path(".codex") && !repo.has_path("AGENTS.md"));
}

#[test]
fn init_skips_and_reports_files_that_it_cannot_edit_safely() {
    let repo = TestRepo::new();
    let duplicated_section = format!("{OPENING_MARKER}\na\n<!-- /git-kitty:orientation -->\nmine\n").repeat(2);
    let invalid_files = [
        (SETTINGS, "{\"hooks\": {"),
        (".qwen/settings.json", "{\"hooks\": []}"),
        (".vibe/hooks.toml", "hooks = []\n"),
        ("GEMINI.md", &format!("mine\n{OPENING_MARKER}\nalso mine\n")),
        (".github/copilot-instructions.md", &duplicated_section),
        (".qwen/commands/kitty-plan.md", "mine"),
    ];
    repo.write_file("../outside.md", "outside\n");
    repo.run_shell("ln -s ../outside.md AGENTS.md && ln -s AGENTS.md CLAUDE.md && mkdir ../out && ln -s ../out .pi")
        .assert_success();
    repo.commit_files(&invalid_files);
    let messages = join_warning_messages(&repo.run_json("init --agents claude,qwen,vibe,gemini,copilot,pi"));
    for path in invalid_files.map(|(path, _)| path).iter().chain(&["AGENTS.md", ".pi"]) {
        assert_eq!(messages.matches(path).count(), 1, "{path}: {messages}");
    }
    assert_eq!(repo.run_git("diff --name-only"), "");
    assert_eq!(repo.run_shell("cat ../outside.md; ls ../out").assert_success(), "outside");
}

/// Creates a project with two packages, which own `a/` and `b/`.
fn create_project() -> TestRepo {
    let repo = TestRepo::new();
    repo.commit_files(&[(".gitignore", ".env\n")]);
    repo.run_json("init --agents claude");
    repo.run_json("specify login");
    for (code, directory) in [("WP01", "a"), ("WP02", "b")] {
        let package = format!("---\ntitle: Part {directory}\nowned_files: [{directory}/]\n---\n");
        repo.write_file(&format!("kitty-specs/001-login/tasks/{code}.md"), package);
    }
    repo.run_json("finalize");
    assert_eq!(repo.run_git("status --porcelain"), "", "the agent files are committed with the plan");
    repo
}

fn start_as_claude(repo: &TestRepo, package: &str) -> TestRepo {
    repo.start_package(&format!("{package} --agent claude"))
}

/// Runs the generated slash command `step`, with `input` substituted for `$ARGUMENTS` as the harness does.
fn run_slash_command(repo: &TestRepo, step: &str, input: &str) -> CommandOutput {
    let shim = repo.read_file(&format!(".claude/commands/kitty-{step}.md"));
    let script = shim.split("```").nth(1).unwrap().trim_start_matches("sh");
    repo.run_shell(&script.replace("--raw-args", "--json --raw-args").replace("$ARGUMENTS", input))
}

#[test]
fn every_generated_command_parses() {
    use clap::Parser;
    let repo = TestRepo::new();
    let report = repo.run_json(&format!("init --agents {ALL_AGENTS}"));
    let mut command_count = 0;
    for path in collect_strings(&report["written"]).iter().filter(|path| !path.starts_with(".kittify")) {
        let text = repo.read_file(path);
        let starts = text.match_indices("git kitty ").filter(|(offset, _)| text[..*offset].ends_with(['`', '"', '\n']));
        for (offset, _) in starts {
            let delimiter = text[..offset].chars().last().unwrap();
            let line = text[offset..].split([delimiter, '<', ';']).next().unwrap();
            let parsed = git_kitty::cli::Cli::try_parse_from(&shlex::split(line).unwrap()[1..]);
            assert!(parsed.is_ok(), "{path}: {line}");
            // An unknown subcommand also parses, as an external command.
            let name = line.split(' ').nth(2).unwrap();
            assert!(<git_kitty::cli::Cli as clap::CommandFactory>::command().find_subcommand(name).is_some(), "{line}");
            command_count += 1;
        }
    }
    assert!(command_count > 16 * 9, "{command_count}");
}

#[test]
fn specify_shim_passes_its_arguments_as_literal_text() {
    let repo = TestRepo::new();
    repo.run_json("init --agents claude");
    run_slash_command(&repo, "specify", "").parse_json(2);
    let input = "add \"SSO\" $(touch executed) `touch executed` it's --type x $HOME";
    let mission =
        run_slash_command(&repo, "specify", &format!("{input} --type research\n")).parse_json(0)["mission"].take();
    let meta: Value =
        serde_json::from_str(&repo.join(mission["dir"].as_str().unwrap()).read_file("meta.json")).unwrap();
    assert!(meta.as_object().unwrap().values().any(|value| value == input), "{meta}");
    assert_eq!(meta["mission_type"], "research");
    assert!(!repo.has_path("executed"));
    let piped = repo.run_shell_with_stdin("git kitty agent shim specify --json", "--dry-run flag\nfor deploys");
    assert_eq!(piped.parse_json(0)["mission"]["slug"], "002-dry-run-flag-for-deploys");
}

#[test]
fn shims_extract_the_mission_and_package_from_free_text() {
    let repo = create_project();
    repo.run_json("specify other");
    for input in ["001", "login", "--mission 001", "how's kitty-specs/001-login/ doing?"] {
        assert_eq!(run_slash_command(&repo, "status", input).parse_json(0)["mission"]["slug"], "001-login", "{input}");
    }
    assert_eq!(run_slash_command(&repo, "status", "009").parse_json(1)["error"]["code"], "unknown_mission");
    assert_eq!(run_slash_command(&repo, "status", "$ARGUMENTS").parse_json(1)["error"]["code"], "ambiguous_mission");
    run_slash_command(&repo, "merge", "001 but don't --push").parse_json(2);
    run_slash_command(&repo, "implement", "001 --no-such-flag").parse_json(2);
    let started = repo.run_json("agent shim implement --agent codex --raw-args 'wp2, and be careful --mission 001'");
    assert_eq!(started["work_package"]["code"], "WP02");
    assert!(started["brief"].as_str().unwrap().contains("Part b"));
    let status = run_slash_command(&repo, "status", started["context"].as_str().unwrap()).parse_json(0);
    assert!(status["work_packages"][1]["holder"].as_str().unwrap().starts_with("codex"));
}

#[test]
fn session_start_succeeds_in_every_project_state() {
    assert_eq!(TestRepo::empty().run_json("session-start")["error"]["code"], "not_a_repository");
    let legacy = TestRepo::new();
    legacy.commit_files(&[("kitty-specs/001-old/spec.md", "old")]);
    let session = legacy.run_json("session-start");
    assert_eq!(session["health"], "migration-required");
    assert_eq!(session["next"]["command"], "git kitty upgrade");

    let repo = create_project();
    let session = start_as_claude(&repo, "WP02").run_kitty("session-start --agent claude").parse_json(0);
    let context = session["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(["healthy", "WP02", "001-login", "Next: git kitty"].iter().all(|part| context.contains(part)), "{context}");
    let metadata = repo.read_file(".kittify/metadata.yaml");
    repo.write_file(".kittify/metadata.yaml", metadata.replace(env!("CARGO_PKG_VERSION"), "98.0.0"));
    assert!(repo.run_kitty("session-start").assert_success().contains("upgrade-available (98.0.0)"));
    repo.write_file(".kittify/metadata.yaml", "spec_kitty: [");
    assert!(repo.run_kitty("session-start --agent gemini").parse_json(0).to_string().contains("metadata.yaml"));
}

#[test]
fn session_start_checks_for_releases_in_the_background_and_caches_the_result() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.run_shell(
        "for tag in v9.0.0 v10.0.0 v11.0.0-rc1 nightly; do git tag $tag; done; git config kitty.updateUrl \"$PWD\"",
    )
    .assert_success();
    assert_eq!(repo.run_json("session-start")["health"], "healthy");
    let available_version = (0..1000).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        repo.run_json("session-start")["available_version"].as_str().map(String::from)
    });
    assert_eq!(available_version.unwrap(), "10.0.0");
    let cached_check = repo.read_file(".git/kitty/update-check.json");
    assert_eq!(repo.run_json("session-start")["health"], "upgrade-available");
    assert_eq!(repo.read_file(".git/kitty/update-check.json"), cached_check);
}

#[test]
fn edit_guard_names_the_owner_of_a_denied_path_and_is_otherwise_silent() {
    let repo = create_project();
    let worktree = start_as_claude(&repo, "WP01");
    let run_guard = |agent: &str, cwd: &TestRepo, input: Value| {
        let call = json!({"cwd": cwd.path, "tool_input": input});
        repo.run_shell_with_stdin(&format!("git kitty agent guard --agent {agent}"), &call.to_string())
    };
    let check_write =
        |cwd: &TestRepo, file: TestRepo| run_guard("claude", cwd, json!({"file_path": file.path})).assert_success();
    for allowed_path in
        [worktree.join("a/new/x.rs"), worktree.join("Cargo.toml"), worktree.join(".env"), repo.join("../notes.md")]
    {
        assert_eq!(check_write(&worktree, allowed_path), "");
    }
    assert_eq!(check_write(&repo, repo.join("b/x.rs")), "");
    for cwd in [&repo, &worktree] {
        let response = check_write(cwd, worktree.join("a/../b/x.rs"));
        assert!(response.contains(r#""permissionDecision":"deny""#) && response.contains("WP02"), "{response}");
    }
    assert!(check_write(&worktree, repo.join("a/x.rs")).contains("main checkout"));
    let patch = "*** Begin Patch\n*** Update File: a/x.rs\n*** Move to: b/y.rs\n+*** Add File: c\n*** End Patch";
    let response = run_guard("codex", &worktree, json!({"command": patch})).assert_success();
    assert!(response.contains("b/y.rs") && response.matches("git kitty: ").count() == 1, "{response}");
    assert_eq!(run_guard("gemini", &worktree, json!({"file_path": "b/x"})).parse_json(0)["decision"], "deny");
    assert_eq!(run_guard("letta", &worktree, json!({"file_path": "b/x"})).exit_code, 2);

    assert_eq!(repo.run_shell_with_stdin("git kitty agent guard", "not json").assert_success(), "");
    repo.run_shell("for file in .git/kitty/contexts/*; do echo broken >$file; done").assert_success();
    assert_eq!(check_write(&worktree, worktree.join("b/x.rs")), "");
}

#[test]
fn edit_guard_denies_the_write_tools_of_each_harness_and_no_other_tool() {
    let worktree = start_as_claude(&create_project(), "WP01");
    let run_guard = |agent: &str, call: Value| {
        worktree.run_shell_with_stdin(&format!("git kitty agent guard --agent {agent}"), &call.to_string())
    };
    let patch = "*** Begin Patch\n*** Update File: b/x\n*** End Patch";
    for (name, input, is_denied) in [
        ("create_file", json!({"filePath": "b/x"}), true),
        ("multi_replace_string_in_file", json!({"replacements": [{"filePath": "a/x"}, {"filePath": "b/x"}]}), true),
        ("ApplyPatch", json!({"input": patch}), true),
        ("remove-files", json!({"file_paths": ["b/x"]}), true),
        ("str-replace-editor", json!({"command": "str_replace", "path": "b/x"}), true),
        ("str-replace-editor", json!({"command": "view", "path": "b/x"}), false),
        ("read_file", json!({"filePath": "b/x"}), false),
        ("list_dir", json!({"path": "b"}), false),
    ] {
        let response = run_guard("claude", json!({"tool_name": name, "tool_input": input})).assert_success();
        assert_eq!(response.contains("deny"), is_denied, "{name} {input}");
    }
    for (name, arguments) in [("edit", r#"{"path": "b/x"}"#), ("apply_patch", patch)] {
        let response = run_guard("copilot", json!({"toolName": name, "toolArgs": arguments})).parse_json(0);
        assert_eq!(response["permissionDecision"], "deny");
    }
    let call = json!({"tool_name": "Write", "tool_input": {"file_path": "b/x"}});
    assert_eq!(run_guard("cursor", call).parse_json(0)["permission"], "deny");
}

#[test]
fn init_updates_the_guard_of_an_earlier_version_but_not_an_edited_one() {
    let repo = TestRepo::new();
    repo.run_json("init --agents claude,letta,qwen");
    let paths = [SETTINGS, ".letta/settings.json", ".qwen/settings.json"];
    let [claude, letta, qwen] = paths.map(|path| repo.read_file(path));
    let matcher = serde_json::from_str::<Value>(&letta).unwrap()["hooks"]["PreToolUse"][0]["matcher"].to_string();
    let edited_qwen = qwen.replace("; exit 0", " || true");
    repo.write_file(paths[0], claude.replace("; exit 0", " || exit 0"));
    repo.write_file(paths[1], letta.replace("; exit $LASTEXITCODE", "").replace(&matcher, "\"Edit|Write\""));
    repo.write_file(paths[2], &edited_qwen);
    assert_eq!(repo.run_json("init")["written"], json!(paths[..2]));
    assert_eq!(paths.map(|path| repo.read_file(path)), [claude, letta, edited_qwen]);
}

/// Asserts that the generated guards deny a write in `shell`, and that they do not without git kitty.
pub fn assert_guards_work_in_shell(shell: &str) {
    let repo = create_project();
    let worktree = start_as_claude(&repo, "WP01");
    repo.run_json("agent add letta");
    let call = r#"{"tool_name": "Write", "tool_input": {"file_path": "b/x"}}"#;
    for (path, denial_exit_code, failure_exit_code) in [(SETTINGS, 0, 0), (".letta/settings.json", 2, 1)] {
        let settings: Value = serde_json::from_str(&repo.read_file(path)).unwrap();
        let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        let output = worktree.run_shell_with_stdin(&format!("{shell} '{command}' 2>&1"), call);
        assert_eq!(output.exit_code, denial_exit_code, "{command}");
        assert!(output.stdout.contains("WP02"), "{command}: {}", output.stdout);
        let absent_command = command.replace("git kitty", "git not-installed");
        assert_eq!(worktree.run_shell(&format!("{shell} '{absent_command}'")).exit_code, failure_exit_code);
    }
}

#[test]
fn guard_commands_work_in_sh() {
    assert_guards_work_in_shell("sh -c");
}

#[test]
fn agent_files_cannot_be_changed_from_a_package_worktree() {
    let worktree = start_as_claude(&create_project(), "WP01");
    worktree.expect_error("agent add codex", "forbidden_change");
    worktree.expect_error("uninstall", "forbidden_change");
    assert_eq!(worktree.run_json("init --agents codex")["warnings"][0]["code"], "forbidden_change");
    assert_eq!(worktree.run_git("status --porcelain"), "");
}

#[test]
fn read_only_git_directory_error_has_a_harness_specific_hint() {
    use git_kitty::util::IoContext;
    let repo = TestRepo::new();
    let get_hint = |path: &str| {
        let denied = Err::<(), _>(std::io::ErrorKind::ReadOnlyFilesystem.into())
            .with_path_context("write", &repo.path.join(path));
        git_kitty::harness::add_sandbox_hint(denied.unwrap_err(), &repo.path, Some("codex:gpt")).hint().to_string()
    };
    assert!(get_hint(".git/kitty/locks/x").ends_with("\n  codex mcp add git-kitty -- git kitty mcp"));
    assert!(!get_hint("README.md").contains("mcp"));
}

#[test]
fn setup_command_that_sets_hooks_path_does_not_disable_the_hooks() {
    let repo = create_project();
    repo.run_json("init --setup 'git config core.hooksPath .husky/_'");
    let output = start_as_claude(&repo, "WP01")
        .run_shell("touch stray && git add stray && git commit -m stray")
        .assert_failure();
    assert_message_names(&output, &["stray", "WP01"]);
}

#[test]
fn unknown_flag_does_not_fail_a_harness_hook() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    assert_eq!(
        ["session-start --later", "agent guard --later", "status --later"].map(|args| repo.run_kitty(args).exit_code),
        [0, 0, 2]
    );
}
