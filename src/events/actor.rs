//! The actor of an event: a tool, a model, a profile and a role.

use std::{borrow::Cow, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize};

use crate::util::{Error, ErrorCode, Result, text};

const UNKNOWN: &str = "unknown";

/// An agent or a person. Two processes may have the same actor, which is why a claim belongs to a token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Actor {
    tool: Cow<'static, str>,
    model: Cow<'static, str>,
    profile: Cow<'static, str>,
    role: Cow<'static, str>,
}

fn normalize_part(part: Option<&str>) -> Cow<'static, str> {
    let is_separator = |c: char| c == ':' || c.is_control();
    match part.unwrap_or_default().trim_matches(|c: char| is_separator(c) || c.is_whitespace()) {
        "" | UNKNOWN => UNKNOWN.into(),
        part if part.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':') => part.to_owned().into(),
        part => part.replace(is_separator, " ").into(),
    }
}

impl Actor {
    /// Builds an actor from its tool, model, profile and role. A missing or blank part is `unknown`.
    pub fn new<'a>(parts: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let mut parts = parts.into_iter();
        let mut next_part = || normalize_part(parts.next().flatten());
        Self { tool: next_part(), model: next_part(), profile: next_part(), role: next_part() }
    }

    /// The actor of the events that a supervisor writes for no agent.
    pub fn for_supervisor() -> Self {
        Self::new([Some("git-kitty")])
    }

    /// The tool, model, profile and role, with `None` for an unknown part.
    pub fn parts(&self) -> [Option<&str>; 4] {
        [&self.tool, &self.model, &self.profile, &self.role].map(|part| (part != UNKNOWN).then_some(&**part))
    }

    /// Returns this actor with each known part of `overrides` substituted.
    pub fn with_overrides(&self, overrides: &Self) -> Self {
        Self::new(overrides.parts().into_iter().zip(self.parts()).map(|(new, old)| new.or(old)))
    }

    /// Returns this actor with `suffix` appended to its tool.
    pub fn with_tool_suffix(&self, suffix: &str) -> Self {
        Self { tool: format!("{}{suffix}", self.tool).into(), ..self.clone() }
    }

    /// Whether the tools are equal, and the models and profiles are equal where both are known.
    pub fn matches(&self, other: &Self) -> bool {
        let are_compatible =
            |(a, b): (Option<&str>, Option<&str>)| a.zip(b).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b));
        self.tool.eq_ignore_ascii_case(&other.tool)
            && self.parts().into_iter().zip(other.parts()).take(3).all(are_compatible)
    }
}

impl Default for Actor {
    fn default() -> Self {
        Self::new([])
    }
}

impl FromStr for Actor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.split(':').count() > 4 || text.trim().is_empty() {
            let hint = "Write tool[:model[:profile[:role]]], with no colon inside a part.";
            return Err(Error::new(ErrorCode::Usage, format!("{text:?} is not an actor"), hint));
        }
        Ok(Self::new(text.split(':').map(Some)))
    }
}

/// `tool:model:profile:role`, without trailing unknown parts.
impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts();
        let last_known_index = parts.iter().rposition(Option::is_some).unwrap_or(0);
        f.pad(&text::join(parts[..=last_known_index].iter().map(|part| part.unwrap_or(UNKNOWN)), ":"))
    }
}

/// An actor as a JSON object. Spec Kitty writes `display` and `id` for a person.
#[derive(Deserialize)]
struct ActorObject<'a> {
    #[serde(borrow)]
    tool: Option<BorrowedText<'a>>,
    model: Option<BorrowedText<'a>>,
    profile: Option<BorrowedText<'a>>,
    role: Option<BorrowedText<'a>>,
    display: Option<BorrowedText<'a>>,
    id: Option<BorrowedText<'a>>,
}

#[derive(Deserialize)]
struct BorrowedText<'a>(#[serde(borrow)] Cow<'a, str>);

struct ActorVisitor;

impl<'de> serde::de::Visitor<'de> for ActorVisitor {
    type Value = Actor;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an actor")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Actor, E> {
        Ok(Actor::new(text.splitn(4, ':').map(Some)))
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<Actor, A::Error> {
        let object = ActorObject::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
        let parts = [object.tool.or(object.display).or(object.id), object.model, object.profile, object.role];
        Ok(Actor::new(parts.iter().map(|part| Some(&*part.as_ref()?.0))))
    }
}

impl<'de> Deserialize<'de> for Actor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ActorVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn string_and_object_forms_deserialize_to_four_parts() {
        for (json, expected) in [
            (r#""claude""#, "claude"),
            (r#""codex:gpt::reviewer""#, "codex:gpt:unknown:reviewer"),
            (r#"{"tool":"codex","model":null,"profile":"rusty"}"#, "codex:unknown:rusty"),
            (r#"{"display":"A: B","id":"7","kind":"human"}"#, "A  B"),
            (r#""codex\u0002:\u0002""#, "codex"),
        ] {
            assert_eq!(serde_json::from_str::<Actor>(json).unwrap().to_string(), expected);
        }
        assert!("a:b:c:d:e".parse::<Actor>().is_err());
    }
}
