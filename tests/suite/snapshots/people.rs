//! Comments, questions, the inbox and the report.

use super::transcript::assert_transcripts;
use crate::{sandbox::TestRepo, steps::collect_field};

#[test]
fn comments_questions_inbox_and_report() {
    assert_transcripts("people", |transcript| {
        let repo = TestRepo::with_mission(&[("a", ""), ("b", "")]);
        transcript.record(&repo, "inbox");
        let worktree = repo.submit_package("WP01 --agent ann", &[("a", "one\ntwo\n")]);
        transcript.record_code(&repo, "unknown_location", "comment add --path b Missing");
        transcript.record_code(&repo, "unknown_location", "comment add --path a --line 3 Missing");
        transcript.record(&repo, "comment add --path a --line 2 'Use digits' --agent bob");
        repo.run_git("config kitty.notify false");
        transcript.record_code(&repo, "notify_failed", "question WP02 'Which unit?' --agent eve");
        repo.run_git("config --unset kitty.notify");
        transcript.record(&repo, "inbox");
        transcript.record(&repo, "answer WP02 Bytes");
        transcript.record_code(&repo, "no_open_question", "answer WP02 Bits");

        repo.run_json("reject --agent bob");
        transcript.record(&worktree, "implement");
        worktree.commit_files(&[("a", "one\n2\n")]);
        transcript.record_code(&worktree, "comments_open", "submit");
        transcript.record_code(&worktree, "unknown_comment", "comment resolve 1");
        let id = collect_field(&repo.run_json("comment list")["comments"], "id").remove(0);
        transcript.record(&worktree, &format!("comment resolve {id} --reply 'Only here'"));
        transcript.record(&repo, "comment list");
        worktree.run_json("submit");
        transcript.record(&repo, "review --agent bob");
        transcript.record(&repo, "report");
        transcript.record(&repo, "report --format markdown");
    });
}
