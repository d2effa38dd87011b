//! `report`, and the description that `status --format markdown` prints.

use serde_json::json;

use crate::{sandbox::TestRepo, steps::*};

#[test]
fn report_measures_lanes_and_finds_the_critical_path() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", ""), ("c", "WP01, WP02")]);
    let moves = [
        ("WP01", "claimed", 0),
        ("WP01", "done", 5),
        ("WP02", "claimed", 0),
        ("WP02", "for_review", 10),
        ("WP02", "in_progress", 12),
        ("WP02", "for_review", 15),
        ("WP02", "approved", 19),
        ("WP02", "done", 50),
        ("WP03", "claimed", 20),
        ("WP03", "canceled", 21),
    ];
    let format_line = |(index, (code, lane, minute)): (usize, &(&str, &str, i32))| {
        let at = format!("2026-01-01T00:{minute:02}:00Z");
        format!("{}\n", json!({"event_id": index.to_string(), "wp_id": code, "to_lane": lane, "at": at}))
    };
    repo.commit_files(&[(EVENT_LOG, &moves.iter().enumerate().map(format_line).collect::<String>())]);
    let report = repo.run_json("report");
    let expected = json!({"claimed": 600_000, "in_progress": 180_000, "for_review": 360_000, "approved": 1_860_000});
    assert_eq!(report["work_packages"][1]["lane_durations_ms"], expected);
    assert_eq!(report["critical_path"], json!(["WP02", "WP03"]));
    assert_eq!(report["critical_path_ms"], 1_200_000);
}

#[test]
fn finished_mission_keeps_its_goal_implementers_reviewers_and_checks() {
    let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
    assert!(!repo.run_kitty("status --format markdown").assert_success().contains("Who needs"));
    repo.commit_files(&[(
        &format!("{MISSION_DIRECTORY}/spec.md"),
        "# Demo\n## Goal\nFaster <b>logins</b>\n## Other\nX",
    )]);
    repo.run_git("config kitty.verify true");
    let worktree = repo.submit_package("WP01 --agent ann", &[("a", "1")]);
    repo.run_json("reject --agent bob --reason Wrong");
    repo.start_package("WP01 --agent 'joe|x'").commit_files(&[("a", "2")]);
    worktree.run_json("submit");
    repo.run_json("check WP01");
    repo.run_json("approve --agent eve");
    repo.run_json("question WP01 Why");
    repo.run_json("answer WP01 Because");
    repo.run_json("move WP02 --to canceled --reason Obsolete");
    repo.run_json("merge");

    let package = repo.run_json("report")["work_packages"][0].take();
    assert_eq!(package["implementers"], json!(["ann", "joe|x"]));
    assert_eq!(package["reviewers"], json!(["bob", "eve"]));
    assert_eq!(package["rejection_count"], 1);
    assert_eq!(collect_field(&package["checks"], "status"), ["passed"]);
    let description = repo.run_kitty("status --format markdown").assert_success();
    assert!(
        description.contains("\n\nFaster \\<b\\>logins\\</b\\>\n\nMission") && !description.contains('%'),
        "{description}"
    );
    assert!(description.contains("| ann, joe\\|x | eve | passed |"), "{description}");
    assert!(repo.run_kitty("status").assert_success().contains("joe|x"));
}
