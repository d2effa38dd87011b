//! Routes a natural-language request to a profile and an action, by table lookup only.

use super::{Action, DoctrineCatalog, DoctrineKind, DoctrineLayer, build_activate_profile_command, item::DoctrineItem};
use crate::util::{Error, ErrorCode, Hint, KittyCommand, Result, text};

/// The verbs that select an action and a role.
struct VerbGroup {
    action: Action,
    role: &'static str,
    /// Separated by spaces.
    verbs: &'static str,
}

static VERB_GROUPS: [VerbGroup; 7] = [
    VerbGroup {
        action: Action::Implement,
        role: "implementer",
        verbs: "add build bump change clean create debug delete document fix implement improve make migrate move \
                optimise optimize refactor remove rename repair replace test update upgrade write",
    },
    VerbGroup { action: Action::Review, role: "reviewer", verbs: "approve assess audit check inspect review verify" },
    VerbGroup { action: Action::Specify, role: "planner", verbs: "define specify" },
    VerbGroup { action: Action::Plan, role: "planner", verbs: "estimate plan prioritise prioritize" },
    VerbGroup { action: Action::Tasks, role: "planner", verbs: "break decompose divide sequence" },
    VerbGroup { action: Action::Plan, role: "architect", verbs: "architect design redesign" },
    VerbGroup {
        action: Action::Research,
        role: "researcher",
        verbs: "analyse analyze compare evaluate explain explore investigate research",
    },
];
/// The `routing-priority` of a profile that sets none.
const DEFAULT_PRIORITY: u8 = 50;

/// The profile and action that were selected for a request.
#[derive(Debug)]
pub struct Route {
    /// The profile's id.
    pub profile_id: String,
    /// The action.
    pub action: Action,
    /// Why the profile was selected.
    pub reason: String,
}

/// A natural-language request, split into words.
#[derive(Debug)]
pub struct RequestText {
    /// The request on a single line.
    pub line: String,
    /// Its words, in lower case.
    pub words: Vec<String>,
}

impl RequestText {
    /// Fails if `input` has no words.
    pub fn parse(input: &str) -> Result<Self> {
        let line = text::to_single_line(input);
        let words = split_words(&line);
        if words.is_empty() {
            let hint = Hint::new("Describe the task", KittyCommand::new("dispatch").operand("fix the login error"));
            return Err(Error::new(ErrorCode::Usage, format!("the request {line:?} contains no words"), hint));
        }
        Ok(Self { line, words })
    }

    /// The request as an argument that cannot be parsed as an option.
    pub fn as_operand(&self) -> &str {
        self.line.trim_start_matches(['-', ' '])
    }

    /// Returns the first routing verb, with its group.
    fn find_verb(&self) -> Option<(&str, &'static VerbGroup)> {
        self.words.iter().find_map(|word| Some((word.as_str(), find_verb_group(word)?)))
    }

    fn contains_phrase(&self, phrase: &str) -> bool {
        let phrase = split_words(phrase);
        !phrase.is_empty() && self.words.windows(phrase.len()).any(|window| window == phrase)
    }
}

fn split_words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn find_verb_group(word: &str) -> Option<&'static VerbGroup> {
    VERB_GROUPS.iter().find(|group| group.verbs.split(' ').any(|verb| verb == word))
}

/// Whether the lower-case `word` selects an action.
pub fn is_routing_verb(word: &str) -> bool {
    find_verb_group(word).is_some()
}

/// A profile, and how well it matches a request.
struct ProfileMatch {
    profile: DoctrineItem,
    /// Why the profile matches the request's verb, if it does.
    verb_reason: Option<String>,
    keywords: Vec<String>,
    priority: u8,
}

impl ProfileMatch {
    fn new(profile: DoctrineItem, request: &RequestText) -> Self {
        let verb = request.find_verb();
        let verb_reason = match verb {
            Some((verb, group)) if profile.roles().first().is_some_and(|role| role == group.role) => {
                Some(format!("\"{verb}\" selects the {} role", group.role))
            }
            _ => profile
                .get_strings(&["collaboration", "canonical_verbs"])
                .into_iter()
                .filter(|candidate| {
                    verb.is_none_or(|(verb, _)| candidate == verb || request.words.first() == Some(candidate))
                })
                .find(|candidate| request.contains_phrase(candidate))
                .map(|verb| format!("\"{verb}\" is one of its verbs")),
        };
        let mut keywords = profile.get_strings(&["specialization_context", "domain_keywords"]);
        // The verb does not count again as a keyword. A built-in profile's keywords count only without a verb.
        if let Some((verb, _)) = verb {
            keywords.retain(|keyword| keyword != verb && profile.layer != DoctrineLayer::BuiltIn);
        }
        keywords.retain(|keyword| request.contains_phrase(keyword));
        let priority = profile.get_strings(&["routing_priority"]).pop().and_then(|priority| priority.parse().ok());
        Self { profile, verb_reason, keywords, priority: priority.unwrap_or(DEFAULT_PRIORITY) }
    }

    fn is_match(&self) -> bool {
        self.verb_reason.is_some() || !self.keywords.is_empty()
    }

    /// Orders by verb match, then by keyword count, then by priority.
    fn score(&self) -> (bool, usize, u8) {
        (self.verb_reason.is_some(), self.keywords.len(), self.priority)
    }

    fn format_reason(&self) -> String {
        let mut reasons = Vec::from_iter(self.verb_reason.clone());
        if !self.keywords.is_empty() {
            reasons.push(format!("its keywords include {}", self.keywords.join(", ")));
        }
        reasons.push(format!("its routing priority is {}", self.priority));
        reasons.join("; ")
    }
}

impl DoctrineCatalog<'_> {
    /// Selects an action for `request`, and a profile unless `profile_id` names one.
    pub fn route_request(&self, request: &RequestText, profile_id: Option<&str>) -> Result<Route> {
        let (profile, reason) = match profile_id {
            Some(id) => (self.resolve_active_profile(id)?, "it was requested by name".into()),
            None => self.find_best_profile(request)?,
        };
        let action = request
            .find_verb()
            .map(|(_, group)| group)
            .or_else(|| profile.roles().iter().find_map(|role| VERB_GROUPS.iter().find(|group| group.role == role)))
            .map_or(Action::Research, |group| group.action);
        Ok(Route { profile_id: profile.reference.id, action, reason })
    }

    /// Returns the active profile with the highest score, and the reason. Fails on a tie or if none matches.
    fn find_best_profile(&self, request: &RequestText) -> Result<(DoctrineItem, String)> {
        let mut candidates: Vec<_> = self
            .items_of_kind(DoctrineKind::AgentProfile)
            .filter(|item| self.is_active(item))
            .filter_map(|item| self.apply_inheritance(item).ok())
            .map(|profile| ProfileMatch::new(profile, request))
            .collect();
        let best_score = candidates.iter().filter(|candidate| candidate.is_match()).map(ProfileMatch::score).max();
        candidates.retain(|candidate| best_score.is_none_or(|score| candidate.score() == score));
        let (code, cause) = match (best_score, &candidates[..]) {
            (Some(_), [best]) => return Ok((best.profile.clone(), best.format_reason())),
            (Some(_), _) => (ErrorCode::RouterAmbiguous, "several profiles match the request equally"),
            (None, []) => (ErrorCode::RouterNoMatch, "no profile is activated"),
            (None, _) => (ErrorCode::RouterNoMatch, "no verb or keyword of the request matches one of the profiles"),
        };
        let ids: Vec<_> = candidates.iter().map(|candidate| candidate.profile.id()).collect();
        let error = match ids.first() {
            Some(id) => {
                let command = KittyCommand::new("ask").operand(id).operand(request.as_operand());
                let message = format!("{cause}: {}", text::format_truncated_list(&ids));
                Error::new(code, message, Hint::new("Name a profile, for example", command))
            }
            None => Error::new(
                code,
                cause,
                Hint::new("Activate the profiles", build_activate_profile_command().flag("all")),
            ),
        };
        Err(error.with_detail("candidates", ids))
    }
}
