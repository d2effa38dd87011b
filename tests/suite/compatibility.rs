//! A project that version 0.1.0 left in the middle of a mission can be read and finished.
//!
//! `fixtures/README.md` describes the fixture and its format.

use serde_json::{Value, json};

use crate::{
    sandbox::{TestRepo, get_binary_directory},
    steps::{EVENT_LOG, collect_field},
};

const COMMITS: &str = include_str!("../../fixtures/in-flight/commits.fast-import");
const FILES: &str = include_str!("../../fixtures/in-flight/files.txt");
const STATUS: &str = include_str!("../../fixtures/in-flight/status.json");

/// Restores the fixture to `~/repo` and `~/remote`, and returns the former.
fn restore_project() -> TestRepo {
    let repo = TestRepo::empty();
    let home = repo.join(repo.get_home());
    home.run_shell("git init -q --template= repo && git init -q --template= --bare remote").assert_success();
    for directory in ["repo", "remote"] {
        let script = "git fast-import --quiet && \
            git for-each-ref --format='delete %(refname)' refs/fixture | git update-ref --stdin";
        home.join(directory).run_shell_with_stdin(script, COMMITS).assert_success();
    }

    let archive =
        FILES.replace("@ROOT@", home.path.to_str().unwrap()).replace("@BIN@", get_binary_directory().to_str().unwrap());
    let archive = archive.strip_prefix("#### ").unwrap().strip_suffix('\n').unwrap();
    let mut indexes = Vec::new();
    for entry in archive.split("\n#### ") {
        let (header, content) = entry.split_once('\n').unwrap();
        let (kind, path) = header.split_once(' ').unwrap();
        match kind {
            "text" => home.write_file(path, content),
            "executable" => home.write_executable(path, content),
            "hex" => home.write_file(path, decode_hex(content)),
            "index" => indexes.push((path, content)),
            _ => panic!("unknown kind of archive entry: {header}"),
        }
    }
    for (path, entries) in indexes {
        // Modified files are already restored, and `checkout-index` must skip them and unmerged paths.
        let script = "git update-index --index-info && git ls-files --deleted | git checkout-index -u --stdin";
        home.join(path).run_shell_with_stdin(script, entries).assert_success();
    }
    // The remote must not keep the commits that only the clone had.
    home.join("remote").run_git("-c gc.pruneExpire=now gc -q");
    repo
}

fn decode_hex(text: &str) -> Vec<u8> {
    let digits = text.replace('\n', "");
    (0..digits.len()).step_by(2).map(|index| u8::from_str_radix(&digits[index..index + 2], 16).unwrap()).collect()
}

/// Returns the stored context that `actor` created for the package `code`.
fn read_context(repo: &TestRepo, code: &str, actor: &str) -> Value {
    let paths = repo.run_shell("ls .git/kitty/contexts/*.json").assert_success();
    let mut contexts = paths.lines().map(|path| serde_json::from_str::<Value>(&repo.read_file(path)).unwrap());
    contexts.find(|context| context["wp_code"] == code && context["created_by"] == actor).unwrap()
}

/// Asserts that each key of `expected` has the same value in `actual`, recursively. `actual` may have more keys.
#[track_caller]
fn assert_json_contains(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_json_contains(&actual[key], value, &format!("{path}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}: {actual}");
            for (index, item) in items.iter().enumerate() {
                assert_json_contains(&actual[index], item, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

#[test]
fn stored_project_has_the_same_board_with_and_without_its_caches() {
    let repo = restore_project();
    let mut expected: Value = serde_json::from_str(STATUS).unwrap();
    // `synced_at` is the modification time of a file, which the fixture does not store.
    expected["sync"].as_object_mut().unwrap().remove("synced_at");
    // The release reported this conflict only in `merge`.
    expected["problems"] = json!([{"code": "conflict"}]);

    assert!(repo.has_path(".git/kitty/cache/plans/001-demo") && repo.has_path(".git/kitty/cache/states/001-demo"));
    assert_json_contains(&repo.run_json("status"), &expected, "status with caches");
    repo.run_shell("rm -r .git/kitty/cache").assert_success();
    assert_json_contains(&repo.run_json("status"), &expected, "status without caches");

    let clone = repo.join(repo.path.with_file_name("remote")).clone_and_init("clone", "--remote origin");
    clone.run_json("sync");
    assert_eq!(clone.get_lanes(), "approved approved in_review in_progress planned");
    assert_eq!(clone.run_json("diff WP03")["files"], json!(["f3"]));
}

#[test]
fn stored_project_resumes_its_merge_and_lands_the_remaining_packages() {
    let repo = restore_project();
    let reviewer = read_context(&repo, "WP03", "bob");
    let implementer = read_context(&repo, "WP04", "eve");
    for context in [&reviewer, &implementer] {
        assert_json_contains(&repo.run_json(&format!("context show {}", context["token"])), context, "context");
    }
    let worktree = repo.join(".worktrees/001-demo-WP04");
    assert_eq!(worktree.run_json("context show")["token"], implementer["token"]);
    assert_eq!(worktree.run_git("status --porcelain"), " M f4");
    repo.expect_error("implement WP04 --agent ann", "already_claimed");
    let pins = repo.run_git("for-each-ref --format='%(objectname)' refs/kitty/pins");
    assert!(pins.contains(&repo.run_git("rev-parse kitty/001-demo/WP03")), "{pins}");

    let resolved_commit = repo.run_git("rev-parse kitty/001-demo/WP02");
    repo.expect_error("merge --ready", "merge_in_progress");
    let error = repo.expect_error("merge --resume", "conflict");
    assert_eq!(error["conflicts"], json!(["f2"]));
    let workspace = repo.open_workspace(&error);
    workspace.write_file("f2", "resolved\n");
    assert_eq!(repo.run_json("merge --resume")["landed"], json!(["WP01", "WP02"]));
    assert!(!workspace.path.exists());
    repo.run_json("sync");
    repo.run_git("push -q origin main");

    assert_eq!(repo.run_json(&format!("approve --context {}", reviewer["token"]))["lane"], "approved");
    worktree.commit_files(&[]);
    repo.run_json(&format!("submit --context {}", implementer["token"]));
    repo.run_json("approve WP04 --agent bob");
    repo.approve_package("WP05", &[("f5", "package 5\n")]);
    assert_eq!(repo.run_json("merge --push")["landed"], json!(["WP03", "WP04", "WP05"]));
    repo.run_shell("git kitty doctor && git kitty validate && git fsck --no-dangling").assert_success();
    // The resolved package lands as a new commit.
    assert_eq!(
        repo.run_git("for-each-ref --format='%(objectname)' refs/kitty/pins/ --no-merged main"),
        resolved_commit
    );

    let clone = repo.join(repo.path.with_file_name("remote")).clone_and_init("clone", "--remote origin");
    assert_eq!(clone.get_lanes(), "done done done done done");
    assert_eq!(
        ["f1", "f2", "f3", "f4", "f5"].map(|path| clone.read_file(path)),
        ["package 1\n", "resolved\n", "package 3\n", "package 4\nuncommitted\n", "package 5\n"]
    );
    assert!(clone.read_file(EVENT_LOG).contains("Not yet synced"));
    assert_eq!(collect_field(&clone.run_json("sync")["problems"], "code"), [""; 0]);
}
