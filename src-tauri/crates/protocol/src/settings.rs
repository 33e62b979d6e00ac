//! `settings.yaml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::permission::Permission;
use crate::provider::Provider;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// `provider/model`; a model's id may itself hold slashes.
    pub default_model: Option<String>,
    pub default_preset: Option<String>,
    pub default_permission: Option<Permission>,
    pub providers: BTreeMap<String, Provider>,
}
