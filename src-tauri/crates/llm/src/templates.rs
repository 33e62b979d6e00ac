//! Starting points for the common services. Their models are fetched, never listed here, so nothing goes stale.

use weft_protocol::provider::{Compat, MaxTokensField, Provider, ThinkingFormat};
use weft_protocol::provider_setup::Template;

use crate::adapter::DEFAULT_API;
use crate::connection::key_in_environment;

/// Id, name, base URL, and the variable that usually holds its key; a local server has none.
const SERVICES: [(&str, &str, &str, Option<&str>); 16] = [
    ("openai", "OpenAI", "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
    ("anthropic", "Anthropic", "https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
    ("deepseek", "DeepSeek", "https://api.deepseek.com", Some("DEEPSEEK_API_KEY")),
    ("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", Some("GEMINI_API_KEY")),
    ("xai", "xAI", "https://api.x.ai/v1", Some("XAI_API_KEY")),
    ("mistral", "Mistral", "https://api.mistral.ai/v1", Some("MISTRAL_API_KEY")),
    ("groq", "Groq", "https://api.groq.com/openai/v1", Some("GROQ_API_KEY")),
    ("together", "Together", "https://api.together.xyz/v1", Some("TOGETHER_API_KEY")),
    ("moonshot", "Moonshot", "https://api.moonshot.ai/v1", Some("MOONSHOT_API_KEY")),
    ("zai", "Z.ai", "https://api.z.ai/api/paas/v4", Some("ZAI_API_KEY")),
    ("qwen", "Qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1", Some("DASHSCOPE_API_KEY")),
    ("ollama", "Ollama", "http://localhost:11434/v1", None),
    ("lmstudio", "LM Studio", "http://localhost:1234/v1", None),
    ("llamacpp", "llama.cpp", "http://localhost:8080/v1", None),
    ("vllm", "vLLM", "http://localhost:8000/v1", None),
];

pub fn key_variables<'a>() -> impl Iterator<Item = &'a str> {
    SERVICES.iter().filter_map(|(.., variable)| *variable)
}

pub fn is_hosted_service(origin: &str) -> bool {
    SERVICES.iter().any(|(_, _, url, variable)| {
        variable.is_some() && url.strip_prefix(origin).is_some_and(|path| path.is_empty() || path.starts_with('/'))
    })
}

pub fn all() -> Vec<Template> {
    let template = |(id, name, url, variable): (&str, &str, &str, Option<&str>)| {
        let (api, compat) = manners(id);
        let mut provider = Provider {
            display_name: Some(name.to_owned()),
            api: api.to_owned(),
            base_url: url.to_owned(),
            api_key_env: variable.map(str::to_owned),
            compat,
            ..Provider::default()
        };
        if key_in_environment(&provider).is_none() {
            provider.api_key_env = None;
        }
        Template { id: id.to_owned(), provider, is_local: variable.is_none() }
    };
    SERVICES.into_iter().map(template).collect()
}

fn manners(id: &str) -> (&'static str, Compat) {
    let thinking = |format| Compat { thinking_format: Some(format), ..Compat::default() };
    match id {
        "openai" => {
            ("openai-responses", Compat { max_tokens_field: Some(MaxTokensField::MaxCompletionTokens), ..Compat::default() })
        }
        "anthropic" => ("anthropic-messages", Compat::default()),
        "deepseek" => ("deepseek", Compat::default()),
        "openrouter" => (DEFAULT_API, thinking(ThinkingFormat::Openrouter)),
        "gemini" => (DEFAULT_API, Compat { requires_thought_signatures: Some(true), ..Compat::default() }),
        "mistral" => (
            DEFAULT_API,
            Compat { requires_short_call_ids: Some(true), requires_assistant_after_tool_result: Some(true), ..Compat::default() },
        ),
        "together" => (DEFAULT_API, thinking(ThinkingFormat::Together)),
        "zai" => (DEFAULT_API, thinking(ThinkingFormat::Zai)),
        "qwen" => (DEFAULT_API, thinking(ThinkingFormat::Qwen)),
        "llamacpp" | "vllm" => (DEFAULT_API, thinking(ThinkingFormat::ChatTemplate)),
        _ => (DEFAULT_API, Compat::default()),
    }
}
