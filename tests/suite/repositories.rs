//! A complete mission in each repository layout and with non-default git configuration.

use crate::{
    sandbox::TestRepo,
    steps::{STRATEGIES, assert_message_names, collect_strings},
};

/// Two packages change opposite ends of this shared file, so landing them requires a content merge.
const SHARED_FILE_CONTENT: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn commit_initial_files(repo: TestRepo) -> TestRepo {
    repo.commit_files(&[("requirements.txt", SHARED_FILE_CONTENT), ("old/name.txt", "kept through a rename\n")]);
    repo
}

/// Plans two parallel packages and a third that depends on both. Leaves WP01 approved and WP02 in rework.
fn start_mission(repo: TestRepo) -> TestRepo {
    let repo = repo.plan_mission(&[("a, old", ""), ("b", ""), ("c", "WP01, WP02")]);
    let first = repo.start_package("WP01");
    first.write_file("b/stray.txt", "not mine\n");
    assert_message_names(
        &first.run_shell("git add -A && git commit -qm stray").assert_failure(),
        &["b/stray.txt", "WP02"],
    );
    first.run_shell("git rm -qf b/stray.txt && mkdir a && git mv old/name.txt 'a/né w.txt'").assert_success();
    first.commit_files(&[("requirements.txt", &SHARED_FILE_CONTENT.replace('1', "one"))]);
    first.run_json("submit");
    assert_eq!(
        collect_strings(&repo.run_json("diff WP01")["files"]),
        ["a/né w.txt", "old/name.txt", "requirements.txt"]
    );
    repo.run_json("approve WP01 --agent reviewer");
    let second = repo.submit_package(
        "WP02",
        &[("b/two.txt", "wrong\n"), ("requirements.txt", &SHARED_FILE_CONTENT.replace('9', "nine"))],
    );
    repo.run_json("review WP02 --agent reviewer");
    repo.run_json("reject WP02 --agent reviewer --reason Wrong");
    second.commit_files(&[("b/two.txt", "right\n")]);
    repo
}

/// Completes the mission of [`start_mission`] with `merge MERGE_ARGS`, and asserts the content of the target.
fn finish_mission(repo: &TestRepo, merge_args: &str) {
    assert_eq!(repo.get_lanes(), "approved in_progress planned");
    let second = repo.start_package("WP02");
    second.run_json("submit");
    repo.run_json("approve WP02 --agent other");
    let third = repo.approve_package("WP03", &[("c/three.txt", "three\n")]);
    assert_eq!(third.read_file("b/two.txt").trim_end(), "right");
    let merged = repo.run_json(&format!("merge {merge_args} --verify 'grep -q right b/two.txt'"));
    assert_eq!(collect_strings(&merged["landed"]), ["WP01", "WP02", "WP03"]);
    assert!(!repo.run_git("worktree list").contains("001-demo"), "{merged:#}");
    let read_target_file =
        |path: &str| repo.run_git(&format!("cat-file --filters '{}:{path}'", merged["target"].as_str().unwrap()));
    assert_eq!(read_target_file("requirements.txt").replace('\r', ""), "one\n2\n3\n4\n5\n6\n7\n8\nnine");
    assert_eq!(
        [read_target_file("a/né w.txt"), read_target_file("b/two.txt"), read_target_file("c/three.txt")],
        ["kept through a rename", "right", "three"]
    );
    assert_eq!(repo.get_lanes(), "done done done");
    assert_eq!(repo.get_problem_codes(), [""; 0]);
    assert_eq!(repo.run_git("status --porcelain"), "");
    repo.run_shell("git kitty doctor && git kitty validate && git fsck --no-dangling").assert_success();
}

fn run_mission(repo: TestRepo) -> TestRepo {
    let repo = start_mission(repo);
    finish_mission(&repo, "");
    repo
}

fn init_with_flags(flags: &str) -> Option<TestRepo> {
    let repo = TestRepo::empty();
    if repo.run_shell(&format!("git init -q {flags}")).exit_code != 0 {
        return None;
    }
    Some(commit_initial_files(repo))
}

fn clone_with_flags(flags: &str) -> TestRepo {
    let origin = commit_initial_files(TestRepo::new());
    origin.run_git("config uploadpack.allowFilter true");
    origin.run_git(&format!("clone -q {flags} \"file://$PWD\" ../clone"));
    origin.join(origin.path.with_file_name("clone"))
}

fn add_submodule(parent: TestRepo) -> TestRepo {
    parent.run_git("init -q ../library");
    let library = commit_initial_files(parent.join("../library"));
    library.commit_files(&[("README.md", "A library\n")]);
    parent.run_git("-c protocol.file.allow=always submodule add -q ~/library library");
    parent.commit_files(&[]);
    parent
}

#[test]
fn mission_lands_inside_a_submodule() {
    let parent = add_submodule(TestRepo::new());
    let library = run_mission(parent.join("library"));
    assert!(library.has_path("kitty-specs") && !parent.has_path("kitty-specs") && !parent.has_path(".worktrees"));
}

#[test]
fn mission_lands_in_a_repository_with_submodules() {
    let repo = add_submodule(commit_initial_files(TestRepo::new()));
    repo.run_git("config submodule.recurse true");
    assert!(run_mission(repo).has_path("library/README.md"));
}

#[test]
fn merge_keeps_and_reports_a_worktree_with_initialized_submodules() {
    let repo = add_submodule(TestRepo::new()).plan_mission(&[("a", "")]);
    let worktree = repo.start_package("WP01");
    worktree.run_git("-c protocol.file.allow=always submodule update -q --init");
    worktree.join("library").run_git("commit -q --allow-empty -m 'Only here'");
    worktree.join("library").run_git("checkout -q HEAD~");
    worktree.commit_files(&[("a", "one\n")]);
    worktree.run_shell("git kitty submit && git kitty approve").assert_success();
    let merged = repo.run_json("merge");
    assert!(merged["kept"][0]["reason"].as_str().unwrap().contains("library"), "{merged:#}");
    assert!(worktree.has_path("library/README.md") && repo.has_path("a"));
}

#[test]
fn mission_lands_in_a_bare_repository_with_worktrees() {
    let bare = clone_with_flags("--bare");
    bare.run_git("worktree add -q ../trunk main");
    run_mission(bare.join(bare.path.with_file_name("trunk")));
    assert_eq!(bare.get_lanes(), "done done done");
}

#[test]
fn mission_lands_with_a_separate_git_directory() {
    run_mission(init_with_flags("--separate-git-dir ../store").unwrap());
}

#[test]
fn mission_lands_on_a_default_branch_other_than_main() {
    let repo = run_mission(init_with_flags("-b release/trunk").unwrap());
    assert_eq!(repo.run_git("branch --format='%(refname:short)'"), "release/trunk");
}

#[test]
fn mission_lands_from_a_detached_main_checkout() {
    let repo = start_mission(commit_initial_files(TestRepo::new()));
    repo.run_git("switch -q --detach");
    let before = repo.get_head();
    finish_mission(&repo, "");
    assert_eq!(repo.get_head(), before);
}

#[test]
fn mission_lands_in_a_shallow_clone() {
    for strategy in STRATEGIES {
        finish_mission(&start_mission(clone_with_flags("--depth 1")), &format!("--strategy {strategy}"));
    }
}

#[test]
fn mission_lands_in_partial_clones() {
    run_mission(clone_with_flags("--filter=blob:none"));
    run_mission(clone_with_flags("--filter=tree:0"));
}

#[test]
fn mission_lands_in_a_sparse_checkout_without_the_missions_directory() {
    let repo = start_mission(clone_with_flags("--filter=blob:none --sparse"));
    repo.run_git("sparse-checkout set --sparse-index docs");
    finish_mission(&repo, "");
    assert!(!repo.has_path("b/two.txt") && !repo.has_path("kitty-specs/001-demo/meta.json"));
}

#[test]
fn mission_lands_with_sha256() {
    assert_eq!(run_mission(init_with_flags("--object-format=sha256").unwrap()).get_head().len(), 64);
}

#[test]
fn mission_lands_with_reftable() {
    // Reftable requires git 2.45 or later.
    match init_with_flags("--ref-format=reftable") {
        Some(repo) => assert!(run_mission(repo).has_path(".git/reftable")),
        None => eprintln!("skipped: this git has no reftable"),
    }
}

#[test]
fn mission_lands_with_autocrlf() {
    let repo = commit_initial_files(TestRepo::new());
    repo.run_shell("git config core.autocrlf true && git config core.safecrlf false").assert_success();
    let repo = run_mission(repo);
    assert_eq!(repo.read_file("b/two.txt"), "right\r\n");
    assert_eq!(repo.run_git("cat-file -s main:b/two.txt"), "6");
    assert_eq!(repo.run_json("save")["commit"], serde_json::Value::Null);
}

#[test]
fn mission_lands_with_a_content_filter() {
    let repo = TestRepo::new();
    repo.run_shell("for direction in clean smudge; do git config filter.rot13.$direction 'tr a-z n-za-m'; done")
        .assert_success();
    repo.commit_files(&[(".gitattributes", "b/** filter=rot13\n")]);
    let repo = run_mission(commit_initial_files(repo));
    assert_eq!(repo.read_file("b/two.txt"), "right\n");
    assert_eq!(repo.run_git("cat-file blob main:b/two.txt"), "evtug");
}

#[test]
fn mission_lands_with_signed_commits() {
    for strategy in STRATEGIES {
        let repo = commit_initial_files(TestRepo::new());
        let signer = "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n\
                      printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'\n";
        repo.write_file("../signer", signer);
        repo.run_shell("chmod +x ~/signer && git config gpg.program ~/signer && git config commit.gpgsign true")
            .assert_success();
        let before = repo.get_head();
        finish_mission(&start_mission(repo.clone()), &format!("--strategy {strategy}"));
        for commit in repo.run_git(&format!("rev-list {before}..main")).lines() {
            assert!(repo.run_git(&format!("cat-file commit {commit}")).contains("\ngpgsig "), "{strategy}: {commit}");
        }
    }
}

#[test]
fn mission_lands_through_a_symlink_to_a_path_with_spaces_and_unicode() {
    let repo = commit_initial_files(TestRepo::new());
    repo.run_shell("cd .. && mv repo \"Zoë's 作業 (1)\" && ln -s Zo* link").assert_success();
    run_mission(repo.join(repo.path.with_file_name("link")));
}

#[test]
fn mission_lands_after_the_repository_is_moved() {
    let repo = start_mission(commit_initial_files(TestRepo::new()));
    repo.run_shell("cd .. && mv repo moved").assert_success();
    finish_mission(&repo.join(repo.path.with_file_name("moved")), "");
}

#[test]
fn mission_lands_after_a_worktree_is_deleted() {
    let repo = start_mission(commit_initial_files(TestRepo::new()));
    repo.run_shell("rm -rf .worktrees/*WP02").assert_success();
    finish_mission(&repo, "");
}

#[test]
fn mission_lands_after_git_clean_and_gc() {
    let repo = start_mission(commit_initial_files(TestRepo::new()));
    repo.run_shell("git worktree remove .worktrees/*WP01 && git branch -qD kitty/001-demo/WP01").assert_success();
    repo.run_shell("git clean -qxfd && git reflog expire --expire=now --all && git gc -q --prune=now").assert_success();

    finish_mission(&repo, "");
}

#[test]
fn user_git_config_does_not_change_the_result() {
    let repo = commit_initial_files(TestRepo::new());
    let settings = "[alias]\nstatus = !false\ndiff = !false\ncommit = !false\n\
        [diff]\nnoprefix = true\nrenames = copies\nrelative = true\nexternal = false\nignoreSubmodules = all\n\
        algorithm = patience\norderFile = /dev/null\n\
        [status]\nshowUntrackedFiles = no\nshort = true\nbranch = true\nrelativePaths = true\nrenames = copies\n\
        [merge]\nff = false\nautoStash = true\nverifySignatures = true\nlog = true\nconflictStyle = zdiff3\n\
        [branch \"main\"]\nmergeOptions = --squash\n[branch]\nautoSetupMerge = always\n\
        [core]\nquotepath = true\nabbrev = 4\n[color]\nui = always\n[log]\nshowSignature = true\n\
        [commit]\nverbose = true\ncleanup = strip\n[worktree]\nguessRemote = true\n";
    repo.write_file("../.gitconfig", repo.read_file("../.gitconfig") + settings);
    run_mission(repo.with_env("LC_ALL", "tr_TR.UTF-8").with_env("LANGUAGE", "de"));
}

#[test]
fn custom_merge_driver_runs_whichever_branch_is_checked_out() {
    for on_other_branch in [false, true] {
        let repo = TestRepo::new();
        repo.run_git("branch before");
        repo.run_git("config merge.sorted.driver 'sh tools/sort.sh %A %B'");
        let script = "sort -u -o \"$1\" \"$1\" \"$2\"\n";
        repo.commit_files(&[(".gitattributes", "go.sum merge=sorted\n"), ("go.sum", "m\n"), ("tools/sort.sh", script)]);
        let repo = repo.plan_mission(&[("a", ""), ("b", "")]);
        repo.approve_package("WP01", &[("go.sum", "m\nz\n")]);
        repo.approve_package("WP02", &[("go.sum", "m\nn\n")]);
        if on_other_branch {
            repo.run_git("switch -q before");
        }
        repo.run_json("merge");
        assert_eq!(repo.run_git("show main:go.sum"), "m\nn\nz");
    }
}

#[test]
fn merge_ignores_the_attributes_of_another_checked_out_branch() {
    let repo = TestRepo::new();
    repo.commit_files(&[("go.sum", "m\n")]);
    let repo = repo.plan_mission(&[("a", ""), ("b", "")]);
    repo.approve_package("WP01", &[("go.sum", "m\nz\n")]);
    repo.approve_package("WP02", &[("go.sum", "m\nn\n")]);
    repo.run_git("switch -qc other");
    repo.commit_files(&[(".gitattributes", "go.sum merge=union\n")]);
    let paused = repo.run_kitty("merge --json").parse_json(3);
    let conflict = repo.open_workspace(&paused).read_file("go.sum");
    assert_eq!(conflict, "m\n<<<<<<< ours\nz\n=======\nn\n>>>>>>> theirs\n");
}

#[test]
fn init_refuses_an_old_git_version() {
    let repo = TestRepo::new();
    repo.write_file("../old/git", "#!/bin/sh\n[ \"$1\" = version ] && echo 'git version 2.34.1'\n");
    let error =
        repo.run_shell("chmod +x ~/old/git && PATH=~/old:$PATH git-kitty init --json").parse_json(1)["error"].take();
    assert_eq!(error["code"], "git_too_old");
    assert_message_names(error["message"].as_str().unwrap(), &["2.39", "2.34.1"]);
    assert!(!repo.has_path(".kittify"));
}
