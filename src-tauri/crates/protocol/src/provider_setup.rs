//! Adding, changing and trying out providers. Keys go in, and never come out.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::provider::{Model, Provider};

commands! {
    "providers.list": ListProviders => Vec<ProviderEntry>,
    "providers.templates": ListTemplates => Templates,
    "providers.fetchModels": FetchModels => FetchedModels,
    "providers.probe": ProbeModel => ProbeReport,
    "providers.save": SaveProvider => SavedProvider,
    "providers.remove": RemoveProvider => (),
    "keyring.check": CheckKeyring => (),
}

/// Stores an entry and removes it again. It fails with the cause and the cure.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct CheckKeyring {}

/// Goes stale with the topic `settings`.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListProviders {}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct ProviderEntry {
    pub id: String,
    pub provider: Provider,
    /// Its base URL for showing, without a password or a token.
    pub address: String,
    pub key: KeySource,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum KeySource {
    None,
    Keyring,
    /// In memory, until Weft quits.
    ThisRun,
    Variable {
        name: String,
    },
    UnsetVariable {
        name: String,
    },
    /// A key is stored for this other origin, and so is not sent.
    OtherHost {
        origin: String,
    },
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ListTemplates {}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Templates {
    pub templates: Vec<Template>,
    /// The wire protocols that have an adapter.
    pub apis: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    pub id: String,
    /// Its `apiKeyEnv` is set only if Weft's environment has the service's usual variable.
    pub provider: Provider,
    /// It runs on the user's own machine, and usually needs no key.
    pub is_local: bool,
}

/// A provider as it stands in a form, saved or not.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct ProviderDraft {
    pub id: String,
    pub provider: Provider,
    pub key: KeyChoice,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum KeyChoice {
    /// Whatever the saved provider has. Refused if that would send a key to another host.
    #[default]
    Keep,
    /// The saved provider's key, for the new host too.
    Move,
    Forget,
    New {
        key: String,
    },
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct FetchModels {
    pub draft: ProviderDraft,
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FetchedModels {
    /// The address that answered, which is the one to save.
    pub base_url: String,
    pub models: Vec<Model>,
}

/// Sends a few tiny requests to one of the draft's models.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ProbeModel {
    pub draft: ProviderDraft,
    pub model: Model,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ProbeReport {
    pub findings: Vec<ProbeFinding>,
    /// The model with what was found filled in.
    pub model: Model,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ProbeFinding {
    pub check: ProbeCheck,
    /// The field or level that was tried.
    pub tried: String,
    pub verdict: ProbeVerdict,
    /// What came back.
    pub evidence: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ProbeCheck {
    Streaming,
    TokenLimit,
    SystemRole,
    Tools,
    Reasoning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ProbeVerdict {
    /// The reply showed that it worked.
    Effect,
    /// The server did not object, but the reply showed nothing.
    Accepted,
    Rejected,
    /// The request failed for another reason.
    Unknown,
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SaveProvider {
    pub draft: ProviderDraft,
    /// What the draft began as, so that a change made elsewhere meanwhile is kept. Absent for a new provider.
    pub base: Option<Provider>,
    /// Keeps the key in memory rather than in the keyring.
    pub key_for_this_run: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum SavedProvider {
    Saved,
    /// Nothing was saved, because the key has nowhere safe to go.
    NoKeyring {
        reason: String,
    },
}

/// Its stored key goes too.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct RemoveProvider {
    pub id: String,
}
