//! A server's form, put to the user as questions.

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::{Map, Value};
use weft_protocol::ask::{Answer, Ask, Choice, Question};

use crate::server::Server;

const MAX_FIELDS: usize = 20;
const YES: &str = "Yes";
const NO: &str = "No";

pub async fn answer(server: &Server, request: ElicitRequestParams) -> ElicitResult {
    match fill(server, request).await {
        Ok(content) => ElicitResult::new(ElicitationAction::Accept).with_content(Value::Object(content)),
        Err(action) => ElicitResult::new(action),
    }
}

async fn fill(server: &Server, request: ElicitRequestParams) -> Result<Map<String, Value>, ElicitationAction> {
    let (ElicitRequestParams::FormElicitationParams { message, requested_schema, .. }, Some(call)) =
        (request, server.callers.latest())
    else {
        return Err(ElicitationAction::Decline);
    };
    let schema = serde_json::to_value(requested_schema).unwrap_or_default();
    let fields =
        schema["properties"].as_object().filter(|fields| fields.len() <= MAX_FIELDS).ok_or(ElicitationAction::Decline)?;
    let header = Some(server.key.name.clone());
    let mut questions: Vec<Question> = fields.iter().map(|(name, field)| question(name, field, header.clone())).collect();
    match questions.first_mut() {
        Some(first) => first.question = format!("{message}\n{}", first.question),
        None => questions.push(Question { question: message, ..question("", &serde_json::json!({ "type": "boolean" }), header) }),
    }
    let _asking = server.callers.silence.excuse().await;
    let chosen = match call.cancel.run_until_cancelled(server.services.asker.ask(&call, Ask::Questions { questions })).await {
        Some(Ok(Answer::Chosen { answers })) if !fields.is_empty() || answers.iter().any(|answer| answer.selected == [YES]) => {
            answers
        }
        Some(Ok(Answer::Chosen { .. } | Answer::Deny { .. })) => return Err(ElicitationAction::Decline),
        _ => return Err(ElicitationAction::Cancel),
    };
    let values = fields.iter().filter_map(|(name, field)| {
        let given = chosen.iter().find(|answer| answer.id == *name).and_then(|answer| value(field, &answer.selected));
        Some((name.clone(), given.or_else(|| field.get("default").cloned())?))
    });
    Ok(values.collect())
}

fn question(name: &str, field: &Value, header: Option<String>) -> Question {
    let mut question = field["description"].as_str().or(field["title"].as_str()).unwrap_or(name).to_owned();
    if let Some(default) = field.get("default") {
        question += &format!(" ({default})");
    }
    let options = choices(field).into_iter().map(|(label, _)| Choice { label, description: None }).collect();
    Question { id: name.to_owned(), question, header, options, multi_select: field["type"] == "array" }
}

/// Each label, with the value that it stands for.
fn choices(field: &Value) -> Vec<(String, Value)> {
    if field["type"] == "boolean" {
        return vec![(YES.to_owned(), true.into()), (NO.to_owned(), false.into())];
    }
    let field = field.get("items").unwrap_or(field);
    let listed = ["enum", "oneOf", "anyOf"].iter().filter_map(|key| field[key].as_array()).flatten();
    let labelled = listed.filter_map(|option| {
        let value = option.get("const").unwrap_or(option);
        Some((option["title"].as_str().or(value.as_str())?.to_owned(), value.clone()))
    });
    labelled.collect()
}

/// What does not fit the field's type is sent as it was typed, for the server to refuse.
fn value(field: &Value, selected: &[String]) -> Option<Value> {
    let choices = choices(field);
    let mut values = selected.iter().filter(|text| !text.is_empty()).map(|text| {
        let chosen = choices.iter().find(|(label, _)| label == text).map(|(_, value)| value.clone());
        let number =
            || text.trim().parse().ok().filter(|_| field["type"] == "number" || field["type"] == "integer").map(Value::Number);
        chosen.or_else(number).unwrap_or_else(|| text.as_str().into())
    });
    if field["type"] == "array" && !selected.is_empty() { Some(values.collect()) } else { values.next() }
}
