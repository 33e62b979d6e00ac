//! Creator: the tools with which an agent looks at its own runtime, writes plugins and presets, and keeps them.

mod inspect;
mod plugins;
mod presets;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use weft_contracts::agent::{AgentRef, OPENED};
use weft_contracts::api::{API, Api};
use weft_contracts::prompt::{SECTIONS, Section};
use weft_contracts::tool::{self, ASKER, Asker, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, KernelError, NoConfig, Plugin, SetupError};
use weft_protocol::Command;
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;
use weft_protocol::permission::Need;
use weft_protocol::provider::Route;

use crate::plugin::installed::{INSTALLED, Installed};
use crate::plugin::runtime::{RUNTIME, Runtime};
use crate::plugin::workshop::Workshop;

const PERSONA: &str = "\
You are also Creator: you can extend Weft itself, which is made of plugins on two planes.
- The host plane is one for all sessions: providers, the store, the sandbox, approval, the loop, and the plugins that the user \
installed. Only the user changes its rows. What every session should have belongs here, as an installed plugin.
- The preset plane says what one kind of agent has: its persona, tools, skills and plugins, as rows in agent.cordis.yml. What \
only some sessions should have belongs here. A change holds for new sessions, and built-in presets are copied, never edited.
Try an idea as a plugin of this session first: cordis_define, cordis_run, then call its tool. Use cordis_save when the user \
wants to keep it. Ask for the fewest capabilities that do the job. Before writing a plugin, load the skill \
cordis-plugin-development; before editing a preset, editing-cordis-compositions.";

struct Creator {
    runtime: Arc<Runtime>,
    installed: Arc<Installed>,
    api: Arc<Api>,
    asker: Arc<dyn Asker>,
}

pub fn plugin() -> Plugin {
    Plugin::new("tool-cordis", "Lets the agent write, run and save plugins and presets.", apply)
        .inject(API)
        .inject(ASKER)
        .inject(INSTALLED)
        .inject(RUNTIME)
        .inject(SECTIONS)
        .inject(TOOLS)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let runtime = ctx.get(RUNTIME)?;
    let creator =
        Creator { runtime: runtime.clone(), installed: ctx.get(INSTALLED)?, api: ctx.get(API)?, asker: ctx.get(ASKER)? };
    ctx.get(SECTIONS)?.register(&ctx, "creator", Arc::new(Section { rank: 10, text: PERSONA.to_owned() }))?;
    OPENED.on(&ctx, -10, move |opened| Workshop::restore(runtime.clone(), opened).map(|restored| Ok(restored?)))?;
    let offer = Offering { ctx, creator: Arc::new(creator) };
    inspect::offer(&offer)?;
    plugins::offer(&offer)?;
    Ok(presets::offer(&offer)?)
}

impl Creator {
    fn workshop(&self, call: &Call) -> Workshop {
        Workshop::of(&self.runtime, &call.agent)
    }

    async fn command<C: Command>(&self, command: C) -> Result<C::Reply, String> {
        self.api.call(command).await.map_err(|error| error.message)
    }

    /// Asks under every permission, and every time.
    async fn approve(&self, call: &Call, what: String, preview: Card) -> Result<(), String> {
        let approval = Approval { needs: vec![Need::Action { what }], reason: String::new(), preview: Some(preview) };
        self.asker.approve(call, approval).await.map(drop).map_err(|error| error.message)
    }

    /// What outlasts the session is not written while the session may only look.
    fn check_may_write(&self, call: &Call) -> Result<(), String> {
        if call.agent.settings().plan { Err("Plan mode is read-only. Present the plan first.".to_owned()) } else { Ok(()) }
    }
}

struct Offering {
    ctx: Ctx,
    creator: Arc<Creator>,
}

impl Offering {
    fn tool<A, F>(
        &self,
        name: &'static str,
        description: &'static str,
        run: fn(Arc<Creator>, A, Call) -> F,
    ) -> Result<(), KernelError>
    where
        A: DeserializeOwned + JsonSchema + Send + Sync + 'static,
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        let creator = self.creator.clone();
        let run = Box::new(move |args, call| run(creator.clone(), args, call).boxed());
        tool::register(&self.ctx, CreatorTool { name, description, run }).map(drop)
    }
}

type Run<A> = dyn Fn(A, Call) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

struct CreatorTool<A> {
    name: &'static str,
    description: &'static str,
    run: Box<Run<A>>,
}

#[async_trait::async_trait]
impl<A: DeserializeOwned + JsonSchema + Send + Sync + 'static> TypedTool for CreatorTool<A> {
    type Args = A;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.description
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        agent.parent().is_none()
    }

    async fn run(&self, args: A, call: &Call) -> Result<String, ToolError> {
        (self.run)(args, call.clone()).await.map_err(ToolError::new)
    }
}
