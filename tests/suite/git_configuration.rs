//! Git's configuration, options and hooks apply to git kitty as they do to git.

use crate::sandbox::TestRepo;

#[test]
fn command_line_configuration_applies() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    repo.approve_package("WP01", &[("a", "a")]);
    let options = "--config-env url.https://example.com/?a=b.insteadOf=HOME -c core.quotePath -c \"kitty.verify=echo 'it ran!'; false\"";
    assert!(repo.run_shell(&format!("git {options} kitty merge")).assert_failure().contains("it ran!\n"));
    assert_eq!(repo.get_lanes(), "approved");
}

#[test]
fn pathspec_options_do_not_change_what_is_committed() {
    for option in ["--literal-pathspecs", "--glob-pathspecs", "--noglob-pathspecs", "--icase-pathspecs"] {
        let repo = TestRepo::new();
        repo.run_shell(&format!("git kitty init && git {option} kitty quick demo --own a")).assert_success();
        assert_eq!(repo.run_git("status --porcelain kitty-specs"), "", "{option}");
    }
}

#[test]
#[cfg(unix)]
fn shared_repository_has_group_writable_state() {
    let repo = TestRepo::new();
    repo.run_git("config core.sharedRepository group");
    repo.run_shell("umask 022 && git kitty init && git kitty quick demo --own a").assert_success();
    assert!(repo.has_path(".git/kitty/journal"));
    let submit = "cd .worktrees/001-demo-WP01 && touch a && git add a && git commit -m a && git kitty submit";
    repo.run_shell(&format!("umask 022 && {submit}")).assert_success();
    assert_eq!(repo.run_shell("find .git/kitty .git/refs/kitty ! -perm -g+w").assert_success(), "");
    assert_eq!(repo.run_shell("find kitty-specs -perm -g+w").assert_success(), "");
}

#[test]
fn files_that_a_hook_formats_are_not_left_staged() {
    let repo = TestRepo::new();
    repo.install_hook(
        "pre-commit",
        "for path in kitty-specs/*/tasks/*.md; do echo Formatted >> $path; git add $path; done",
    );
    repo.run_shell("echo staged >> README.md && git add README.md").assert_success();
    let repo = repo.plan_mission(&[("a", "")]);
    assert!(repo.run_git("show HEAD:kitty-specs/001-demo/tasks/WP01.md").ends_with("Formatted"));
    assert_eq!(repo.run_git("status --porcelain -uno"), "M  README.md");
}

#[test]
fn rejected_quick_leaves_no_mission_directory() {
    let repo = TestRepo::new();
    repo.run_json("init");
    repo.install_hook("commit-msg", "exit 1");
    repo.expect_error("quick demo --own a", "commit_refused");
    assert!(!repo.has_path("kitty-specs/001-demo"));
}

#[test]
#[cfg(target_os = "linux")]
fn failed_write_to_standard_output_is_a_failure() {
    let repo = TestRepo::with_mission(&[("a", "")]);
    for args in ["status", "status --json", "next", "log -h"] {
        let output = repo.run_kitty(&format!("{args} > /dev/full")).assert_failure();
        assert!(output.contains("cannot write to standard output"), "{args}: {output}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn repository_path_that_is_not_utf8_is_refused_before_any_write() {
    let repo = TestRepo::empty();
    let script = "name=$(printf 'caf\\351') && git init -q $name && cd $name && git commit -q --allow-empty -m First";
    let output = repo.run_shell(&format!("{script} && git kitty init --json")).parse_json(1);
    assert_eq!(output["error"]["code"], "unsafe_path");
    assert_eq!(repo.run_shell("ls -A caf*").assert_success(), ".git");
}
