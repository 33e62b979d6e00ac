use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// More servers, by name. For its extensions, one of these takes the place of a built-in one.
    servers: BTreeMap<String, ServerConfig>,
    /// Whether an edit's result lists the errors and warnings that it brought.
    pub check_edits: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { servers: BTreeMap::new(), check_edits: true }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerConfig {
    /// A program that speaks LSP on its standard streams.
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    /// Of the files that it serves, such as `rb`.
    extensions: Vec<String>,
    #[serde(default)]
    pub initialization_options: Value,
    /// How long it may take to start, or to answer.
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u32,
}

fn default_timeout() -> u32 {
    45
}

impl Config {
    /// The first that serves a file is the one to use.
    pub fn servers(self) -> Vec<Arc<ServerConfig>> {
        let built_in = |line: &str, extensions: &str, initialization_options| {
            let mut words = line.split(' ').map(str::to_owned);
            let (command, extensions) = (words.next().unwrap_or_default(), extensions.split(' ').map(str::to_owned).collect());
            ServerConfig {
                command,
                args: words.collect(),
                extensions,
                initialization_options,
                timeout_seconds: default_timeout(),
            }
        };
        // While a project loads, the syntax server would answer from the one file alone.
        let typescript = json!({ "disableAutomaticTypingAcquisition": true, "tsserver": { "useSyntaxServer": "never" } });
        let built_in = [
            built_in("typescript-language-server --stdio", "ts tsx mts cts js jsx mjs cjs", typescript),
            built_in("pyright-langserver --stdio", "py pyi", Value::Null),
            built_in("rust-analyzer", "rs", json!({ "checkOnSave": false })),
            built_in("gopls", "go", Value::Null),
            built_in("clangd", "c h cc cpp cxx hh hpp", Value::Null),
        ];
        self.servers.into_values().chain(built_in).map(Arc::new).collect()
    }
}

impl ServerConfig {
    pub fn serves(&self, path: &Path) -> bool {
        path.extension()
            .is_some_and(|found| self.extensions.iter().any(|own| found.eq_ignore_ascii_case(own.trim_start_matches('.'))))
    }
}

/// The protocol's name for a file's language, which for most is the extension itself.
pub fn language_of(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let language = match extension.as_str() {
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "py" | "pyi" => "python",
        "rs" => "rust",
        "rb" => "ruby",
        "cs" => "csharp",
        "kt" => "kotlin",
        "sh" => "shellscript",
        "h" => "c",
        "cc" | "cxx" | "hh" | "hpp" => "cpp",
        other => other,
    };
    language.to_owned()
}
