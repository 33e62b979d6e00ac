//! `weft doctor`: what works on this machine, and how to mend what does not.

use std::process::ExitCode;
use std::time::Duration;

use weft_host::Host;
use weft_protocol::CommandError;
use weft_protocol::history::CheckStore;
use weft_protocol::mcp::{ListMcpServers, McpStatus};
use weft_protocol::presets::ListPresets;
use weft_protocol::provider::ListModels;
use weft_protocol::provider_setup::{
    CheckKeyring, FetchModels, KeyChoice, KeySource, ListProviders, ProviderDraft, ProviderEntry,
};
use weft_protocol::sandbox::{GetSandboxStatus, SandboxKind};

use crate::text::{count, plain};

const PROVIDER_TIME: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
#[command(after_help = "It changes nothing, and exits with 1 if a check fails. A warning is something that Weft works without.")]
pub struct Doctor {
    /// Do not ask the providers for their models
    #[arg(long)]
    offline: bool,
}

enum Finding {
    Ok(String),
    Warning(String),
    Failure(String),
}

type Findings = Result<Vec<Finding>, CommandError>;

impl Doctor {
    pub async fn run(self, host: &Host) -> ExitCode {
        let healthy = [
            print("settings", Ok(settings(host))),
            print("sandbox", sandbox(host).await),
            print("keyring", keyring(host).await),
            print("database", database(host).await),
            print("providers", providers(host, self.offline).await),
            print("presets", presets(host).await),
            print("mcp", mcp(host).await),
        ];
        if healthy.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

/// Gives whether nothing failed.
fn print(area: &str, findings: Findings) -> bool {
    let findings = findings.unwrap_or_else(|error| vec![Finding::Failure(error.message)]);
    for finding in &findings {
        let (mark, text) = match finding {
            Finding::Ok(text) => ("ok", text),
            Finding::Warning(text) => ("warn", text),
            Finding::Failure(text) => ("FAIL", text),
        };
        println!("{mark:4}  {area:9}  {}", plain(text).replace('\n', &format!("\n{:17}", "")));
    }
    !findings.iter().any(|finding| matches!(finding, Finding::Failure(_)))
}

fn or_ok(problems: impl IntoIterator<Item = Finding>, well: String) -> Vec<Finding> {
    let problems: Vec<Finding> = problems.into_iter().collect();
    if problems.is_empty() { vec![Finding::Ok(well)] } else { problems }
}

fn settings(host: &Host) -> Vec<Finding> {
    or_ok(host.problems().into_iter().map(Finding::Failure), "No mistakes found.".to_owned())
}

async fn sandbox(host: &Host) -> Findings {
    let status = host.call(GetSandboxStatus {}).await?;
    let state = match status.kind {
        SandboxKind::Bubblewrap => "Commands are confined by bubblewrap.",
        SandboxKind::Landlock => "Commands are confined by Landlock.",
        SandboxKind::Seatbelt => "Commands are confined by Seatbelt.",
        SandboxKind::None => "There is none, so each command asks first.",
    };
    Ok(or_ok(status.problem.map(|problem| Finding::Warning(format!("{state}\n{problem}"))), state.to_owned()))
}

async fn keyring(host: &Host) -> Findings {
    let Err(error) = host.call(CheckKeyring {}).await else { return Ok(vec![Finding::Ok("Keys can be stored.".to_owned())]) };
    let is_needed = host.call(ListProviders {}).await?.iter().any(|entry| matches!(entry.key, KeySource::Keyring));
    Ok(vec![if is_needed { Finding::Failure(error.message) } else { Finding::Warning(error.message) }])
}

async fn database(host: &Host) -> Findings {
    let health = host.call(CheckStore {}).await?;
    let well = format!(
        "{} is sound: {}, {:.1} MB.",
        health.path.display(),
        count(health.sessions, "session"),
        health.bytes as f64 / 1e6
    );
    Ok(or_ok(health.problems.into_iter().map(Finding::Failure), well))
}

async fn providers(host: &Host, offline: bool) -> Findings {
    let (entries, models) = (host.call(ListProviders {}).await?, host.call(ListModels {}).await?);
    if entries.is_empty() {
        return Ok(vec![Finding::Failure("There are none. Add one in Settings, or with `weft providers add`.".to_owned())]);
    }
    let checks: Vec<_> = entries.into_iter().map(|entry| tokio::spawn(provider(host.clone(), entry, offline))).collect();
    let mut findings = Vec::new();
    for check in checks {
        findings.push(check.await?);
    }
    if !models.models.iter().any(|model| Some(&model.id) == models.default_model.as_ref()) {
        findings.push(Finding::Failure("The default model is not set up. Pick one with `weft providers default`.".to_owned()));
    }
    Ok(findings)
}

async fn provider(host: Host, ProviderEntry { id, provider, key, .. }: ProviderEntry, offline: bool) -> Finding {
    let cure = format!("store a key with `weft providers set-key {id}`");
    match key {
        KeySource::UnsetVariable { name } => return Finding::Failure(format!("{id}: ${name} is not set. Set it, or {cure}.")),
        KeySource::OtherHost { origin } => {
            return Finding::Failure(format!("{id}: its key is for {origin}. Mend `baseURL`, or {cure}."));
        }
        _ if offline => return Finding::Ok(format!("{id} is set up; it was not contacted.")),
        _ => {}
    }
    let draft = ProviderDraft { id: id.clone(), provider, key: KeyChoice::Keep };
    match tokio::time::timeout(PROVIDER_TIME, host.call(FetchModels { draft })).await {
        Ok(Ok(fetched)) => Finding::Ok(format!("{id} answers, and lists {}.", count(fetched.models.len(), "model"))),
        Ok(Err(error)) => {
            Finding::Failure(format!("{id}: {error}\nFor a server that lists no models, try `weft providers test {id}/MODEL`."))
        }
        Err(_) => {
            Finding::Failure(format!("{id} gave no answer in {} s. Check its `baseURL` and the proxy.", PROVIDER_TIME.as_secs()))
        }
    }
}

async fn presets(host: &Host) -> Findings {
    let presets = host.call(ListPresets {}).await?;
    let broken =
        presets.iter().filter_map(|preset| Some(Finding::Failure(format!("{}: {}", preset.id, preset.problem.as_ref()?))));
    Ok(or_ok(broken, format!("All {} load.", presets.len())))
}

/// Starts no server.
async fn mcp(host: &Host) -> Findings {
    let overview = host.call(ListMcpServers { workspace: std::env::current_dir().ok() }).await?;
    let flawed = overview.servers.iter().filter_map(|server| match &server.status {
        McpStatus::Failed { message } => Some(Finding::Failure(format!("{}: {message}", server.name))),
        _ => None,
    });
    let file = overview.file.filter(|file| !file.trusted).map(|file| {
        let why = file.error.unwrap_or_else(|| "`weft mcp trust` shows it and asks.".to_owned());
        Finding::Warning(format!("{} is not in use. {why}", file.path.display()))
    });
    let well = match overview.servers.len() {
        0 => "No servers are set up.".to_owned(),
        number => format!("{} set up. `weft mcp check NAME` starts one.", count(number, "server")),
    };
    Ok(or_ok(flawed.chain(file), well))
}
