//! Tools as TypeScript declarations, in as few bytes as stay clear.

use serde_json::Value;
use weft_contracts::tool::Tool;

/// Bounds a schema that refers to itself.
const MOST_REFERENCES: usize = 3;

/// One method, which gives a promise of the type shown.
pub fn signature(tool: &dyn Tool) -> String {
    let spec = tool.spec();
    let arguments = type_of(&spec.parameters, true);
    let arguments = if arguments == "{}" { String::new() } else { format!("a:{arguments}") };
    let returns = tool.returns().map(|schema| type_of(&schema, false));
    format!("// {}\n{}({arguments}):{}", one_line(&spec.description), property(&spec.name), returns.as_deref().unwrap_or("any"))
}

pub fn type_of(schema: &Value, with_comments: bool) -> String {
    Writer { root: schema, with_comments }.type_of(schema, 0)
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn property(name: &str) -> String {
    let is_plain = !name.starts_with(|first: char| first.is_ascii_digit())
        && !name.is_empty()
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$'));
    if is_plain { name.to_owned() } else { Value::from(name).to_string() }
}

struct Writer<'a> {
    root: &'a Value,
    with_comments: bool,
}

impl Writer<'_> {
    fn type_of(&self, schema: &Value, references: usize) -> String {
        if let Some(pointer) = schema["$ref"].as_str() {
            let target = pointer.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            return target
                .filter(|_| references < MOST_REFERENCES)
                .map_or("any".to_owned(), |to| self.type_of(to, references + 1));
        }
        if let Some(only) = schema.get("const") {
            return only.to_string();
        }
        if let Some(values) = schema["enum"].as_array() {
            return join(values.iter().map(Value::to_string), "|");
        }
        let mut parts = Vec::new();
        match &schema["type"] {
            Value::String(name) => parts.push(self.named(name, schema, references)),
            Value::Array(names) => {
                parts.push(join(names.iter().filter_map(Value::as_str).map(|name| self.named(name, schema, references)), "|"));
            }
            _ if schema["properties"].is_object() => parts.push(self.object(schema, references)),
            _ => {}
        }
        for (keyword, operator) in [("anyOf", "|"), ("oneOf", "|"), ("allOf", "&")] {
            let members = schema[keyword].as_array();
            parts.extend(members.map(|members| join(members.iter().map(|member| self.type_of(member, references)), operator)));
        }
        if parts.len() > 1 {
            parts.retain(|part| part != "{}" && part != "any");
        }
        if parts.len() > 1 { join(parts.into_iter().map(grouped), "&") } else { parts.pop().unwrap_or_else(|| "any".to_owned()) }
    }

    fn named(&self, name: &str, schema: &Value, references: usize) -> String {
        match name {
            "object" => self.object(schema, references),
            "array" => format!("{}[]", grouped(self.type_of(&schema["items"], references))),
            "integer" => "number".to_owned(),
            "string" | "number" | "boolean" | "null" => name.to_owned(),
            _ => "any".to_owned(),
        }
    }

    fn object(&self, schema: &Value, references: usize) -> String {
        let Some(properties) = schema["properties"].as_object() else {
            return format!("Record<string,{}>", self.type_of(&schema["additionalProperties"], references));
        };
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
        let fields = properties.iter().map(|(name, field)| {
            let comment = field["description"].as_str().filter(|_| self.with_comments);
            let comment = comment.map(|text| format!("/*{}*/", one_line(text).replace("*/", "*\\/"))).unwrap_or_default();
            format!("{}{}:{}{comment}", property(name), if is_required(name) { "" } else { "?" }, self.type_of(field, references))
        });
        format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
    }
}

fn join(types: impl Iterator<Item = String>, operator: &str) -> String {
    let mut types: Vec<String> = types.collect();
    types.dedup();
    if types.is_empty() { "never".to_owned() } else { types.join(operator) }
}

/// Brackets a union or an intersection. One inside braces is left alone if it is all that there is.
fn grouped(written: String) -> String {
    let is_one_object = written.starts_with('{') && written.ends_with('}') && !written.contains("}|") && !written.contains("}&");
    if written.contains(['|', '&']) && !is_one_object { format!("({written})") } else { written }
}
