//! Code Mode: the model writes a program that calls its tools, and reads only what that prints.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use weft_contracts::prompt::{COMPOSE, Offer};
use weft_contracts::tool::{self, Call, Manner, PIPELINE, Pipeline, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, Plugin, SetupError};

use crate::program::{Budget, Program, Report, ToolRequest, parse};
use crate::{engine, sdk};

pub const RUN_CODE: &str = "run_code";
/// Its result is a picture, which a program could do nothing with.
const NOT_FOR_PROGRAMS: &str = "read_image";

const GUIDE: &str = "\
In run_code, each method of `tools` gives a promise of the type shown, and throws a ToolCallError if the call fails. \
Do a whole step in one program: overlap independent calls with Promise.all, and return only what you need to read. \
Nothing lasts between programs, and there is no import, file system or network but through `tools`.";

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Mode {
    Native,
    #[default]
    Code,
    Both,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Config {
    /// `native` offers each tool, `code` offers only run_code, and `both` offers them all.
    mode: Mode,
    #[serde(flatten)]
    budget: Budget,
}

pub fn plugin() -> Plugin {
    Plugin::new("agent-tool-presentation", "Lets the model call its tools from programs that it writes.", apply)
        .inject(PIPELINE)
        .inject(TOOLS)
}

async fn apply(ctx: Ctx, Config { mode, budget }: Config) -> Result<(), SetupError> {
    if mode != Mode::Native {
        tool::register(&ctx, RunCode { pipeline: ctx.get(PIPELINE)?, budget })?;
        // Last, so that it sees the tools as every other row leaves them.
        COMPOSE.on(&ctx, i32::MAX, move |offer, next| next.run(present(offer, mode)))?;
    }
    Ok(())
}

fn present(mut offer: Offer, mode: Mode) -> Offer {
    engine::warm_up();
    let callable = offer.tools.iter().filter(|tool| ![RUN_CODE, NOT_FOR_PROGRAMS].contains(&tool.spec().name.as_str()));
    let methods: Vec<String> = callable.map(|tool| sdk::signature(&**tool)).collect();
    let only = if mode == Mode::Code { "Call every tool from a program; run_code is the only direct call. " } else { "" };
    offer.sections.push(format!("{only}{GUIDE}\n```ts\ndeclare const tools:{{\n{}\n}}\n```", methods.join("\n")));
    offer.tools.retain(|tool| mode == Mode::Both || tool.spec().name == RUN_CODE);
    offer
}

struct RunCode {
    pipeline: Arc<dyn Pipeline>,
    budget: Budget,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The body of an async function: use await and return at the top level.
    code: String,
    /// A few words for the user.
    #[serde(rename = "description")]
    _description: Option<String>,
}

#[async_trait]
impl TypedTool for RunCode {
    type Args = Args;
    type Output = Report;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        RUN_CODE
    }

    fn description(&self) -> &str {
        "Runs a TypeScript program that calls `tools`. You see only its console output and what it returns."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Report, ToolError> {
        let call_tool = async |request: Value| {
            let ToolRequest { name, args, .. } = parse(request)?;
            if name == RUN_CODE {
                return Err("A program cannot call run_code. Write a function instead.".to_owned());
            }
            self.pipeline.run_inner(call, &name, args).await.map_err(|error| format!("{name}: {}", error.message))
        };
        let program = Program { entry: "program", args: Value::Null, body: args.code, budget: self.budget };
        program.run(call, |_, request| call_tool(request).boxed()).await
    }
}
