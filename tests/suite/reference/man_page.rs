//! The man page. It covers all commands, whereas clap_mangen writes one page per command.

use clap::CommandFactory;
use git_kitty::cli::Cli;
use roff::{Roff, bold, italic, roman};

use super::{
    REGENERATE_COMMAND, assert_up_to_date,
    model::{Argument, CommandEntry, OUTPUT_SUMMARY, Reference},
};

fn append_header(page: &mut Roff) {
    let source = format!("git kitty {}", env!("CARGO_PKG_VERSION"));
    let empty_date = "\"\"";
    page.control("TH", ["GIT-KITTY", "1", empty_date, &source, "Git Manual"]);
    // Disable hyphenation and justification.
    page.control("nh", []).control("ad", ["l"]);
    page.control("SH", ["NAME"]).text([roman(format!("git-kitty - {}", Cli::command().get_about().unwrap()))]);
    page.control("SH", ["SYNOPSIS"]);
    page.text([bold("git kitty "), italic("command"), roman(" ["), italic("options"), roman("]")]);
    page.control("SH", ["DESCRIPTION"]);
    page.text([bold("git kitty demo"), roman(" runs a whole mission in a temporary repository.")]);
    page.text([roman("In your own repository, "), bold("git kitty next"), roman(" prints the next command to run.")]);
    page.control("PP", []).text([roman(OUTPUT_SUMMARY)]);
}

fn append_arguments(page: &mut Roff, arguments: &[Argument]) {
    for argument in arguments {
        page.control("TP", []).text([bold(&argument.syntax)]).text([roman(&argument.description)]);
    }
}

fn append_entry(page: &mut Roff, entry: &CommandEntry) {
    // The heading is on a text line because `roff` does not escape the arguments of a control line.
    page.control("SS", []).text([roman(entry.usage.lines().next().unwrap())]);
    page.text([roman(&entry.description)]);
    append_arguments(page, &entry.arguments);
    if !entry.shared_option_names.is_empty() {
        page.control("PP", []).text([roman(format!("Shared options: {}.", entry.shared_option_names.join(", ")))]);
    }
    if let Some(notes) = &entry.notes {
        page.control("PP", []).control("nf", []).text([roman(notes)]).control("fi", []);
    }
}

#[test]
fn man_page_is_up_to_date() {
    let reference = Reference::from_parser();
    let mut page = Roff::new();
    append_header(&mut page);
    append_arguments(page.control("SH", ["SHARED OPTIONS"]), &reference.shared_options);
    for (title, entries) in &reference.groups {
        page.control("SH", [title.to_uppercase().as_str()]);
        for entry in entries {
            append_entry(&mut page, entry);
        }
    }
    page.control("SH", ["SEE ALSO"]).text([bold("git"), roman("(1), "), bold("git-worktree"), roman("(1)")]);
    let source = format!(".\\\" Generated from the parser by: {REGENERATE_COMMAND}\n{}", page.render());
    assert_up_to_date("packaging/wheel/data/share/man/man1/git-kitty.1", &source);
}
