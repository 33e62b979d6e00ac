use std::any::Any;

/// Whatever a plugin's set-up or listener fails with.
pub type SetupError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum KernelError {
    #[error("plugin `{plugin}` has been unloaded")]
    Unavailable { plugin: String },
    #[error("plugin `{plugin}` uses the service `{key}` without listing it in `inject`")]
    NotInjected { plugin: String, key: String },
    #[error("plugin `{plugin}` provides the service `{key}` without listing it in `provides`")]
    NotDeclared { plugin: String, key: String },
    #[error("plugin `{plugin}` lists `{key}` in `provides` but did not provide it")]
    NotProvided { plugin: String, key: String },
    #[error("no active plugin provides the service `{key}`")]
    Missing { key: String },
    #[error("the service `{key}` is already provided by `{provider}`; remove one of the two, or isolate it")]
    AlreadyProvided { key: String, provider: String },
    #[error("the service `{key}` is not a `{expected}`")]
    WrongType { key: String, expected: &'static str },
    #[error("a {kind} named `{name}` is already registered by `{owner}`")]
    Duplicate { kind: &'static str, name: String, owner: String },
    /// `field` is a dotted path that starts with `config`.
    #[error("{field}: {message}")]
    Config { field: String, message: String },
    #[error("panicked: {0}")]
    Panicked(String),
}

impl KernelError {
    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
        Self::Panicked(text.unwrap_or("no message").to_owned())
    }
}
