use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Ctx, KernelError, Key, SetupError};

type Apply = dyn Fn(Ctx, &Value) -> Result<BoxFuture<'static, Result<(), SetupError>>, KernelError> + Send + Sync;

/// The config of a plugin that takes none. It accepts any map.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct NoConfig {}

/// A recipe for a fiber: a set-up function, its config type, and the services it needs and offers.
#[derive(Clone)]
pub struct Plugin(Arc<Recipe>);

#[derive(Clone)]
struct Recipe {
    name: Arc<str>,
    summary: String,
    injects: Vec<Arc<str>>,
    provides: Vec<Arc<str>>,
    apply: Arc<Apply>,
    schema: fn() -> Value,
    check: fn(&Value) -> Result<(), KernelError>,
}

impl Plugin {
    pub fn new<C, F, Fut>(name: impl Into<String>, summary: impl Into<String>, apply: F) -> Self
    where
        C: DeserializeOwned + JsonSchema,
        F: Fn(Ctx, C) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), SetupError>> + Send + 'static,
    {
        Self(Arc::new(Recipe {
            name: name.into().into(),
            summary: summary.into(),
            injects: Vec::new(),
            provides: Vec::new(),
            apply: Arc::new(move |ctx, config| Ok(apply(ctx, read_config(config)?).boxed())),
            schema: || schemars::schema_for!(C).to_value(),
            check: |config| read_config::<C>(config).map(drop),
        }))
    }

    /// The plugin waits for this service, and reloads when its provider changes.
    pub fn inject<T: ?Sized>(self, key: Key<T>) -> Self {
        self.inject_named(key.name())
    }

    /// The plugin's set-up must provide this service.
    pub fn provides<T: ?Sized>(self, key: Key<T>) -> Self {
        self.provides_named(key.name())
    }

    pub fn inject_named(mut self, key: impl Into<Arc<str>>) -> Self {
        add_once(&mut Arc::make_mut(&mut self.0).injects, key.into());
        self
    }

    pub fn provides_named(mut self, key: impl Into<Arc<str>>) -> Self {
        add_once(&mut Arc::make_mut(&mut self.0).provides, key.into());
        self
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    pub(crate) fn injected_keys(&self) -> &[Arc<str>] {
        &self.0.injects
    }

    pub fn provided_keys(&self) -> &[Arc<str>] {
        &self.0.provides
    }

    pub fn config_schema(&self) -> Value {
        (self.0.schema)()
    }

    pub fn check_config(&self, config: &Value) -> Result<(), KernelError> {
        (self.0.check)(config)
    }

    pub(crate) fn shared_name(&self) -> Arc<str> {
        self.0.name.clone()
    }

    pub(crate) async fn apply(&self, ctx: Ctx, config: &Value) -> Result<(), SetupError> {
        (self.0.apply)(ctx, config)?.await
    }
}

impl std::fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Plugin({})", self.name())
    }
}

fn add_once(keys: &mut Vec<Arc<str>>, key: Arc<str>) {
    if !keys.contains(&key) {
        keys.push(key);
    }
}

fn read_config<C: DeserializeOwned>(config: &Value) -> Result<C, KernelError> {
    let empty = Value::Object(Map::new());
    serde_path_to_error::deserialize(if config.is_null() { &empty } else { config }).map_err(config_error)
}

fn config_error(error: serde_path_to_error::Error<serde_json::Error>) -> KernelError {
    let field = if error.path().iter().len() == 0 { "config".to_owned() } else { format!("config.{}", error.path()) };
    KernelError::Config { field, message: error.into_inner().to_string() }
}
