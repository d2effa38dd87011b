//! A nested source tree, divided into units of ten files. Package `n` owns unit `n`.

use std::fmt::Write;

use fastrand::Rng;

use super::{WORDS, generate_words, make_timestamp};
use crate::{BenchContext, sandbox::Sandbox};

pub fn format_unit_path(number: usize) -> String {
    format!("src/{}/{}/unit{number}", WORDS[number % 11], WORDS[number / 11 % 19])
}

/// Returns the path of the tree's file at the zero-based `index`.
fn format_file_path(index: usize) -> String {
    let subdirectory = if index % 10 < 7 { "" } else { "inner/" };
    format!("{}/{subdirectory}{}.rs", format_unit_path(index / 10 + 1), WORDS[index % 10])
}

/// Returns the path of the first file of unit `number`.
pub fn format_first_file_path(number: usize) -> String {
    format_file_path((number - 1) * 10)
}

fn generate_source(rng: &mut Rng) -> String {
    let generate_function = |_| {
        let description = generate_words(rng, 9);
        let name = generate_words(rng, 2).replace(' ', "_");
        format!("/// The {description}.\npub fn {name}(count: u32) -> u32 {{\n    count + {}\n}}\n\n", rng.u32(..))
    };
    (0..16).map(generate_function).collect()
}

/// Creates a packed repository on `main`: one commit with `file_count` files of about 2 KB, then 20 small commits.
pub fn create_repository(bench: &BenchContext, file_count: usize) -> Sandbox {
    let repo = bench.home.create_unique_dir("repo");
    let mut rng = bench.create_rng();
    let mut stream = String::new();
    for commit_index in 0..=20 {
        let time = make_timestamp(commit_index).as_second();
        write!(stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> {time} +0000\ndata 5\nWork\n")
            .unwrap();
        let changed_files: Vec<_> =
            if commit_index == 0 { (0..file_count).collect() } else { vec![rng.usize(..file_count)] };
        for index in changed_files {
            let text = generate_source(&mut rng);
            write!(stream, "M 100644 inline {}\ndata {}\n{text}\n", format_file_path(index), text.len()).unwrap();
        }
    }
    repo.run("git init -q");
    repo.run_unchecked("git fast-import --quiet", &stream).assert_success();
    repo.run("git reset -q --hard");
    repo
}

/// Waits over a second, then rewrites the index of each checkout.
///
/// Git rereads every file that is not older than the index ("racily clean"). A real checkout has few such files.
pub fn refresh_indexes<'a>(checkouts: impl IntoIterator<Item = &'a Sandbox>) {
    std::thread::sleep(std::time::Duration::from_millis(1100));
    for checkout in checkouts {
        checkout.run("git update-index -q --refresh --force-write-index");
    }
}

/// Commits the changes of package `number`: one modified file and one added file.
pub fn commit_package_changes(checkout: &Sandbox, number: usize) {
    let unit_path = format_unit_path(number);
    let file_path = format_first_file_path(number);
    let original = std::fs::read_to_string(checkout.path.join(&file_path)).unwrap_or_default();
    checkout.write_file(&file_path, original + &format_marker(number));
    checkout.write_file(&format!("{unit_path}/added.rs"), format_marker(number));
    checkout.run(&format!("git add {unit_path}"));
    checkout.run(&format!("git commit -qm 'Build unit {number}'"));
}

fn format_marker(number: usize) -> String {
    format!("// Unit {number} is built.\n")
}

/// Asserts that the changes of the first `package_count` packages are committed and checked out.
#[track_caller]
pub fn assert_landed(repo: &Sandbox, package_count: usize) {
    for number in 1..=package_count {
        let content = repo.read_file(&format_first_file_path(number));
        assert!(content.ends_with(&format_marker(number)), "unit {number} did not land");
    }
    assert_eq!(repo.run("git status --porcelain src").stdout, "");
}
