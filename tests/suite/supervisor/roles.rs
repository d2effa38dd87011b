//! What the token of a supervised agent allows.

use super::*;
use crate::steps::*;

#[test]
fn implementer_cannot_give_a_verdict_or_merge() {
    let repo = create_mission(&["", ""]);
    let attempts = [
        "git kitty approve",
        "git kitty approve --agent somebody",
        "git kitty move $KITTY_WP --to approved --force --reason x",
        "git kitty approve --context $(git kitty context resolve --wp $KITTY_WP --json | cut -d'\"' -f4)",
        "cd $KITTY_ROOT && git kitty approve $KITTY_WP",
        "git kitty move WP02 --to canceled --reason x",
        "git kitty merge --ready",
        "git kitty undo",
        "cd $KITTY_ROOT && git kitty finalize",
        "git kitty quick other --own other",
        "git kitty gc --now",
        "git kitty run --implementer coder",
    ];
    let script = attempts.map(|attempt| format!("({attempt} --json) >>~/errors")).join("\n");
    repo.define_runner("coder", &format!("{IMPLEMENTER}\n{script}"));
    repo.run_kitty("run --implementer coder --reviewer human --max-pending-reviews 1").assert_failure();
    assert_eq!(repo.get_lanes(), "for_review planned");
    let errors = repo.read_home_file("errors");
    assert_eq!(errors.matches(r#""code":"wrong_role""#).count(), attempts.len(), "{errors}");
}

#[test]
fn reviewer_edits_are_saved_and_never_land() {
    let repo = create_mission(&[""]);
    let edit = "echo edit >>WP01; git commit -qam edit --no-verify; echo scratch >notes; git kitty submit";
    repo.define_runner("judge", &format!("{edit} && touch ~/submitted\n{REVIEWER}"));
    let result = repo.supervise("", "landed");
    assert_eq!(repo.read_file("WP01"), "1\n");
    assert!(!repo.get_home().join("submitted").exists());
    assert_eq!(repo.join(result["saved"][0]["path"].as_str().unwrap()).read_file("notes"), "scratch\n");
}

#[test]
fn review_without_a_verdict_uses_no_attempt_of_the_implementer() {
    let repo = create_mission(&["", ""]);
    repo.define_runner("judge", &format!("[ $KITTY_WP$KITTY_ATTEMPT = WP012 ] && {REVIEWER}; exit 0"));
    let result = repo.supervise("--max-attempts 2", "needs_input");
    assert_eq!(list_outcomes(&result, "WP01"), "submitted no_result approved");
    assert_eq!(list_outcomes(&result, "WP02"), "submitted no_result no_result");
    assert_eq!(repo.get_lanes(), "approved blocked");
}

#[test]
fn one_runner_in_both_roles_is_an_independent_review() {
    let repo = create_mission(&[""]);
    repo.commit_config("review:\n  independent: true");
    repo.define_runner("both", &format!("if [ $KITTY_ROLE = reviewer ]; then {REVIEWER}; else {IMPLEMENTER}; fi"));
    let result = repo.run_json("run --implementer both");
    assert_eq!(collect_field(&result["attempts"], "runner"), ["both", "both"]);
}

#[test]
fn tracked_files_and_titles_choose_no_command() {
    let repo = create_mission(&[""]);
    repo.commit_config("agents:\n  available: [coder, 'touch executed']");
    let title = "title: \"$(touch ~/executed) `touch ~/executed`; touch ~/executed\"";
    let path = format!("{MISSION_DIRECTORY}/tasks/WP01.md");
    repo.write_file(&path, repo.read_file(&path).replace("title: Part 1", title));
    repo.run_json("finalize");
    repo.expect_error("run", "no_runner");
    repo.supervise("", "landed");
    assert!(repo.read_home_file("brief-WP01-implementer-1").contains("$(touch ~/executed)"));
    assert!(!repo.get_home().join("executed").exists() && !repo.has_path("executed"));
}
