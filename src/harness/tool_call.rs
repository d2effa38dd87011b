//! The tool calls that harnesses send to the edit guard, and the files that they would write.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The tools of all harnesses that write files, in lower case and without separators.
///
/// The list is shared, because one harness may run the hooks of another, and VS Code ignores matchers.
const WRITE_TOOLS: [&str; 20] = [
    "applypatch",
    "create",
    "createfile",
    "delete",
    "edit",
    "editfiles",
    "editnotebookfile",
    "inserteditintofile",
    "multiedit",
    "multireplacestringinfile",
    "notebookedit",
    "removefiles",
    "replace",
    "replacestringinfile",
    "savefile",
    "strreplace",
    "strreplaceeditor",
    "write",
    "writefile",
    "writefilegemini",
];
/// The arguments that hold a path, a list of paths, or a list of edits with such arguments.
const PATH_KEYS: [&str; 7] = ["file_path", "filePath", "notebook_path", "path", "file_paths", "files", "replacements"];
/// The arguments that hold a patch.
const PATCH_KEYS: [&str; 3] = ["command", "input", "patch"];
/// The headers that name a file in a patch. Its content lines start with `+`, `-` or a space.
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Returns the agent's working directory, and the files that `tool_call` would write.
pub fn parse_edited_paths(tool_call: &Value, default_cwd: &Path) -> (PathBuf, Vec<PathBuf>) {
    let cwd_fields = [&tool_call["cwd"], &tool_call["working_directory"], &tool_call["workspace_roots"][0]];
    let cwd = default_cwd.join(cwd_fields.into_iter().find_map(Value::as_str).unwrap_or_default());
    let arguments = parse_arguments(tool_call);
    if !is_write_call(tool_call, &arguments) {
        return (cwd, Vec::new());
    }
    let paths = list_argument_paths(&arguments).into_iter().chain(list_patch_paths(&arguments));
    let paths = paths.map(|path| cwd.join(path)).collect();
    (cwd, paths)
}

/// Copilot CLI sends the arguments as a string, which is either JSON or a patch.
fn parse_arguments(tool_call: &Value) -> Value {
    let arguments = tool_call.get("tool_input").unwrap_or(&tool_call["toolArgs"]);
    let parsed_arguments = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
    parsed_arguments.unwrap_or_else(|| arguments.clone())
}

/// A call without a tool name counts as a write, because the hook's matcher has selected it.
fn is_write_call(tool_call: &Value, arguments: &Value) -> bool {
    let Some(name) = tool_call["tool_name"].as_str().or(tool_call["toolName"].as_str()) else { return true };
    let name = name.replace(['_', '-'], "").to_lowercase();
    // `str_replace_editor` also reads files.
    WRITE_TOOLS.contains(&name.as_str()) && arguments["command"] != "view"
}

fn list_argument_paths(arguments: &Value) -> Vec<&str> {
    let mut paths = Vec::new();
    for value in PATH_KEYS.iter().filter_map(|key| arguments.get(key)) {
        paths.extend(value.as_str());
        for item in value.as_array().into_iter().flatten() {
            paths.extend(item.as_str());
            paths.extend(list_argument_paths(item));
        }
    }
    paths
}

fn list_patch_paths(arguments: &Value) -> impl Iterator<Item = &str> {
    let patches = PATCH_KEYS.iter().map(|key| &arguments[key]).chain([arguments]).filter_map(Value::as_str);
    let lines = patches.flat_map(str::lines);
    lines.filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))).map(str::trim)
}
