//! One row for each wire protocol.

mod anthropic;
mod chat;
mod history;
mod responses;

use std::sync::Arc;

use weft_kernel::{Ctx, NoConfig, Plugin};

use crate::adapter::{ADAPTERS, Adapter, DEFAULT_API};

pub fn plugins() -> Vec<Plugin> {
    vec![
        row(DEFAULT_API, "OpenAI chat completions, which most servers speak.", Arc::new(chat::Chat::Plain)),
        row("deepseek", "DeepSeek's chat completions, with its thinking mode.", Arc::new(chat::Chat::DeepSeek)),
        row("openai-responses", "OpenAI's Responses API.", Arc::new(responses::Responses)),
        row("anthropic-messages", "Anthropic's Messages API.", Arc::new(anthropic::Messages)),
    ]
}

fn row(api: &'static str, summary: &str, adapter: Arc<dyn Adapter>) -> Plugin {
    let apply = move |ctx: Ctx, _: NoConfig| {
        let adapter = adapter.clone();
        async move { Ok(ctx.get(ADAPTERS)?.register(&ctx, api, adapter).map(drop)?) }
    };
    Plugin::new(format!("llm-{api}"), summary, apply).inject(ADAPTERS)
}
