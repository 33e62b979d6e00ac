//! `ask_user_question`.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::agent::AgentRef;
use weft_contracts::home::HOME;
use weft_contracts::tool::{self, ASKER, Asker, Call, Manner, Output, TOOLS, ToolError, TypedTool};
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::ask::{Answer, Ask, Choice, Question};
use weft_protocol::provider::Route;

const MAX_QUESTIONS: usize = 10;
const MAX_OPTIONS: usize = 20;

pub(crate) fn plugin() -> Plugin {
    Plugin::new("tool-ask-user", "Lets the model ask you questions, with choices.", |ctx: Ctx, _: NoConfig| async move {
        Ok(tool::register(&ctx, AskUser { asker: ctx.get(ASKER)?, attended: ctx.get(HOME)?.attended }).map(drop)?)
    })
    .inject(ASKER)
    .inject(HOME)
    .inject(TOOLS)
}

struct AskUser {
    asker: Arc<dyn Asker>,
    attended: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    questions: Vec<Asked>,
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    id: String,
    question: String,
    header: Option<String>,
    options: Option<Vec<Offered>>,
    multi_select: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Offered {
    label: String,
    description: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Answers {
    answers: Vec<Selection>,
}

#[derive(Serialize, JsonSchema)]
struct Selection {
    id: String,
    selected: Vec<String>,
}

impl Output for Answers {
    fn text(&self) -> String {
        let line = |it: &Selection| {
            format!("{}: {}", it.id, if it.selected.is_empty() { "(skipped)".to_owned() } else { it.selected.join("; ") })
        };
        self.answers.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

#[async_trait]
impl TypedTool for AskUser {
    type Args = Args;
    type Output = Answers;
    const MANNER: Manner = Manner::UPDATES.deadline(None);

    fn name(&self) -> &str {
        "ask_user_question"
    }

    fn description(&self) -> &str {
        "Ask the user to decide what you cannot find out and should not guess. Put the option you recommend first; they can \
         always type their own."
    }

    fn is_available(&self, agent: &AgentRef, _: &Route) -> bool {
        self.attended && agent.parent().is_none()
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Answers, ToolError> {
        let questions: Vec<Question> = args.questions.into_iter().map(Question::from).collect();
        let mut ids = HashSet::new();
        let is_sound =
            |it: &Question| ids.insert(it.id.clone()) && !it.question.trim().is_empty() && it.options.len() <= MAX_OPTIONS;
        if !(1..=MAX_QUESTIONS).contains(&questions.len()) || !questions.iter().all(is_sound) {
            return Err(ToolError::new(format!(
                "Ask 1 to {MAX_QUESTIONS} questions, each with an id of its own, some text, and at most {MAX_OPTIONS} options."
            )));
        }
        match self.asker.ask(call, Ask::Questions { questions }).await? {
            Answer::Chosen { answers } => {
                Ok(Answers { answers: answers.into_iter().map(|it| Selection { id: it.id, selected: it.selected }).collect() })
            }
            Answer::Deny { feedback } if !feedback.trim().is_empty() => {
                Err(ToolError::new(format!("The user chose nothing, and said: {feedback}")))
            }
            _ => Err(ToolError::new("The user did not answer. Use your own judgement, and say what you assumed.")),
        }
    }
}

impl From<Asked> for Question {
    fn from(Asked { id, question, header, options, multi_select }: Asked) -> Self {
        let mut labels = HashSet::new();
        let options = options.into_iter().flatten().filter(|option| labels.insert(option.label.clone()));
        let options = options.map(|Offered { label, description }| Choice { label, description }).collect();
        Self { id, question, header, options, multi_select: multi_select.unwrap_or(false) }
    }
}
