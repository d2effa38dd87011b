//! Help, suggestions, the demo, completions and man pages. `.ci/run` runs the ignored tests, which need other programs.

use std::{collections::BTreeMap, fs, path::Path};

use crate::{
    agents::{ALL_AGENTS, assert_guards_work_in_shell},
    board::create_login_mission,
    sandbox::{TestRepo, get_binary_directory},
};

#[test]
fn no_arguments_prints_a_short_help_with_every_command() {
    let repo = TestRepo::empty();
    let short = repo.run_kitty("").assert_success();
    let full = repo.run_kitty("help").assert_success();
    assert!(short.lines().count() < 45 && full.lines().chain(short.lines()).all(|line| line.chars().count() <= 80));
    let commands = repo.run_kitty("complete -- ''").assert_success();
    assert!(commands.contains("dispatch\t"), "{commands}");
    for name in commands.lines().map(|line| line.split('\t').next().unwrap()).chain(["dashboard", "demo", "mcp"]) {
        assert!(short.contains(name) && full.contains(name), "{name}");
    }
    assert_eq!(repo.run_json("")["help"].as_str().unwrap().trim_end(), short);
}

#[test]
fn mistyped_command_gets_a_suggestion() {
    let repo = TestRepo::empty();
    for (input, expected) in
        [("stauts", "status"), ("Merge", "merge"), ("dash", "dashboard"), ("claim", "implement"), ("xyzzy", "help")]
    {
        let error = repo.run_kitty(&format!("{input} --json")).parse_json(2)["error"].take();
        assert!(error["hint"].as_str().unwrap().ends_with(&format!("\n  git kitty {expected}")), "{error}");
    }
}

#[test]
fn demo_lands_a_mission_regardless_of_user_config_and_path() {
    let repo = TestRepo::new();
    let before = repo.run_git("rev-parse HEAD");
    repo.run_shell("printf '[commit]\\ngpgSign = true\\n[core]\\nhooksPath = /nowhere\\n[user]\\nuseConfigOnly = true\\n' > ~/.gitconfig").assert_success();
    let program = get_binary_directory().join("git-kitty");
    let line = format!("PATH=${{PATH#*:}} GIT_DIR=$PWD/.git KITTY_AGENT=me '{}' demo --json", program.display());
    let demo = repo.run_shell(&line).parse_json(0);
    let failed_steps: Vec<_> =
        demo["steps"].as_array().unwrap().iter().filter(|step| step["succeeded"] == false).collect();
    std::assert_matches!(failed_steps[..], [step] if step["output"].as_str().unwrap().contains("lib/words.sh"));

    let demo_repo = repo.join(demo["repository"].as_str().unwrap());
    assert_eq!(demo_repo.run_json("status")["lanes"]["done"], 3);
    demo_repo.run_shell("sh test.sh").assert_success();
    assert_eq!(demo_repo.run_git("status --porcelain"), "");
    assert_eq!(repo.run_git("rev-parse HEAD"), before);
    assert_eq!(repo.run_git("status --porcelain"), "");
    repo.expect_error("demo .", "unsafe_path");
}

#[test]
fn completion_offers_commands_options_missions_and_packages() {
    let repo = create_login_mission(&["Form", "Docs"]);
    let list_completions = |words: &str| {
        let lines = repo.run_kitty(&format!("complete -- {words}")).stdout;
        lines.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    for (words, expected) in [
        ("impl", "implement"),
        ("context r", "resolve"),
        ("merge --dry", "--dry-run"),
        ("implement --agent codex wp", "WP01 WP02"),
        ("status --feature ''", "001-login"),
        ("status --mission=0", "--mission=001-login"),
        ("move WP01 --to in", "in_progress in_review"),
        ("status --format m", "markdown"),
        ("reject WP01 --reason ''", ""),
        ("IMPL", "implement"),
        ("di", "diff dispatch"),
        ("hoo", ""),
        ("advise --js", "--json"),
        ("status --feature=0", "--feature=001-login"),
        ("init --agents claude,cod", "claude,codex"),
        ("retarget ma", "main"),
        ("subtask done --wp ''", "WP01 WP02"),
        ("note --wp --unknown W", ""),
        ("man ''", ""),
        ("agent list ''", "--json --help"),
    ] {
        assert_eq!(list_completions(words), expected, "{words}");
    }
    repo.run_json("specify other");
    assert_eq!(list_completions("diff W"), "");
    assert_eq!(list_completions("diff --mission login W"), "WP01 WP02");
    assert_eq!(list_completions("context resolve --feature=login --wp W"), "WP01 WP02");
    let context = repo.run_json("context resolve --mission login --wp WP01");
    let token = context["token"].as_str().unwrap();
    assert_eq!(list_completions(&format!("diff --context {token} W")), "WP01 WP02");
}

#[test]
fn man_installs_the_same_pages_as_the_wheel() {
    let repo = TestRepo::empty();
    repo.run_json("man pages");
    let read_pages = |directory: &Path| {
        let mut pages = BTreeMap::new();
        for entry in fs::read_dir(directory).unwrap() {
            let entry = entry.unwrap();
            pages.insert(entry.file_name(), fs::read(entry.path()).unwrap());
        }
        pages
    };
    let wheel = Path::new(env!("CARGO_MANIFEST_DIR")).join("packaging/wheel/data/share/man/man1");
    assert!(read_pages(&repo.path.join("pages/man1")) == read_pages(&wheel));
    for binary in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("bins")).unwrap() {
        let page = wheel.join(binary.unwrap().file_name()).with_extension("1");
        assert!(page.exists(), "{} is missing", page.display());
    }
}

#[test]
#[ignore = "needs man"]
fn git_help_finds_the_installed_man_pages() {
    let repo = TestRepo::empty();
    repo.run_shell("mkdir bin && ln -s \"$(command -v git-kitty)\" bin/").assert_success();
    let page = repo
        .run_shell("PATH=$PWD/bin:$PATH; git kitty man && git kitty --help && git kitty-status --help")
        .assert_success();
    assert_eq!(page.matches("git kitty implement [OPTIONS]").count(), 2, "{page}");
}

/// Types each line and a Tab into an interactive shell, and prints the completed line with `echo`.
const COMPLETION_DRIVER: &str = r#"
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; echo re''ady"
zpty -r shell seen '*ready*'
for line in 'git kitty impl' 'git kitty status --mission 0' 'git kitty diff --mission=001-login WP'; do
  zpty -n -w shell "$line"$'\t'
  zpty -n -w shell $' e\'\'nd\C-aecho \r'
  zpty -r shell seen '* end*'
  print -r -- $seen
done
zpty -d shell
"#;

#[test]
#[ignore = "needs zsh, fish and git's completion for bash"]
fn bash_zsh_and_fish_complete_git_kitty() {
    let repo = create_login_mission(&["Form"]).with_env("TERM", "dumb");
    repo.write_file("../complete.zsh", COMPLETION_DRIVER);
    let expected = ["implement", "001-login", "WP01"];
    for shell in [
        "'bash --norc' '. /usr/share/bash-completion/completions/git; eval \"$(git kitty completions bash)\"'",
        "'zsh -f' 'bindkey -e; autoload compinit; compinit -u -D; source <(git kitty completions zsh)'",
    ] {
        let output = repo.run_shell(&format!("timeout 60 zsh -f ../complete.zsh {shell}")).assert_success();
        assert!(expected.iter().all(|word| output.contains(&format!(" {word} end"))), "{shell}: {output}");
    }
    for (line, word) in ["impl", "status --mission 0", "diff --mission=001-login WP"].into_iter().zip(expected) {
        let output = repo
            .run_shell(&format!("fish -c 'git kitty completions fish | source; complete -C \"git kitty {line}\"'"))
            .assert_success();
        assert_eq!(output.split('\t').next(), Some(word));
    }
}

#[test]
#[ignore = "requires pwsh"]
fn shims_and_guards_work_in_powershell() {
    assert_guards_work_in_shell("pwsh -NoProfile -Command");
    let repo = TestRepo::new();
    repo.run_json("init --agents claude");
    let input = "café \"SSO\" $(touch executed) it's $HOME";
    let shim = repo.read_file(".claude/commands/kitty-specify.md").replace("$ARGUMENTS", input);
    repo.write_file("../shim.ps1", shim.split("```powershell").nth(1).unwrap().split("```").next().unwrap());
    repo.run_shell("pwsh -NoProfile -File ../shim.ps1").assert_success();
    let meta = repo.run_shell("cat kitty-specs/001-*/meta.json").parse_json(0);
    assert_eq!(meta["friendly_name"], input);
}

#[test]
#[ignore = "requires prettier"]
fn generated_files_pass_prettier() {
    let repo = TestRepo::new();
    repo.run_json(&format!("init --agents {ALL_AGENTS}"));
    repo.run_json(r#"quick 'Say "hi": now' --own '*.txt' --agent claude"#);
    repo.run_json("charter generate");
    for mission_type in ["software-dev", "research", "documentation"] {
        repo.run_json(&format!("specify {mission_type} --type {mission_type}"));
        repo.run_json(&format!("plan --mission {mission_type}"));
        repo.run_json(&format!("tasks --mission {mission_type}"));
    }
    repo.run_shell("git add -A && git ls-files -z | xargs -0 prettier --ignore-unknown --check").assert_success();
}
