//! Tool calls and their cards in the protocol's terms.

use std::path::Path;

use serde_json::{Value, json};
use weft_protocol::card::{Card, FileDiff};

const TITLE_BYTES: usize = 200;
/// The argument that says most about a call, of the first of these that it has.
const SUBJECTS: [&str; 9] = ["file_path", "pattern", "path", "command", "url", "query", "name", "description", "objective"];

/// The fields that announce a call.
pub fn describe(id: &str, tool: &str, arguments: Value, workspace: &Path) -> Value {
    let kind = match tool {
        "str_replace_editor" if arguments["command"] == "view" => "read",
        "read" | "read_image" => "read",
        "write" | "edit" | "str_replace_editor" => "edit",
        "glob" | "grep" | "lsp" => "search",
        "bash" | "pwsh" | "run_code" | "terminal_send" => "execute",
        "web_fetch" | "web_search" => "fetch",
        "exit_plan_mode" => "switch_mode",
        "subagent" | "subagent_fork" | "todo_write" => "think",
        _ => "other",
    };
    let subject = SUBJECTS.iter().find_map(|name| arguments[name].as_str()).unwrap_or_default().trim();
    let subject = &subject[..subject.floor_char_boundary(TITLE_BYTES)];
    let title =
        if tool == "bash" && !subject.is_empty() { subject.to_owned() } else { format!("{tool} {subject}").trim().to_owned() };
    let file = arguments["file_path"].as_str().or(arguments["path"].as_str()).filter(|_| matches!(kind, "read" | "edit"));
    let locations: Vec<Value> =
        file.map(|file| json!({ "path": workspace.join(file), "line": arguments["offset"].as_u64() })).into_iter().collect();
    json!({ "toolCallId": id, "title": title, "kind": kind, "locations": locations, "rawInput": arguments })
}

pub fn text(text: &str) -> Value {
    json!({ "type": "content", "content": { "type": "text", "text": text } })
}

/// Editors read content as Markdown, so what a file or a command said goes in a fence that it cannot close.
pub fn verbatim(language: &str, body: &str) -> Value {
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    text(&format!("{fence}{language}\n{}\n{fence}", body.trim_end_matches('\n')))
}

pub fn card(card: &Card, workspace: &Path) -> Vec<Value> {
    match card {
        Card::Diff { files } => files.iter().flat_map(|file| hunks(file, workspace)).collect(),
        Card::Code { language, text } => vec![verbatim(language, text)],
        _ => Vec::new(),
    }
}

/// The log keeps hunks, not whole files, so each hunk becomes a diff of its own.
fn hunks(file: &FileDiff, workspace: &Path) -> Vec<Value> {
    let mut hunks: Vec<(Option<String>, String)> = Vec::new();
    for line in file.patch.split_inclusive('\n') {
        if line.starts_with("@@") {
            hunks.push(((!line.starts_with("@@ -0,0 ")).then(String::new), String::new()));
        } else if let (Some((old, new)), Some((sign, rest))) = (hunks.last_mut(), line.split_at_checked(1)) {
            old.iter_mut().filter(|_| matches!(sign, " " | "-")).for_each(|old| old.push_str(rest));
            new.push_str(if matches!(sign, " " | "+") { rest } else { "" });
        }
    }
    let path = workspace.join(&file.path);
    hunks.into_iter().map(|(old, new)| json!({ "type": "diff", "path": path, "oldText": old, "newText": new })).collect()
}
