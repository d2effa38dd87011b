//! The inbox.

use serde_json::{Value, json};

use crate::{sandbox::TestRepo, steps::*};

fn list_items(repo: &TestRepo) -> Vec<String> {
    let format_item = |item: &Value| {
        format!("{} {}", item["kind"].as_str().unwrap(), collect_strings(&item["work_packages"]).join(","))
    };
    repo.run_json("inbox")["items"].as_array().unwrap().iter().map(format_item).collect()
}

#[test]
fn items_are_sorted_by_urgency_and_age_and_repeated_problems_are_one_item() {
    let files = generate_file_names(8);
    let repo = TestRepo::with_mission(&plan_package_per_file(&files));
    assert_eq!(repo.run_json("inbox")["items"], json!([]));
    repo.commit_config("claims:\n  stale_after: 0s");
    repo.run_git("config kitty.verify 'test ! -e f4'");
    for code in ["WP01", "WP02"] {
        repo.run_json(&format!("move {code} --to claimed"));
    }
    repo.submit_package("WP03", &[("f3", "1")]);
    repo.submit_package("WP04", &[("f4", "1")]);
    repo.run_kitty("check WP04").assert_failure();
    for code in ["WP05", "WP06"] {
        repo.run_json(&format!("move {code} --to blocked --reason 'No server'"));
    }
    repo.run_json("question WP08 Older");
    repo.run_json("question WP07 Newer");
    let expected = [
        "question WP08",
        "question WP07",
        "blocked WP05,WP06",
        "review WP03",
        "failed_check WP04",
        "stale_claim WP01,WP02",
    ];
    assert_eq!(list_items(&repo), expected);

    for item in repo.run_json("inbox")["items"].as_array().unwrap() {
        let output = repo.run_shell(item["command"].as_str().unwrap());
        assert_eq!(output.exit_code, i32::from(item["kind"] == "failed_check"), "{item}: {output:?}");
    }
    assert_eq!(list_items(&repo), ["blocked WP06", "failed_check WP04", "stale_claim WP01,WP02"]);
    repo.run_json("abandon --reason Obsolete");
    assert_eq!(repo.run_json("inbox")["items"], json!([]));
}

#[test]
fn mission_is_ready_to_land_only_if_its_merge_would_succeed() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("a", "1")]);
    assert_eq!(repo.run_json("inbox")["items"], json!([]));
    repo.approve_package("WP02", &[("b", "1")]);
    assert_eq!(list_items(&repo), ["ready_to_land WP01,WP02"]);

    repo.run_git("config kitty.verify 'test ! -e a || test ! -e b'");
    repo.run_kitty("check --merged").assert_failure();
    assert_eq!(list_items(&repo), ["failed_check WP01,WP02"]);
    repo.run_git("config kitty.verify true");
    repo.run_json("check --merged");

    repo.write_file("b", "untracked");
    assert_eq!(list_items(&repo), ["problem WP01,WP02"]);
    repo.commit_files(&[]);
    assert_eq!(list_items(&repo), ["conflict WP02"]);
    repo.open_workspace(&repo.run_kitty("merge --json").parse_json(3)).write_file("b", "1 and more");
    repo.run_shell(repo.run_json("inbox")["items"][0]["command"].as_str().unwrap()).assert_success();
    assert_eq!(repo.run_json("inbox")["items"], json!([]));
}
