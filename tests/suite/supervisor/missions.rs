//! Whole missions: order, rework, questions, people beside the supervisor, and several missions or clones.

use serde_json::json;

use super::*;
use crate::{steps::*, teams::create_team};

#[test]
fn diamond_lands_with_a_rework_and_reuses_slots() {
    let repo = create_mission(&["", "WP01", "WP01", "WP02, WP03"]);
    repo.define_runner("judge", &run_once("git kitty reject --reason 'Add a second line'", REVIEWER));
    let preview = repo.run_json(&format!("{RUN} --dry-run"));
    assert_eq!(preview["jobs"], json!([{"mission": "001-demo", "work_package": "WP01", "task": "implement"}]));
    assert_eq!(repo.get_lanes(), "planned planned planned planned");

    let result = repo.supervise("--jobs 1", "landed");
    assert_eq!(result["landed"], json!(["WP01", "WP02", "WP03", "WP04"]));
    assert_eq!(result["cost_usd"], json!(null));
    assert_eq!(list_outcomes(&result, "WP01"), "submitted rejected submitted approved");
    assert_eq!(repo.read_file("WP01"), "1\n2\n");
    assert!(repo.read_home_file("brief-WP01-implementer-2").contains("Add a second line"));
    assert_eq!(collect_field(&repo.run_json("pool list")["slots"], "state"), ["idle", "idle"]);
    assert_eq!(repo.run_git("status --porcelain"), "");
    assert_eq!(repo.run_json("report")["work_packages"][0]["attempt_count"], 4);
    let logs = repo.run_kitty("run logs WP01").assert_success();
    assert!(logs.contains("WP01 reviewer 2 (judge)") && !logs.contains("WP02 implementer"), "{logs}");
    assert_eq!(repo.supervise("", "landed")["attempts"], json!([]));
}

#[test]
fn question_waits_for_its_answer_while_others_continue() {
    let repo = create_mission(&["", ""]);
    repo.define_runner("coder", &run_once("git kitty question 'Tabs or spaces?'", IMPLEMENTER));
    repo.run_git("config kitty.notify 'cat >>~/notifications'");
    let result = repo.supervise("--max-attempts 1", "needs_input");
    assert_eq!(repo.get_lanes(), "blocked approved");
    assert_eq!(collect_field(&result["inbox"], "kind")[0], "question");
    assert!(repo.read_home_file("notifications").contains("Tabs or spaces?"));
    assert!(!repo.read_home_file("notifications").contains(r#""kind":"review""#));

    let supervisor = repo.spawn_supervisor("--wait --max-attempts 1");
    wait_until("the supervisor", || !repo.run_json("status")["supervisor"].is_null());
    repo.run_json("answer WP01 'Spaces, always'");
    assert_eq!(read_result(supervisor)["outcome"], "landed");
    assert!(repo.read_home_file("brief-WP01-implementer-2").contains("Spaces, always"));
}

#[test]
fn human_reviews_stay_in_the_inbox_and_limit_new_work() {
    let repo = create_mission(&["", "", ""]);
    let run = "run --implementer coder --reviewer human --max-pending-reviews 2 --json";
    let result = repo.run_kitty(run).parse_json(1);
    assert_eq!(repo.get_lanes(), "for_review for_review planned");
    assert_eq!(result["inbox"][0]["kind"], "review");
    repo.open_workspace(&repo.run_json("review WP01")).run_json("approve");
    repo.run_json("reject WP02 --reason Again");
    repo.run_kitty(run).parse_json(1);
    assert_eq!(repo.get_lanes(), "approved for_review for_review");
}

#[test]
fn release_of_the_implementers_slot_keeps_the_review_slot_of_a_person() {
    let repo = create_mission(&[""]);
    repo.run_git("config kitty.worktreeMode pool");
    let run = "run --implementer coder --reviewer human --land never --json";
    repo.run_kitty(run).parse_json(1);
    let review_slot = repo.open_workspace(&repo.run_json("review WP01"));
    review_slot.write_file("notes", "draft");
    review_slot.run_json("approve");
    repo.run_kitty(run).parse_json(0);
    assert!(review_slot.has_path("notes"));
    assert_eq!(collect_field(&repo.run_json("pool list")["slots"], "state"), ["idle", "leased"]);
}

#[test]
fn claim_and_review_of_a_person_are_never_taken() {
    let repo = create_mission(&["", "", "", ""]);
    repo.start_package("WP01 --agent ada");
    repo.submit_package("WP02 --agent ada", &[("WP02", "ada\n")]);
    repo.run_json("reject WP02 --reason Again");
    repo.submit_package("WP03 --agent ada", &[("WP03", "ada\n")]);
    repo.run_json("review WP03 --agent grace");
    let result = repo.supervise("--land ready", "needs_input");
    assert_eq!(collect_field(&result["attempts"], "work_package"), ["WP04", "WP04"]);
    assert_eq!(repo.get_lanes(), "in_progress in_progress in_review done");
}

#[test]
fn all_runs_every_mission_and_land_never_stops_at_approval() {
    let repo = create_mission(&[""]);
    repo.run_json("specify second");
    repo.write_file("kitty-specs/002-second/tasks/WP02.md", "---\ntitle: Other\nowned_files: [WP02]\n---\nDo it.\n");
    repo.run_json("finalize --mission second");
    repo.expect_error(RUN, "ambiguous_mission");
    let head = repo.get_head();
    assert_eq!(repo.supervise("--all --land never", "approved")["missions"], json!(["001-demo", "002-second"]));
    assert_eq!(repo.get_head(), head);
    assert_eq!(repo.supervise("--all", "landed")["attempts"], json!([]));
    assert!(repo.has_path("WP01") && repo.has_path("WP02"));
}

/// `KITTY_TEST_SEEDS=30` runs it with 30 packages.
#[test]
fn three_clones_share_a_mission_and_one_lands_it() {
    let files: Vec<_> = get_seeds(4).map(|index| format!("WP{:02}", index + 1)).collect();
    let mut packages = plan_package_per_file(&files);
    packages.last_mut().unwrap().1 = "WP01, WP02";
    let (remote, clones) = create_team(&packages, 3);
    let remote_head = remote.get_head();
    let results = run_concurrently(3, |index| {
        clones[index].define_agents(IMPLEMENTER, REVIEWER);
        clones[index].supervise("--jobs 1", "landed")
    });
    let mut landed_counts: Vec<_> = results.iter().map(|result| result["landed"].as_array().unwrap().len()).collect();
    landed_counts.sort();
    assert_eq!(landed_counts, [0, 0, files.len()]);
    let attempts: Vec<_> = results.iter().map(|result| collect_field(&result["attempts"], "outcome")).collect();
    assert!(attempts.iter().filter(|outcomes| !outcomes.is_empty()).count() > 1, "{attempts:?}");
    assert_eq!(attempts.concat().len(), 2 * files.len(), "{attempts:?}");
    assert_eq!(remote.get_head(), remote_head);
}
