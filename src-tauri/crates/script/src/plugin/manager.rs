//! The host row that runs the installed plugins, and answers the clients' commands about all plugins.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use weft_contracts::agent::OPENED;
use weft_contracts::api::API;
use weft_contracts::watch::WATCH;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::plugins::{
    ChangePlugin, FetchPlugin, InstallPlugin, ListPanels, ListPlugins, PluginPanel, PluginReview, PluginVersion, PluginView,
    PressButton, ReadPluginVersion,
};

use super::installed::{INSTALLED, Installed};
use super::recipe::Recipe;
use super::runtime::{RUNTIME, Runtime};
use super::workshop::Workshop;
use super::{source, stand_ins};

struct Manager {
    runtime: Arc<Runtime>,
    installed: Arc<Installed>,
    /// What was last fetched for review, by its token.
    fetched: Mutex<Option<(String, Arc<Recipe>)>>,
}

pub fn plugin() -> Plugin {
    Plugin::new("installed-plugins", "Runs the plugins that you installed, and reloads them when they change.", apply)
        .inject(API)
        .inject(RUNTIME)
        .inject(WATCH)
        .provides(INSTALLED)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let runtime = ctx.get(RUNTIME)?;
    let installed = Arc::new(Installed::new(ctx.clone(), runtime.clone()));
    let changed = Arc::new(Notify::new());
    let (notifier, following) = (changed.clone(), installed.clone());
    ctx.get(WATCH)?.watch(&ctx, &runtime.folder, Box::new(move || notifier.notify_one()))?;
    installed.refresh().await;
    ctx.spawn(async move {
        loop {
            changed.notified().await;
            following.refresh().await;
        }
    })?;
    let checking = installed.clone();
    OPENED.on(&ctx, 0, move |opened| {
        let installed = checking.clone();
        async move {
            let problems = if opened.agent.parent().is_none() { installed.problems().await } else { Vec::new() };
            if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
        }
    })?;
    ctx.provide(INSTALLED, installed.clone())?;

    let (api, manager) = (ctx.get(API)?, Arc::new(Manager { runtime, installed, fetched: Mutex::default() }));
    api.handle(&ctx, &manager, list)?;
    api.handle(&ctx, &manager, change)?;
    api.handle(&ctx, &manager, version)?;
    api.handle(&ctx, &manager, fetch)?;
    api.handle(&ctx, &manager, install)?;
    api.handle(&ctx, &manager, panels)?;
    Ok(api.handle(&ctx, &manager, press)?)
}

impl Manager {
    async fn workshop(&self, session: &str) -> Result<Workshop, CommandError> {
        Ok(Workshop::of(&self.runtime, &self.runtime.agents.open(session).await?))
    }
}

async fn list(manager: Arc<Manager>, _: ListPlugins) -> Result<Vec<PluginView>, CommandError> {
    let mut views = manager.installed.views().await;
    let sessions = manager.runtime.workshops.lock().clone();
    for agent in sessions.iter().filter_map(|session| manager.runtime.agents.get(session)) {
        views.extend(Workshop::of(&manager.runtime, &agent).views().await);
    }
    Ok(views)
}

async fn change(manager: Arc<Manager>, ChangePlugin { id, owner, change }: ChangePlugin) -> Result<(), CommandError> {
    match owner {
        Some(session) => manager.workshop(&session).await?.change(&id, change).await,
        None => manager.installed.change(&id, change).await,
    }
    .map_err(CommandError::new)
}

async fn version(manager: Arc<Manager>, request: ReadPluginVersion) -> Result<PluginVersion, CommandError> {
    match request.owner {
        Some(session) => manager.workshop(&session).await?.changes(&request.id, request.version).await,
        None => manager.installed.changes(&request.id, request.version).await,
    }
    .map_err(CommandError::new)
}

async fn fetch(manager: Arc<Manager>, FetchPlugin { source }: FetchPlugin) -> Result<PluginReview, CommandError> {
    let package = source::read(&manager.runtime, &source).await.map_err(CommandError::new)?;
    let recipe = Recipe::read(&manager.runtime, package).await.map_err(CommandError::new)?;
    let (token, package) = (uuid::Uuid::new_v4().to_string(), &recipe.package);
    *manager.fetched.lock() = Some((token.clone(), recipe.clone()));
    Ok(PluginReview {
        token,
        id: package.id.clone(),
        purpose: package.purpose.clone(),
        capabilities: recipe.capabilities.iter().cloned().collect(),
        files: (*package.files).clone(),
        replaces: manager.installed.has(&package.id),
    })
}

async fn install(manager: Arc<Manager>, InstallPlugin { token }: InstallPlugin) -> Result<(), CommandError> {
    let fetched = manager.fetched.lock().clone().filter(|(own, _)| *own == token);
    let (_, recipe) =
        fetched.ok_or_else(|| CommandError::new("Another plugin has been fetched since. Start the install again."))?;
    manager.installed.install(&recipe).await.map_err(CommandError::new)
}

async fn panels(manager: Arc<Manager>, ListPanels { session }: ListPanels) -> Result<Vec<PluginPanel>, CommandError> {
    let runtime = &manager.runtime;
    // Looking at a session does not open it, so a closed one has only the installed plugins' panels.
    let agent = runtime.agents.get(&session);
    let scope = agent.as_ref().map_or(runtime.ctx.scope(), |agent| agent.ctx().scope());
    Ok(runtime.panels.list(scope).into_iter().map(|(_, panel)| (*panel).clone()).collect())
}

async fn press(manager: Arc<Manager>, PressButton { session, plugin, action, value }: PressButton) -> Result<(), CommandError> {
    let agent = manager.runtime.agents.open(&session).await?;
    let handler = manager.runtime.actions.get(agent.ctx().scope(), &format!("{plugin}/{action}"));
    let missing = || CommandError::new(format!("The plugin {plugin} is not running, or has no action `{action}`."));
    stand_ins::run_for_user(&*handler.ok_or_else(missing)?, &agent, value).await
}
