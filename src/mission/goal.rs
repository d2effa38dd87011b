//! The goal that a mission's spec states.

use super::{Mission, frontmatter, templates};
use crate::{
    project::Project,
    util::{Result, text},
};

/// The headings of the sections that state a goal, in the built-in templates and in common specs.
const GOAL_HEADINGS: [&str; 8] = ["goal", "goals", "decision", "readers", "overview", "summary", "purpose", "problem"];

/// Reads the text of the spec's goal section, or else the text below its title. A placeholder is no goal.
pub fn read_goal(project: &Project, mission: &Mission) -> Result<Option<String>> {
    let Some(bytes) = mission.read_file(&project.repo, "spec.md")? else { return Ok(None) };
    let goal = find_goal(&encoding_rs::UTF_8.decode(&bytes).0);
    let placeholder = find_goal(&templates::render_scaffold(project, mission, "spec.md")?);
    Ok(if goal == placeholder { None } else { goal })
}

fn find_goal(document: &str) -> Option<String> {
    let mut sections = vec![(String::new(), Vec::new())];
    let mut is_in_code_block = false;
    for line in frontmatter::split_document(document).body.lines() {
        is_in_code_block ^= line.starts_with("```");
        match line.trim_start_matches('#').strip_prefix(' ') {
            // The title does not end the text before the first section.
            Some(_) if line.starts_with("# ") && !is_in_code_block && sections.len() == 1 => {}
            Some(heading) if line.starts_with('#') && !is_in_code_block => {
                sections.push((text::normalize_keyword(heading), Vec::new()));
            }
            _ => sections.last_mut()?.1.push(line),
        }
    }
    let goal_sections =
        GOAL_HEADINGS.into_iter().chain([""]).filter_map(|name| sections.iter().find(|(heading, _)| heading == name));
    goal_sections.map(|(_, lines)| lines.join("\n").trim().to_owned()).find(|goal| !goal.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn goal_section_is_preferred_to_the_text_below_the_title() {
        assert_eq!(find_goal("# T\r\n\r\nIntro\r\n## GOAL\r\n\r\nA\r\n\r\nB\r\n## Next\r\nC").unwrap(), "A\n\nB");
        assert_eq!(
            find_goal("# T\n\nIntro\n```\n## Goal\n```\n## Goal\n## Next\nC").unwrap(),
            "Intro\n```\n## Goal\n```"
        );
        assert_eq!(find_goal("# T\n## Next\nC"), None);
    }
}
