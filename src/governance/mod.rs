//! A project's rules: its charter, a library of doctrine, and the agent profiles.
//!
//! All reads go through [`DoctrineCatalog`], which is the only type that applies activation.

mod action;
mod activation;
mod catalog;
mod charter;
mod config;
mod directory;
mod document;
mod fields;
mod files;
mod generation;
mod inheritance;
mod interview;
mod item;
mod listing;
mod markdown;
mod parse;
mod profile;
mod reference;
mod routing;
mod rules;
mod selection;
mod validation;

pub use action::Action;
pub use activation::{ActivationChange, ActivationUpdate, update_activation};
pub use catalog::DoctrineCatalog;
pub use config::ActivationMode;
pub use generation::{GeneratedCharter, generate_charter};
pub use interview::{INTERVIEW_QUESTIONS, InterviewAnswers, InterviewQuestion};
pub use listing::{ItemSummary, KindListing};
pub use profile::{ResolvedProfile, build_activate_profile_command};
pub use reference::{DoctrineKind, DoctrineLayer, DoctrineRef};
pub use routing::{RequestText, Route, is_routing_verb};
pub use rules::{ActionRules, render_rules};
pub use validation::check_doctrine;
