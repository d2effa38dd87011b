//! `upgrade` with each legacy layout, work in progress, invalid input and interruptions.

use serde_json::{Value, json};

use crate::{
    sandbox::TestRepo,
    steps::{assert_has_diagnostic, collect_field},
};

const CART: &str = "kitty-specs/002-cart";
const SHOP: &str = "kitty-specs/shop-01KAAAAA";

fn copy_fixture(repo: &TestRepo, fixture: &str) {
    repo.run_shell(&format!("cp -R '{}/fixtures/{fixture}/.' .", env!("CARGO_MANIFEST_DIR"))).assert_success();
}

fn create_legacy_project(fixture: &str) -> TestRepo {
    let repo = TestRepo::new();
    copy_fixture(&repo, fixture);
    repo.commit_files(&[]);
    repo
}

/// Returns the lanes of `mission`, and asserts that no package has a forked history.
fn get_mission_lanes(repo: &TestRepo, mission: &str) -> String {
    let board = repo.run_json(&format!("status --mission {mission}"));
    let packages = board["work_packages"].as_array().unwrap();
    assert!(packages.iter().all(|package| package["forked"] == false), "{board:#}");
    packages.iter().map(|package| package["lane"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn format_warnings(report: &Value) -> String {
    report["warnings"].to_string()
}

fn format_transition(code: &str, lane: &str, hour: u32) -> String {
    let at = format!("2026-08-02T{hour:02}:00:00Z");
    format!(
        "{}\n",
        json!({"event_id": format!("{code}-{hour}"), "wp_id": code, "to_lane": lane, "at": at, "actor": "claude"})
    )
}

/// Creates a worktree on the new branch `branch` at `start`, and commits `files` there.
fn create_worktree(repo: &TestRepo, branch: &str, start: &str, files: &[(&str, &str)]) -> TestRepo {
    let path = format!("../{}", branch.replace('/', "-"));
    repo.run_git(&format!("worktree add -q -b {branch} {path} {start}"));
    repo.join(&path).commit_files(files);
    repo.join(path)
}

#[test]
fn upgrade_converts_lane_directories_to_one_directory_and_a_log() {
    let repo = create_legacy_project("lane-directories");
    let report = repo.run_json("upgrade");
    assert_eq!(get_mission_lanes(&repo, "001"), "done in_progress for_review planned");
    assert_eq!(report["disagreements"][0]["sources"], json!([["folder", "in_progress"], ["frontmatter", "planned"]]));
    assert_eq!(
        repo.run_shell("ls -A kitty-specs/001-notes/tasks").assert_success(),
        "WP01-store.md\nWP02-list.md\nWP03-search.md\nWP04-export.md"
    );

    let file = repo.read_file("kitty-specs/001-notes/tasks/WP02-list.md");
    let preserved_frontmatter = "title: List notes  # shown on the board\nsubtasks: [T002, T003]\n# Agreed with the design group.\nphase: Two\n";
    assert!(file.contains(preserved_frontmatter) && file.contains("  - notes/list.py\n  - notes/sort.py\n"), "{file}");
    let log = repo.read_file("kitty-specs/001-notes/status.events.jsonl");
    assert!(
        ["Began on the store", "reviewed_by: codex", r#""subtasks":["T002"]"#]
            .iter()
            .all(|expected| log.contains(expected)),
        "{log}"
    );
    assert!(repo.run_kitty("charter context --action implement").assert_success().contains("round-trip"));

    // WP03 never had a branch, so its changes are already on the target.
    repo.run_kitty("approve WP03").assert_success();
    repo.run_kitty("merge --ready").assert_success();
    assert_eq!(get_mission_lanes(&repo, "001"), "done in_progress done planned");
}

#[test]
fn upgrade_makes_one_deterministic_commit_and_is_idempotent() {
    let repo = create_legacy_project("frontmatter-lanes");
    repo.run_git("clone -q . ../other");
    repo.write_file("README.md", "edited\n");
    repo.write_file("staged.txt", "staged\n");
    repo.run_git("add staged.txt");
    let before = repo.run_git("rev-parse HEAD");
    let status = repo.run_git("status --porcelain");

    let dry_run = repo.run_kitty("upgrade --dry-run").assert_success();
    assert!(
        dry_run.contains("-lane: \"doing\"") && dry_run.contains("1 mission") && dry_run.contains("4 packages"),
        "{dry_run}"
    );
    assert_eq!(repo.run_git("rev-parse HEAD"), before);
    assert_eq!(repo.run_git("status --porcelain"), status);

    repo.run_json("upgrade");
    assert_eq!(repo.run_json("upgrade")["written"], json!([]));
    assert_eq!(repo.run_git("rev-parse HEAD^"), before);
    assert_eq!(repo.run_git("status --porcelain"), status);
    repo.join("../other").run_json("upgrade");
    assert_eq!(repo.join("../other").run_git("rev-parse HEAD^{tree}"), repo.run_git("rev-parse HEAD^{tree}"));
    assert!(repo.run_kitty("implement WP04").assert_success().contains("Expired coupons are accepted"));
}

#[test]
fn upgrade_accepts_a_byte_order_mark_and_preserves_crlf() {
    let repo = create_legacy_project("frontmatter-lanes");
    let files = ["meta.json", "tasks/WP03-page.md"].map(|file| format!("{CART}/{file}"));
    for file in &files {
        repo.commit_files(&[(
            file,
            &format!(
                "\u{feff}{}",
                repo.read_file(file).replace("lane: \"doing", "Lane: \"Doing").replace('\n', "\r\n")
            ),
        )]);
    }
    repo.run_json("upgrade");
    assert_eq!(get_mission_lanes(&repo, "002"), "done for_review in_progress planned");
    assert!(files.iter().all(|file| !repo.read_file(file).replace("\r\n", "").contains('\n')));
}

#[test]
fn stacked_package_branches_are_adopted_and_land() {
    let repo = create_legacy_project("frontmatter-lanes");
    create_worktree(&repo, "002-cart-WP01", "main", &[("cart/model.py", "1\n")]);
    create_worktree(&repo, "002-cart-WP02", "002-cart-WP01", &[("cart/totals.py", "2\n")]);
    let page = create_worktree(&repo, "002-cart-WP03", "002-cart-WP01", &[("cart/page.py", "3\n")]);
    page.write_file("cart/style.css", "uncommitted\n");
    repo.run_json("upgrade");
    assert_eq!(get_mission_lanes(&repo, "002"), "approved for_review in_progress planned", "done had not been merged");
    assert!(
        repo.read_file(&format!("{CART}/tasks/WP02-totals.md"))
            .contains("owned_files:\n  - cart/totals.py\nowned_files_guess")
    );

    assert!(page.run_kitty("diff").assert_success().contains("cart/page.py"), "an adopted worktree knows its package");
    let workspace = repo.run_json("implement WP03")["workspace"].take();
    assert_eq!(workspace, json!(page.path.canonicalize().unwrap()));
    page.commit_files(&[]);
    page.run_kitty("submit").assert_success();
    for command in ["approve WP02", "diff WP03", "approve WP03", "merge --ready"] {
        repo.run_kitty(command).assert_success();
    }
    assert_eq!(get_mission_lanes(&repo, "002"), "done done done planned");
    assert_eq!(repo.run_shell("ls cart").assert_success(), "model.py\npage.py\nstyle.css\ntotals.py");
}

#[test]
fn squash_merged_package_stays_done() {
    let repo = create_legacy_project("frontmatter-lanes");
    create_worktree(&repo, "002-cart-WP01", "main", &[("cart/model.py", "1\n")]);
    repo.commit_files(&[("cart/model.py", "1\nand more\n")]);
    assert_has_diagnostic(&repo.run_json("upgrade")["warnings"], "missing_commit", &["002-cart WP02"]);
    assert_eq!(get_mission_lanes(&repo, "002"), "done for_review in_progress planned");
}

#[test]
fn coordination_branch_and_shared_lane_branch_are_adopted_and_land() {
    let repo = create_legacy_project("event-log");
    let path = format!("{SHOP}/status.events.jsonl");
    let old = repo.read_file(&path);
    let log = [
        format_transition("WP01", "in_progress", 1),
        format_transition("WP01", "approved", 2),
        format_transition("WP02", "in_progress", 3),
    ]
    .concat();
    let coordination = create_worktree(
        &repo,
        "kitty/mission-shop-01KAAAAA",
        "main",
        &[(&path, &log), (&format!("{SHOP}/status.json"), "{}")],
    );
    let subtask_event = r#"{"event_id":"a","kind":"annotation","wp_id":"WP02","at":"2026-08-02T04:00:00Z","delta":{"subtasks":{"T002":"done"}}}"#;
    coordination.write_file(&path, format!("{log}{subtask_event}\n"));
    let lane = create_worktree(
        &repo,
        "kitty/mission-shop-01KAAAAA-lane-a",
        "kitty/mission-shop-01KAAAAA",
        &[("shop/prices.py", "1\n")],
    );
    lane.commit_files(&[("shop/stock.py", "2\n")]);

    repo.run_json("upgrade");
    assert_eq!(get_mission_lanes(&repo, "shop"), "approved in_progress planned");
    assert!(repo.read_file(&path).starts_with(&format!("{old}{log}")));
    assert!(repo.read_file(&format!("{SHOP}/meta.json")).contains("01KAAAAA000000000000000000"));

    repo.run_kitty("merge --ready").assert_success();
    assert_eq!(repo.run_shell("ls shop").assert_success(), "prices.py", "only the approved part of the lane lands");
    lane.run_kitty("refresh").assert_success();
    lane.run_kitty("submit").assert_success();
    repo.run_kitty("approve WP02").assert_success();
    let orders = repo.open_workspace(&repo.run_json("implement WP03"));
    orders.commit_files(&[("shop/orders.py", "3\n")]);
    orders.run_kitty("submit --subtasks-done").assert_success();
    repo.run_kitty("approve WP03").assert_success();
    repo.run_kitty("merge").assert_success();
    assert_eq!(get_mission_lanes(&repo, "shop"), "done done done");
    assert_eq!(repo.run_git("ls-files shop '*status.json'"), "shop/orders.py\nshop/prices.py\nshop/stock.py");
}

#[test]
fn most_recent_source_determines_the_lane() {
    let repo = create_legacy_project("event-log");
    let snapshot = json!({"materialized_at": "2026-08-02T05:00:00Z", "work_packages": {"WP01": {"lane": "done"}, "WP02": {"lane": "done"}}});
    repo.commit_files(&[
        (
            &format!("{SHOP}/status.events.jsonl"),
            &(format_transition("WP01", "claimed", 1) + &format_transition("WP02", "blocked", 9)),
        ),
        (&format!("{SHOP}/status.json"), &snapshot.to_string()),
    ]);
    assert_eq!(repo.run_json("upgrade")["disagreements"].as_array().unwrap().len(), 2);
    assert_eq!(get_mission_lanes(&repo, "shop"), "done blocked planned");
}

#[test]
fn mission_with_a_missing_or_outdated_target_lands_after_retarget() {
    for exists in [false, true] {
        let repo = create_legacy_project("frontmatter-lanes");
        repo.commit_files(&[(&format!("{CART}/meta.json"), r#"{"target_branch": "release"}"#)]);
        if exists {
            repo.run_git("branch release");
        }
        create_worktree(&repo, "002-cart-WP02", "main", &[("cart/totals.py", "2\n")]);
        let retarget = "retarget main --mission 002-cart";
        assert!(format_warnings(&repo.run_json("upgrade")).contains(retarget));
        for command in [retarget, "approve WP02", "merge --ready"] {
            repo.run_kitty(command).assert_success();
        }
        assert!(repo.has_path("cart/totals.py"));
    }
}

#[test]
fn upgrade_keeps_customized_commands_and_user_content() {
    let repo = create_legacy_project("frontmatter-lanes");
    let edited = ".claude/commands/spec-kitty.review.md";
    let skill = ".claude/skills/spk-a/SKILL.md";
    // The hash of an empty file.
    let hash = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    let entries = [skill, ".claude/skills/spk-b/SKILL.md", "empty.txt"]
        .map(|path| json!({"installed_path": path, "content_hash": hash}));
    let hooks = json!({"model": "x", "hooks": {"Stop": [{"hooks": [{"command": "spec-kitty session-stop"}, {"command": "mine"}]}]}});
    repo.commit_files(&[
        (edited, "Run spec-kitty, and check our style guide.\n"),
        (skill, "My version\n"),
        (".claude/skills/spk-b/SKILL.md", ""),
        ("empty.txt", ""),
        (".kittify/skills-manifest.json", &json!({ "entries": entries }).to_string()),
        (".claude/settings.json", &hooks.to_string()),
        ("AGENTS.md", "Mine\n\n<!-- spec-kitty:orientation -->\nOld\n<!-- /spec-kitty:orientation -->\n"),
        (".gitattributes", "*.png binary\nkitty-specs/**/meta.json merge=spec-kitty-meta\n"),
    ]);
    repo.run_git("config merge.spec-kitty-meta.driver false");
    repo.install_hook("pre-commit", "set -e\nexec /gone/python -m specify_cli.policy.commit_guard_hook \"$@\"");

    assert!(format_warnings(&repo.run_json("upgrade")).contains(edited));
    repo.write_file(".claude/commands/kitty-plan.md", "My shim\n");
    repo.run_json("upgrade");
    assert_eq!(
        repo.run_shell("ls .claude/commands/spec* .claude/skills/*/* empty.txt").assert_success(),
        format!("{edited}\n{skill}\nempty.txt")
    );
    assert_eq!(repo.read_file(".claude/commands/kitty-plan.md"), "My shim\n");
    assert_eq!(repo.read_file("AGENTS.md"), "Mine\n");
    assert_eq!(repo.read_file(".gitattributes"), "*.png binary\n");
    let settings = repo.read_file(".claude/settings.json");
    assert!(
        settings.contains("mine") && settings.contains("git kitty") && !settings.contains("spec-kitty"),
        "{settings}"
    );
    assert!(!repo.read_file(".git/config").contains("spec-kitty"));
    repo.commit_files(&[]);
}

#[test]
fn upgrade_untracks_runtime_state_and_backs_up_untracked_files() {
    let repo = create_legacy_project("frontmatter-lanes");
    repo.commit_files(&[(".kittify/.dashboard", "token\n"), (".gitignore", "kitty-specs/001-notes/\n")]);
    copy_fixture(&repo, "lane-directories");
    repo.write_file(".kittify/merge-state.json", r#"{"feature_slug": "002-cart"}"#);
    let report = repo.run_json("upgrade");
    assert!(
        ["kitty-specs/001-notes", "ignore", "merge --mission 002-cart"]
            .iter()
            .all(|expected| format_warnings(&report).contains(expected))
    );
    assert_eq!(repo.run_git("ls-files .kittify/.dashboard kitty-specs/001-notes"), "");
    assert_eq!(repo.run_git("status --porcelain"), "?? .kittify/memory/");
    assert!(repo.has_path(".kittify/.dashboard") && repo.has_path("kitty-specs/001-notes/tasks/WP02-list.md"));
    assert!(
        repo.join(report["backup"].as_str().unwrap()).has_path("files/kitty-specs/001-notes/tasks/doing/WP02-list.md")
    );
}

#[cfg(unix)]
#[test]
fn upgrade_reports_invalid_missions_and_converts_the_rest() {
    let repo = create_legacy_project("frontmatter-lanes");
    repo.write_file("../outside/tasks/WP01.md", "---\nlane: done\n---\n");
    repo.run_shell("ln -s ../../outside kitty-specs/004-link").assert_success();
    repo.commit_files(&[
        ("kitty-specs/003-broken/meta.json", "{\"slug\": "),
        ("kitty-specs/002-twin/spec.md", "The same number\n"),
        ("kitty-specs/images/logo.txt", "No mission\n"),
        (
            &format!("{CART}/tasks/WP05-tax.md"),
            "---\ntitle: Tax: rates\nlane: done\nstray\ndependencies: [WP99]\n---\nText\n",
        ),
        (&format!("{CART}/tasks/WP05-notes.md"), "Only notes\n"),
    ]);
    let report = repo.run_json("upgrade");
    assert_eq!(report["missions"], json!(["002-cart", "002-twin"]));
    assert!(
        ["003-broken", "004-link", "WP05-notes.md"].iter().all(|name| format_warnings(&report).contains(name)),
        "{report:#}"
    );
    assert_eq!(get_mission_lanes(&repo, "002-cart"), "done for_review in_progress planned done");
    assert_eq!(repo.run_git("diff --name-only HEAD^ kitty-specs/003-broken kitty-specs/images"), "");
    assert_eq!(
        repo.run_shell("cat ../outside/tasks/* && ls ../outside").assert_success(),
        "---\nlane: done\n---\ntasks"
    );
}

#[test]
fn second_upgrade_converts_only_a_newly_merged_legacy_mission() {
    let repo = create_legacy_project("frontmatter-lanes");
    repo.run_git("switch -qc notes");
    copy_fixture(&repo, "lane-directories");
    repo.commit_files(&[]);
    repo.run_git("switch -q main");
    assert!(format_warnings(&repo.run_json("upgrade")).contains("001-notes (notes)"));
    repo.run_git("merge -q --no-edit notes");
    assert!(repo.run_kitty("status --all").assert_success().contains("git kitty upgrade"));
    assert_eq!(repo.run_json("upgrade")["missions"], json!(["001-notes"]));
    assert_eq!(repo.run_git("diff --name-only HEAD^ -- . :!kitty-specs/001-notes"), "");
}

#[test]
fn failed_upgrade_leaves_the_project_unchanged() {
    let repo = create_legacy_project("lane-directories");
    let file = "kitty-specs/001-notes/tasks/doing/WP02-list.md";
    repo.write_file(file, repo.read_file(file) + "More\n");
    let hint = repo.expect_error("upgrade", "dirty_worktree")["hint"].take();
    repo.run_shell(hint.as_str().unwrap().lines().last().unwrap()).assert_success();

    repo.install_hook("commit-msg", "exit 1");
    repo.install_hook("pre-commit", "# SPEC_KITTY_MANAGED_HOOK_SHIM=1");
    let state_script =
        "git rev-parse HEAD && git ls-files -s && git status --porcelain --ignored && ls -R . .git/hooks";
    let before = repo.run_shell(state_script).assert_success();
    repo.expect_error("upgrade", "commit_refused");
    assert_eq!(repo.run_shell(state_script).assert_success(), before);
}

#[cfg(unix)]
#[test]
fn killed_upgrade_produces_the_same_result_on_retry() {
    let uninterrupted = create_legacy_project("lane-directories");
    for hook_name in ["pre-commit", "post-commit"] {
        uninterrupted.run_git(&format!("clone -q . ../{hook_name}"));
    }
    uninterrupted.run_json("upgrade");
    for hook_name in ["pre-commit", "post-commit"] {
        let repo = uninterrupted.join(format!("../{hook_name}"));
        repo.install_hook(hook_name, "rm \"$0\"; kill -9 $(cat ../pid); exit 1");
        repo.run_shell("echo $$ > ../pid; exec git-kitty upgrade").assert_failure();
        assert_ne!(repo.run_git("status --porcelain"), "", "{hook_name}");
        repo.run_json("upgrade");
        assert_eq!(repo.run_git("status --porcelain"), "", "{hook_name}");
        assert_eq!(
            repo.run_git("rev-parse HEAD^ HEAD^{tree}"),
            uninterrupted.run_git("rev-parse HEAD^ HEAD^{tree}"),
            "{hook_name}"
        );
    }
}

#[test]
fn single_mission_branch_of_the_lane_directory_layout_is_adopted() {
    let repo = create_legacy_project("lane-directories");
    create_worktree(&repo, "001-notes", "main", &[("search.py", "found")])
        .run_git("commit -q --amend -m 'WP03: Search'");
    let report = repo.run_json("upgrade");
    assert!(report["adopted"].to_string().contains("WP03"), "{report:#}");
    assert_eq!(repo.run_kitty("diff WP03 --name-only").assert_success(), "search.py");
}

#[test]
fn newly_merged_legacy_package_keeps_its_lane_and_changes_no_other() {
    let repo = create_legacy_project("frontmatter-lanes");
    let late = format!("{CART}/tasks/WP09-late.md");
    create_worktree(&repo, "late", "main", &[(&late, "---\nwork_package_id: WP09\ntitle: Late\nlane: done\n---\n")]);
    repo.run_json("upgrade");
    repo.run_json("move WP04 --to blocked --reason Later");
    let before = get_mission_lanes(&repo, "cart");
    repo.run_git("merge -q --no-edit late");
    assert!(repo.run_kitty("finalize").assert_failure().contains("git kitty upgrade"));
    assert_eq!(repo.run_json("upgrade")["work_packages"], 1);
    assert_eq!(get_mission_lanes(&repo, "cart"), before + " done");
    assert_eq!(repo.run_json("upgrade")["commit"], Value::Null);
}

#[test]
fn undated_package_without_a_branch_has_no_age_and_next_resolves_it() {
    let repo = TestRepo::new();
    let format_package =
        |code, lane| (format!("{CART}/tasks/{code}.md"), format!("---\ntitle: Part\nlane: {lane}\n---\n"));
    for (path, text) in [format_package("WP01", "approved"), format_package("WP02", "for_review")] {
        repo.commit_files(&[(&path, &text)]);
    }
    repo.run_json("upgrade");
    assert_eq!(repo.run_json("status")["work_packages"][0]["since"], Value::Null);
    assert_eq!(repo.get_problem_codes(), ["missing_commit", "missing_commit"]);
    let run_next_command = || repo.run_shell(repo.run_json("next")["command"].as_str().unwrap()).assert_success();
    run_next_command();
    assert_eq!(get_mission_lanes(&repo, "cart"), "approved in_progress");
    repo.run_json("move WP02 --to canceled --reason Needless");
    run_next_command();
    assert_eq!(get_mission_lanes(&repo, "cart"), "done canceled");
}

#[test]
fn package_stacked_on_an_unapproved_dependency_is_not_a_problem() {
    let repo = TestRepo::new();
    repo.commit_files(&[
        (&format!("{CART}/tasks/WP01.md"), "---\ntitle: A\nlane: for_review\n---\n"),
        (&format!("{CART}/tasks/WP02.md"), "---\ntitle: B\nlane: doing\ndependencies: [WP01]\n---\n"),
    ]);
    create_worktree(&repo, "002-cart-WP01", "main", &[("a", "a")]);
    create_worktree(&repo, "002-cart-WP02", "002-cart-WP01", &[("b", "b")]);
    repo.run_json("upgrade");
    assert_eq!(repo.get_problem_codes(), [""; 0]);
    assert_eq!(collect_field(&repo.run_json("implement WP02")["warnings"], "code"), ["invalid_plan"]);
}

#[test]
fn package_without_attributable_commits_cannot_be_approved() {
    let repo = TestRepo::new();
    for path in ["for_review/WP01-a.md", "doing/WP02-b.md"] {
        repo.commit_files(&[(&format!("{CART}/tasks/{path}"), "---\ntitle: Part\n---\n")]);
    }
    create_worktree(&repo, "002-cart", "main", &[("a", "a")]).run_git("commit -q --amend -m 'WP02 and more'");
    assert_has_diagnostic(&repo.run_json("upgrade")["warnings"], "missing_commit", &["002-cart", "WP01"]);
    repo.expect_error("approve WP01", "missing_commit");
}
