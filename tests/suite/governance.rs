//! The charter, doctrine, profiles and dispatch.

use git_kitty::{
    governance::{self, Action},
    project::{FileSource, Project},
};
use serde_json::json;

use crate::{
    sandbox::TestRepo,
    steps::{assert_message_names, collect_field},
};

const CONFIG: &str = ".kittify/config.yaml";
const CHARTER: &str = ".kittify/charter/charter.md";
const RULE: &str = "id: NO_FLOATS\ntitle: No floats\nintent: Money is in cents.\nenforcement: required\n";

fn create_project() -> TestRepo {
    let repo = TestRepo::new();
    repo.run_kitty("init").assert_success();
    repo.commit_files(&[]);
    repo
}

fn write_doctrine(repo: &TestRepo, name: &str, content: impl AsRef<[u8]>) {
    repo.write_file(&format!(".kittify/doctrine/{name}"), content);
}

fn get_rules(repo: &TestRepo, action: &str) -> String {
    repo.run_kitty(&format!("charter context --action {action}")).assert_success()
}

/// Returns the message of each doctrine diagnostic on its own line, with paths relative to the doctrine directory.
fn check_doctrine(repo: &TestRepo) -> String {
    let diagnostics = governance::check_doctrine(&Project::discover(&repo.path).unwrap());
    diagnostics.iter().map(|diagnostic| diagnostic.message.replace(".kittify/doctrine/", "") + "\n").collect()
}

#[test]
fn built_in_doctrine_is_valid_and_short() {
    let repo = create_project();
    assert_eq!(check_doctrine(&repo), "");
    for (action, profile) in [
        ("specify", "planner"),
        ("plan", "architect"),
        ("tasks", "planner"),
        ("implement", "implementer"),
        ("review", "reviewer"),
        ("research", "researcher"),
    ] {
        let text = get_rules(&repo, action);
        assert!(text.contains(&format!("agent-profile:{profile}")) && text.contains("required"), "{text}");
        assert!(text.len() <= 900, "{} bytes: {text}", text.len());
    }
}

#[test]
fn new_rule_file_applies_immediately_in_every_format() {
    let repo = create_project();
    let utf16: Vec<u8> = format!("\u{feff}{RULE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content) in [
        ("directive/a.directive.yaml", RULE.into()),
        ("A.Directive.YML", format!("\u{feff}\n{}", RULE.replace('\n', "\r\n")).into()),
        ("directives/a.yaml", RULE.replace("enforcement: required", "Enforcement: Required").into()),
        ("a.directive.yaml", utf16),
        ("money.md", b"# No floats\n\nMoney is in cents.\n".to_vec()),
    ] {
        write_doctrine(&repo, name, content);
        assert!(
            ["implement", "review"].iter().all(|action| get_rules(&repo, action).contains("Money is in cents.")),
            "{name}"
        );
        assert_eq!(check_doctrine(&repo), "");
        repo.run_shell("rm -r .kittify/doctrine").assert_success();
    }
    assert!(!get_rules(&repo, "implement").contains("cents"));
}

#[test]
fn rules_are_selected_by_action_and_role_and_only_required_ones_are_inlined() {
    let repo = create_project();
    write_doctrine(&repo, "a.directive.yaml", format!("{RULE}actions: review\n"));
    write_doctrine(&repo, "b.directive.yaml", "{id: b, title: Keys, intent: Rotate them., roles: [security]}");
    write_doctrine(
        &repo,
        "c.directive.yaml",
        "{id: c, title: Short names, intent: Keep them so., enforcement: advisory}",
    );
    let text = get_rules(&repo, "implement");
    assert!(text.contains("- directive:c: Short names"), "{text}");
    assert!(!text.contains("cents") && !text.contains("Rotate") && !text.contains("Keep them so"), "{text}");
    assert!(get_rules(&repo, "review").contains("cents"));
    assert!(get_rules(&repo, "implement --role security").contains("Rotate them."));
}

#[test]
fn worktree_cannot_override_rules_whatever_the_main_checkout_has_checked_out() {
    let repo = create_project();
    write_doctrine(&repo, "a.directive.yaml", RULE);
    repo.commit_files(&[]);
    repo.run_git("worktree add -q -b kitty/001-a/WP01 ../work");
    let worktree = repo.join("../work");
    write_doctrine(&worktree, "a.directive.yaml", RULE.replace("cents", "floats"));
    worktree.write_file(CONFIG, "activated_directives: []\n");
    write_doctrine(&repo, "new.md", "Uncommitted rule.");
    let text = get_rules(&worktree, "implement");
    assert!(text.contains("in cents") && text.contains("Uncommitted rule."), "{text}");
    worktree.expect_error("charter deactivate directive NO_FLOATS", "off_target");

    repo.run_git("switch -q --detach main~2");
    assert!(!repo.has_path(CONFIG));
    let text = get_rules(&worktree, "implement");
    assert!(text.contains("in cents") && text.contains("Uncommitted rule."), "{text}");
}

#[test]
fn target_rules_apply_when_the_main_checkout_lacks_them_or_is_on_a_package_branch() {
    let repo = create_project();
    repo.run_git("switch -q -c feature");
    let tip = repo.commit_files(&[(".kittify/doctrine/a.directive.yaml", RULE)]);
    let render_rules = || {
        let project = Project::discover(&repo.path).unwrap();
        let target = FileSource::from_commit(&project.repo, tip.parse().unwrap()).unwrap();
        governance::render_rules(&project, Action::Review, Some("unknown"), None, Some(&target))
    };
    repo.run_git("switch -q main");
    assert!(render_rules().contains("in cents") && !render_rules().contains("Warning"));
    write_doctrine(&repo, "a.directive.yaml", RULE.replace("cents", "pence"));
    assert!(render_rules().contains("in pence"));
    repo.run_git("switch -q -c kitty/001-a/WP01");
    assert!(render_rules().contains("in cents"));
}

#[test]
fn every_command_respects_default_empty_and_listed_activation() {
    let repo = create_project();
    let list_profiles =
        |flag: &str| collect_field(&repo.run_json(&format!("profile list {flag}"))["profiles"], "profile_id");
    let reviewer_commands =
        ["profile show reviewer", "charter context --include agent-profile:reviewer", "ask reviewer 'look'"];
    for (setting, active) in [
        ("", vec!["architect", "implementer", "planner", "researcher", "reviewer"]),
        ("activated_agent_profiles: []", vec![]),
        ("activated_agent_profiles: [planner]", vec!["planner"]),
        ("Activated-Agent-Profiles: Reviewer", vec!["reviewer"]),
    ] {
        repo.write_file(CONFIG, setting);
        assert_eq!(list_profiles(""), active);
        assert_eq!(list_profiles("--all").len(), 5);
        assert_eq!(list_profiles("--show-available").len(), 5);
        assert_eq!(repo.run_json("profile show reviewer --all")["active"], active.contains(&"reviewer"));
        if active.contains(&"reviewer") {
            for args in reviewer_commands {
                repo.run_json(args);
            }
            assert_eq!(repo.run_json("dispatch 'review it'")["profile_id"], "reviewer");
        } else {
            for args in reviewer_commands {
                assert_eq!(repo.expect_error(args, "profile_not_activated")["activated_candidates"], json!(active));
            }
            assert_eq!(repo.expect_error("dispatch 'review it'", "router_no_match")["candidates"], json!(active));
        }
    }
}

#[test]
fn activation_edits_the_file_that_stores_it() {
    let repo = create_project();
    repo.write_file(CONFIG, "# mine\ndelivery: direct\n");
    assert_eq!(repo.run_json("charter activate directive honest-checks")["changed"], false);
    repo.run_json("charter deactivate directive:honest-checks");
    assert!(repo.read_file(CONFIG).starts_with("# mine\ndelivery: direct\nactivated_directives:"));
    let text = get_rules(&repo, "implement");
    assert!(!text.contains("honest-checks") && text.contains("tested-behaviour"), "{text}");
    repo.expect_error("charter context --include directive:honest-checks", "not_activated");
    assert!(
        repo.expect_error("charter activate directive honest-cheks", "unknown_doctrine")["hint"]
            .to_string()
            .contains("honest-checks")
    );
    repo.run_json("charter activate directive honest-checks");
    assert!(get_rules(&repo, "implement").contains("honest-checks"));
    repo.run_json("charter activate directives --all");
    assert_eq!(repo.read_file(CONFIG), "# mine\ndelivery: direct\n");

    repo.write_file("ci.yaml", "jobs: []\n");
    repo.write_file(CONFIG, "charter: ci.yaml\n");
    repo.expect_error("charter deactivate tactic --all", "invalid_doctrine");
    repo.write_file(CONFIG, "charter: .kittify/charter/charter.yaml\n");
    assert!(check_doctrine(&repo).contains("config.yaml:1"));
    repo.write_file(".kittify/charter/charter.yaml", "schema_version: 2.0.0\n");
    assert_eq!(repo.run_json("charter deactivate tactic --all")["file"], ".kittify/charter/charter.yaml");
    assert_eq!(repo.run_json("charter list tactic")["kinds"][0]["activation"], "none");
}

#[test]
fn references_resolve_transitively_despite_a_cycle() {
    let repo = create_project();
    write_doctrine(
        &repo,
        "a.directive.yaml",
        format!("{RULE}actions: [review]\nreferences: [{{type: tactic, id: audit}}]\n"),
    );
    let references = "references:\n- toolguide:lint\n- directive:NO_FLOATS\n- styleguide:gone\n";
    write_doctrine(&repo, "audit.tactic.yaml", format!("id: audit\nname: Audit\n{references}"));
    write_doctrine(&repo, "toolguides/lint.toolguide.yaml", "{id: lint, title: Lint, guide_path: lint.md}");
    write_doctrine(&repo, "toolguides/lint.md", "Run the linter.\n");
    let context = repo.run_json("charter context --action review");
    assert!(collect_field(&context["listed"], "id").contains(&"lint".into()), "{context:#}");
    assert_eq!(context["unresolved"], json!([{ "kind": "styleguide", "id": "gone" }]));
    assert_eq!(check_doctrine(&repo).lines().count(), 1);
    assert_message_names(&check_doctrine(&repo), &["audit.tactic.yaml:6", "styleguide:gone"]);
    assert!(!get_rules(&repo, "implement").contains("toolguide:lint"));
    assert!(repo.run_kitty("charter context --include toolguide:lint").assert_success().contains("Run the linter."));
    repo.run_json("charter deactivate tactic audit");
    assert!(!get_rules(&repo, "review").contains("toolguide:lint"));
}

#[test]
fn layers_override_by_field_and_a_graph_defines_scope_and_inheritance() {
    let repo = create_project();
    let org = repo.join("../org");
    repo.write_file(CONFIG, "doctrine:\n  org:\n    packs:\n    - {name: acme, local_path: ../org}\n");
    assert_message_names(&check_doctrine(&repo), &["config.yaml:4", "../org"]);
    org.write_file("directives/007-money.directive.yaml", RULE.replace("NO_FLOATS", "DIRECTIVE_007"));
    let base = "name: Base\npurpose: Build.\nroles: [implementer]\ncapabilities: [a, b]\nspecialization: {x: 1, y: 2}";
    org.write_file(
        "agent_profiles/base.agent.yaml",
        format!("profile-id: base\n{base}\ndirective-references: [{{code: '007'}}]"),
    );
    let child = "name: Rusty\ncapabilities: [b, c]\nspecialization: {y: 3}\nexcluding: {capabilities: [a]}";
    org.write_file("agent_profiles/rusty.agent.yaml", format!("profile-id: rusty\n{child}"));
    let edges = "- {source: 'agent_profile:rusty', target: 'agent_profile:base', relation: specializes_from}
- {source: 'action:software-dev/plan', target: 'directive:DIRECTIVE_007', relation: scope}";
    org.write_file("all.graph.yaml", format!("edges:\n{edges}\n"));
    assert!(get_rules(&repo, "plan").contains("cents") && !get_rules(&repo, "implement").contains("cents"));
    assert!(get_rules(&repo, "implement --profile rusty").contains("cents"));

    write_doctrine(&repo, "rusty.agent.yaml", "profile-id: rusty\npurpose: Write Rust.\n");
    repo.write_file(
        CONFIG,
        repo.read_file(CONFIG) + "activated_agent_profiles: [rusty]\nactivated_directives: [007-money]\n",
    );
    let profile = repo.run_json("profile show rusty");
    assert_eq!([&profile["name"], &profile["purpose"], &profile["source_layer"]], ["Rusty", "Write Rust.", "project"]);
    assert_eq!(
        [&profile["capabilities"], &profile["specialization"]],
        [&json!(["b", "c"]), &json!({ "x": 1, "y": 3 })]
    );
    assert!(collect_field(&profile["warnings"], "message")[0].ends_with(" base"));
    assert!(get_rules(&repo, "plan").contains("cents"));
    assert_eq!(check_doctrine(&repo), "");
}

#[test]
fn invalid_doctrine_is_reported_by_file_and_line_and_valid_files_still_apply() {
    let repo = create_project();
    write_doctrine(&repo, "a.directive.yaml", RULE);
    let invalid_files = [
        ("b.directive.yaml", "title: Again\nintent: x\nid: no-floats", 3, "directive:no-floats"),
        ("c.tactic.yaml", "id: c\nname: a: b\n", 2, ""),
        ("d.agent.yaml", "profile-id: d\nname: D\nspecializes_from: e", 3, "cycle"),
        ("e.agent.yaml", "profile-id: e\nspecializes-from: d", 2, "cycle"),
        ("f.agent.yaml", "profile-id: f\nspecializes_from: nobody", 2, "nobody"),
        ("g.directive.yaml", "id: g\ntitle: G\nintent: Kept.\nenforcement: maybe", 4, "enforcement"),
        ("h.directive.yaml", "id: h\ntitle: H\n", 1, "intent"),
        ("i.yaml", "id: i", 1, "name"),
        ("j.tactic.yaml", "id: j\nname: J\naction: review", 3, "action"),
    ];
    for (name, content, ..) in invalid_files {
        write_doctrine(&repo, name, content);
    }
    let diagnostics = check_doctrine(&repo);
    for (name, _, line_number, subject) in invalid_files {
        assert_message_names(&diagnostics, &[&format!("{name}:{line_number}:"), subject]);
    }
    let text = get_rules(&repo, "implement");
    assert!(
        ["in cents", "Kept.", "Warning: .kittify/doctrine/c.tactic.yaml:2"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    repo.expect_error("profile show d", "invalid_doctrine");
    assert_eq!(repo.run_json("dispatch 'fix it'")["profile_id"], "implementer");
}

#[cfg(unix)]
#[test]
fn guide_paths_and_symlinks_cannot_include_external_files() {
    let repo = create_project();
    repo.write_file("private.md", "PRIVATE");
    repo.write_file("outside/a.directive.yaml", RULE.replace("cents", "PRIVATE"));
    let absolute = repo.path.join("private.md").display().to_string();
    let paths =
        ["../../private.md", r"..\..\private.md", &absolute, "link.md", "linked/a.directive.yaml", "private.md"];
    for (number, path) in paths.iter().enumerate() {
        let guide = format!("id: t{number}\ntitle: \"T\\e[2J\"\nenforcement: required\nguide_path: {path}\n");
        write_doctrine(&repo, &format!("t{number}.toolguide.yaml"), guide);
    }
    repo.run_shell("cd .kittify && ln -s ../../private.md doctrine/link.md && ln -s ../../outside doctrine/linked")
        .assert_success();
    repo.run_shell("mkdir -p .kittify/charter && ln -s ../../private.md .kittify/charter/charter.md").assert_success();
    let text = repo.run_json("charter context --action implement")["text"].take();
    assert!(!text.as_str().unwrap().contains("PRIVATE") && !text.as_str().unwrap().contains('\x1b'), "{text}");
    let diagnostics = check_doctrine(&repo);
    assert!(
        (0..paths.len()).all(|number| diagnostics.contains(&format!("t{number}.toolguide.yaml:4"))),
        "{diagnostics}"
    );
    repo.expect_error("charter generate", "unsafe_path");
}

#[test]
fn charter_generate_does_not_overwrite_manual_edits() {
    let repo = create_project();
    assert_eq!(repo.run_kitty("charter interview --json").parse_json(2)["error"]["code"], "usage");
    repo.write_file(
        "answers.yaml",
        "answers:\n  project_intent: Sell hats\nagent_profile: reviewer\nagent_role: security\n",
    );
    write_doctrine(&repo, "b.directive.yaml", "{id: keys, title: Keys, intent: Rotate them., roles: [security]}");
    repo.run_json("charter interview --answers answers.yaml");
    repo.run_json("charter interview --defaults");
    let generated = repo.run_json("charter generate");
    assert_eq!([&generated["written"], &generated["agent_profile"]], [&json!(true), &json!("reviewer")]);
    assert!(repo.read_file(CHARTER).contains("directive:keys"));
    let text = get_rules(&repo, "implement");
    assert!(text.contains("Sell hats") && !text.contains("directive:keys") && !text.contains("<!--"), "{text}");

    repo.write_file("answers.yaml", "project_intent: Sell caps\n");
    repo.run_json("charter interview --answers answers.yaml");
    repo.run_json("charter generate");
    let edited = repo.read_file(CHARTER) + "No felt.\n";
    assert!(edited.contains("Sell caps"));
    repo.write_file(CHARTER, &edited);
    assert_eq!(repo.run_json("charter generate")["written"], false);
    assert_eq!(repo.read_file(CHARTER), edited);
    assert!(get_rules(&repo, "review").contains("No felt."));
}

#[test]
fn existing_constitution_is_used_unchanged() {
    let repo = create_project();
    repo.write_file(".kittify/memory/Constitution.MD", "# Ours\r\nBe kind.\r\n");
    assert_eq!(repo.run_json("charter generate")["written"], false);
    assert!(!repo.has_path(CHARTER) && get_rules(&repo, "plan").contains("# Ours\nBe kind."));
}

#[test]
fn dispatch_returns_a_profile_an_action_and_a_command() {
    let repo = create_project();
    for (request, profile, action, command) in [
        ("Fix the typo in README.md", "implementer", "implement", "quick 'Fix the typo in README.md' --own README.md"),
        ("build a login page", "implementer", "implement", "specify login-page"),
        ("review and fix wp02", "reviewer", "review", "review WP02"),
        ("design the cache", "architect", "plan", "specify cache"),
        ("why is it slow?", "researcher", "research", "next"),
    ] {
        let route = repo.run_json(&format!("dispatch '{request}'"));
        let command = format!("git kitty {command}");
        assert_eq!([&route["profile_id"], &route["action"], &route["command"]], [profile, action, &command]);
        assert!(route["governance_context_text"].as_str().unwrap().contains(&format!("agent-profile:{profile}")));
    }
    assert_eq!(repo.run_json("advise hello --profile reviewer")["action"], "review");
    repo.expect_error("dispatch hello", "router_no_match");

    for id in ["css", "sql"] {
        let keywords = format!("specialization-context: {{domain-keywords: [{id}]}}");
        write_doctrine(
            &repo,
            &format!("{id}.agent.yaml"),
            format!("profile-id: {id}\nname: N\nrole: implementer\n{keywords}"),
        );
    }
    assert_eq!(repo.run_json("dispatch 'fix the SQL'")["profile_id"], "sql");
    let error = repo.expect_error("dispatch \"fix today's bug\"", "router_ambiguous");
    assert_eq!(error["candidates"], json!(["css", "sql"]));
    repo.run_shell(error["hint"].as_str().unwrap().lines().last().unwrap()).assert_success();
}

#[test]
fn text_output_reports_activation_changes() {
    let repo = create_project();
    let assert_output = |args: &str, expected: &str| {
        let output = repo.run_kitty(args).assert_success();
        assert!(output.contains(expected), "{args}: {output}");
    };
    assert_output("charter list profile", "all are activated");
    assert_output("charter deactivate profile --all", "is activated");
    assert_output("profile list", "No profile is activated");
    assert_output("charter activate profile reviewer", "Activated: reviewer.");
    assert_output("charter activate profile reviewer", "Nothing changed");
    assert_output("charter list profile", "those listed are activated");
    assert_output("profile list --all", "implementer");
    assert_output("profile show reviewer", "Layer: built");
    assert_output("charter interview --defaults", "git kitty charter generate");
    assert_output("charter generate", "Wrote .kittify/charter/charter.md");
}
