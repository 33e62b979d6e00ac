//! How each search service is asked, and where its answer holds the hits.

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use weft_protocol::web::{SearchService, WebHit};

const HITS: usize = 8;
const SNIPPET_BYTES: usize = 600;

pub struct Engine {
    pub name: &'static str,
    /// `None` for one that the user runs, which then needs no key.
    pub base_url: Option<&'static str>,
    /// From a client, the base URL, the key and the query.
    pub request: fn(&Client, &str, &str, &str) -> RequestBuilder,
    /// `None` if the answer is not this service's.
    results: fn(&Value) -> Option<Vec<&Value>>,
    snippet: &'static str,
}

fn listed(list: &Value) -> Option<Vec<&Value>> {
    Some(list.as_array()?.iter().collect())
}

impl Engine {
    pub fn of(service: SearchService) -> Self {
        match service {
            SearchService::Brave => Self {
                name: "Brave",
                base_url: Some("https://api.search.brave.com"),
                request: |client, base, key, query| {
                    let parameters = [("q", query), ("count", &HITS.to_string()), ("text_decorations", "false")];
                    client.get(format!("{base}/res/v1/web/search")).query(&parameters).header("x-subscription-token", key)
                },
                results: |answer| listed(&answer["web"]["results"]).or_else(|| (answer["type"] == "search").then(Vec::new)),
                snippet: "/description",
            },
            // A model's request, which has the search as a server-side tool.
            SearchService::Deepseek => Self {
                name: "DeepSeek",
                base_url: Some("https://api.deepseek.com"),
                request: |client, base, key, query| {
                    let request = client.post(format!("{base}/anthropic/v1/messages"));
                    request.header("x-api-key", key).header("anthropic-version", "2023-06-01").json(&json!({
                        "model": "deepseek-v4-flash",
                        "max_tokens": 1024,
                        "tools": [{ "type": "web_search_20250305", "name": "web_search", "max_uses": 1 }],
                        "messages": [{ "role": "user", "content": format!("Search the web once, then say only \"done\". Query: {query}") }],
                    }))
                },
                results: |answer| {
                    let searches = answer["content"].as_array()?.iter().filter(|block| block["type"] == "web_search_tool_result");
                    searches.filter_map(|block| listed(&block["content"])).reduce(|all, more| [all, more].concat())
                },
                snippet: "/snippet",
            },
            SearchService::Exa => Self {
                name: "Exa",
                base_url: Some("https://api.exa.ai"),
                request: |client, base, key, query| {
                    let body = json!({ "query": query, "numResults": HITS, "contents": { "highlights": true } });
                    client.post(format!("{base}/search")).header("x-api-key", key).json(&body)
                },
                results: |answer| listed(&answer["results"]),
                snippet: "/highlights/0",
            },
            SearchService::Searxng => Self {
                name: "SearXNG",
                base_url: None,
                request: |client, base, key, query| {
                    let request = client.get(format!("{base}/search")).query(&[("q", query), ("format", "json")]);
                    if key.is_empty() { request } else { request.bearer_auth(key) }
                },
                results: |answer| listed(&answer["results"]),
                snippet: "/content",
            },
            SearchService::Tavily => Self {
                name: "Tavily",
                base_url: Some("https://api.tavily.com"),
                request: |client, base, key, query| {
                    client.post(format!("{base}/search")).bearer_auth(key).json(&json!({ "query": query, "max_results": HITS }))
                },
                results: |answer| listed(&answer["results"]),
                snippet: "/content",
            },
        }
    }

    pub fn hits(&self, answer: &Value) -> Option<Vec<WebHit>> {
        let line = |text: Option<&Value>| {
            let text = text.and_then(Value::as_str).unwrap_or_default();
            text[..text.floor_char_boundary(SNIPPET_BYTES)].split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let hit = |result: &Value| {
            let url = result["url"].as_str()?.to_owned();
            Some(WebHit { title: line(result.get("title")), url, snippet: line(result.pointer(self.snippet)) })
        };
        Some((self.results)(answer)?.into_iter().filter_map(hit).take(HITS).collect())
    }
}
