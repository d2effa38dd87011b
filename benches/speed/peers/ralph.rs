//! ralph-tui 0.11, with a script in place of Claude Code.

use serde_json::json;

use crate::{
    BenchContext,
    inputs::{
        agents::{self, COMMIT_SCRIPT},
        plan::Package,
    },
    sandbox::Sandbox,
};

const CONFIG: &str = "configVersion = \"2.1\"\nagent = \"claude\"\ntracker = \"json\"\nautoCommit = true\n";

fn format_agent_script() -> String {
    format!(
        r#"[ "$1" = --version ] && exec echo '2.1.0 (Claude Code)'
prompt=$(cat)
case "$prompt $*" in *PREFLIGHT*) exec echo PREFLIGHT_OK ;; esac
number=${{prompt#*Your Task: UNIT-}} && number=${{number%% *}} && {COMMIT_SCRIPT} &&
echo '{{"type":"result","subtype":"success","result":"<promise>COMPLETE</promise>"}}'"#
    )
}

/// Times a run in `repo` that lands one task for each of `packages`.
pub fn time_run(bench: &BenchContext, repo: &Sandbox, packages: &[Package], job_count: usize) -> f64 {
    bench.home.install_script("claude", &format_agent_script());
    let format_id = |number: &usize| format!("UNIT-{number}");
    let build_story = |package: &Package| {
        json!({
            "id": format_id(&package.number), "title": package.title, "description": package.body,
            "acceptanceCriteria": ["The unit has a test"], "priority": 1, "passes": false,
            "dependsOn": Vec::from_iter(package.dependencies.iter().map(format_id)),
        })
    };
    let stories: Vec<_> = packages.iter().map(build_story).collect();
    repo.write_file("prd.json", json!({"name": "shop", "userStories": stories}).to_string());
    repo.write_file(".ralph-tui/config.toml", CONFIG);
    repo.commit_all();
    // By default, a run stops after ten iterations.
    let flags = format!("--headless --no-setup --direct-merge --parallel {job_count} --iterations 0");
    let seconds = repo.run(&format!("ralph-tui run --prd prd.json {flags}")).seconds;
    agents::assert_files_landed(repo, packages.len());
    seconds
}
