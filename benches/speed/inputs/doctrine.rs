//! An organization's doctrine directory.

use super::generate_words;
use crate::{BenchContext, sandbox::Sandbox};

const KINDS: [&str; 6] = ["directive", "tactic", "styleguide", "toolguide", "procedure", "paradigm"];

/// Generates `item_count` items of about 3 KB that reference each other.
///
/// One item in twelve is a profile with a parent. The first profile has the keyword `pytest`.
pub fn generate_library(bench: &BenchContext, item_count: usize) -> Sandbox {
    let library = bench.home.create_unique_dir("library");
    let rng = &mut bench.create_rng();
    let non_profile_count = item_count - item_count.div_ceil(12);
    let format_reference = |index: usize| format!("{}:item-{index}", KINDS[index % KINDS.len()]);
    for index in 0..item_count {
        let references =
            [rng.usize(..non_profile_count), rng.usize(..non_profile_count)].map(format_reference).join(", ");
        let mut body = format!("references: [{references}]\nintent: Keep the {}.\nsteps:\n", generate_words(rng, 20));
        for _ in 0..12 {
            body += &format!("- title: {}\n  description: {}\n", generate_words(rng, 4), generate_words(rng, 26));
        }
        let title = generate_words(rng, 4);
        if let Some(profile_index) = index.checked_sub(non_profile_count) {
            let is_first = profile_index == 0;
            let parent =
                if is_first { "implementer".into() } else { format!("profile-{}", rng.usize(..profile_index)) };
            let keyword = if is_first { "pytest".into() } else { generate_words(rng, 1) };
            let header = format!("profile-id: profile-{profile_index}\nname: {title}\nspecializes_from: {parent}\n");
            let context = format!("specialization-context: {{domain-keywords: [{keyword}]}}\n");
            library
                .write_file(&format!("agent_profiles/profile-{profile_index}.agent.yaml"), header + &context + &body);
        } else {
            let kind = KINDS[index % KINDS.len()];
            library.write_file(
                &format!("{kind}s/item-{index}.{kind}.yaml"),
                format!("id: item-{index}\ntitle: {title}\n{body}"),
            );
        }
    }
    library
}
