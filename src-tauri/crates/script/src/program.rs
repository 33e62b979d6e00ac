//! A script that runs once for a call, as `run_code` and `workflow` do.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use weft_contracts::tool::{Call, Output, ToolError};

use crate::engine::{Answer, Limits, Script, ScriptError, Sources, answered};

const MOST_LOG_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Budget {
    /// How long one script may compute. Waiting on tools or on you does not count.
    compute_ms: u64,
    /// How much memory one script may use.
    memory_mb: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { compute_ms: 30_000, memory_mb: 256 }
    }
}

/// All that the model learns of a script.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    pub logs: String,
    /// What it returned, as text or JSON.
    pub result: Option<String>,
}

impl Output for Report {
    fn text(&self) -> String {
        match &self.result {
            None if self.logs.is_empty() => {
                "The script ended with no output. Use return or console.log to see a value.".to_owned()
            }
            None => self.logs.trim_end().to_owned(),
            Some(result) => format!("{}{result}", self.logs),
        }
    }
}

pub struct Program {
    /// The prelude's entry, which decides the script's globals.
    pub entry: &'static str,
    pub args: Value,
    pub body: String,
    pub budget: Budget,
}

impl Program {
    /// `handle` answers the script's requests. Those still open when it ends are dropped.
    pub async fn run<'a>(self, call: &Call, mut handle: impl FnMut(&str, Value) -> Answer<'a>) -> Result<Report, ToolError> {
        let compute = Duration::from_millis(self.budget.compute_ms);
        let limits = Limits { memory_mb: self.budget.memory_mb, compute, is_total: true };
        let (script, mut server) = Script::start(Sources::program(self.body), limits);
        let mut logs = Logs::default();
        let serving = server.serve(|operation, value| match (operation, value) {
            ("log", Value::String(line)) => {
                logs.add(&line, call);
                answered(Ok(Value::Null))
            }
            (operation, value) => handle(operation, value),
        });
        let ended: Result<Value, ScriptError> = tokio::select! {
            biased;
            result = script.invoke(self.entry, self.args) => result,
            end = serving => Err(end),
        };
        drop(script);
        let mut logs = logs.finish();
        if let unfinished @ 1.. = server.open_requests() {
            logs += &format!("[{unfinished} calls were still open when the script ended, and were stopped]\n");
        }
        match ended {
            Ok(result) => Ok(Report { logs, result: result.as_str().map(str::to_owned) }),
            Err(error) => Err(ToolError::new(format!("{logs}{error}"))),
        }
    }
}

#[derive(Default)]
struct Logs {
    text: String,
    dropped_bytes: usize,
}

impl Logs {
    fn add(&mut self, line: &str, call: &Call) {
        let start = self.text.len();
        let room = if self.dropped_bytes == 0 { MOST_LOG_BYTES.saturating_sub(start) } else { 0 };
        if room > 0 {
            self.text.extend([&line[..line.floor_char_boundary(room)], "\n"]);
            // The live view is a courtesy, and not worth flooding the window for.
            if self.text.len() < MOST_LOG_BYTES / 16 {
                call.print(&self.text[start..]);
            }
        }
        self.dropped_bytes += line.len() + 1 - (self.text.len() - start);
    }

    fn finish(self) -> String {
        match self.dropped_bytes {
            0 => self.text,
            dropped => format!("{}[{dropped} more bytes of logs were dropped]\n", self.text),
        }
    }
}

/// Reads the argument of a script's request.
pub fn parse<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

/// A script's call of a tool.
#[derive(Deserialize)]
pub struct ToolRequest {
    /// Which of a plugin's running calls makes it.
    pub call: u64,
    pub name: String,
    #[serde(default)]
    pub args: Value,
}
