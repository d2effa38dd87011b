//! `docs/commands.md`.

use super::{
    REGENERATE_COMMAND, assert_up_to_date, format_table,
    model::{Argument, CommandEntry, OUTPUT_SUMMARY, Reference},
};

fn format_arguments(arguments: &[Argument]) -> String {
    let rows = arguments.iter().map(|argument| [format!("`{}`", argument.syntax), argument.description.clone()]);
    format_table(["Argument", "Meaning"], rows)
}

fn format_entry(entry: &CommandEntry) -> String {
    let CommandEntry { name, description, usage, .. } = entry;
    let mut section = format!("\n### git kitty {name}\n\n{description}\n\n```text\n{usage}\n```\n");
    section += &format_arguments(&entry.arguments);
    if !entry.shared_option_names.is_empty() {
        section += &format!("\n[Shared options](#shared-options): `{}`.\n", entry.shared_option_names.join("`, `"));
    }
    section.extend(entry.notes.iter().map(|notes| format!("\n```text\n{notes}\n```\n")));
    section
}

fn format_links(entries: &[CommandEntry]) -> String {
    let links = entries.iter().map(|entry| format!("[{}](#git-kitty-{})", entry.name, entry.name.replace(' ', "-")));
    links.collect::<Vec<_>>().join(", ")
}

#[test]
fn command_reference_is_up_to_date() {
    let Reference { groups, shared_options } = Reference::from_parser();
    let mut page = format!("# Commands\n\n<!-- Generated from the parser by `{REGENERATE_COMMAND}`. -->\n\n");
    page += &format!("{} [json.md](json.md) lists the keys.\n", OUTPUT_SUMMARY.replace("--json", "`--json`"));
    let index_rows = groups.iter().map(|(title, entries)| [title.to_string(), format_links(entries)]);
    page += &format_table(["Group", "Commands"], index_rows);
    page += &format!("\n## Shared options\n{}", format_arguments(&shared_options));
    for (title, entries) in &groups {
        page += &format!("\n## {title}\n");
        page.extend(entries.iter().map(format_entry));
    }
    assert_up_to_date("docs/commands.md", &page);
}
