//! The architecture rules: the import order of the modules, and which module may use which primitive.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;

/// The segments of a Rust path, such as `["git", "Repo"]`.
type ItemPath = Vec<String>;

/// The source files by module path. The path of `lib.rs` is empty.
struct SourceTree(BTreeMap<ItemPath, SourceFile>);

struct SourceFile {
    name: String,
    /// The tokens, without comments and `#[cfg(test)]` items.
    tokens: Vec<String>,
    references: Vec<Reference>,
}

/// One leaf of a `use` declaration, or a qualified path elsewhere.
struct Reference {
    path: ItemPath,
    /// The name under which a `pub use` exports the item.
    exported_name: Option<String>,
}

/// A pattern that only the files of `allowed_modules` may contain.
struct Restriction {
    /// A regular expression over the tokens, joined by single spaces.
    pattern: &'static str,
    /// A regular expression for the uses of `pattern` that every module may contain.
    exemption: Option<&'static str>,
    allowed_modules: &'static [&'static str],
}

const GIT_ACCESS: Restriction = Restriction {
    pattern: r#"\bgix\w* (::|as |;)|Command :: new \( "git""#,
    exemption: None,
    allowed_modules: &["git"],
};

const TERMINAL_LIBRARIES: Restriction =
    Restriction { pattern: r"\b(clap\w*|indicatif) (::|as |;)", exemption: None, allowed_modules: &["cli"] };

const WORKTREE_PRIMITIVES: Restriction = Restriction {
    pattern: r#"(\.|Repo ::) (add_worktree|trash_worktree|prune_worktree|open_or_register_worktree)\b|"worktree" , "(add|remove|prune)""#,
    exemption: None,
    allowed_modules: &["git", "worktree"],
};

/// A write requires the journal's path, so other modules may only read the journal or test its existence.
const JOURNAL_ACCESS: Restriction = Restriction {
    pattern: r#"\. journal \( \)|\bJournal :: new\b|"journal/"#,
    exemption: Some(r"(\. journal|\bJournal :: new) \([^()]*\) \. (read_lines|path \. exists) \("),
    allowed_modules: &["store", "transaction"],
};

static TOKEN_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"//[^\n]*|/\*.*?\*/";
    let raw_string = r###"b?r##".*?"##|b?r#".*?"#|b?r".*?""###;
    let string_or_character = r#""(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'"#;
    Regex::new(&format!(r"(?s){comment}|{raw_string}|{string_or_character}|\w+|::|\S")).unwrap()
});

fn tokenize_source(source: &str) -> Vec<String> {
    const TEST_ATTRIBUTE: [&str; 7] = ["#", "[", "cfg", "(", "test", ")", "]"];
    let matches = TOKEN_PATTERN.find_iter(source).map(|token| token.as_str());
    let tokens: Vec<_> = matches.filter(|token| !token.starts_with("//") && !token.starts_with("/*")).collect();
    let mut remaining = &tokens[..];
    let mut retained = Vec::new();
    while let Some(token) = remaining.first() {
        if remaining.starts_with(&TEST_ATTRIBUTE) {
            remaining = &remaining[measure_item(remaining)..];
        } else {
            retained.push(token.to_string());
            remaining = &remaining[1..];
        }
    }
    retained
}

/// Returns the token count of the item at the start of `tokens`.
fn measure_item(tokens: &[&str]) -> usize {
    let mut depth = 0;
    let last_index = tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "{" | "(" | "[")) - i32::from(matches!(token, "}" | ")" | "]"));
        depth == 0 && matches!(token, "}" | ";")
    });
    last_index.expect("the item is not terminated") + 1
}

fn is_identifier(token: &str) -> bool {
    token.chars().all(|character| character.is_alphanumeric() || character == '_')
}

/// Consumes a path or a `use` tree from `tokens`, and returns each leaf with the name that it binds.
fn parse_path_tree(tokens: &mut &[String], mut prefix: ItemPath) -> Vec<(ItemPath, String)> {
    loop {
        match *tokens {
            [brace, ..] if brace == "{" => {
                let mut leaves = Vec::new();
                while tokens.split_off_first().unwrap() != "}" {
                    if tokens[0] != "}" {
                        leaves.extend(parse_path_tree(tokens, prefix.clone()));
                    }
                }
                return leaves;
            }
            [segment, separator, rest @ ..] if is_identifier(segment) && separator == "::" => {
                prefix.push(segment.clone());
                *tokens = rest;
            }
            [segment, keyword, alias, rest @ ..] if keyword == "as" => {
                prefix.push(segment.clone());
                *tokens = rest;
                return vec![(prefix, alias.clone())];
            }
            _ => {
                let segment = tokens.split_off_first().unwrap();
                prefix.push(segment.clone());
                return vec![(prefix, segment.clone())];
            }
        }
    }
}

fn list_references(tokens: &[String]) -> Vec<Reference> {
    let mut references = Vec::new();
    let mut remaining = tokens;
    while let [first, second, ..] = remaining {
        if !is_identifier(first) || second != "::" {
            remaining = &remaining[1..];
            continue;
        }
        let preceding = &tokens[..tokens.len() - remaining.len()];
        let is_export = matches!(preceding, [.., visibility, keyword]
            if keyword == "use" && (visibility == "pub" || visibility == ")"));
        let leaves = parse_path_tree(&mut remaining, Vec::new()).into_iter();
        references.extend(leaves.map(|(path, name)| Reference { path, exported_name: is_export.then_some(name) }));
    }
    references
}

fn read_source_files(directory: &Path, name_prefix: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{name_prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            files.extend(read_source_files(&path, &format!("{name}/")));
        } else if name.ends_with(".rs") {
            files.push((name, fs::read_to_string(path).unwrap()));
        }
    }
    files
}

static CRATE_SOURCES: LazyLock<SourceTree> =
    LazyLock::new(|| SourceTree::parse(&read_source_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "")));

impl SourceTree {
    /// Parses pairs of a path relative to `src` and the file's content.
    fn parse(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let mut modules = BTreeMap::new();
        for (name, source) in files {
            let name = name.as_ref();
            let segments = name.trim_end_matches(".rs").split('/').filter(|segment| !["mod", "lib"].contains(segment));
            let tokens = tokenize_source(source.as_ref());
            let file = SourceFile { name: name.into(), references: list_references(&tokens), tokens };
            modules.insert(segments.map(String::from).collect(), file);
        }
        Self(modules)
    }

    /// Returns the module that defines the item at `path`, as written in `module`, following re-exports.
    /// For a path outside the crate, that is `module` itself.
    fn resolve_path(&self, module: &[String], path: &[String]) -> ItemPath {
        let Some((segment, rest)) = path.split_first() else { return module.into() };
        let child = [module, &path[..1]].concat();
        match segment.as_str() {
            "crate" => self.resolve_path(&[], rest),
            "super" => self.resolve_path(&module[..module.len() - 1], rest),
            "self" => self.resolve_path(module, rest),
            _ if !rest.is_empty() && self.0.contains_key(&child) => self.resolve_path(&child, rest),
            _ => {
                let mut references = self.0[module].references.iter();
                match references.find(|reference| reference.exported_name.as_ref() == Some(segment)) {
                    Some(export) if export.path[0] != *segment || self.0.contains_key(&child) => {
                        self.resolve_path(module, &export.path)
                    }
                    _ if self.0.contains_key(&child) => child,
                    _ => module.into(),
                }
            }
        }
    }

    /// Lists the other modules whose items `module` uses or, with `includes_exports`, re-exports.
    fn list_dependencies(&self, module: &ItemPath, includes_exports: bool) -> BTreeSet<ItemPath> {
        let references = self.0[module].references.iter();
        references
            .filter(|reference| includes_exports || reference.exported_name.is_none())
            .map(|reference| self.resolve_path(module, &reference.path))
            .filter(|dependency| dependency != module && !dependency.is_empty())
            .collect()
    }

    fn find_order_violations(&self) -> BTreeSet<String> {
        let root_tokens = &self.0[&ItemPath::new()].tokens;
        let order: Vec<_> = root_tokens.windows(2).filter(|pair| pair[0] == "mod").map(|pair| &pair[1]).collect();
        let get_rank = |module: &ItemPath| {
            let rank = order.iter().position(|name| **name == module[0]);
            rank.unwrap_or_else(|| panic!("lib.rs does not declare {}", module[0]))
        };
        let mut violations = BTreeSet::new();
        for (module, file) in self.0.iter().filter(|(module, _)| !module.is_empty()) {
            for dependency in self.list_dependencies(module, true) {
                if get_rank(&dependency) > get_rank(module) {
                    violations.insert(format!("{} imports {}", file.name, dependency[0]));
                }
            }
        }
        violations
    }

    /// Finds the import cycles among the files of each top-level module.
    fn find_cycles(&self) -> BTreeSet<String> {
        let mut cycles = BTreeSet::new();
        let mut visited = BTreeSet::new();
        for module in self.0.keys() {
            self.visit_module(module, &mut Vec::new(), &mut visited, &mut cycles);
        }
        cycles
    }

    fn visit_module(
        &self,
        module: &ItemPath,
        stack: &mut Vec<String>,
        visited: &mut BTreeSet<ItemPath>,
        cycles: &mut BTreeSet<String>,
    ) {
        let name = &self.0[module].name;
        if let Some(start_index) = stack.iter().position(|ancestor| ancestor == name) {
            cycles.insert(format!("{} -> {name}", stack[start_index..].join(" -> ")));
        } else if visited.insert(module.clone()) {
            stack.push(name.clone());
            for dependency in self.list_dependencies(module, false) {
                if dependency.first() == module.first() {
                    self.visit_module(&dependency, stack, visited, cycles);
                }
            }
            stack.pop();
        }
    }

    /// Returns the names of the files that violate `restriction`.
    fn find_violations(&self, restriction: &Restriction) -> BTreeSet<String> {
        let pattern = Regex::new(restriction.pattern).unwrap();
        let exemption = restriction.exemption.map(|exemption| Regex::new(exemption).unwrap());
        let mut violations = BTreeSet::new();
        for (module, file) in &self.0 {
            let mut code = file.tokens.join(" ");
            if let Some(exemption) = &exemption {
                code = exemption.replace_all(&code, "").into_owned();
            }
            let is_allowed = module.first().is_some_and(|name| restriction.allowed_modules.contains(&name.as_str()));
            if !is_allowed && pattern.is_match(&code) {
                violations.insert(file.name.clone());
            }
        }
        violations
    }
}

#[track_caller]
fn assert_violations(actual: BTreeSet<String>, expected: &[&str]) {
    assert_eq!(Vec::from_iter(actual), expected);
}

/// Asserts that the crate satisfies `restriction`, and that each of `forbidden_samples` would violate it.
#[track_caller]
fn assert_restriction(restriction: &Restriction, forbidden_samples: &[&str]) {
    let allowed_file = format!("{}/a.rs", restriction.allowed_modules[0]);
    for sample in forbidden_samples {
        let tree = SourceTree::parse(&[("merge/a.rs", sample), (allowed_file.as_str(), sample)]);
        assert_violations(tree.find_violations(restriction), &["merge/a.rs"]);
    }
    let pattern = Regex::new(restriction.pattern).unwrap();
    let is_used = CRATE_SOURCES.0.values().any(|file| pattern.is_match(&file.tokens.join(" ")));
    assert!(is_used, "no file matches {pattern}; update the pattern");
    assert_violations(CRATE_SOURCES.find_violations(restriction), &[]);
}

#[test]
fn tokenizer_omits_comments_and_test_items() {
    let source = r#"a("//", '"'); // b
        #[cfg(test)] mod tests { fn c() { "}"; } } /* d */ e"#;
    assert_eq!(tokenize_source(source).join(" "), r#"a ( "//" , '"' ) ; e"#);
}

#[test]
fn order_check_reports_imports_of_later_modules() {
    let tree = SourceTree::parse(&[
        ("lib.rs", "pub mod util; pub mod git;"),
        ("util/mod.rs", "pub use crate::git::Repo;"),
        ("util/a.rs", "use crate::{util::{b, c}, git::{self, Repo as R},};"),
        ("util/b.rs", "fn f() { super::super::git::run(); }"),
        ("util/c.rs", "use other::git::Repo;"),
        ("git/mod.rs", "use crate::util::a;"),
    ]);
    let expected = ["util/a.rs imports git", "util/b.rs imports git", "util/mod.rs imports git"];
    assert_violations(tree.find_order_violations(), &expected);
}

#[test]
fn modules_import_only_earlier_modules() {
    assert_violations(CRATE_SOURCES.find_order_violations(), &[]);
}

#[test]
fn cycle_check_follows_re_exports() {
    let find_cycles = |last_source| {
        let files = [
            ("lib.rs", "pub mod git;"),
            ("git/mod.rs", "pub use a::A; pub(crate) use b::{Inner as B};"),
            ("git/a.rs", "use super::B;"),
            ("git/b.rs", "fn f() { super::c::run(); }"),
            ("git/c.rs", last_source),
        ];
        SourceTree::parse(&files).find_cycles()
    };
    assert_violations(find_cycles("use crate::git::A;"), &["git/a.rs -> git/b.rs -> git/c.rs -> git/a.rs"]);
    assert_violations(find_cycles("#[cfg(test)] mod tests { use crate::git::A; }"), &[]);
}

#[test]
fn files_of_a_module_have_no_import_cycle() {
    assert_violations(CRATE_SOURCES.find_cycles(), &[]);
}

#[test]
fn only_git_uses_gix_or_spawns_git() {
    assert_restriction(&GIT_ACCESS, &["use gix::Repository;", r#"process::Command::new("git").status();"#]);
}

#[test]
fn only_cli_uses_clap_or_indicatif() {
    assert_restriction(&TERMINAL_LIBRARIES, &["#[derive(clap::ValueEnum)]", "use indicatif::ProgressBar;"]);
}

#[test]
fn only_worktree_adds_or_removes_worktrees() {
    let samples = [
        "repo.add_worktree(path);",
        "repo.trash_worktree(checkout);",
        "Repo::prune_worktree(repo, path);",
        r#"repo.git(["worktree", "add"]);"#,
    ];
    assert_restriction(&WORKTREE_PRIMITIVES, &samples);
}

#[test]
fn only_transaction_and_store_can_write_the_journal() {
    let samples = [
        "fs::open_for_append(&board.journal().path);",
        "let journal = Journal::new(project, mission_id);",
        r#"project.state_path("journal/a.jsonl");"#,
    ];
    assert_restriction(&JOURNAL_ACCESS, &samples);
}
