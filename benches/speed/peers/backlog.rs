//! A Backlog.md project with one task for each package of a mission.

use crate::{
    BenchContext,
    inputs::{project::Mission, source_tree},
    sandbox::Sandbox,
};

pub struct Backlog {
    repo: Sandbox,
    task_count: usize,
    /// The number of the first task that is not done.
    first_open_task: usize,
}

fn format_task_path(number: usize) -> String {
    format!("backlog/tasks/task-{number} - Unit.md")
}

impl Backlog {
    /// Returns `None` if Backlog.md is not installed.
    pub fn new(bench: &BenchContext, mission: &Mission) -> Option<Self> {
        bench.home.find_program("backlog")?;
        let repo = source_tree::create_repository(bench, bench.scale_size(200));
        repo.run("backlog init shop --defaults --integration-mode none");
        repo.run("backlog config set remoteOperations false");
        for package in &mission.packages {
            let status = if package.number <= mission.done_count { "Done" } else { "To Do" };
            let dependencies: Vec<_> = package.dependencies.iter().map(|number| format!("TASK-{number}")).collect();
            let text = format!(
                "---\nid: TASK-{}\ntitle: {}\nstatus: {status}\nassignee: []\ncreated_date: '2026-01-01 00:00'\n\
                 labels: []\ndependencies: [{}]\n---\n\n## Description\n\n\
                 <!-- SECTION:DESCRIPTION:BEGIN -->\n{}<!-- SECTION:DESCRIPTION:END -->\n",
                package.number,
                package.title,
                dependencies.join(", "),
                package.body,
            );
            repo.write_file(&format_task_path(package.number), text);
        }
        repo.commit_all();
        Some(Self { repo, task_count: mission.packages.len(), first_open_task: mission.done_count + 1 })
    }

    pub fn time_list(&self) -> f64 {
        let output = self.repo.run("backlog task list --plain");
        assert_eq!(output.stdout.matches("TASK-").count(), self.task_count);
        output.seconds
    }

    pub fn time_list_ready(&self) -> f64 {
        let expected = format!("TASK-{} ", self.first_open_task);
        self.repo.run("backlog task list --ready --plain").assert_contains(&expected).seconds
    }

    pub fn time_edit(&self) -> f64 {
        let number = self.first_open_task;
        let count_notes = || self.repo.read_file(&format_task_path(number)).matches("Halfway").count();
        let previous_count = count_notes();
        let seconds = self.repo.run(&format!("backlog task edit {number} --append-notes Halfway")).seconds;
        assert_eq!(count_notes(), previous_count + 1);
        seconds
    }
}
