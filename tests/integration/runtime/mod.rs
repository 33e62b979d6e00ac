mod approval;
mod cli;
mod pipeline;
mod trajectory;
mod turns;

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use weft_contracts::tool::{Call, Manner, Outcome, TOOLS, Tool, ToolError};
use weft_host::Host;
use weft_protocol::message::Part;
use weft_protocol::request::ToolSpec;

type Run = dyn Fn(Value, Call) -> BoxFuture<'static, Result<Value, ToolError>> + Send + Sync;

/// A tool as a plugin would offer it: a schema, and a closure.
struct Probe {
    spec: Arc<ToolSpec>,
    manner: Manner,
    run: Box<Run>,
}

#[async_trait]
impl Tool for Probe {
    fn spec(&self) -> &Arc<ToolSpec> {
        &self.spec
    }

    fn returns(&self) -> Option<Value> {
        Some(json!({ "type": "string" }))
    }

    fn manner(&self) -> Manner {
        self.manner
    }

    async fn run(&self, args: &Value, call: &Call) -> Result<Outcome, ToolError> {
        let value = (self.run)(args.clone(), call.clone()).await?;
        Ok(Outcome { content: vec![Part::Text(value.as_str().unwrap_or_default().to_owned())], value, card: None })
    }
}

fn offer<F>(host: &Host, name: &str, manner: Manner, run: impl Fn(Value, Call) -> F + Send + Sync + 'static)
where
    F: Future<Output = Result<Value, ToolError>> + Send + 'static,
{
    let parameters = json!({ "type": "object", "properties": { "n": { "type": "number" } } });
    let spec = Arc::new(ToolSpec { name: name.to_owned(), description: String::new(), parameters });
    let probe = Probe { spec, manner, run: Box::new(move |args, call| run(args, call).boxed()) };
    host.ctx().get(TOOLS).unwrap().register(&host.ctx(), name, Arc::new(probe)).unwrap();
}
