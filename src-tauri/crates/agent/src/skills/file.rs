//! One SKILL.md: front matter, then the instructions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_yaml::Value;

pub(super) const FILE_NAME: &str = "SKILL.md";

pub(super) struct Skill {
    pub name: String,
    /// On one line.
    pub description: String,
    pub hint: Option<String>,
    pub for_model: bool,
    pub for_user: bool,
    pub folder: PathBuf,
    body: String,
}

impl Skill {
    /// `fallback_name` is its folder's or its file's.
    pub fn parse(text: &str, fallback_name: &str, folder: &Path) -> Result<Self, String> {
        let (front, body) = split(text).ok_or("Start it with front matter: a name and a description between two `---` lines.")?;
        let mut fields = fields(front);
        let mut take = |key: &str| fields.remove(key).filter(|value| !value.is_empty());
        let description = take("description").ok_or("Give it a `description` that says when to use it.")?;
        let description = [Some(description), take("whentouse")].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let name = normal_name(&take("name").unwrap_or_else(|| fallback_name.to_owned()));
        if name.len() > 64 || name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c)) {
            return Err("Give it a `name` of up to 64 letters, digits and hyphens.".to_owned());
        }
        let hint = take("argumenthint");
        let mut flag = |key: &str, default: bool| match take(&normal_key(key)).map(|value| value.to_lowercase()).as_deref() {
            None => Ok(default),
            Some("true" | "yes" | "on" | "1") => Ok(true),
            Some("false" | "no" | "off" | "0") => Ok(false),
            Some(other) => Err(format!("Its `{key}` is `{other}`. Write true or false, alone on the line.")),
        };
        let (for_model, for_user) = (!flag("disable-model-invocation", false)?, flag("user-invocable", true)?);
        Ok(Self { name, description, hint, for_model, for_user, folder: folder.to_owned(), body: body.trim().to_owned() })
    }

    /// What the model reads. `arguments` is what the user typed after the name.
    pub fn render(&self, arguments: Option<&str>) -> String {
        let body = arguments.map_or_else(|| self.body.clone(), |arguments| self.body.replace("$ARGUMENTS", arguments));
        format!("Follow the skill `{}`. Its relative paths start at {}\n\n{body}", self.name, self.folder.display())
    }
}

/// As it is typed after `/`.
pub(super) fn normal_name(name: &str) -> String {
    name.trim().trim_start_matches('/').split_whitespace().collect::<Vec<_>>().join("-").to_lowercase()
}

pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let (_, rest) = text.split_once('\n').filter(|(first, _)| is_fence(first))?;
    let mut at = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) {
            return Some((&rest[..at], &rest[at + line.len()..]));
        }
        at += line.len();
    }
    None
}

/// Keys lose their case and separators, so `when_to_use` is `whenToUse`.
fn normal_key(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

fn fields(front: &str) -> HashMap<String, String> {
    let pairs = match serde_yaml::from_str::<HashMap<String, Value>>(front) {
        Ok(map) => map.into_iter().map(|(key, value)| (key, scalar(&value))).collect(),
        // Published skills often hold `description: Use when: …`, which is not YAML, and other agents accept it.
        Err(_) => plain_lines(front),
    };
    pairs.iter().map(|(name, value)| (normal_key(name), value.split_whitespace().collect::<Vec<_>>().join(" "))).collect()
}

fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::Sequence(items) => format!("[{}]", items.iter().map(scalar).collect::<Vec<_>>().join(", ")),
        _ => String::new(),
    }
}

fn plain_lines(front: &str) -> Vec<(String, String)> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for line in front.lines().filter(|line| !line.starts_with('#')) {
        match (line.split_once(':').filter(|_| !line.starts_with(char::is_whitespace)), pairs.last_mut()) {
            (Some((key, value)), _) => {
                let value = value.trim().trim_start_matches(['>', '|', '-']).trim_matches(['"', '\'']);
                pairs.push((key.to_owned(), value.to_owned()));
            }
            (None, Some((_, value))) => value.extend([" ", line]),
            (None, None) => {}
        }
    }
    pairs
}
