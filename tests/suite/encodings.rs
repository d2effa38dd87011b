//! User-edited files in each encoding and with each line ending that editors produce.

use serde_json::Value;

use crate::{
    sandbox::TestRepo,
    steps::{EVENT_LOG, MISSION_DIRECTORY},
};

/// Returns `text` in each encoding and whitespace variant, with the variant's name.
fn encode_variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let encode_utf16 =
        |to_bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(to_bytes).collect();
    vec![
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("CRLF", crlf.clone().into()),
        ("both", format!("\u{feff}{crlf}").into()),
        ("UTF-16LE", encode_utf16(u16::to_le_bytes)),
        ("UTF-16BE", encode_utf16(u16::to_be_bytes)),
        ("no final newline", text.trim_end().into()),
        ("blank lines", format!("\n\n{text}\n\n").into()),
        ("trailing spaces", text.replace('\n', "  \n").into()),
    ]
}

/// Asserts that `query` returns the same value for each variant of the file `path`, and that Latin-1 is an error.
#[track_caller]
fn assert_encoding_independent(repo: &TestRepo, path: &str, query: impl Fn() -> Value) {
    let text = repo.read_file(path);
    let expected = query();
    let commit_variant = |bytes: &[u8]| {
        repo.write_file(path, bytes);
        repo.run_shell("git add -A && git commit -q --no-verify -m saved").assert_success();
    };
    for (variant, bytes) in encode_variants(&text) {
        commit_variant(&bytes);
        assert_eq!(query(), expected, "{path} with {variant}");
        repo.run_json("validate");
    }
    assert!(!text.is_ascii());
    commit_variant(&text.chars().map(|c| c as u8).collect::<Vec<_>>());
    let output = repo.run_kitty("validate").assert_failure();
    assert!(output.contains(path) && output.contains("UTF-8"), "{output}");
}

#[test]
fn package_file_is_read_in_every_encoding() {
    let repo = TestRepo::with_mission(&[("café", ""), ("b", "WP01")]);
    let query = || Value::from([repo.run_json("status"), repo.run_json("owner café/x")]);
    assert_eq!(query()[1]["paths"][0]["owners"][0], "WP01");
    assert_encoding_independent(&repo, &format!("{MISSION_DIRECTORY}/tasks/WP01.md"), query);
}

#[test]
fn config_is_read_in_every_encoding() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.commit_config("ownership:\n  shared: [café.txt]");
    assert_eq!(repo.run_json("owner café.txt")["paths"][0]["shared"], true);
    assert_encoding_independent(&repo, ".kittify/config.yaml", || repo.run_json("owner café.txt"));
}

#[test]
fn mission_meta_is_read_in_every_encoding() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let path = format!("{MISSION_DIRECTORY}/meta.json");
    repo.commit_files(&[(&path, &repo.read_file(&path).replace("\"demo\"", "\"café\""))]);
    assert_eq!(repo.run_json("status")["mission"]["name"], "café");
    assert_encoding_independent(&repo, &path, || repo.run_json("status"));
}

#[test]
fn event_log_is_read_in_every_encoding() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.run_shell("git kitty move WP01 --to blocked --reason café && git kitty save && rm -r .git/kitty/journal")
        .assert_success();
    assert_eq!(repo.run_json("status")["work_packages"][0]["reason"], "café");
    assert_encoding_independent(&repo, EVENT_LOG, || repo.run_json("status"));
}

#[test]
fn doctrine_file_is_read_in_every_encoding() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let path = ".kittify/doctrine/directives/menu.directive.yaml";
    repo.commit_files(&[(path, "id: menu\ntitle: Menu\nenforcement: required\nintent: Spell café with its accent.\n")]);
    let query = || repo.run_json("charter context --include directive:menu");
    assert!(query()["text"].as_str().unwrap().contains("Spell café"));
    assert_encoding_independent(&repo, path, query);
}

#[test]
fn finalize_reports_invisible_characters() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    let path = format!("{MISSION_DIRECTORY}/tasks/WP01.md");
    let text = repo.read_file(&path);
    for (original, replacement, cause) in [(": ", ":\u{a0}", "no-break spaces"), ("\n", "\r", "carriage return")] {
        repo.write_file(&path, text.replace(original, replacement));
        let output = repo.run_kitty("finalize").assert_failure();
        assert!(output.contains(&path) && output.contains(cause), "{output}");
    }
}

#[test]
fn misspelled_setting_gets_a_suggestion() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.commit_config("review:\n  independant: true");
    let error = repo.expect_error("status", "invalid_setting");
    assert!(error["hint"].as_str().unwrap().contains("review.independent"), "{error:#}");
}

#[test]
fn mission_name_accepts_non_latin_scripts() {
    let repo = TestRepo::new();
    repo.run_json("init");
    for (name, slug) in
        [("ログイン 画面", "001-ログイン-画面"), ("Вход", "002-вход"), ("हिन्दी", "003-हिन्दी"), ("دخول", "004-دخول")]
    {
        let worktree = repo.open_workspace(&repo.run_json(&format!("quick '{name}' --own f")));
        worktree.commit_files(&[("f", name)]);
        worktree.run_shell("git kitty submit && git kitty approve").assert_success();
        repo.run_json("merge");
        assert!(repo.has_path(&format!("kitty-specs/{slug}/status.events.jsonl")) && repo.read_file("f") == name);
    }
}

#[test]
fn frontmatter_edit_fails_if_it_would_corrupt_the_file() {
    let file = b"---\n... # end\n\n---\nText";
    let edit =
        git_kitty::mission::frontmatter::edit_frontmatter("WP01.md", file, &[(&["wp_code"], Some("WP01".into()))]);
    assert!(edit.unwrap_err().to_string().starts_with("WP01.md"));
}
