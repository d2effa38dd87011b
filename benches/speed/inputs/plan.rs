//! Generated work packages, shared by every benchmarked tool.

use fastrand::Rng;

use super::{generate_markdown, generate_words, source_tree};

pub struct Package {
    /// One-based.
    pub number: usize,
    pub title: String,
    pub owned_files: [String; 3],
    /// The numbers of the packages that this package depends on.
    pub dependencies: Vec<usize>,
    pub body: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PlanKind {
    /// No package has a dependency.
    Independent,
    /// Each package depends on the previous one.
    Chain,
    /// Each package depends on up to two earlier packages.
    WithDependencies,
    /// Like `WithDependencies`, with the first 40% of the packages done, so the next package is ready.
    PartlyDone,
}

impl PlanKind {
    pub fn count_done(self, package_count: usize) -> usize {
        if self == Self::PartlyDone { package_count * 2 / 5 } else { 0 }
    }
}

pub fn format_package_code(number: usize) -> String {
    format!("WP{number:02}")
}

pub fn generate_packages(rng: &mut Rng, package_count: usize, kind: PlanKind) -> Vec<Package> {
    (1..=package_count).map(|number| generate_package(rng, number, kind)).collect()
}

fn generate_package(rng: &mut Rng, number: usize, kind: PlanKind) -> Package {
    let mut dependencies = match kind {
        _ if number == 1 => Vec::new(),
        PlanKind::Independent => Vec::new(),
        PlanKind::Chain => vec![number - 1],
        PlanKind::WithDependencies | PlanKind::PartlyDone => {
            (0..rng.usize(..3)).map(|_| rng.usize(1..number)).collect()
        }
    };
    dependencies.sort_unstable();
    dependencies.dedup();
    // About one pattern in ten is a glob other than a plain path or a whole directory.
    let docs_pattern =
        if rng.u8(..10) < 3 { format!("docs/**/unit{number}-*.md") } else { format!("docs/{number}.md") };
    let owned_files =
        [format!("{}/**", source_tree::format_unit_path(number)), format!("tests/unit{number}.rs"), docs_pattern];
    let section_count = rng.usize(5..15);
    let title = format!("Build the {}", generate_words(rng, 3));
    let body = generate_markdown(rng, section_count);
    Package { number, title, owned_files, dependencies, body }
}

impl Package {
    pub fn list_subtasks(&self) -> [String; 3] {
        [2, 1, 0].map(|offset| format!("T{:03}", self.number * 3 - offset))
    }

    /// Returns the package file's path, relative to the mission directory.
    pub fn format_path(&self) -> String {
        format!("tasks/{}-unit.md", format_package_code(self.number))
    }

    /// Returns the package file's content, with the lines `extra_frontmatter` first in its frontmatter.
    pub fn render_file(&self, extra_frontmatter: &str) -> String {
        let dependencies: Vec<_> = self.dependencies.iter().copied().map(format_package_code).collect();
        let Self { title, body, .. } = self;
        format!(
            "---\n{extra_frontmatter}title: {title}\ndependencies: [{}]\nsubtasks: [{}]\nowned_files:\n- {}\n---\n\n\
             # {title}\n\n{body}",
            dependencies.join(", "),
            self.list_subtasks().join(", "),
            self.owned_files.join("\n- "),
        )
    }
}
