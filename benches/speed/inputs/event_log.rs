//! Event logs of finished packages. They are written directly, because running the commands for thousands of packages
//! would take minutes.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{generate_ulid, generate_words, make_timestamp, plan::format_package_code};
use crate::sandbox::Sandbox;

/// Generates the transitions from `planned` to `done`. One package in four is rejected once.
pub fn generate_transitions(rng: &mut Rng) -> Vec<(&'static str, &'static str)> {
    let mut lanes = vec!["planned", "claimed", "in_progress", "for_review", "in_review"];
    if rng.u8(..4) == 0 {
        lanes.extend(["in_progress", "for_review", "in_review"]);
    }
    lanes.extend(["approved", "done"]);
    lanes.windows(2).map(|pair| (pair[0], pair[1])).collect()
}

/// Generates the log lines of a package that landed at `commit`, one second apart from `start_second`.
///
/// `mission` and `package` are objects from `status --json`.
pub fn generate_package_events(
    rng: &mut Rng,
    mission: &Value,
    package: &Value,
    commit: &str,
    start_second: usize,
) -> Vec<String> {
    let claim = generate_ulid(rng);
    let mut parents = Vec::new();
    let mut lines = Vec::new();
    for (from, to) in generate_transitions(rng) {
        let event_id = generate_ulid(rng);
        let role = if to == "in_review" || from == "in_review" { "reviewer" } else { "implementer" };
        let timestamp = make_timestamp(start_second + lines.len());
        let event = json!({
            "event_id": event_id, "parents": parents, "at": format!("{timestamp:.6}"),
            "mission_id": mission["id"], "mission_slug": mission["slug"],
            "work_package_id": package["id"], "wp_id": package["code"], "from_lane": from, "to_lane": to,
            "actor": {"tool": "codex", "model": "unknown", "profile": role, "role": role},
            "force": false, "execution_mode": "code_change", "reason": generate_words(rng, 6),
            "claim": claim, "base": commit, "commit": commit,
        });
        lines.push(format!("{event}\n"));
        parents = vec![event_id];
    }
    lines
}

/// Writes the logs `ours` and `theirs`, each with `event_count` events, and `base` with the 90% that they share.
///
/// Returns the number of events in the union.
pub fn write_diverged_logs(rng: &mut Rng, directory: &Sandbox, event_count: usize) -> usize {
    let mission = json!({"id": generate_ulid(rng), "slug": "001-shop"});
    let mut generate_log = |line_count: usize, start_second: usize| {
        let mut lines = Vec::new();
        while lines.len() < line_count {
            let package = json!({"id": generate_ulid(rng), "code": format_package_code(rng.usize(1..2000))});
            let commit = format!("{:040x}", rng.u128(..));
            lines.extend(generate_package_events(rng, &mission, &package, &commit, start_second + lines.len()));
        }
        lines[..line_count].concat()
    };
    let diverged_count = event_count.div_ceil(10);
    let base = generate_log(event_count - diverged_count, 0);
    for side in ["ours", "theirs"] {
        directory.write_file(side, base.clone() + &generate_log(diverged_count, event_count));
    }
    directory.write_file("base", base);
    event_count + diverged_count
}
