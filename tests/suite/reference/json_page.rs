//! `docs/json.md`.

use std::collections::{BTreeMap, BTreeSet};

use git_kitty::{
    cli::{CompletionsResult, DashboardResult, DemoResult, ManResult},
    commands::*,
    context::Context,
    doctor::Diagnosis,
    supervisor::RunReport,
    util::ErrorCode,
};
use schemars::{Schema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value};

use super::{REGENERATE_COMMAND, assert_up_to_date, collapse_whitespace, format_table, model::Reference};

const INTRODUCTION: &str = "\
With `--json`, a command prints exactly one JSON object on standard output: its result, or an error. \
A key marked `?` can be absent. [concepts.md](concepts.md#output-and-exit-codes) lists the exit codes.

An error is `{\"error\": {\"code\", \"message\", \"hint\"}}`, with one of the [error codes](#error-codes). \
If there are several problems, `error.faults` lists them, and some errors have further keys. \
Each fault, and each warning in a result, is a [Diagnostic](#diagnostic).

| Exception | Output |
|---|---|
| `log --follow` | One event per line |
| `agent shim` | The result of the command that it runs |
| `mcp` | The Model Context Protocol |
| `help`, `-h` | `{\"help\": string}` |
";

/// The commands that have no result type of their own.
const COMMANDS_WITHOUT_RESULT: &[&str] = &["agent shim", "mcp"];

/// The result types, each with the commands that print it.
fn list_results(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
    let transition_commands = "submit, approve, reject, move, reopen, subtask done, note, own";
    vec![
        ("init", generator.subschema_for::<InitResult>()),
        ("next", generator.subschema_for::<NextResult>()),
        ("specify, plan, tasks", generator.subschema_for::<PlanningResult>()),
        ("finalize", generator.subschema_for::<FinalizeResult>()),
        ("implement, review, quick", generator.subschema_for::<WorkspaceResult>()),
        (transition_commands, generator.subschema_for::<TransitionResult>()),
        ("refresh", generator.subschema_for::<RefreshResult>()),
        ("check", generator.subschema_for::<CheckResult>()),
        ("comment add, comment list, comment resolve", generator.subschema_for::<CommentResult>()),
        ("question, answer", generator.subschema_for::<QuestionResult>()),
        ("inbox", generator.subschema_for::<InboxResult>()),
        ("report", generator.subschema_for::<ReportResult>()),
        ("accept", generator.subschema_for::<AcceptResult>()),
        ("merge", generator.subschema_for::<MergeResult>()),
        ("undo", generator.subschema_for::<UndoResult>()),
        ("status", generator.subschema_for::<StatusResult>()),
        ("dashboard", generator.subschema_for::<DashboardResult>()),
        ("log", generator.subschema_for::<LogResult>()),
        ("diff", generator.subschema_for::<DiffResult>()),
        ("owner", generator.subschema_for::<OwnerResult>()),
        ("context resolve, context show", generator.subschema_for::<Context>()),
        ("abandon", generator.subschema_for::<AbandonResult>()),
        ("retarget", generator.subschema_for::<RetargetResult>()),
        ("agent add, agent remove", generator.subschema_for::<AgentChangeResult>()),
        ("agent list", generator.subschema_for::<AgentListResult>()),
        ("agent guard", generator.subschema_for::<EditGuardResult>()),
        ("session-start", generator.subschema_for::<SessionStartResult>()),
        ("charter interview", generator.subschema_for::<InterviewResult>()),
        ("charter generate", generator.subschema_for::<CharterGenerateResult>()),
        ("charter context", generator.subschema_for::<CharterContextResult>()),
        ("charter list", generator.subschema_for::<DoctrineListResult>()),
        ("charter activate, charter deactivate", generator.subschema_for::<ActivationResult>()),
        ("profile list", generator.subschema_for::<ProfileListResult>()),
        ("profile show", generator.subschema_for::<ProfileShowResult>()),
        ("dispatch, ask", generator.subschema_for::<DispatchResult>()),
        ("save", generator.subschema_for::<SaveResult>()),
        ("sync", generator.subschema_for::<SyncResult>()),
        ("doctor", generator.subschema_for::<Diagnosis>()),
        ("run", generator.subschema_for::<RunReport>()),
        ("run logs", generator.subschema_for::<RunLogsResult>()),
        ("run stop", generator.subschema_for::<RunStopResult>()),
        ("gc", generator.subschema_for::<GcResult>()),
        ("pool list", generator.subschema_for::<PoolListResult>()),
        ("pool warm", generator.subschema_for::<PoolWarmResult>()),
        ("upgrade", generator.subschema_for::<UpgradeResult>()),
        ("validate", generator.subschema_for::<ValidateResult>()),
        ("materialize", generator.subschema_for::<MaterializeResult>()),
        ("uninstall", generator.subschema_for::<UninstallResult>()),
        ("demo", generator.subschema_for::<DemoResult>()),
        ("completions", generator.subschema_for::<CompletionsResult>()),
        ("man", generator.subschema_for::<ManResult>()),
    ]
}

fn create_generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().for_serialize().into_generator()
}

fn get_referenced_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

fn get_description(schema: &Value) -> String {
    collapse_whitespace(schema["description"].as_str().unwrap_or_default())
}

fn list_elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn list_variants(schema: &Value) -> impl Iterator<Item = &Value> {
    list_elements(&schema["oneOf"]).chain(list_elements(&schema["anyOf"]))
}

/// Returns the key and the payload's schema if `variant` is an externally tagged enum variant.
fn get_external_tag(variant: &Value) -> Option<(&String, &Value)> {
    let properties = variant["properties"].as_object()?;
    properties.iter().next().filter(|_| properties.len() == 1 && variant["additionalProperties"] == false)
}

fn format_constant(value: &Value) -> String {
    format!("`{}`", value.as_str().map_or_else(|| value.to_string(), String::from))
}

fn format_anchor(heading: &str) -> String {
    heading.to_lowercase().replace(',', "").replace(' ', "-")
}

struct SchemaFormatter {
    definitions: Map<String, Value>,
    /// The heading of each type that already has a section, by type name.
    headings: BTreeMap<String, String>,
    /// The names of the linked types that still need a section.
    pending_types: BTreeSet<String>,
}

impl SchemaFormatter {
    fn format_type(&mut self, schema: &Value) -> String {
        if let Some(name) = get_referenced_name(schema) {
            return self.format_reference(name);
        }
        if let Some(constant) = schema.get("const") {
            return format_constant(constant);
        }
        if let Some(constants) = schema["enum"].as_array() {
            return constants.iter().map(format_constant).collect::<Vec<_>>().join(", ");
        }
        let mut alternatives: Vec<_> = list_variants(schema).map(|variant| self.format_type(variant)).collect();
        if alternatives.is_empty() {
            let type_names = list_elements(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
            alternatives.extend(type_names.map(|type_name| self.format_json_type(type_name, schema)));
        }
        if alternatives.is_empty() { "any".into() } else { alternatives.join(" or ") }
    }

    fn format_json_type(&mut self, type_name: &str, schema: &Value) -> String {
        let map_values = &schema["additionalProperties"];
        match type_name {
            "array" if schema["items"].is_object() => format!("array of {}", self.format_type(&schema["items"])),
            "object" if map_values.is_object() => format!("map of {}", self.format_type(map_values)),
            _ => type_name.into(),
        }
    }

    /// Links to the section of an object or a documented enum, and inlines any other type.
    fn format_reference(&mut self, name: &str) -> String {
        let definition = self.definitions[name].clone();
        if definition.get("properties").is_none() && list_variants(&definition).next().is_none() {
            return self.format_type(&definition);
        }
        if !self.headings.contains_key(name) {
            self.headings.insert(name.into(), name.into());
            self.pending_types.insert(name.into());
        }
        format!("[{name}](#{})", format_anchor(&self.headings[name]))
    }

    /// Formats the keys of an object, the values of an enum, and the variants that are objects.
    fn format_tables(&mut self, schema: &Value) -> String {
        let mut tables = String::new();
        if let Some(name) = get_referenced_name(schema) {
            tables += &self.format_tables(&self.definitions[name].clone());
        }
        let key_rows = schema["properties"].as_object().into_iter().flatten().map(|(key, property)| {
            let is_required = list_elements(&schema["required"]).any(|required_key| required_key == key);
            let marker = if is_required { "" } else { "?" };
            [format!("`{key}`{marker}"), self.format_type(property), get_description(property)]
        });
        tables += &format_table(["Key", "Type", "Meaning"], key_rows);
        if !tables.is_empty() && schema["additionalProperties"] == true {
            tables += "\nThe object can have further keys.\n";
        }
        for part in list_elements(&schema["allOf"]) {
            tables += &self.format_tables(part);
        }
        let mut value_rows = Vec::new();
        for variant in list_variants(schema) {
            let description = get_description(variant);
            if let Some((tag, payload)) = get_external_tag(variant) {
                value_rows.push([format!("`{{\"{tag}\": …}}` with {}", self.format_type(payload)), description]);
                continue;
            }
            match self.format_tables(variant) {
                keys if !keys.is_empty() && description.is_empty() => tables += &keys,
                keys if !keys.is_empty() => tables += &format!("\n{}:\n{keys}", description.trim_end_matches('.')),
                // A flattened `Option` adds an empty variant.
                _ if variant.as_object().is_none_or(Map::is_empty) => {}
                _ => value_rows.push([self.format_type(variant), description]),
            }
        }
        tables + &format_table(["Value", "Meaning"], value_rows)
    }
}

fn build_page() -> String {
    let mut generator = create_generator();
    let results = list_results(&mut generator);
    let error_codes = generator.subschema_for::<ErrorCode>();
    let mut formatter = SchemaFormatter {
        definitions: generator.take_definitions(false),
        headings: BTreeMap::from([("ErrorCode".into(), "Error codes".into())]),
        pending_types: BTreeSet::new(),
    };
    for (commands, schema) in &results {
        let name = get_referenced_name(schema.as_value()).unwrap();
        formatter.headings.entry(name.into()).or_insert(commands.to_string());
    }

    let mut page = format!("# JSON output\n\n<!-- Generated from the result types by `{REGENERATE_COMMAND}`. -->\n\n");
    page += &format!("{INTRODUCTION}\n## Results\n");
    for (commands, schema) in &results {
        let first_heading = formatter.headings[get_referenced_name(schema.as_value()).unwrap()].clone();
        let body = if first_heading == *commands {
            formatter.format_tables(schema.as_value())
        } else {
            format!("\nThe same keys as [{first_heading}](#{}).\n", format_anchor(&first_heading))
        };
        page += &format!("\n### {commands}\n{body}");
    }
    let mut type_sections = BTreeMap::new();
    while let Some(name) = formatter.pending_types.pop_first() {
        let definition = formatter.definitions[&name].clone();
        type_sections.insert(name, formatter.format_tables(&definition));
    }
    page += "\n## Types\n";
    page.extend(type_sections.iter().map(|(name, tables)| format!("\n### {name}\n{tables}")));
    page += "\n## Error codes\n\nSome codes appear only inside `faults` or in warnings.\n";
    page + &formatter.format_tables(error_codes.as_value())
}

#[test]
fn json_reference_is_up_to_date() {
    let page = build_page();
    assert_up_to_date("docs/json.md", &page);
    let incomplete_rows: Vec<_> = page.lines().filter(|line| line.ends_with("|  |")).collect();
    assert!(incomplete_rows.is_empty(), "these fields or variants have no doc comment: {incomplete_rows:#?}");
}

#[test]
fn json_reference_covers_exactly_the_visible_commands() {
    let reference = Reference::from_parser();
    let entries = reference.groups.iter().flat_map(|(_, entries)| entries);
    let visible_commands: BTreeSet<_> = entries.map(|entry| entry.name.as_str()).collect();
    let results = list_results(&mut create_generator());
    let mut covered_commands: BTreeSet<_> = results.iter().flat_map(|(commands, _)| commands.split(", ")).collect();
    covered_commands.extend(COMMANDS_WITHOUT_RESULT);
    let mismatches: Vec<_> = visible_commands.symmetric_difference(&covered_commands).collect();
    assert!(mismatches.is_empty(), "`list_results` and the parser differ in these commands: {mismatches:?}");
}
