//! The git hooks, the merge driver, and derived state in the index.

use super::Diagnosis;
use crate::{
    install,
    policy::check_tracked_derived_paths,
    project::Project,
    util::{Result, text},
};

/// Checks that the git hooks and the merge driver are installed.
pub fn check_installation(project: &Project, diagnosis: &mut Diagnosis) -> Result<()> {
    let problems = install::check_git_integration(project);
    if problems.is_empty() || !diagnosis.should_fix {
        diagnosis.problems.extend(problems);
        return Ok(());
    }
    install::install_git_integration(project)?;
    // The git configuration has changed, and `project` has a snapshot of it.
    let remaining_problems = install::check_git_integration(&Project::discover(&project.cwd)?);
    let repaired_problems = problems.iter().filter(|problem| !remaining_problems.contains(problem));
    diagnosis.fixed.extend(repaired_problems.map(|problem| format!("fixed: {}", problem.message)));
    diagnosis.problems.extend(remaining_problems);
    Ok(())
}

/// Checks that the index has no derived state.
pub fn check_derived_state(project: &Project, diagnosis: &mut Diagnosis) -> Result<()> {
    let Some((problem, paths)) = check_tracked_derived_paths(project)? else { return Ok(()) };
    diagnosis.handle_problem(problem, || {
        let input: String = paths.iter().map(|path| format!("{path}\0")).collect();
        project.repo.require_checkout()?.git(["update-index", "--force-remove", "-z", "--stdin"]).stdin(input).run()?;
        Ok(format!("untracked {}; that is staged for your next commit", text::format_truncated_list(&paths)))
    });
    Ok(())
}
