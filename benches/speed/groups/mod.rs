//! The benchmark groups. Each group generates its own inputs, so it can run alone.

mod boards;
mod commands;
mod concurrency;
mod governance;
mod landing;
mod missions;
mod pool;
mod reviews;
mod scaling;
mod servers;
mod supervisor;
mod worktrees;

use crate::BenchContext;

pub struct Group {
    pub name: &'static str,
    description: &'static str,
    pub run: fn(&BenchContext),
    /// A new network namespace has no loopback, so this group runs without isolation and must not start a peer.
    pub needs_loopback: bool,
}

impl Group {
    const fn new(name: &'static str, description: &'static str, run: fn(&BenchContext)) -> Self {
        Self { name, description, run, needs_loopback: false }
    }
}

/// The groups that make up one table of the summary.
pub struct Section {
    pub title: &'static str,
    pub groups: &'static [Group],
}

pub const SECTIONS: &[Section] = &[
    Section { title: "Whole missions", groups: MISSION_GROUPS },
    Section { title: "Everyday commands", groups: EVERYDAY_GROUPS },
    Section { title: "Worktrees and merges", groups: WORKTREE_GROUPS },
    Section { title: "Large plans and many missions", groups: LARGE_INPUT_GROUPS },
    Section { title: "Agents, clones and servers", groups: CONCURRENCY_GROUPS },
    Section { title: "Other commands", groups: OTHER_GROUPS },
];

const MISSION_GROUPS: &[Group] = &[
    Group::new("run-landed", "supervised missions of 4 and 16 packages", supervisor::measure_run_to_landed),
    Group::new("run-approved", "a supervised mission without its merge", supervisor::measure_run_to_approved),
    Group::new("run-chain", "the overhead on a chain of slow agents", supervisor::measure_critical_path),
    Group::new("run-500", "the supervisor's time, memory and idle CPU", supervisor::measure_large_run),
    Group::new("lifecycle", "a mission of four packages, from init to merge", commands::measure_lifecycle),
];

const EVERYDAY_GROUPS: &[Group] = &[
    Group::new("everyday", "status, next, note and similar commands on 10 packages", boards::measure_common_commands),
    Group::new("large", "status, next and note on 200 and 2,000 packages", boards::measure_large_boards),
    Group::new("hook", "the pre-commit hook's overhead", worktrees::measure_hook_overhead),
];

const WORKTREE_GROUPS: &[Group] = &[
    Group::new("implement", "claiming a package and creating its worktree", worktrees::measure_implement),
    Group::new("pool-lease", "claiming a package in a released slot", pool::measure_lease),
    Group::new("pool-build", "from a claim to passing tests in a Rust crate", pool::measure_first_test_run),
    Group::new("merge-keep", "landing 50 packages", landing::measure_merge_without_cleanup),
    Group::new("merge-clean", "landing 50 packages and removing their worktrees", landing::measure_merge_with_cleanup),
    Group::new("driver", "merging two logs of 100,000 events", landing::measure_merge_driver),
];

const LARGE_INPUT_GROUPS: &[Group] = &[
    Group::new("overlap", "validating a plan of 2,000 packages", boards::measure_overlap_check),
    Group::new("finalize", "finalizing a chain of 10,000 packages", boards::measure_longest_chain),
    Group::new("queue", "status and inbox with 100 submitted packages", reviews::measure_review_queue),
    Group::new("missions", "status --all, and one selected mission among 412", missions::measure_many_missions),
    Group::new("upgrade", "migrating 20 and 412 missions", missions::measure_upgrade),
    Group::new("growth", "time and memory at two input sizes, a factor of ten apart", scaling::measure_scaling),
];

const CONCURRENCY_GROUPS: &[Group] = &[
    Group::new("writers", "30 agents writing concurrently", concurrency::measure_concurrent_writers),
    Group::new("team", "claims through a remote, and sync", concurrency::measure_shared_mode),
    Group::new("mcp", "the MCP server", servers::measure_mcp),
    Group { needs_loopback: true, ..Group::new("dashboard", "loading the dashboard", servers::measure_dashboard) },
];

const OTHER_GROUPS: &[Group] = &[
    Group::new("governance", "charter, profile and dispatch with a large library", governance::measure_governance),
    Group::new("reviews", "check, comment, question, report and undo", reviews::measure_review_commands),
    Group::new("commands", "every other command", commands::measure_other_commands),
];

pub fn iter_groups() -> impl Iterator<Item = &'static Group> {
    SECTIONS.iter().flat_map(|section| section.groups)
}

pub fn format_help() -> String {
    iter_groups().fold("Groups:".into(), |text, group| format!("{text}\n  {:14}{}", group.name, group.description))
}
