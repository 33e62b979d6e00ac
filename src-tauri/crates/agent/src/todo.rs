//! `todo_write`: the checklist that the user watches.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::tool::{self, Call, Manner, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, Plugin};
use weft_protocol::todo::{Todo, TodoList, TodoStatus};

const MAX_TODOS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct TodoWrite {
    /// Whether several items may be in progress at once.
    allow_parallel_in_progress: bool,
}

impl Default for TodoWrite {
    fn default() -> Self {
        Self { allow_parallel_in_progress: true }
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("tool-todo", "Lets the model keep a checklist that you can watch.", |ctx: Ctx, tool: TodoWrite| async move {
        Ok(tool::register(&ctx, tool).map(drop)?)
    })
    .inject(TOOLS)
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    todos: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    content: String,
    #[schemars(with = "String", extend("enum" = ["pending", "in_progress", "completed"]))]
    status: TodoStatus,
}

#[async_trait]
impl TypedTool for TodoWrite {
    type Args = Args;
    type Output = String;
    const MANNER: Manner = Manner::UPDATES;

    fn name(&self) -> &str {
        "todo_write"
    }

    fn description(&self) -> &str {
        "Replace the checklist that the user sees. Use it for work of three or more steps, and update it as each starts and ends."
    }

    async fn run(&self, args: Args, call: &Call) -> Result<String, ToolError> {
        let todos: Vec<Todo> =
            args.todos.iter().map(|it| Todo { content: it.content.trim().to_owned(), status: it.status }).collect();
        let count = |status: TodoStatus| todos.iter().filter(|todo| todo.status == status).count();
        if todos.len() > MAX_TODOS || todos.iter().any(|todo| todo.content.is_empty()) {
            return Err(ToolError::new(format!("The list takes up to {MAX_TODOS} items, each with some content.")));
        }
        if !self.allow_parallel_in_progress && count(TodoStatus::InProgress) > 1 {
            return Err(ToolError::new("Only one item may be in_progress. Send the list again with the others pending."));
        }
        let progress = format!("{} of {} done.", count(TodoStatus::Completed), todos.len());
        call.agent.append(vec![TodoList { todos }.into()])?;
        Ok(progress)
    }
}
