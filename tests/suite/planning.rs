//! Planning a mission, and selecting the mission and package that a command acts on.

use crate::{sandbox::TestRepo, steps::*};

fn create_draft_mission() -> TestRepo {
    let repo = TestRepo::new();
    repo.run_shell("git kitty init && git kitty specify demo").assert_success();
    repo
}

#[test]
fn commands_write_nothing_without_a_compatible_project() {
    let repo = TestRepo::empty();
    repo.expect_error("status", "not_a_repository");
    repo.run_git("init -q");
    repo.expect_error("init", "no_commits");
    repo.commit_files(&[]);
    repo.run_hint_command(repo.expect_error("specify x", "not_initialized"), "init");
    let metadata = repo.read_file(".kittify/metadata.yaml");
    for (from, to, code) in [
        ("schema_version: 3", "schema_version: 2", "migration_required"),
        ("project_uuid", "other", "migration_required"),
        ("schema_version: 3", "schema_version: 4", "tool_outdated"),
    ] {
        repo.write_file(".kittify/metadata.yaml", metadata.replace(from, to));
        repo.expect_error("specify x", code);
        repo.run_git("commit -q --allow-empty -m 'the hook lets it through'");
    }
    assert!(!repo.has_path("kitty-specs/001-x"));
}

#[test]
fn usage_error_prints_one_json_object_and_exits_2() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    for args in ["reopen WP01", "move WP01 --to nowhere", "stauts", "status --agent a:b:c:d:e"] {
        assert_eq!(repo.run_kitty(&format!("{args} --json")).parse_json(2)["error"]["code"], "usage", "{args}");
    }
}

#[test]
fn finalize_reports_all_errors_together_and_writes_nothing() {
    let repo = create_draft_mission();
    repo.write_packages(&[
        ("a", "WP02"),
        ("b", "WP01"),
        ("'src/**', ../out", "WP09"),
        ("'**/*.rs'", ""),
        (".git/hooks", ""),
    ]);
    repo.write_file(
        &format!("{MISSION_DIRECTORY}/tasks/WP06.md"),
        "---\ndependancies: [WP01]\nlane: done\nowned_files: x\nauthoritative_surface: y\n---\n",
    );
    repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP07.md"), "---\ntitle: x\nowned_files:\n- **/*.md\n---\n");
    let head = repo.get_head();
    let before = repo.read_file(&format!("{MISSION_DIRECTORY}/tasks/WP01.md"));
    let diagnostics = repo.expect_error("finalize", "invalid_plan")["faults"].take();
    let expected_diagnostics: [(&str, &[&str]); 10] = [
        ("dependency_cycle", &["WP01 -> WP02 -> WP01"]),
        ("unknown_dependency", &["WP03.md", "WP09"]),
        ("ownership_overlap", &["src/x.rs", "ownership.shared"]),
        ("invalid_pattern", &["../out"]),
        ("invalid_pattern", &[".git/hooks"]),
        ("invalid_plan", &["WP06.md", "dependancies", "dependencies"]),
        ("forbidden_change", &["WP06.md", "lane"]),
        ("invalid_plan", &["WP06.md", "title"]),
        ("invalid_plan", &["WP06.md", "authoritative_surface y"]),
        ("invalid_file", &["WP07.md:4", "quote"]),
    ];
    for (code, names) in expected_diagnostics {
        assert_has_diagnostic(&diagnostics, code, names);
    }
    assert_eq!(repo.get_head(), head);
    assert_eq!(repo.read_file(&format!("{MISSION_DIRECTORY}/tasks/WP01.md")), before);
}

#[test]
fn dependent_packages_may_overlap_unless_ownership_is_strict() {
    let repo = TestRepo::with_mission(&[
        ("src, Cargo.toml", ""),
        ("docs, Cargo.toml", "WP01"),
        ("src/a.rs", "WP02"),
        ("other, Cargo.toml", ""),
    ]);
    repo.commit_config("ownership:\n  strict: true");
    assert!(repo.expect_error("finalize", "ownership_overlap")["message"].as_str().unwrap().contains("src/a.rs"));
}

#[test]
fn finalize_warns_about_typos_uncovered_requirements_and_overlap_with_other_missions() {
    let repo = TestRepo::with_mission(&[("src/login.rs", "")]);
    repo.commit_files(&[("src/session.rs", "")]);
    repo.run_json("specify other");
    repo.write_file("kitty-specs/002-other/spec.md", "- FR-001: a\n- FR-002: b\n");
    let package = "---\ntitle: x\nowned_files: [src/sesion.rs, src/login.rs]\nrequirement_refs: fr-1\n---\n";
    repo.write_file("kitty-specs/002-other/tasks/WP01.md", package);
    let warnings = repo.run_json("finalize --mission 2")["warnings"].take();
    assert_has_diagnostic(&warnings, "invalid_pattern", &["src/sesion.rs", "src/session.rs"]);
    assert_has_diagnostic(&warnings, "ownership_overlap", &["WP01", "001-demo", "src/login.rs"]);
    assert_has_diagnostic(&warnings, "uncovered_requirement", &["FR-002"]);
}

#[test]
fn package_file_accepts_common_encodings_and_spellings() {
    let repo = create_draft_mission();
    let content = "\r\n---\r\n# why\r\nTitle: 'First: part'\r\nowned_files: .\\src\\a.rs\r\n---\r\nBody \r\n";
    repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/wp1-first.MD"), format!("\u{feff}{content}"));
    let utf16 = "\u{feff}---\ntitle: Second\nowned_files: [b]\ndependencies: wp1\n---\n".encode_utf16();
    repo.write_file(
        &format!("{MISSION_DIRECTORY}/tasks/WP02.md"),
        utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    repo.run_json("finalize");
    let finalized = repo.read_file(&format!("{MISSION_DIRECTORY}/tasks/wp1-first.MD"));
    assert!(
        finalized
            .starts_with(&format!("\u{feff}{}work_package_id: ", content.strip_suffix("---\r\nBody \r\n").unwrap()))
    );
    assert!(finalized.ends_with("authoritative_surface: src/a.rs\r\n---\r\nBody \r\n"), "{finalized:?}");
    let packages = repo.run_json("status")["work_packages"].take();
    assert_eq!(packages[0]["title"], "First: part");
    assert_eq!(packages[1]["dependencies"][0], "WP01");
    repo.submit_package("wp1", &[("src/a.rs", "x")]);
    assert!(repo.run_json("finalize")["commit"].is_null());
}

#[test]
fn package_keeps_its_id_and_history_when_renamed_or_rewritten() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    let ids = collect_field(&repo.run_json("status")["work_packages"], "id");
    let first = repo.start_package("WP01");
    repo.approve_package("WP02", &[("b", "b")]);
    repo.run_shell(&format!(
        "cd {MISSION_DIRECTORY}/tasks && mv WP01.md WP03.md && echo 'More.' | tee -a WP02.md >> WP03.md"
    ))
    .assert_success();
    repo.write_file(&format!("{MISSION_DIRECTORY}/tasks/WP01-new.md"), "---\ntitle: New\nowned_files: c\n---\n");
    repo.run_json("finalize");
    assert_eq!(repo.get_lanes(), "planned approved in_progress");
    assert_eq!(collect_field(&repo.run_json("status")["work_packages"], "id")[2], ids[0]);

    assert_eq!(collect_field(&first.run_json("note hello")["warnings"], "code"), ["package_rewritten"]);
    assert_eq!(first.run_json("note again")["warnings"], serde_json::json!([]));
    assert_eq!(collect_field(&repo.run_json("accept --ready")["warnings"], "code"), ["package_rewritten"]);

    // The branch and the worktree named WP01 still belong to the renamed package.
    assert_ne!(repo.approve_package("WP01", &[("c", "c")]).path, first.path);
    first.commit_files(&[("a", "a")]);
    first.run_shell("git kitty submit && git kitty approve").assert_success();
    repo.run_json("merge");
    assert_eq!(repo.read_file("a") + &repo.read_file("c"), "ac");
}

#[test]
fn finalize_refuses_to_remove_a_package_in_progress() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.start_package("WP02");
    repo.write_packages(&[("a", ""), ("b, c", "")]);
    repo.run_json("finalize");
    assert_eq!(repo.get_lanes(), "planned in_progress");
    repo.run_shell(&format!("rm {MISSION_DIRECTORY}/tasks/WP02.md")).assert_success();
    repo.run_hint_command(repo.expect_error("finalize", "invalid_plan"), "canceled");
    repo.run_json("finalize");
    assert_eq!(repo.get_lanes(), "planned");
}

#[test]
fn finalize_and_save_preserve_the_index_and_the_stash() {
    let repo = create_draft_mission();
    repo.write_packages(&[("a", "")]);
    repo.run_shell("echo stashed >> README.md && git stash -q && echo staged >> README.md && git add README.md && echo not >> README.md").assert_success();
    let read_user_changes = || repo.run_shell("git diff --cached; git diff; git stash list").assert_success();
    let before = read_user_changes();
    repo.run_shell("git kitty finalize && git kitty implement && git kitty note hi && git kitty save").assert_success();
    assert_eq!(read_user_changes(), before);
    assert_eq!(repo.run_git("show --format= --name-only"), EVENT_LOG);
}

#[test]
fn rejected_commit_changes_nothing_and_retarget_avoids_a_protected_branch() {
    let repo = TestRepo::new();
    repo.install_hook("pre-commit", "test \"$(git branch --show-current)\" != main");
    repo.run_shell("git kitty init && git kitty specify demo").assert_success();
    repo.write_packages(&[("a", "")]);
    let read_git_state = || {
        repo.run_shell(&format!("git status --porcelain -uall; git ls-files -s; cat {MISSION_DIRECTORY}/tasks/*"))
            .assert_success()
    };
    let before = read_git_state();
    let main = repo.get_head();
    let error = repo.expect_error("finalize", "commit_refused");
    assert_eq!(read_git_state(), before);
    repo.run_hint_command(error, "retarget");
    repo.approve_package("WP01", &[("a", "a")]);
    repo.run_shell("git kitty save && git kitty merge").assert_success();
    assert_eq!(repo.get_lanes(), "done");
    assert_eq!(repo.run_git("rev-parse main"), main);
}

#[test]
fn plan_is_read_from_the_target_in_every_checkout() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    let worktree = repo.start_package("WP01");
    worktree.write_file("a/deep/file", "x");
    worktree
        .run_shell(&format!(
            "sed -i.bak 's/\\[a\\]/[a, b]/' {MISSION_DIRECTORY}/tasks/WP01.md && rm {MISSION_DIRECTORY}/tasks/*.bak"
        ))
        .assert_success();
    assert_eq!(worktree.run_json("owner b")["paths"][0]["owners"], serde_json::json!(["WP02"]));
    worktree.expect_error("finalize", "off_target");

    repo.run_git("switch -q -c before-init HEAD~1");
    let checkouts = [repo.clone(), worktree.clone(), worktree.join("a/deep")];
    for (index, checkout) in checkouts.iter().enumerate() {
        checkout.run_json(&format!("note WP02 from checkout {index}"));
        assert_eq!(checkout.run_json("status"), repo.run_json("status"));
    }
    assert_eq!(checkouts[2].run_json("save")["event_ids"].as_array().unwrap().len(), 5);
    assert_eq!(repo.run_git(&format!("show main:{EVENT_LOG}")).lines().count(), 5);
    assert_eq!(worktree.run_git("rev-list --count main..HEAD"), "0");
    assert_eq!(repo.run_git("status --porcelain -- .kittify .worktrees"), "");
}

#[test]
fn mission_is_selected_by_token_name_or_worktree_and_never_guessed() {
    let repo = TestRepo::new();
    repo.run_shell("git kitty init && git add -A && git commit -qm setup && git kitty specify demo --branch feature")
        .assert_success();
    repo.write_packages(&[("a", "")]);
    repo.run_json("finalize");
    let hotfix = repo.run_json("quick 'Fix the crash' --own crash.rs --branch hotfix --from main");
    assert_eq!(repo.run_git("branch --show-current"), "feature");
    let all = repo.run_json("status --all")["missions"].take();
    assert_eq!([&all[0]["mission"]["target_branch"], &all[1]["mission"]["target_branch"]], ["feature", "hotfix"]);

    let error = repo.expect_error("implement", "ambiguous_mission");
    assert_eq!(collect_strings(&error["candidates"]), ["001-demo", "002-fix-the-crash"]);
    repo.expect_error("status --mission 00", "ambiguous_mission");
    repo.expect_error("status --mission ../x", "unknown_mission");
    repo.expect_error("status --context ../../x", "unknown_context");
    repo.expect_error("diff WP07 --mission 1", "unknown_package");
    let id = hotfix["mission"]["id"].as_str().unwrap();
    let token = hotfix["context"].as_str().unwrap();
    for selector in [
        "--mission 2",
        "--feature fix",
        "--mission 002-F",
        &format!("--mission {id}"),
        &format!("--mission 1 --context {token}"),
    ] {
        assert_eq!(repo.run_json(&format!("status {selector}"))["mission"]["id"], id, "{selector}");
    }
    let worktree = repo.open_workspace(&hotfix);
    assert!(!worktree.has_path(MISSION_DIRECTORY));
    worktree.commit_files(&[("crash.rs", "fixed")]);
    worktree.run_shell("git kitty submit && git kitty approve && git kitty merge").assert_success();
    assert_eq!(repo.run_git("show hotfix:crash.rs"), "fixed");
    assert_eq!(repo.run_json("status")["mission"]["slug"], "001-demo");
}

#[test]
fn invalid_mission_does_not_hide_other_missions() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_json("quick 'ログイン 機能' --own b");
    repo.commit_files(&[(&format!("{MISSION_DIRECTORY}/meta.json"), "{ broken")]);
    assert!(
        repo.expect_error("status --mission 1", "invalid_file")["message"]
            .as_str()
            .unwrap()
            .contains("001-demo/meta.json")
    );
    let all = repo.run_json("status --all");
    assert_eq!(all["missions"][0]["mission"]["slug"], "002-ログイン-機能");
    assert_eq!(all["problems"][0]["code"], "invalid_file");
    repo.expect_error("validate", "invalid_file");
}

#[test]
fn context_contains_the_package_identity() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "WP01")]);
    let context = repo.run_json("context resolve --wp wp2 --agent codex:gpt");
    assert_eq!(
        repo.run_shell(&format!("git kitty-context show --json --context {}", context["token"])).parse_json(0),
        context
    );
    assert_eq!(
        [&context["dependency_mode"], &context["created_by"], &context["authoritative_ref"]],
        ["chained", "codex:gpt", "kitty/001-demo/WP02"]
    );
    assert!(repo.read_file(".kittify/metadata.yaml").contains(context["project_uuid"].as_str().unwrap()));
    assert_eq!(
        repo.run_shell("git kitty-status --json").parse_json(0)["work_packages"][1]["id"],
        context["work_package_id"]
    );
    assert_eq!(repo.start_package("").run_json("context show")["dependency_mode"], "independent");
}

#[test]
fn briefs_are_short_and_use_project_rules_and_templates() {
    let repo = TestRepo::new();
    repo.run_shell("git kitty init").assert_success();
    repo.expect_error("specify demo --type novel", "invalid_name");
    let mut briefs = vec![repo.run_json("specify demo --type Research"), repo.run_json("plan"), repo.run_json("tasks")];
    assert!(repo.read_file(&format!("{MISSION_DIRECTORY}/plan.md")).contains("## Method"));
    repo.write_packages(&[("a", ""), ("b", "")]);
    repo.run_json("finalize");
    repo.write_file(".kittify/doctrine/tabs.md", "# Tabs\n\nIndent with tabs.\n");
    briefs.push(repo.run_json("implement WP01"));
    repo.join(".worktrees/001-demo-WP01").commit_files(&[("a", "a")]);
    repo.run_json("submit");
    briefs.push(repo.run_json("review"));
    for brief in briefs.iter().map(|output| output["brief"].as_str().unwrap()) {
        assert!(brief.len() < 3_000 && brief.contains("\n  git kitty "), "{brief}");
    }
    assert!(briefs[3..].iter().all(|output| output["brief"].as_str().unwrap().contains("Indent with tabs.")));
    repo.write_file(".kittify/templates/brief-implement.md", "Ours: {{ code }} owns {{ owned_files | join }}");
    assert_eq!(repo.run_json("implement WP02")["brief"], "Ours: WP02 owns b\n");
}

#[test]
fn running_next_commands_completes_a_mission() {
    let repo = TestRepo::new().with_env("KITTY_AGENT", "solo");
    repo.run_shell("git kitty init").assert_success();
    let mut actions = Vec::new();
    while actions.last().is_none_or(|action| action != "done") && actions.len() < 30 {
        let next = repo.run_json("next");
        let output = repo.run_shell(&format!("{} --json", next["command"].as_str().unwrap())).parse_json(0);
        actions.push(next["action"].as_str().unwrap().to_owned());
        if next["action"] == "tasks" {
            let mission_directory = repo.join(output["mission"]["dir"].as_str().unwrap());
            mission_directory.write_file("tasks/WP01.md", "---\ntitle: a\nowned_files: WP01\nsubtasks: [T1]\n---\n");
            mission_directory
                .write_file("tasks/WP02.md", "---\ntitle: b\nowned_files: WP02\ndependencies: WP01\n---\n");
        } else if next["action"] == "implement" {
            repo.open_workspace(&output).commit_files(&[(next["work_package"].as_str().unwrap(), "x")]);
        }
    }
    let package_actions = "implement submit review approve";
    assert_eq!(
        actions.join(" "),
        format!("specify plan tasks finalize {package_actions} {package_actions} merge done")
    );
}

#[test]
fn next_names_the_blocking_actor_and_wait_returns_when_work_is_ready() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let worktree = repo.start_package("--agent ann");
    let next = repo.run_json("next --agent bob");
    assert_eq!(next["action"], "wait");
    assert_message_names(next["reason"].as_str().unwrap(), &["ann", "WP01"]);
    repo.expect_error("next --wait --timeout 0 --agent bob", "timeout");
    worktree.commit_files(&[("a", "a")]);
    let calls = [(&repo, "next --wait --timeout 2m --agent bob"), (&worktree, "submit")];
    let outputs = run_concurrently(2, |index| {
        let (checkout, args) = calls[index];
        checkout.run_json(args)
    });
    assert_eq!(outputs[0]["action"], "review");
}

#[test]
fn finalize_of_many_packages_commits_only_the_plan() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let attachment_path = format!("{MISSION_DIRECTORY}/tasks/attachment.txt");
    let ignored_path = format!("{MISSION_DIRECTORY}/tasks/secret.env");
    repo.commit_files(&[(".gitignore", "*.env\n"), (&attachment_path, "Committed")]);
    repo.write_file(&ignored_path, "Secret");
    repo.write_file("staged", "Staged");
    repo.run_git("add staged");
    let files = generate_file_names(250);
    repo.write_packages(&plan_package_per_file(&files));
    let original_status = repo.run_git("status --porcelain");

    repo.install_hook("commit-msg", "test -e ~/accept");
    repo.run_kitty("finalize").assert_failure();
    assert_eq!(repo.run_git("status --porcelain"), original_status);

    repo.run_shell("touch ~/accept").assert_success();
    repo.run_kitty("finalize").assert_success();
    let committed_paths = repo.run_git("show --name-only --format=");
    assert_eq!(committed_paths.lines().count(), 250);
    assert!(committed_paths.lines().all(|path| path.contains("/tasks/WP")), "{committed_paths}");
    assert_eq!(repo.run_git("status --porcelain").trim(), "A  staged");
    assert_eq!(repo.run_git(&format!("show HEAD:{attachment_path}")).trim(), "Committed");
}
