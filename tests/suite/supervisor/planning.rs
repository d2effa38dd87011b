//! `run --request`.

use super::*;
use crate::steps::*;

const REQUEST: &str = "--planner architect --request 'Add a greeting $(touch ~/executed)'";
/// Its first plan depends on a package that does not exist.
const PLANNER: &str = r#"[ $KITTY_ATTEMPT = 1 ] && dependency=WP09
mkdir -p kitty-specs/$KITTY_MISSION/tasks
printf -- "---\ntitle: Greet\nowned_files: [WP01]\ndependencies: [$dependency]\n---\nGreet.\n" \
  >kitty-specs/$KITTY_MISSION/tasks/WP01.md
git kitty finalize && git kitty implement WP01"#;

fn create_project(planner: &str) -> TestRepo {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.define_agents(IMPLEMENTER, REVIEWER);
    repo.define_runner("architect", planner);
    repo
}

#[test]
fn planner_gets_the_errors_and_nothing_starts_until_the_plan_is_confirmed() {
    let repo = create_project(PLANNER);
    let result = repo.supervise(REQUEST, "needs_input");
    assert_eq!(collect_field(&result["attempts"], "outcome"), ["no_result", "finalized"]);
    let brief = repo.read_home_file("brief--planner-2");
    assert!(brief.contains("Add a greeting $(touch") && brief.contains("WP09"), "{brief}");
    assert_eq!(repo.get_lanes(), "planned");
    repo.run_shell(result["next"].as_str().unwrap()).assert_success();
    assert!(repo.has_path("WP01") && !repo.get_home().join("executed").exists());
}

#[test]
fn later_run_continues_a_plan_that_failed() {
    let repo = create_project(PLANNER);
    let result = repo.supervise(&format!("{REQUEST} --yes --max-attempts 1"), "failed");
    assert_has_diagnostic(&result["problems"], "not_finalized", &["planner"]);
    repo.supervise("--planner architect --yes", "landed");
    repo.run_json("specify manual");
    repo.expect_error(RUN, "not_finalized");
}
