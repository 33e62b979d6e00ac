mod code_mode;
mod creator;
mod installed;
mod limits;
mod workflow;

use serde_json::{Value, json};
use weft_protocol::ask::{Answer, AnswerAsk, GrantSpan, ListAsks, PendingAsk};
use weft_protocol::plugins::{ListPlugins, PluginView};
use weft_tests::{Chat, Provider, Reply, Scratch, assert_says, call, patiently};

/// A module whose one tool runs this function.
fn tool_plugin(name: &str, execute: &str) -> String {
    format!(
        "export function apply(ctx, config) {{ ctx.tools.register({{ name: '{name}', description: 'x', execute: {execute} }}) }}"
    )
}

fn define(id: &str, code: &str, capabilities: &[&str]) -> Reply {
    call("cordis_define", json!({ "id": id, "purpose": "a test", "code": code, "capabilities": capabilities }))
}

fn start(id: &str, code: &str, capabilities: &[&str]) -> Reply {
    define(id, code, capabilities).and_call("cordis_run", json!({ "id": id }))
}

fn bare(tool: &str) -> Reply {
    call(tool, json!({}))
}

struct Played {
    provider: Provider,
    asks: Vec<PendingAsk>,
}

/// Plays one turn, allowing all that it asks. The last result of each reply must hold its text.
async fn play(scratch: &Scratch, chat: &Chat, steps: Vec<(Reply, &str)>) -> Played {
    play_answering(scratch, chat, steps, Answer::Allow { span: GrantSpan::Once, instead: None }).await
}

async fn play_answering(scratch: &Scratch, chat: &Chat, steps: Vec<(Reply, &str)>, answer: Answer) -> Played {
    let (replies, expected): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
    let provider = Provider::scripted(replies).await;
    scratch.point_at(&provider);
    chat.call("settings.set", json!({ "path": ["providers", "test", "baseURL"], "value": provider.url })).await;
    let mut asks = Vec::new();
    let answering = async {
        loop {
            let Some(ask) = patiently(async || chat.host.call(ListAsks {}).await.unwrap().pop()).await else { continue };
            asks.push(ask.clone());
            chat.host.call(AnswerAsk { id: ask.opened.id, answer: answer.clone() }).await.unwrap();
        }
    };
    tokio::select! { () = chat.turn("Go on.") => {}, () = answering => {} }
    for (request, expected) in provider.steps()[1..].iter().zip(&expected) {
        assert_says(request.results().last().unwrap(), expected);
    }
    assert_eq!(provider.steps().len(), expected.len() + 1);
    Played { provider, asks }
}

/// A session whose replies come later, from `play`.
async fn open(scratch: &Scratch, preset: &str) -> Chat {
    scratch.script([]).await;
    scratch.chat(preset).await
}

async fn view(chat: &Chat, id: &str) -> PluginView {
    chat.host.call(ListPlugins {}).await.unwrap().into_iter().find(|view| view.id == id).unwrap()
}

async fn change(chat: &Chat, id: &str, change: Value) -> Result<Value, String> {
    chat.try_call("plugins.change", json!({ "id": id, "owner": view(chat, id).await.owner, "change": change })).await
}
