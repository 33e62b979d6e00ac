use serde_json::json;
use weft_protocol::message::ToolResult;
use weft_protocol::workflow::{WorkflowProgress, WorkflowStep};
use weft_tests::{Chat, Provider, Scratch, assert_says, call, refuse, say};

/// Each child answers with its prompt in capitals, or fails if told to. Gives the workflow's result.
async fn run(scratch: &Scratch, script: &'static str) -> (Chat, String) {
    let provider = Provider::answering(move |request| {
        let users = request.texts("user").join("\n");
        match users.split('<').find_map(|part| part.strip_prefix("task ")?.split_once('>')) {
            Some(("fail", _)) => refuse(400, "the child broke"),
            Some((task, _)) => say(task.to_uppercase()),
            None if request.results().is_empty() => {
                call("workflow", json!({ "script": script, "args": { "items": ["a", "b"] } }))
            }
            None => say("Done."),
        }
    })
    .await;
    scratch.point_at(&provider);
    let chat = scratch.chat("standard").await;
    chat.turn("Fan out.").await;
    let result = provider.last().results().concat();
    (chat, result)
}

#[tokio::test]
async fn a_pipeline_passes_each_item_through_its_stages_and_logs_its_progress() {
    let script = "phase('Shout'); log('starting')
        const stage = (item, _, index) => agent(`<task ${item}${index}>`, { label: item })
        return (await pipeline(args.items, stage, (previous, item) => item + previous)).join('+')";
    let scratch = Scratch::new();
    let (chat, result) = run(&scratch, script).await;
    assert_eq!(result, "starting\naA0+bB1");
    let steps: Vec<_> = chat.records::<WorkflowProgress>().await.iter().map(|progress| progress.step.clone()).collect();
    assert_eq!(steps[0], WorkflowStep::Phase { title: "Shout".into() });
    assert!(steps.contains(&WorkflowStep::ChildQueued { child: 2, label: "b".into(), phase: Some("Shout".into()) }));
    assert_eq!(steps.iter().filter(|step| matches!(step, WorkflowStep::ChildStarted { .. })).count(), 2);
    assert_eq!(steps.iter().filter(|step| matches!(step, WorkflowStep::ChildEnded { error: None, .. })).count(), 2);
}

#[tokio::test]
async fn a_childs_answer_is_checked_against_its_schema() {
    let script = "return parallel(['42', 'words'].map(task => () => agent(`<task ${task}>`, { schema: { type: 'number' } })))";
    let scratch = Scratch::new();
    assert_says(&run(&scratch, script).await.1, "[42,null]");
}

#[tokio::test]
async fn a_failed_child_gives_null_and_is_reported_with_its_cause() {
    let scratch = Scratch::new();
    let (chat, result) = run(&scratch, "return parallel([() => agent('<task ok>'), () => agent('<task fail>')])").await;
    for expected in ["1 of 2 agents failed", "the child broke", r#"["OK",null]"#] {
        assert_says(&result, expected);
    }
    assert!(!chat.records::<ToolResult>().await[0].is_error);
}

#[tokio::test]
async fn a_workflow_whose_children_all_failed_has_failed() {
    let scratch = Scratch::new();
    let (chat, _) = run(&scratch, "await agent('<task fail>'); return 'fine'").await;
    assert!(chat.records::<ToolResult>().await[0].is_error);
}

#[tokio::test]
async fn misuse_ends_the_script_at_its_line() {
    for (script, expected) in [
        ("\nawait agent(42)", "at line 2"),
        ("parallel(Array(5000))", "at most 4096"),
        ("tools.read", "not defined"),
        ("for (let i = 0; i < 1000; i++) agent(0).catch(String)\nawait agent('x')", "at most 1000 agents"),
    ] {
        assert_says(&run(&Scratch::new(), script).await.1, expected);
    }
}

#[tokio::test]
async fn phases_past_a_thousand_are_not_shown() {
    let scratch = Scratch::new();
    let (chat, result) = run(&scratch, "for (let i = 0; i < 1001; i++) phase(i)\nreturn await agent('<task a>')").await;
    assert_eq!(result, "A");
    let steps = chat.records::<WorkflowProgress>().await;
    assert_eq!(steps.iter().filter(|progress| matches!(progress.step, WorkflowStep::Phase { .. })).count(), 1000);
}
