//! The arguments with which a call asks to cross the sandbox's boundary.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use weft_contracts::policy::{Denial, Policy};
use weft_contracts::tool::ToolError;
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::permission::{Need, Permission};

// Flattened into a tool's arguments. The fields have no descriptions: `bash` and every denial say how to fill them.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct Escalation {
    #[serde(default, deserialize_with = "text_or_list")]
    sandbox_permissions: Option<String>,
    justification: Option<String>,
}

impl Escalation {
    /// For a file tool whose path was denied: asks for just what the denial names, whichever value the model gave. If it gave
    /// none, the denial is the call's error.
    pub(crate) fn past(&self, denial: Denial, preview: Option<Card>) -> Result<Option<Approval>, ToolError> {
        match &denial.need {
            Some(need) if self.values().next().is_some() => Ok(self.approval(vec![need.clone()], preview)),
            _ => Err(denial.into()),
        }
    }

    /// For a command: all that the model asked for. `folder` resolves a path as the model wrote it.
    pub(crate) fn needs(
        &self,
        policy: &Policy,
        folder: impl Fn(&str) -> Result<PathBuf, Denial>,
    ) -> Result<Vec<Need>, ToolError> {
        let mut needs = Vec::new();
        for value in self.values() {
            let (kind, detail) = value.split_once(':').map_or((value, ""), |(kind, detail)| (kind, detail.trim()));
            needs.push(match (kind.trim().to_ascii_lowercase().as_str(), detail.parse()) {
                ("network", _) => Need::Network,
                ("port", Ok(port @ 1..)) => Need::Port { port },
                ("folder", _) if !detail.is_empty() => Need::Folder { path: folder(detail)? },
                ("unconfined" | "full-access" | "danger-full-access", _) => return Ok(vec![Need::Unconfined]),
                ("workspace-write", _) if policy.permission == Permission::ReadOnly => {
                    Need::Folder { path: policy.workspace.clone() }
                }
                ("workspace-write" | "read-only", _) => continue,
                _ => {
                    return Err(ToolError::new(format!(
                        "sandbox_permissions has no value {value:?}. Give network, port:N, folder:PATH or unconfined, \
                         with commas between several."
                    )));
                }
            });
        }
        needs.sort();
        needs.dedup();
        Ok(needs)
    }

    pub(crate) fn approval(&self, needs: Vec<Need>, preview: Option<Card>) -> Option<Approval> {
        (!needs.is_empty()).then(|| Approval { needs, reason: self.justification.clone().unwrap_or_default(), preview })
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        self.sandbox_permissions.iter().flat_map(|text| text.split(',')).map(str::trim).filter(|value| !value.is_empty())
    }
}

/// Models often send a list where several values are allowed.
fn text_or_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "sandbox_permissions must be a string")]
    enum Given {
        Text(String),
        List(Vec<String>),
    }
    Ok(Option::deserialize(deserializer)?.map(|given| match given {
        Given::Text(text) => text,
        Given::List(values) => values.join(","),
    }))
}
