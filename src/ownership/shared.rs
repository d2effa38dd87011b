//! Files that every package may modify.

use super::PatternSet;
use crate::util::Result;

/// Dependency manifests and lock files. They are shared because any package may add a dependency.
const MANIFEST_PATTERN: &str = "**/{Cargo.toml,Cargo.lock,package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,\
    pnpm-lock.yaml,bun.lock,bun.lockb,deno.json,deno.lock,pyproject.toml,uv.lock,poetry.lock,Pipfile,Pipfile.lock,\
    requirements*.txt,go.mod,go.sum,Gemfile,Gemfile.lock,composer.json,composer.lock,pom.xml,build.gradle,\
    build.gradle.kts,gradle.lockfile,mix.exs,mix.lock,pubspec.yaml,pubspec.lock,Package.swift,Package.resolved,\
    packages.lock.json,flake.lock}";

/// Returns the patterns of the standard manifests and lock files, plus `extra_patterns`.
pub fn build_shared_patterns(extra_patterns: &[String]) -> Result<PatternSet> {
    [MANIFEST_PATTERN].into_iter().chain(extra_patterns.iter().map(String::as_str)).map(str::parse).collect()
}

/// Whether `path` is generated from a manifest, so that regenerating it resolves a conflict.
pub fn is_lock_file(path: &str) -> bool {
    [".lock", ".lockb", ".lockfile", "lock.json", "lock.yaml", "go.sum", "shrinkwrap.json", "Package.resolved"]
        .iter()
        .any(|suffix| path.ends_with(suffix))
}
