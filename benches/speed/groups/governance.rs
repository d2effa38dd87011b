//! The governance commands, with a large doctrine library loaded.

use crate::{
    BenchContext,
    inputs::{
        doctrine,
        plan::PlanKind,
        project::{self, Mission},
    },
    sandbox::Sandbox,
    table::{Goal, Row, format_count},
    timing::{Trial, measure_medians},
};

const CONFIG_PATH: &str = ".kittify/config.yaml";

pub fn measure_governance(bench: &BenchContext) {
    let repo = Mission::new(bench, 100, 10, PlanKind::PartlyDone).repo;
    let baseline_repo = Mission::new(bench, 100, 10, PlanKind::PartlyDone).repo;
    let library_path = match &bench.options.library {
        Some(path) => path.clone(),
        None => doctrine::generate_library(bench, bench.scale_size(260)).path,
    };
    let doctrine_config =
        format!("doctrine: {{org: {{packs: [{{name: library, local_path: {}}}]}}}}\n", serde_json::json!(library_path));
    repo.write_file(CONFIG_PATH, repo.read_file(CONFIG_PATH) + &doctrine_config);
    repo.commit_all();
    let item_count = count_items(&repo);
    assert!(item_count > count_items(&baseline_repo), "the library in {} was not loaded", library_path.display());
    let size = format_count(item_count, "doctrine items");

    let commands = [
        ("charter context --action implement", "implementer"),
        ("charter context --include agent-profile:reviewer", "reviewer"),
        ("charter list", "directive"),
        ("charter interview --defaults", "charter generate"),
        ("charter generate", "charter.md"),
        ("profile list", "implementer"),
        ("profile show implementer", "implementer"),
        ("dispatch fix pytest", "git kitty"),
        ("advise fix pytest", "git kitty"),
        ("ask implementer fix pytest", "git kitty"),
    ];
    let print_row = |args: &str, seconds| {
        Row::from_seconds(format!("`{args}`; {size}"), seconds)
            .with_summary_label(format!("`charter`, `profile`, `dispatch` and `ask`; {size}"))
            .print(Goal::Below(0.030));
    };
    for (args, expected) in commands {
        let command_line = format!("git kitty {args}");
        let [seconds] = measure_medians([Trial::from_command(bench.fast_run_count(), &repo, &command_line, expected)]);
        print_row(args, seconds);
    }
    let time_toggle = |action: &str, inverse_action: &str| {
        repo.run_kitty(&format!("charter {inverse_action} agent-profile researcher"));
        let previous_config = repo.read_file(CONFIG_PATH);
        let seconds = repo.run_kitty(&format!("charter {action} agent-profile researcher")).seconds;
        assert_ne!(repo.read_file(CONFIG_PATH), previous_config);
        seconds
    };
    let [deactivate_time, activate_time] = measure_medians([
        Trial::new(bench.medium_run_count(), |_| time_toggle("deactivate", "activate")),
        Trial::new(bench.medium_run_count(), |_| time_toggle("activate", "deactivate")),
    ]);
    print_row("charter deactivate", deactivate_time);
    print_row("charter activate", activate_time);

    let [uncached_time] = measure_medians([Trial::new(bench.medium_run_count(), |_| {
        repo.remove_dir(project::CACHE_DIR);
        repo.run_kitty("charter list").assert_contains("directive").seconds
    })]);
    Row::from_seconds(format!("`charter list` with no cache; {size}"), uncached_time).print(Goal::ReportOnly);
    let [status_time, baseline_time] = measure_medians(
        [&repo, &baseline_repo]
            .map(|repo| Trial::from_command(bench.fast_run_count(), repo, "git kitty status", "WP10")),
    );
    Row::from_seconds(format!("`status`; {size}"), status_time)
        .with_baseline("no library", baseline_time)
        .print(Goal::MaxRatio(1.2));
}

fn count_items(repo: &Sandbox) -> usize {
    let listing = repo.run_kitty_json("charter list");
    listing["kinds"].as_array().unwrap().iter().map(|kind| kind["items"].as_array().unwrap().len()).sum()
}
