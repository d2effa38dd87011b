//! Failed checks and conflicts go back to their package.

use super::*;
use crate::steps::*;

#[test]
fn failed_check_is_a_rejection_with_its_output_in_the_next_brief() {
    let repo = create_mission(&[""]);
    repo.run_git("config kitty.verify 'grep -q 2 WP01 || { echo line $((1+1)) is missing; exit 1; }'");
    let result = repo.supervise("", "landed");
    assert_eq!(list_outcomes(&result, "WP01"), "submitted submitted approved");
    assert!(repo.read_home_file("brief-WP01-implementer-2").contains("line 2 is missing"));
    assert!(!repo.read_file(EVENT_LOG).contains("is missing"));
}

#[test]
fn conflict_is_resolved_by_the_implementer_and_reviewed() {
    let repo = create_mission(&["", ""]);
    let edit_manifest = "echo $KITTY_WP >>package.json; sed -i.orig '/^[<=>|]/d' package.json; rm *.orig; git add -A";
    repo.define_runner("coder", &format!("{edit_manifest}\n{IMPLEMENTER}"));
    let result = repo.supervise("", "landed");
    assert_eq!(list_outcomes(&result, "WP02"), "submitted approved submitted approved");
    assert!(repo.read_home_file("brief-WP02-implementer-2").contains("package.json"));
    assert_eq!(repo.read_file("package.json"), "WP02\nWP01\nWP02\n");
}

#[test]
fn failure_of_a_pair_is_reproduced_in_the_culprits_worktree() {
    let repo = create_mission(&["", ""]);
    repo.run_git("config kitty.verify '! cmp WP01 WP02 || { echo $((1+1)) equal files; exit 1; }'");
    repo.define_runner("coder", &format!("ls >~/files-$KITTY_WP\n{IMPLEMENTER}"));
    let result = repo.supervise("", "landed");
    assert_eq!(list_outcomes(&result, "WP02"), "submitted approved submitted approved");
    assert!(repo.read_home_file("files-WP02").contains("WP01"));
    assert!(repo.read_home_file("brief-WP02-implementer-2").contains("2 equal files"));
}

#[test]
fn uncommitted_file_in_the_way_needs_a_person_and_is_kept() {
    let repo = create_mission(&[""]);
    repo.write_file("WP01", "mine\n");
    assert_has_diagnostic(&repo.supervise("", "needs_input")["problems"], "checkout_in_the_way", &["WP01"]);
    assert_eq!((repo.get_lanes(), repo.read_file("WP01")), ("approved".into(), "mine\n".into()));
}
