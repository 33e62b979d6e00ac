//! Requests beside the loop's. Each is made from its event, so that the log rebuilds what was sent.

use std::sync::Arc;

use weft_contracts::llm::Request;
use weft_contracts::surface::text_tokens;
use weft_protocol::context::SummaryRequest;
use weft_protocol::message::{Message, UserMessage};
use weft_protocol::request::{RequestHeader, TitleRequest};

pub(crate) struct SidePrompt {
    header: Arc<RequestHeader>,
    messages: Vec<Message>,
    prompt_tokens: u64,
}

impl SidePrompt {
    pub fn for_summary(logged: &SummaryRequest, header: &RequestHeader, history: &[Message]) -> Self {
        let mut header = header.clone();
        header.route.max_tokens = logged.max_tokens;
        if let Some(system) = &logged.system {
            (header.system, header.tools) = (system.clone(), Vec::new());
        }
        let messages = history.iter().take(logged.prefix).cloned().chain([message(&logged.prompt)]).collect();
        Self { header: Arc::new(header), messages, prompt_tokens: logged.prompt_tokens }
    }

    pub fn for_title(TitleRequest { header, prompt }: &TitleRequest) -> Self {
        Self {
            header: header.clone(),
            messages: vec![message(prompt)],
            prompt_tokens: text_tokens(&header.system) + text_tokens(prompt),
        }
    }

    pub fn request(&self) -> Request<'_> {
        let Self { header, messages, prompt_tokens } = self;
        Request { header, messages, prompt_tokens: *prompt_tokens, text_only: !header.tools.is_empty() }
    }
}

fn message(prompt: &str) -> Message {
    Message::User(Arc::new(UserMessage::human(prompt)))
}
