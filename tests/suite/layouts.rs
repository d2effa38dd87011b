//! Monorepos, ignored project directories, and unusual names of missions and branches.

use serde_json::{Value, json};

use crate::{sandbox::TestRepo, steps::assert_has_diagnostic};

const LEGACY_PACKAGE: &str = "---\ntitle: Search\nlane: planned\nowned_files: [a]\n---\n";

/// Commits a Spec Kitty mission with one planned package, and with `files`, in `directory`.
fn commit_legacy_mission(repo: &TestRepo, directory: &str, files: &[(&str, &str)]) {
    for (name, content) in [("tasks/WP01.md", LEGACY_PACKAGE)].iter().chain(files) {
        repo.write_file(&format!("{directory}/{name}"), content);
    }
    repo.commit_files(&[]);
}

fn list_slugs(repo: &TestRepo) -> Vec<Value> {
    let overview = repo.run_json("status --all");
    overview["missions"].as_array().unwrap().iter().map(|report| report["mission"]["slug"].clone()).collect()
}

#[test]
fn upgrade_renames_a_directory_that_is_not_a_valid_slug() {
    let repo = TestRepo::new();
    let old_directory = "kitty-specs/002-Order Export?";
    repo.write_file(&format!("{old_directory}/notes/run.sh"), "true\n");
    repo.run_shell("chmod +x kitty-specs/*/notes/run.sh").assert_success();
    commit_legacy_mission(&repo, "kitty-specs/002-order-export", &[]);
    commit_legacy_mission(&repo, old_directory, &[("spec.md", "Spec\n"), ("meta.json", "{}"), ("status.json", "{}")]);
    repo.write_file(&format!("{old_directory}/draft.md"), "Draft\n");

    assert_has_diagnostic(&repo.run_json("upgrade")["warnings"], "invalid_name", &["002-order-export-2"]);
    assert!(!repo.has_path(old_directory));
    assert_eq!(repo.run_git("status --porcelain"), "?? kitty-specs/002-order-export-2/draft.md");
    assert!(repo.run_git("ls-files -s kitty-specs/002-order-export-2/notes").starts_with("100755"));
    assert_eq!(repo.read_file("kitty-specs/002-order-export-2/spec.md"), "Spec\n");
    assert_eq!(list_slugs(&repo), ["002-order-export", "002-order-export-2"]);
    repo.run_json("implement --mission 002-order-export-2");
}

#[test]
fn upgrade_reports_a_complete_checklist_with_planned_packages() {
    let repo = TestRepo::new();
    commit_legacy_mission(&repo, "kitty-specs/001-open", &[("tasks.md", "- [x] T1\n- [ ] T2\n")]);
    commit_legacy_mission(&repo, "kitty-specs/002-complete", &[("tasks.md", "- [x] T1\n- [X] T2\n")]);
    let warning = repo.run_json("upgrade")["warnings"][0].take();
    assert!(!warning.to_string().contains("001-open"), "{warning}");
    repo.run_hint_command(warning, "002-complete");
    assert_eq!(repo.run_json("status --mission 002")["lanes"]["done"], 1);
}

#[test]
fn new_clone_validates_despite_ignored_metadata_and_an_orphan_status_file() {
    let repo = TestRepo::new();
    repo.commit_files(&[(".gitignore", ".kittify/\n"), ("kitty-specs/orphan/status.json", "{}")]);
    commit_legacy_mission(&repo, "kitty-specs/001-search", &[]);
    repo.run_json("upgrade");
    repo.run_git("clone -q . ../second");
    assert_eq!(repo.join("../second").run_json("validate")["missions"], 1);
}

#[test]
fn hints_for_a_missing_target_let_the_mission_land() {
    let remote_only = "git remote add origin . && git update-ref refs/remotes/origin/dev before-upgrade";
    let detached = "git switch -q --detach && git branch -m main trunk";
    let create_project = || {
        let repo = TestRepo::new();
        commit_legacy_mission(&repo, "kitty-specs/001-search", &[("meta.json", r#"{"target_branch": "dev"}"#)]);
        repo.run_git("tag before-upgrade");
        repo
    };
    for setup in ["true", remote_only, detached] {
        let repo = create_project();
        repo.run_json("upgrade");
        repo.approve_package("WP01", &[("a", "1")]);
        repo.run_shell(setup).assert_success();
        repo.run_hint_command(repo.run_kitty("merge").assert_failure(), "retarget");
        assert_eq!(repo.run_json("merge")["landed"], json!(["WP01"]), "{setup}");
    }
    for (setup, upgrade_hints) in [
        ("true", &["retarget"][..]),
        (remote_only, &["git merge"]),
        (remote_only, &["retarget"]),
        ("git worktree add -q -b dev ../dev", &["git merge"]),
        (detached, &["git switch", "retarget"]),
    ] {
        let repo = create_project();
        repo.run_shell(setup).assert_success();
        let warning = repo.run_json("upgrade")["warnings"][0].take();
        for substring in upgrade_hints {
            repo.run_hint_command(&warning, substring);
        }
        repo.approve_package("WP01", &[("a", "1")]);
        assert_eq!(repo.run_json("merge")["landed"], json!(["WP01"]), "{setup} {upgrade_hints:?}");
    }
}

#[test]
fn nested_spec_kitty_project_is_named_and_can_be_moved_to_the_root() {
    let repo = TestRepo::new();
    repo.write_file("apps/web/.kittify/metadata.yaml", "spec_kitty:\n  version: 1.0.3\n");
    commit_legacy_mission(&repo, "apps/web/kitty-specs/001-search", &[]);
    assert!(repo.run_kitty("status").assert_failure().contains("project in apps/web"));
    repo.join("apps/web").run_hint_command(repo.join("apps/web").run_kitty("upgrade").assert_failure(), "git mv");
    assert_eq!(list_slugs(&repo), ["001-search"]);

    commit_legacy_mission(&repo, "apps/api/kitty-specs/002-orders", &[]);
    repo.run_hint_command(&repo.join("apps/api").run_json("upgrade")["warnings"][0], "git mv");
    assert_eq!(list_slugs(&repo), ["001-search", "002-orders"]);
}

#[test]
fn pattern_that_matches_only_from_the_working_directory_is_refused() {
    let repo = TestRepo::new();
    repo.commit_files(&[("web/src/a.js", ""), ("web/README.md", "")]);
    repo.run_json("init");
    let subdirectory = repo.join("web");
    for pattern in ["src/a.js", "src/*.js", "src"] {
        let output = subdirectory.run_kitty(&format!("quick change --own '{pattern}'")).assert_failure();
        assert!(output.contains(&format!("web/{pattern}")), "{output}");
    }
    let worktree = repo.open_workspace(&subdirectory.run_json("quick change --own README.md --own new.js"));
    worktree.join("web").expect_error("own src/a.js --reason needed", "invalid_pattern");
    worktree.join("web").run_json("own web/src/a.js --reason needed");
}

#[test]
fn finalize_reports_the_documents_that_git_ignores() {
    let repo = TestRepo::new();
    repo.commit_files(&[(".gitignore", "kitty-specs/\n")]);
    let repo = repo.plan_mission(&[("a", "")]);
    repo.run_hint_command(&repo.run_json("finalize")["warnings"][0], "spec.md");
    repo.run_git("cat-file -e HEAD:kitty-specs/001-demo/spec.md");
    assert_eq!(repo.run_json("finalize")["warnings"], json!([]));
}

#[test]
fn mission_on_a_branch_that_contains_kitty_is_found_in_a_clone() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.commit_files(&[]);
    repo.run_json("quick login --own a --branch team/kitty/login");
    assert_eq!(list_slugs(&repo.clone_and_init("second", "")), ["001-login"]);
}

#[test]
fn session_start_reuses_the_last_scan_only_among_many_branches() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let update_branches = |verb: &str| {
        let script = format!("seq -f '{verb} refs/heads/other/%g HEAD' 600 | git update-ref --stdin");
        repo.run_shell(&script).assert_success();
    };
    let read_next_step = || repo.run_json("session-start")["next"].to_string();
    let source = repo.clone_and_init("second", "");
    source.run_json("quick login --own b --branch login");
    update_branches("create");
    repo.run_json("status");
    repo.run_git(&format!("fetch -q {} login:login", source.path.display()));
    assert!(!read_next_step().contains("002-login"));
    repo.run_json("status --all");
    assert!(read_next_step().contains("002-login"));

    update_branches("delete");
    repo.run_json("status --all");
    repo.run_git("branch -D login");
    assert!(!read_next_step().contains("002-login"));
}
