//! Arguments as models write them. Ignoring a name that a tool lacks would give a result that the model did not ask for.

use serde_json::{Map, Value};
use weft_contracts::spelling::{find_typo, find_word, letters};
use weft_contracts::tool::ToolError;

/// What models have learnt to call the same thing from other agents' tools.
const SYNONYMS: [&[&str]; 8] = [
    &["file_path", "path"],
    &["old_string", "old_str", "old_text"],
    &["new_string", "new_str", "new_text", "insert_text", "replacement"],
    &["workdir", "cwd", "working_directory", "directory", "dir"],
    &["timeout_ms", "timeout"],
    &["include", "glob"],
    &["context", "-C"],
    &["ignore_case", "case_insensitive", "-i"],
];

/// Words for people, which ask for no effect.
const REMARKS: [&str; 10] =
    ["description", "reason", "justification", "explanation", "purpose", "comment", "note", "summary", "thought", "title"];

/// With one of these a schema may take names that its `properties` lack.
const OPENINGS: [&str; 6] = ["additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref"];

/// Renames the arguments whose meaning is sure, refuses those that look like a slip, and adds the rest to `unknown`.
pub(super) fn settle(value: &mut Value, schema: &Value, unknown: &mut Vec<String>) -> Result<(), ToolError> {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items.iter_mut().try_for_each(|item| settle(item, &schema["items"], unknown)),
        (Value::Object(given), Some(known)) if !known.is_empty() => {
            let has_strays = given.keys().any(|name| !known.contains_key(name));
            if has_strays && OPENINGS.iter().all(|word| schema.get(word).is_none_or(|opening| opening == false)) {
                settle_strays(given, known, unknown)?;
            }
            given.iter_mut().try_for_each(|(name, value)| known.get(name).map_or(Ok(()), |schema| settle(value, schema, unknown)))
        }
        (value, _) => {
            if let Some(meant) = as_declared(value, schema["type"].as_str().unwrap_or_default()) {
                *value = meant;
                return settle(value, schema, unknown);
            }
            Ok(())
        }
    }
}

/// Small models write `"10"`, `10.0`, `"true"` or a list inside a string.
fn as_declared(value: &Value, declared: &str) -> Option<Value> {
    match (value, declared) {
        (Value::String(text), "integer" | "number") => text.parse().ok().filter(Value::is_number),
        (Value::String(text), "boolean") => text.to_lowercase().parse().ok().filter(Value::is_boolean),
        (Value::String(text), "array") => text.parse().ok().filter(Value::is_array),
        (Value::Number(number), "integer") if number.is_f64() => number.to_string().strip_suffix(".0")?.parse().ok(),
        _ => None,
    }
}

fn settle_strays(given: &mut Map<String, Value>, known: &Map<String, Value>, unknown: &mut Vec<String>) -> Result<(), ToolError> {
    let is_stray = |name: &&String| !known.contains_key(*name) && !given[*name].is_null() && !REMARKS.contains(&name.as_str());
    for name in given.keys().filter(is_stray).cloned().collect::<Vec<_>>() {
        let absent: Vec<&str> =
            known.keys().map(String::as_str).filter(|name| given.get(*name).is_none_or(Value::is_null)).collect();
        let synonyms = SYNONYMS.into_iter().find(|names| find_word(&name, names.iter().copied()).is_some()).unwrap_or_default();
        if let Some(meant) = [&*name].iter().chain(synonyms).find_map(|name| find_word(name, absent.iter().copied())) {
            let value = given.shift_remove(&name).unwrap_or_default();
            given.insert(meant.to_owned(), value);
        } else if let Some(meant) =
            find_typo(&name, absent.iter().copied()).or(absent.into_iter().find(|other| overlap(&name, other)))
        {
            return Err(ToolError::new(format!(
                "Nothing was run, because there is no argument `{name}`. Did you mean `{meant}`?"
            )));
        } else if !unknown.contains(&name) {
            unknown.push(name);
        }
    }
    Ok(())
}

/// Whether one name is part of the other, as with `line_offset` and `offset`.
fn overlap(left: &str, right: &str) -> bool {
    let (left, right): (String, String) = (letters(left).collect(), letters(right).collect());
    left.len().min(right.len()) >= 3 && (left.contains(&right) || right.contains(&left))
}

/// A sentence about the arguments that `settle` could not place.
pub(super) fn describe(tool: &str, schema: &Value, unknown: &[String]) -> String {
    let known: Vec<&str> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    format!("{tool} has no argument `{}`. It takes: {}.", unknown.join("`, `"), known.join(", "))
}

pub(super) fn parse(arguments: &str) -> Result<Value, ToolError> {
    if arguments.trim().is_empty() {
        return Ok(Value::Object(Map::new()));
    }
    serde_json::from_str(arguments).map_err(|error| {
        let cure = if error.is_eof() { "They were cut off: send less in one call." } else { "Call it again with valid JSON." };
        ToolError::new(format!("Nothing was run, because the arguments are not JSON ({error}). {cure}"))
    })
}
