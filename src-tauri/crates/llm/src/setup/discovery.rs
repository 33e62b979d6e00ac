//! "Fetch models": the server's list, and whatever else it will tell of each model.

use std::collections::HashSet;
use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use weft_contracts::http::read_up_to;
use weft_protocol::CommandError;
use weft_protocol::provider::Model;
use weft_protocol::provider_setup::{FetchModels, FetchedModels};
use weft_protocol::request::FailureKind;

use super::{keys, metadata};
use crate::connection::Connection;
use crate::fault::Fault;
use crate::service::Providers;
use crate::{address, routes, templates};

const PATIENCE: Duration = Duration::from_secs(20);
const EXTRA_PATIENCE: Duration = Duration::from_secs(3);
const MAX_LIST_BYTES: usize = 16 << 20;
/// What Ollama serves a model with unless it is told otherwise. It drops the start of a longer prompt in silence.
const OLLAMA_WINDOW: u64 = 4096;

pub async fn fetch_models(providers: Providers, FetchModels { draft }: FetchModels) -> Result<FetchedModels, CommandError> {
    let adapter = providers.adapter(&draft.id, routes::api_of(&draft.provider))?;
    let mut connection = keys::connect(&providers, &draft, &*adapter).await?;
    let mut listed = list(&connection).await;
    if listed.as_ref().is_err_and(|fault| fault.failure.kind == FailureKind::Settings) && !connection.base.path().ends_with("/v1")
    {
        let versioned = address::join(&connection.base, "v1");
        let given = std::mem::replace(&mut connection.base, versioned);
        match list(&connection).await {
            Err(fault) if fault.failure.kind == FailureKind::Settings => connection.base = given,
            second => listed = second,
        }
    }
    let mut models = listed.map_err(|fault| connection.explain(&fault))?;
    if models.iter().any(|model| model.context_window.is_none())
        && !templates::is_hosted_service(&address::origin(&connection.base))
    {
        ask_local_servers(&connection, &mut models).await;
    }
    Ok(FetchedModels { base_url: connection.base.as_str().trim_end_matches('/').to_owned(), models })
}

async fn list(connection: &Connection<'_>) -> Result<Vec<Model>, Fault> {
    let url = address::join(&connection.base, connection.adapter.models_path(connection.base.path()));
    let mut said = read(connection, connection.request(Method::GET, url.clone())?, PATIENCE).await?;
    if said["has_more"] == true {
        said = read(connection, connection.request(Method::GET, url)?.query(&[("limit", 1000)]), PATIENCE).await?;
    }
    let not_a_list = || Fault::lasting(FailureKind::Settings, "the reply is not a list of models");
    let mut seen = HashSet::new();
    let entries = said["data"].as_array().or(said.as_array()).ok_or_else(not_a_list)?.iter();
    let models = entries.filter_map(|entry| {
        let mut model = Model { id: entry["id"].as_str().filter(|id| seen.insert(*id))?.to_owned(), ..Model::default() };
        metadata::learn(&mut model, entry);
        Some(model)
    });
    Ok(models.collect())
}

async fn read(connection: &Connection<'_>, request: RequestBuilder, patience: Duration) -> Result<Value, Fault> {
    let mut response = connection.send(request.timeout(patience), patience).await?;
    let (body, is_cut) = read_up_to(&mut response, MAX_LIST_BYTES).await.map_err(|error| Fault::of_transport(&error))?;
    if is_cut {
        return Err(Fault::lasting(FailureKind::Server, "the list of models is larger than 16 MiB"));
    }
    serde_json::from_slice(&body).map_err(|_| Fault::lasting(FailureKind::Settings, "the reply is not JSON"))
}

/// Null from a server of another kind, which does not know the path.
async fn ask(connection: &Connection<'_>, path: &str, body: Option<Value>) -> Value {
    let mut url = connection.base.clone();
    url.set_path(&format!("{}/{path}", connection.base.path().trim_end_matches('/').trim_end_matches("/v1")));
    let Ok(request) = connection.request(if body.is_some() { Method::POST } else { Method::GET }, url) else {
        return Value::Null;
    };
    let request = body.iter().fold(request, RequestBuilder::json);
    read(connection, request, EXTRA_PATIENCE).await.unwrap_or_default()
}

/// llama.cpp, LM Studio, LiteLLM and Ollama each keep the details at a path of their own.
async fn ask_local_servers(connection: &Connection<'_>, models: &mut [Model]) {
    let get = |path| ask(connection, path, None);
    let (llama, studio, lite, ollama) = tokio::join!(get("props"), get("api/v1/models"), get("model/info"), get("api/ps"));
    let entry = |list: &Value, field: &str, id: &str| {
        list.as_array().and_then(|all| all.iter().find(|entry| entry[field] == id).cloned())
    };
    if let [only] = models {
        metadata::learn(only, &llama);
    }
    for model in models.iter_mut() {
        let said = [
            entry(&studio["models"], "key", &model.id),
            entry(&lite["data"], "model_name", &model.id),
            entry(&ollama["models"], "name", &model.id),
        ];
        said.iter().flatten().for_each(|said| metadata::learn(model, said));
    }
    if ollama["models"].is_array() {
        stream::iter(models).for_each_concurrent(8, |model| ask_ollama(connection, model)).await;
    }
}

async fn ask_ollama(connection: &Connection<'_>, model: &mut Model) {
    let shown = ask(connection, "api/show", Some(json!({ "model": model.id }))).await;
    metadata::learn(model, &shown);
    let set = shown["parameters"]
        .as_str()
        .unwrap_or_default()
        .lines()
        .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    model.context_window.get_or_insert(set.unwrap_or(OLLAMA_WINDOW));
}
