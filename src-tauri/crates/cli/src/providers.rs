//! `weft providers`.

use std::io::{self, IsTerminal};

use anyhow::{Context, bail, ensure};
use clap::Subcommand;
use serde_json::json;
use weft_host::Host;
use weft_protocol::provider::{ListModels, Model, Provider};
use weft_protocol::provider_setup::{
    FetchModels, KeyChoice, KeySource, ListProviders, ListTemplates, ProbeModel, ProbeVerdict, ProviderDraft, ProviderEntry,
    RemoveProvider, SaveProvider, SavedProvider, Templates,
};
use weft_protocol::settings::SetSetting;

use crate::text::plain;

/// Without `--model`, a server that lists no more than this has all of its models added.
const FEW_MODELS: usize = 12;

#[derive(Subcommand)]
pub enum Providers {
    /// List the providers and their models; `*` marks the default
    List {
        #[arg(long)]
        json: bool,
    },
    /// Add a provider, with what its server says of its models
    Add(Add),
    /// Ask a provider's server for its models
    Models {
        id: String,
        /// Add this model to the provider; may be repeated
        #[arg(long, value_name = "MODEL")]
        add: Vec<String>,
        #[arg(long)]
        json: bool,
    },
    /// Store a provider's key in the OS keyring; it is typed unseen, or read from stdin
    SetKey { id: String },
    /// Send a few tiny requests that show what a model takes
    Test {
        #[arg(value_name = "PROVIDER/MODEL")]
        model: String,
        /// Write what was found into the settings
        #[arg(long)]
        save: bool,
    },
    /// Use a model for new sessions
    Default {
        #[arg(value_name = "PROVIDER/MODEL")]
        model: String,
    },
    /// Remove a provider and its stored key
    Remove { id: String },
}

#[derive(clap::Args)]
pub struct Add {
    /// A name of your own, or a known service: openai, anthropic, deepseek, openrouter, ollama, lmstudio, llamacpp, vllm…
    id: String,
    /// The base URL, such as https://gateway.example/v1
    #[arg(long, alias = "url", value_name = "URL")]
    base_url: Option<String>,
    /// openai-completions (the default), openai-responses, anthropic-messages or deepseek
    #[arg(long)]
    api: Option<String>,
    /// The environment variable that holds the key
    #[arg(long, alias = "key-env", value_name = "NAME")]
    api_key_env: Option<String>,
    /// Store a key in the OS keyring; it is typed unseen, or read from stdin
    #[arg(long, conflicts_with = "api_key_env")]
    key: bool,
    /// A model to add; may be repeated. Without it, all that the server lists, if they are few
    #[arg(long = "model", value_name = "MODEL")]
    models: Vec<String>,
}

impl Providers {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        match self {
            Self::List { json } => list(host, json).await,
            Self::Add(add) => add.run(host).await,
            Self::Models { id, add, json } => models(host, saved(host, &id).await?, &add, json).await,
            Self::SetKey { id } => {
                let draft = saved(host, &id).await?;
                let base = draft.provider.clone();
                save(host, ProviderDraft { key: read_key(&id)?, ..draft }, Some(base)).await
            }
            Self::Test { model, save } => test(host, &model, save).await,
            Self::Default { model } => {
                find_model(host, &model).await?;
                Ok(host.call(SetSetting { path: vec!["defaultModel".to_owned()], value: Some(model.into()) }).await?)
            }
            Self::Remove { id } => Ok(host.call(RemoveProvider { id }).await?),
        }
    }
}

impl Add {
    async fn run(self, host: &Host) -> anyhow::Result<()> {
        let Self { id, base_url, api, api_key_env, key, models } = self;
        let Templates { templates, apis } = host.call(ListTemplates {}).await?;
        // Before a key is typed, or a server asked.
        ensure!(
            saved(host, &id).await.is_err(),
            "There is a provider named {id} already. Choose another name, or remove it first."
        );
        if let Some(api) = api.as_ref().filter(|api| !apis.contains(&api.to_lowercase())) {
            bail!("There is no api `{api}`. Choose one of: {}.", apis.join(", "));
        }
        let mut provider = match (templates.iter().find(|template| template.id == id), base_url) {
            (Some(template), None) => template.provider.clone(),
            // The service's usual variable is for the service's own host.
            (template, Some(base_url)) => {
                Provider { base_url, api_key_env: None, ..template.map(|t| t.provider.clone()).unwrap_or_default() }
            }
            (None, None) => {
                let known: Vec<&str> = templates.iter().map(|template| &*template.id).collect();
                bail!("{id} needs --base-url. These need none: {}.", known.join(", "));
            }
        };
        provider.api = api.unwrap_or(provider.api);
        provider.api_key_env = api_key_env.or(provider.api_key_env).filter(|_| !key);
        let mut draft = ProviderDraft { key: if key { read_key(&id)? } else { KeyChoice::Forget }, id, provider };
        match host.call(FetchModels { draft: draft.clone() }).await {
            Ok(fetched) if models.is_empty() && !(1..=FEW_MODELS).contains(&fetched.models.len()) => {
                print_models(&fetched.models);
                bail!("The server lists {} models. Choose with --model.", fetched.models.len());
            }
            Ok(fetched) => {
                draft.provider.base_url = fetched.base_url;
                draft.provider.models = if models.is_empty() { fetched.models } else { picked(&fetched.models, &models) };
            }
            Err(error) if models.is_empty() => bail!("{error} To add it without asking the server, name a model with --model."),
            Err(error) => {
                eprintln!("{}", plain(&format!("Nothing is known of the models yet: {error}")));
                draft.provider.models = picked(&[], &models);
            }
        }
        let added = draft.provider.models.clone();
        save(host, draft, None).await?;
        print_models(&added);
        Ok(())
    }
}

fn picked(offered: &[Model], ids: &[String]) -> Vec<Model> {
    let pick = |id: &String| {
        offered.iter().find(|model| model.id == *id).cloned().unwrap_or(Model { id: id.clone(), ..Model::default() })
    };
    ids.iter().map(pick).collect()
}

fn read_key(id: &str) -> anyhow::Result<KeyChoice> {
    let key = if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("Key for {id}: "))
    } else {
        io::read_to_string(io::stdin())
    };
    Ok(KeyChoice::New { key: key.context("The key could not be read")? })
}

async fn saved(host: &Host, id: &str) -> anyhow::Result<ProviderDraft> {
    let entry = host.call(ListProviders {}).await?.into_iter().find(|entry| entry.id == id);
    let ProviderEntry { id, provider, .. } =
        entry.with_context(|| format!("There is no provider named {id}. `weft providers list` shows them."))?;
    Ok(ProviderDraft { id, provider, key: KeyChoice::Keep })
}

async fn find_model(host: &Host, name: &str) -> anyhow::Result<(ProviderDraft, usize)> {
    let (id, model) = name.split_once('/').context("Name the model as PROVIDER/MODEL. `weft providers list` shows them.")?;
    let draft = saved(host, id).await?;
    let at = draft.provider.models.iter().position(|listed| listed.id == model);
    Ok((
        draft,
        at.with_context(|| format!("{id} has no model {model}. Add it with `weft providers models {id} --add {model}`."))?,
    ))
}

async fn save(host: &Host, draft: ProviderDraft, base: Option<Provider>) -> anyhow::Result<()> {
    match host.call(SaveProvider { draft, base, key_for_this_run: false }).await? {
        SavedProvider::Saved => Ok(()),
        SavedProvider::NoKeyring { reason } => {
            bail!(
                "Nothing was saved: there is no keyring ({reason}). Put the key in a variable, and name that with --api-key-env or apiKeyEnv."
            )
        }
    }
}

async fn list(host: &Host, as_json: bool) -> anyhow::Result<()> {
    let (entries, default) = (host.call(ListProviders {}).await?, host.call(ListModels {}).await?.default_model);
    if as_json {
        // Not the headers, which may hold a secret.
        let row = |ProviderEntry { id, provider, address, key }: &ProviderEntry| json!({ "id": id, "api": provider.api, "baseURL": address, "key": key, "models": provider.models });
        println!("{}", entries.iter().map(row).collect::<serde_json::Value>());
        return Ok(());
    }
    if entries.is_empty() {
        eprintln!("There are no providers yet. Add one with `weft providers add`.");
    }
    for ProviderEntry { id, provider, address, key } in entries {
        let key = match key {
            KeySource::None => "no key".to_owned(),
            KeySource::Keyring | KeySource::ThisRun => "key in the keyring".to_owned(),
            KeySource::Variable { name } => format!("key from {name}"),
            KeySource::UnsetVariable { name } => format!("no key: {name} is not set"),
            KeySource::OtherHost { origin } => format!("no key: the stored one is for {origin}"),
        };
        println!("{}", plain(&format!("{id}  {address}  ({key})")));
        for name in provider.models.iter().map(|model| format!("{id}/{}", model.id)) {
            println!("  {} {}", if Some(&name) == default.as_ref() { '*' } else { ' ' }, plain(&name));
        }
    }
    Ok(())
}

async fn models(host: &Host, mut draft: ProviderDraft, add: &[String], json: bool) -> anyhow::Result<()> {
    let fetched = host.call(FetchModels { draft: draft.clone() }).await?;
    let shown = if add.is_empty() { fetched.models } else { picked(&fetched.models, add) };
    if !add.is_empty() {
        let base = draft.provider.clone();
        draft.provider.base_url = fetched.base_url;
        draft.provider.models.extend(shown.iter().filter(|new| base.models.iter().all(|old| old.id != new.id)).cloned());
        save(host, draft, Some(base)).await?;
    }
    if json {
        println!("{}", serde_json::to_string(&shown)?);
    } else {
        print_models(&shown);
    }
    Ok(())
}

fn print_models(models: &[Model]) {
    let width = models.iter().map(|model| model.id.chars().count()).max().unwrap_or(0);
    for model in models {
        let facts = [
            Some(model.context_window.map_or_else(|| "window unknown".to_owned(), |tokens| format!("{tokens} tokens"))),
            model.images.then(|| "images".to_owned()),
            (!model.reasoning_efforts.is_empty()).then(|| "reasoning".to_owned()),
            model.prices.map(|prices| format!("${} in, ${} out", prices.input, prices.output)),
        ];
        println!("{}", plain(&format!("{:width$}  {}", model.id, facts.into_iter().flatten().collect::<Vec<_>>().join(", "))));
    }
}

async fn test(host: &Host, name: &str, saves: bool) -> anyhow::Result<()> {
    let (mut draft, at) = find_model(host, name).await?;
    let base = draft.provider.clone();
    let report = host.call(ProbeModel { draft: draft.clone(), model: base.models[at].clone() }).await?;
    for finding in &report.findings {
        let verdict = match finding.verdict {
            ProbeVerdict::Effect => "works",
            ProbeVerdict::Accepted => "accepted",
            ProbeVerdict::Rejected => "rejected",
            ProbeVerdict::Unknown => "unknown",
        };
        println!(
            "{}",
            plain(&format!("{verdict:9} {:34} {}", format!("{:?} ({})", finding.check, finding.tried), finding.evidence))
        );
    }
    if report.model == base.models[at] {
        println!("The settings need no change.");
    } else if saves {
        draft.provider.models[at] = report.model;
        save(host, draft, Some(base)).await?;
    } else {
        println!("With --save, the model's settings become: {}", serde_json::to_string(&report.model)?);
    }
    Ok(())
}
