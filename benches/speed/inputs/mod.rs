//! Generated inputs, deterministic for a given seed and size.

pub mod agents;
pub mod doctrine;
pub mod event_log;
pub mod legacy;
pub mod plan;
pub mod project;
pub mod source_tree;

use fastrand::Rng;

const WORDS: [&str; 24] = [
    "account", "basket", "cache", "delivery", "export", "filter", "gateway", "history", "invoice", "journal", "ledger",
    "message", "number", "order", "payment", "queue", "refund", "session", "ticket", "upload", "voucher", "window",
    "when", "without",
];

pub fn generate_words(rng: &mut Rng, word_count: usize) -> String {
    (0..word_count).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

/// Generates about 400 bytes of Markdown per section.
pub fn generate_markdown(rng: &mut Rng, section_count: usize) -> String {
    let generate_section = |_| {
        let [title, text, first_item, second_item] = [3, 36, 8, 8].map(|word_count| generate_words(rng, word_count));
        format!("## The {title}\n\nEach {text}.\n\n- A {first_item}\n- No {second_item}\n\n")
    };
    (0..section_count).map(generate_section).collect()
}

pub fn generate_ulid(rng: &mut Rng) -> String {
    ulid::Ulid::from(rng.u128(..) >> 7).to_string()
}

/// Returns the timestamp `offset_seconds` after 2026-01-01T00:00:00Z.
pub fn make_timestamp(offset_seconds: usize) -> jiff::Timestamp {
    jiff::Timestamp::from_second(1_767_225_600 + offset_seconds as i64).unwrap()
}
