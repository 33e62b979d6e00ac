use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;
use weft_contracts::api::{API, Api};
use weft_contracts::bus::{BUS, Bus};
use weft_contracts::delegate::DELEGATES;
use weft_contracts::home::{HOME, Home};
use weft_contracts::prompt::{CONTEXT, SECTIONS};
use weft_contracts::settings::SETTINGS;
use weft_contracts::slash::SLASH;
use weft_contracts::tool::TOOLS;
use weft_contracts::watch::WATCH;
use weft_kernel::{Ctx, Fiber, Kernel, KernelError, Plugin, Registry};
use weft_protocol::push::Push;
use weft_protocol::settings::Problem;
use weft_protocol::{Command, CommandError};

use crate::catalog::Catalog;
use crate::composition::Composition;
use crate::presets::{self, LIBRARY, Library};
use crate::{diagnostics, runtime, settings, watch};

/// Which of the embedded rows are loaded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// Stays open, and follows changes on disk.
    Desktop,
    #[default]
    Headless,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// In place of `$WEFT_HOME` or `~/.weft`.
    pub home: Option<PathBuf>,
    /// In place of the user's own home folder.
    pub user_home: Option<PathBuf>,
    pub profile: Profile,
    /// Whether someone can answer an ask.
    pub attended: bool,
    /// Added to the catalog, in place of any built-in of the same name.
    pub plugins: Vec<Plugin>,
    /// Applied after `cordis.patch.yml`, in the same grammar.
    pub patch: String,
}

impl Options {
    /// Weft's home, for a client that needs it before the host has booted.
    pub fn home_folder(&self) -> Result<PathBuf, BootError> {
        Ok(locate_home(self)?.root)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("Weft cannot tell where your home folder is. Set HOME.")]
    NoHome,
    #[error("WEFT_HOME cannot be used: {0}")]
    BadHome(#[from] std::io::Error),
    #[error(transparent)]
    Rows(#[from] Problem),
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

/// A running Weft. Clones share it.
#[derive(Clone)]
pub struct Host(Arc<Running>);

struct Running {
    kernel: Kernel,
    api: Arc<Api>,
    bus: Arc<Bus>,
    composition: Arc<Composition>,
}

impl Host {
    pub async fn boot(options: Options) -> Result<Self, BootError> {
        let home = locate_home(&options)?;
        // A process has one log, which belongs in the process's own home.
        if options.home.is_none() {
            diagnostics::log_to(&home.root);
        }
        let kernel = Kernel::new();
        let root = kernel.root();
        let own_plugins = watch::plugins().into_iter().chain(presets::plugins()).chain([settings::plugin()]);
        let catalog = Arc::new(Catalog::new(own_plugins.chain(options.plugins)));
        let library = Arc::new(Library::new(root.clone(), home.root.clone(), catalog.clone()));
        let composition = Arc::new(Composition::new(&root, &home.root, catalog, options.profile, &options.patch)?);
        let (api, bus) = (Arc::new(Api::new(root.scope().clone())), Arc::new(Bus::default()));
        root.provide(HOME, Arc::new(home))?;
        root.provide(API, api.clone())?;
        root.provide(BUS, bus.clone())?;
        root.provide(LIBRARY, library.clone())?;
        root.provide(TOOLS, Arc::new(Registry::new("tool")))?;
        root.provide(SECTIONS, Arc::new(Registry::new("prompt section")))?;
        root.provide(CONTEXT, Arc::new(Registry::new("context source")))?;
        root.provide(SLASH, Arc::new(Registry::new("slash command")))?;
        root.provide(DELEGATES, Arc::new(Registry::new("delegate")))?;
        runtime::serve(&root, &api, &composition)?;

        let host = Self(Arc::new(Running { kernel, api, bus, composition }));
        match host.start(options.profile, library).await {
            Ok(()) => Ok(host),
            Err(error) => {
                host.shutdown().await;
                Err(error)
            }
        }
    }

    async fn start(&self, profile: Profile, library: Arc<Library>) -> Result<(), BootError> {
        let composition = &self.0.composition;
        match (composition.apply(|| false).await, profile) {
            // The patch may hold a guard, and nobody is there to see that it is missing.
            (outcome, Profile::Headless) => return Ok(outcome?),
            (Err(problem), Profile::Desktop) => {
                log_refusal(&problem);
                composition.apply_without_patch().await?;
            }
            (Ok(()), Profile::Desktop) => {}
        }
        runtime::announce_changes(&self.0.kernel, self.0.bus.clone())?;
        Ok(self.follow_patch(library)?)
    }

    fn follow_patch(&self, library: Arc<Library>) -> Result<(), KernelError> {
        let (root, composition, bus) = (self.ctx(), self.0.composition.clone(), self.0.bus.clone());
        let edited = Arc::new(Notify::new());
        let on_edit = edited.clone();
        root.get(WATCH)?.watch(&root, &composition.patch_path, Box::new(move || on_edit.notify_one()))?;
        root.spawn(async move {
            loop {
                tokio::select! {
                    () = edited.notified() => {}
                    () = library.until_unused(), if composition.has_deferred() => {}
                }
                if let Err(problem) = composition.apply(|| library.is_in_use()).await {
                    log_refusal(&problem);
                }
                bus.stale("runtime", None);
            }
        })
    }

    pub async fn dispatch(&self, name: &str, args: Value) -> Result<Value, CommandError> {
        self.0.api.dispatch(name, args).await
    }

    pub async fn call<C: Command>(&self, command: C) -> Result<C::Reply, CommandError> {
        self.0.api.call(command).await
    }

    pub fn subscribe(&self) -> UnboundedReceiver<Push> {
        self.0.bus.subscribe()
    }

    /// Serves one client of the Agent Client Protocol, until it closes its end.
    pub async fn serve_acp(
        &self,
        input: impl tokio::io::AsyncRead + Send + 'static,
        output: impl tokio::io::AsyncWrite + Send + 'static,
    ) -> Result<(), CommandError> {
        Ok(weft_acp::serve(self.0.api.clone(), self.subscribe(), input, output).await?)
    }

    /// The root context, which can get any active service.
    pub fn ctx(&self) -> Ctx {
        self.0.kernel.root()
    }

    /// The fiber of one of the host's rows.
    pub async fn row(&self, id: &str) -> Option<Fiber> {
        self.0.composition.fiber(id).await
    }

    /// What is wrong in the user's files that Weft is running without.
    pub fn problems(&self) -> Vec<String> {
        let settings = self.ctx().get(SETTINGS).ok().and_then(|settings| settings.error());
        settings.map(|error| error.0).into_iter().chain(self.0.composition.problem().map(|problem| problem.to_string())).collect()
    }

    /// Stops every session and unloads every plugin.
    pub async fn shutdown(&self) {
        self.0.composition.unload().await;
        self.0.kernel.shutdown().await;
    }
}

/// Without the message, which may quote the file.
fn log_refusal(problem: &Problem) {
    log::warn!("{} was refused at line {}", problem.file, problem.line.unwrap_or(1));
}

fn locate_home(options: &Options) -> Result<Home, BootError> {
    let user = options.user_home.clone().or_else(std::env::home_dir).ok_or(BootError::NoHome)?;
    let named = options.home.clone().or_else(|| std::env::var_os("WEFT_HOME").filter(|path| !path.is_empty()).map(PathBuf::from));
    // A launcher or an editor's settings pass `~` on unexpanded.
    let root =
        named.map_or_else(|| user.join(".weft"), |path| path.strip_prefix("~").map_or(path.clone(), |rest| user.join(rest)));
    Ok(Home {
        root: std::path::absolute(root)?,
        user,
        attended: options.attended,
        one_shot: options.profile == Profile::Headless,
    })
}
