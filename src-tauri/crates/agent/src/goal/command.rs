//! `/goal`.

use async_trait::async_trait;
use weft_contracts::agent::AgentRef;
use weft_contracts::slash::SlashSource;
use weft_protocol::CommandError;
use weft_protocol::goal::GoalStatus;
use weft_protocol::message::UserMessage;
use weft_protocol::session::{Delivery, SlashCommand};

use super::{NAME, change, describe, round_prompt};
use crate::notice;

pub(super) struct Command;

#[async_trait]
impl SlashSource for Command {
    async fn list(&self, agent: &AgentRef) -> Vec<SlashCommand> {
        let description = "Keep working on an objective until it is met".to_owned();
        let hint = Some("[objective | pause | resume | budget N | clear]".to_owned());
        Vec::from_iter(agent.parent().is_none().then(|| SlashCommand { name: NAME.to_owned(), description, hint }))
    }

    async fn run(&self, agent: &AgentRef, _: &str, input: &str) -> Result<(), CommandError> {
        let lowered = input.to_lowercase();
        let words: Vec<&str> = lowered.split_whitespace().collect();
        let first_round = change(agent, |state| {
            match words[..] {
                [] | ["status"] => notice::inform(agent, NAME, describe(state.goal.as_ref())),
                ["pause"] => state.unfinished().map(drop).map(|()| state.halt(GoalStatus::Paused, ""))?,
                ["clear"] => state.goal = None,
                ["budget", rounds] => state.edit(None, Some(rounds.parse().unwrap_or(0)))?,
                // As an objective, one of these would start work where the user meant to end it.
                ["budget" | "stop" | "cancel" | "off" | "end" | "done" | "help"] => {
                    return Err("Write an objective after /goal, or one of: pause, resume, budget N, clear.".to_owned());
                }
                ["resume"] => {
                    state.resume()?;
                    // A running turn starts the next round as it ends.
                    if !agent.is_running() {
                        state.begin_round();
                    }
                }
                _ => return state.create(input, None).map(|()| state.goal.as_ref().map(round_prompt)),
            }
            Ok(None)
        });
        if let Some(prompt) = first_round.map_err(CommandError::new)? {
            agent.send(UserMessage::injected(NAME, prompt), Delivery::Quiet);
            agent.send(UserMessage::human(input), Delivery::Steer);
        }
        Ok(())
    }
}
