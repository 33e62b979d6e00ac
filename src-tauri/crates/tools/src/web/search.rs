use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::agent::AgentRef;
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};
use weft_protocol::card::Card;
use weft_protocol::provider::Route;
use weft_protocol::web::WebHit;

use super::service::Searcher;

const MAX_QUERIES: usize = 4;

pub struct WebSearch {
    pub searcher: Arc<dyn Searcher>,
    pub patience: Duration,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// 1 to 4
    queries: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    title: String,
    url: String,
    snippet: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Found {
    results: Vec<Hit>,
    /// Why some of the queries failed.
    failures: Vec<String>,
}

impl Output for Found {
    fn text(&self) -> String {
        let hits = self.results.iter().map(|hit| format!("{}\n{}\n{}", hit.title, hit.url, hit.snippet).trim().to_owned());
        let nothing = self.results.is_empty().then(|| "Nothing was found. Try other words.".to_owned());
        hits.chain(nothing).chain(self.failures.iter().cloned()).collect::<Vec<_>>().join("\n\n")
    }

    fn card(&self) -> Option<Card> {
        let link = |hit: &Hit| WebHit { title: hit.title.clone(), url: hit.url.clone(), snippet: hit.snippet.clone() };
        Some(Card::Links { links: self.results.iter().map(link).collect() })
    }
}

#[async_trait]
impl TypedTool for WebSearch {
    type Args = Args;
    type Output = Found;
    const MANNER: Manner = Manner::READS.deadline(None);

    fn name(&self) -> &str {
        "web_search"
    }

    fn description(&self) -> &str {
        "Search the web for what is recent or outside the workspace. Gives titles, links and snippets; name the links that you rely on."
    }

    fn is_available(&self, _agent: &AgentRef, _route: &Route) -> bool {
        self.searcher.is_configured()
    }

    async fn run(&self, Args { mut queries }: Args, _call: &Call) -> Result<Found, ToolError> {
        queries.retain(|query| !query.trim().is_empty());
        if !(1..=MAX_QUERIES).contains(&queries.len()) {
            return Err(ToolError::new(format!("Give 1 to {MAX_QUERIES} queries.")));
        }
        let answers = futures::future::join_all(queries.iter().map(|query| self.searcher.search(query, self.patience))).await;
        let (mut found, mut seen) = (Found::default(), HashSet::new());
        for (query, answer) in queries.iter().zip(answers) {
            match answer {
                Ok(hits) => {
                    let new = hits.into_iter().filter(|hit| seen.insert(hit.url.clone()));
                    found.results.extend(new.map(|WebHit { title, url, snippet }| Hit { title, url, snippet }));
                }
                Err(error) => found.failures.push(format!("The search for `{query}` failed. {error}")),
            }
        }
        if found.failures.len() == queries.len() { Err(ToolError::new(found.failures.swap_remove(0))) } else { Ok(found) }
    }
}
