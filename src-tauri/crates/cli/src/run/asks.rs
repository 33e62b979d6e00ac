//! Approvals, questions and plans, asked at the terminal.

use std::io::{self, Write};

use tokio::sync::Notify;
use weft_host::Host;
use weft_protocol::ask::{Answer, AnswerAsk, Approval, Ask, AskOpened, Chosen, GrantSpan, ListAsks, Question};
use weft_protocol::card::Card;
use weft_protocol::permission::Need;

use crate::text::prompt;

/// Answers asks as they come, and returns only if that fails.
pub(super) async fn answer_at_terminal(host: &Host, changed: &Notify) -> anyhow::Error {
    loop {
        changed.notified().await;
        if let Err(error) = answer_first(host).await {
            return error;
        }
    }
}

async fn answer_first(host: &Host) -> anyhow::Result<()> {
    let Some(pending) = host.call(ListAsks {}).await?.into_iter().next() else { return Ok(()) };
    let id = pending.opened.id.clone();
    let answer = match tokio::task::spawn_blocking(move || ask(&pending.opened)).await? {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Answer::Unanswered,
        answer => answer?,
    };
    if let Err(late) = host.call(AnswerAsk { id, answer }).await {
        writeln!(io::stderr(), "{late}")?;
    }
    Ok(())
}

fn ask(opened: &AskOpened) -> io::Result<Answer> {
    match &opened.ask {
        Ask::Approval(approval) => approve(&opened.tool, approval),
        Ask::Plan { plan } => Ok(decide(&prompt(&format!("\n{plan}\n\nGo ahead? [y]es, [n]o, or say what to change: "))?, false)),
        Ask::Questions { questions } => Ok(Answer::Chosen { answers: questions.iter().map(choose).collect::<io::Result<_>>()? }),
    }
}

fn approve(tool: &str, Approval { needs, reason, preview }: &Approval) -> io::Result<Answer> {
    let wanted: Vec<String> = needs.iter().map(Need::to_string).collect();
    let shown = match preview {
        Some(Card::Code { text, .. } | Card::Plugin { source: text, .. }) => text.clone(),
        Some(Card::Diff { files }) => files.iter().map(|file| format!("{}\n{}", file.path, file.patch)).collect(),
        _ => String::new(),
    };
    let details: String = reason.lines().chain(shown.lines()).map(|line| format!("  {line}\n")).collect();
    let can_last = needs.iter().all(Need::can_be_remembered);
    let spans = if can_last { "[y]es once, for this [s]ession, [a]lways in this workspace" } else { "[y]es" };
    let reply = prompt(&format!(
        "\n{tool} asks to {}:\n{details}Allow? {spans}, [n]o, or say what to do instead: ",
        wanted.join(" and ")
    ))?;
    Ok(decide(&reply, can_last))
}

fn decide(reply: &str, can_last: bool) -> Answer {
    let span = match reply.to_lowercase().as_str() {
        "y" | "yes" => GrantSpan::Once,
        "s" | "session" if can_last => GrantSpan::Session,
        "a" | "always" if can_last => GrantSpan::Workspace,
        "n" | "no" => return Answer::Deny { feedback: String::new() },
        _ => return Answer::Deny { feedback: reply.to_owned() },
    };
    Answer::Allow { span, instead: None }
}

fn choose(question: &Question) -> io::Result<Chosen> {
    let mut text = format!("\n{}\n", question.question);
    for (number, option) in (1..).zip(&question.options) {
        text += &format!("  {number}. {}  {}\n", option.label, option.description.as_deref().unwrap_or_default());
    }
    text += match (question.options.is_empty(), question.multi_select) {
        (true, _) => "Your answer: ",
        (false, true) => "Numbers, or your own answer: ",
        (false, false) => "A number, or your own answer: ",
    };
    let reply = prompt(&text)?;
    let label = |word: &str| Some(question.options.get(word.parse::<usize>().ok()?.checked_sub(1)?)?.label.clone());
    let picked: Option<Vec<String>> = reply.split([',', ' ']).filter(|word| !word.is_empty()).map(label).collect();
    Ok(Chosen { id: question.id.clone(), selected: picked.unwrap_or_else(|| vec![reply]) })
}
