//! Review comments.

use serde_json::json;

use super::{SPECIAL_TEXT, get_brief};
use crate::{sandbox::TestRepo, steps::*};

fn add_comment(repo: &TestRepo, args: &str) -> String {
    collect_field(&repo.run_json(&format!("comment add --agent bob {args}"))["comments"], "id").remove(0)
}

#[test]
fn comments_reach_the_implementer_and_replies_reach_the_next_reviewer() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let content: String = (1..=30).map(|number| format!("code{number}\n")).collect();
    let worktree = repo.submit_package("WP01 --agent ann", &[("a", &content)]);
    repo.expect_error("reject --agent bob", "reason_required");
    let fixed_id = add_comment(&repo, "--path a --line 2 'Rename this'");
    let disputed_id = add_comment(&repo, "WP01 --path ./a --line 25 Delete this");
    repo.run_json("reject --agent bob");

    let rework = worktree.run_json("implement");
    for expected in ["a:2 ", "code2\n  bob: Rename this", "a:25 ", "code25\n  bob: Delete this"] {
        assert!(get_brief(&rework).contains(expected), "{expected:?} in {}", get_brief(&rework));
    }
    worktree.commit_files(&[("a", &content.replace("code2\n", "renamed\n"))]);
    assert_eq!(worktree.run_json("next")["action"], "implement");
    worktree.run_hint_command(worktree.expect_error("submit", "comments_open"), &fixed_id);
    assert_eq!(worktree.expect_error("submit", "comments_open")["faults"].as_array().unwrap().len(), 1);
    worktree.expect_error("move WP01 --to for_review", "comments_open");
    worktree.run_json(&format!("comment resolve {} --reply 'It is needed'", disputed_id.to_uppercase()));
    worktree.run_json("submit");

    let review = repo.run_json("review --agent eve");
    let (fixed_part, disputed_part) = get_brief(&review).rsplit_once("- a:25").unwrap();
    assert!(fixed_part.contains("-code2\n") && fixed_part.contains("+renamed\n"), "{fixed_part}");
    assert!(disputed_part.contains("ann: It is needed") && disputed_part.contains("not near"), "{disputed_part}");
    let comments = repo.run_json("comment list WP01")["comments"].take();
    assert_eq!(collect_field(&comments, "id"), [fixed_id, disputed_id]);
    assert_eq!(comments[1]["replies"], json!([{"author": "ann", "text": "It is needed"}]));
}

#[test]
fn comment_requires_a_path_and_a_line_of_the_shown_commit() {
    let repo = TestRepo::with_mission(&[("src/**", "")]);
    let worktree = repo.submit_package("WP01 --agent ann", &[("src/a", "1\r\n2")]);
    for args in ["--path missing", "--path src", "--path src/a --line 3", "--path .", "--path src/a/b"] {
        repo.expect_error(&format!("comment add {args} Text"), "unknown_location");
    }
    repo.expect_error("comment add --path ../a Text", "unsafe_path");
    repo.expect_error("comment add --path src/a ' '", "reason_required");
    repo.expect_error("comment resolve 12345678", "unknown_comment");
    assert_eq!(repo.run_kitty("comment add --path src/a --line 0 Text").exit_code, 2);
    add_comment(&worktree.join("src"), "--path a --line 2 'From a subdirectory'");

    let first_commit = repo.run_json("review --agent eve")["commit"].take();
    assert_eq!(repo.run_json("comment list")["comments"][0]["commit"], first_commit);
    assert_has_diagnostic(&repo.run_json("approve --agent eve")["warnings"], "comments_open", &["WP01"]);
    worktree
        .run_shell("git kitty comment resolve $(git kitty comment list | head -1 | cut -d' ' -f1)")
        .assert_success();
    worktree.commit_files(&[("src/a", "other\n")]);
    worktree.run_json("submit");
    repo.expect_error("comment add --agent eve --path src/a --line 1 Text", "stale_review");
    repo.expect_error(&format!("comment add --commit {first_commit} --path src/a Text"), "stale_review");
}

#[test]
fn text_from_a_file_or_standard_input_is_kept_as_written() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.submit_package("WP01 --agent ann", &[("a", "1\n")]);
    repo.write_file("../text", format!("\u{feff}\r\n{}\r\n", SPECIAL_TEXT.replace('\n', "\r\n")));
    add_comment(&repo, "WP01 --path a --file ../text");
    repo.run_shell_with_stdin("git kitty comment add --path a -", SPECIAL_TEXT).assert_success();
    assert_eq!(collect_field(&repo.run_json("comment list")["comments"], "text"), [SPECIAL_TEXT; 2]);
    assert_eq!(repo.run_kitty("comment add --path a --file ../text Text").exit_code, 2);
    assert_eq!(repo.run_kitty("comment add --path a WP01").exit_code, 2);
    repo.expect_error("reject --reason-file ../missing", "io");
    repo.write_file("../large", "x".repeat((1 << 20) + 1));
    repo.expect_error("reject --reason-file ../large", "limit_exceeded");

    repo.run_shell_with_stdin("git kitty reject --agent bob --reason-file -", "From standard input\n").assert_success();
    let brief = repo.run_kitty("implement --agent ann").assert_success();
    assert!(brief.contains("bob: From standard input") && brief.contains("$(touch injected)"), "{brief}");
    assert!(!brief.contains('\u{1b}') && !brief.contains("\n# heading") && !repo.has_path("injected"), "{brief}");
}
