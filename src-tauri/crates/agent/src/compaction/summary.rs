//! Having the model write the notes that replace part of its history.

use std::fmt::Write;
use std::sync::Arc;

use weft_contracts::agent::AgentRef;
use weft_contracts::llm::Llm;
use weft_contracts::surface::text_tokens;
use weft_protocol::context::SummaryRequest;
use weft_protocol::message::{Finish, Message, Usage, UserMessage, text_of};
use weft_protocol::request::{Failure, FailureKind, RequestHeader};

use super::meter::add_usage;
use crate::side_prompt::SidePrompt;

const SOURCE: &str = "summary";

const INSTRUCTION: &str = "Summarize the conversation above as notes to yourself. They will replace it, and you will carry on \
from them alone. Call no tool and do no more of the task. Use these headings, and leave out an empty one:

Requests: all that the user asked for, with every constraint and preference in the user's own words.
Done: what is finished, with the files changed and how it was checked.
Learned: facts, decisions and dead ends that would be costly to find again.
State: the checklist, the approved plan, loaded skills, and the ids of running jobs and subagents.
Next: what you were doing, and what is left.

Keep paths, names, commands and error messages exact. Carry over what still matters from earlier notes. Be brief.";

const CUT_OFF: &str = "\n[The notes were cut off here. Look at the workspace to see what else is done.]";

const PIECES_SYSTEM: &str = "You keep the notes of a coding agent whose conversation has grown too long.";

/// A smaller piece than this is not worth a request: the provider is refusing for another reason.
const MIN_PIECE_BYTES: usize = 1024;

pub(super) struct Summarizer<'a> {
    agent: &'a AgentRef,
    llm: &'a dyn Llm,
    header: Arc<RequestHeader>,
    window: u64,
    instruction: String,
    /// What its requests have cost.
    pub usage: Option<Usage>,
}

impl<'a> Summarizer<'a> {
    pub fn new(agent: &'a AgentRef, llm: &'a dyn Llm, header: &RequestHeader, window: u64, max_tokens: u64, focus: &str) -> Self {
        let mut header = header.clone();
        header.route.max_tokens = Some(header.route.max_tokens.map_or(max_tokens, |own| own.min(max_tokens)));
        let focus = if focus.is_empty() { String::new() } else { format!("\n\nThe user wants the notes to focus on: {focus}") };
        Self { agent, llm, header: Arc::new(header), window, instruction: format!("{INSTRUCTION}{focus}"), usage: None }
    }

    /// `tokens` is the size of the header and `messages` together.
    pub async fn write(&mut self, messages: &[Message], tokens: u64, retries: u32) -> Result<UserMessage, Failure> {
        let whole = if self.fits(tokens) { self.ask_with_prefix(messages, tokens).await? } else { None };
        let notes = match whole {
            Some(notes) => notes,
            None => self.ask_in_pieces(&transcript(messages), retries).await?,
        };
        let text = format!(
            "Your own notes on the earlier conversation, which they replace to save room. Do not redo what is done, and read a \
             file again before you rely on its exact text.\n\n{notes}"
        );
        Ok(UserMessage::injected(SOURCE, text))
    }

    /// Whether a prompt leaves room for the instruction and the notes.
    pub fn fits(&self, tokens: u64) -> bool {
        tokens + 300 + self.header.route.max_tokens.unwrap_or(0).min(self.window / 8) <= self.window
    }

    /// The history as it was sent, so that the provider's cache holds. `None` if that is too long or brings no notes.
    async fn ask_with_prefix(&mut self, messages: &[Message], tokens: u64) -> Result<Option<String>, Failure> {
        match self.ask(messages, self.instruction.clone(), tokens + 300).await {
            Err(failure) if matches!(failure.kind, FailureKind::Overflow | FailureKind::Rejected) => Ok(None),
            other => other,
        }
    }

    /// Plain text can be cut anywhere, so this copes with a single message that is larger than the window.
    async fn ask_in_pieces(&mut self, mut rest: &str, mut retries: u32) -> Result<String, Failure> {
        let (mut notes, mut piece_bytes) = (String::new(), (self.window as usize * 2).max(MIN_PIECE_BYTES));
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(piece_bytes));
            let earlier = if notes.is_empty() { String::new() } else { format!("[earlier notes]\n{notes}\n\n") };
            let text = format!("<conversation>\n{earlier}{piece}\n</conversation>\n\n{}", self.instruction);
            let tokens = text_tokens(PIECES_SYSTEM) + text_tokens(&text);
            match self.ask(&[], text, tokens).await {
                Ok(Some(newer)) => (notes, rest) = (newer, after),
                Ok(None) if retries > 0 => retries -= 1,
                Ok(None) => return Err(Failure::new(FailureKind::Other, "The model wrote an empty summary.")),
                Err(failure) if failure.kind == FailureKind::Overflow && piece.len() > MIN_PIECE_BYTES => {
                    piece_bytes = piece.len() / 2;
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(notes)
    }

    async fn ask(&mut self, prefix: &[Message], prompt: String, tokens: u64) -> Result<Option<String>, Failure> {
        let system = prefix.is_empty().then(|| PIECES_SYSTEM.to_owned());
        let logged = SummaryRequest {
            prefix: prefix.len(),
            prompt,
            system,
            max_tokens: self.header.route.max_tokens,
            prompt_tokens: tokens,
        };
        let prompt = SidePrompt::for_summary(&logged, &self.header, prefix);
        self.agent.append(vec![logged.into()])?;
        let reply = self.llm.conversation().complete(prompt.request(), &mut |_| {}).await?;
        if let Some(usage) = reply.usage {
            add_usage(self.usage.get_or_insert_default(), usage);
        }
        // A reply with calls is the model going on with its task, and its text is no summary.
        let notes = Some(reply.text.trim()).filter(|notes| !notes.is_empty() && reply.calls.is_empty());
        Ok(notes.map(|notes| format!("{notes}{}", if reply.finish == Finish::Length { CUT_OFF } else { "" })))
    }
}

fn transcript(messages: &[Message]) -> String {
    let mut text = String::new();
    let mut entry = |label: &str, body: &str| write!(text, "[{label}]\n{body}\n\n").expect("a string accepts any write");
    for message in messages {
        match message {
            Message::User(message) => entry(message.source.as_deref().unwrap_or("user"), &text_of(&message.content)),
            Message::Tool(result) => entry(&format!("result of {}", result.name), &text_of(&result.content)),
            Message::Assistant(reply) => {
                if !reply.text.is_empty() {
                    entry("you", &reply.text);
                }
                reply.calls.iter().for_each(|call| entry(&format!("you called {}", call.name), &call.arguments));
            }
        }
    }
    text
}
