//! Servers' prompts, as slash commands named `server:prompt`.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::GetPromptRequestParams;
use serde_json::{Map, Value};
use weft_contracts::agent::AgentRef;
use weft_contracts::images::fitted;
use weft_contracts::slash::SlashSource;
use weft_protocol::CommandError;
use weft_protocol::message::UserMessage;
use weft_protocol::session::{Delivery, SlashCommand};

use super::content::{blocks_in, part_of};
use super::{discover, resolve};
use crate::catalog::ListedPrompt;
use crate::hub::Hub;
use crate::server::Server;

pub struct Prompts(pub Arc<Hub>);

impl Prompts {
    fn all(&self, agent: &AgentRef) -> Vec<(String, Arc<Server>, ListedPrompt)> {
        let mut all = Vec::new();
        for server in resolve(&self.0, agent).servers {
            for prompt in &server.catalog().unwrap_or_default().prompts {
                let name = format!("{}:{}", server.key.name, prompt.name).replace(char::is_whitespace, "-");
                all.push((name, server.clone(), prompt.clone()));
            }
        }
        all
    }
}

#[async_trait]
impl SlashSource for Prompts {
    async fn list(&self, agent: &AgentRef) -> Vec<SlashCommand> {
        discover(&resolve(&self.0, agent).servers, agent).await;
        let command = |(name, _, prompt): (String, _, ListedPrompt)| SlashCommand {
            name,
            hint: Some(usage(&prompt)).filter(|hint| !hint.is_empty()),
            description: prompt.description,
        };
        self.all(agent).into_iter().map(command).collect()
    }

    async fn run(&self, agent: &AgentRef, name: &str, input: &str) -> Result<(), CommandError> {
        let found = self.all(agent).into_iter().find(|(command, ..)| command == name);
        let (_, server, prompt) = found.ok_or_else(|| CommandError::new(format!("The server no longer has /{name}.")))?;
        let arguments =
            arguments(&prompt, input).ok_or_else(|| CommandError::new(format!("Write it as /{name} {}", usage(&prompt))))?;
        let params = GetPromptRequestParams::new(prompt.name).with_arguments(arguments);
        let result = serde_json::to_value(server.request(|client| async move { client.get_prompt(params).await }).await?)?;
        let parts = blocks_in(&result["messages"]).map(|message| part_of(&message["content"])).collect();
        let content = fitted(agent, parts).await?;
        if content.is_empty() {
            return Err(CommandError::new(format!("The server gave an empty prompt for /{name}.")));
        }
        agent.send(UserMessage { content, source: None }, Delivery::Queue);
        Ok(())
    }
}

fn usage(prompt: &ListedPrompt) -> String {
    let words = prompt
        .arguments
        .iter()
        .map(|argument| if argument.required { format!("<{}>", argument.name) } else { format!("[{}]", argument.name) });
    words.collect::<Vec<_>>().join(" ")
}

/// One word or quoted phrase for each argument, and all the rest for the last. `None` if they do not fit.
fn arguments(prompt: &ListedPrompt, mut input: &str) -> Option<Map<String, Value>> {
    let mut values = Map::new();
    for (at, argument) in prompt.arguments.iter().enumerate() {
        let is_last = at + 1 == prompt.arguments.len();
        let quoted =
            input.strip_prefix('"').and_then(|rest| rest.split_once('"')).filter(|(_, rest)| !is_last || rest.is_empty());
        let (value, rest) = quoted.or_else(|| input.split_once(char::is_whitespace).filter(|_| !is_last)).unwrap_or((input, ""));
        input = rest.trim_start();
        if !value.is_empty() {
            values.insert(argument.name.clone(), value.into());
        } else if argument.required {
            return None;
        }
    }
    input.is_empty().then_some(values)
}
