use serde_json::json;
use weft_tests::{Reply, Scratch, assert_says, bash, call, say};

use super::{in_background, marked_sleep, results, until_running};

fn job(tool: &str, id: u32) -> Reply {
    let id = format!("bash-{id}");
    call(tool, if tool == "job_output" { json!({ "job_id": id, "wait": true }) } else { json!({ "job_id": id }) })
}

fn until_there_is(file: &str) -> String {
    format!("until [ -e {file} ]; do sleep 0.02; done")
}

#[tokio::test]
async fn a_job_is_read_in_parts_waited_for_and_listed() {
    let replies = [
        in_background(&format!("echo early; touch begun; {}; echo late; sleep 0.3; exit 4", until_there_is("go"))),
        bash(&until_there_is("begun")),
        call("job_output", json!({ "job_id": "bash-1", "wait": true, "timeout_ms": 50 })),
        bash("touch go"),
        job("job_output", 1),
        call("job_list", json!({})),
        job("job_output", 7),
    ];
    let results = Scratch::new().results(&[], replies).await;
    assert_says(&results[0], "bash-1");
    assert_eq!(results[2], "early\n[bash-1 is running]");
    assert_eq!(results[4], "late\n[bash-1 ended with exit code 4]");
    assert_says(&results[5], "bash-1 ended with exit code 4: echo early");
    assert_says(&results[6], "There is no job bash-7");
}

#[tokio::test]
async fn what_a_command_leaves_running_does_not_hold_it_and_becomes_a_job() {
    let (scratch, sleep) = (Scratch::new(), marked_sleep());
    let replies = [
        bash(&format!("{sleep} & echo ok")),
        bash("while echo tick; do sleep 0.01; done & echo ok"),
        say("Done."),
        job("job_kill", 1),
    ];
    let _provider = scratch.script(replies).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Start.").await;
    until_running(&sleep, 1).await;
    chat.turn("Stop.").await;
    until_running(&sleep, 0).await;
    let results = results(&chat).await;
    assert_eq!(results[0], "ok\n[What it left running is job bash-1.]");
    assert_says(&results[1], "job bash-2");
    assert_eq!(results[2], "[bash-1 was stopped]");
}

#[tokio::test]
async fn a_jobs_end_wakes_an_idle_agent() {
    let scratch = Scratch::new();
    let provider = scratch.script([in_background(&until_there_is("go")), say("Waiting.")]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    scratch.write("go", "");
    assert_says(provider.step(2).await.texts("user").last().unwrap(), "bash-1 ended with exit code 0");
}

#[tokio::test]
async fn jobs_are_limited_survive_a_stop_and_end_with_their_session() {
    let (scratch, sleep) = (Scratch::new(), marked_sleep());
    let _provider = scratch.script((0..11).map(|index| in_background(&format!("{sleep} # {index}")))).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    assert_says(&results(&chat).await[10], "10 jobs are running");
    chat.call("session.stop", json!({})).await;
    until_running(&sleep, 10).await;
    chat.call("session.close", json!({})).await;
    until_running(&sleep, 0).await;
}

#[tokio::test]
async fn a_run_ends_without_waiting_for_its_jobs() {
    let sleep = marked_sleep();
    Scratch::new().run(&[], [in_background(&sleep)]).await;
    until_running(&sleep, 0).await;
}

#[tokio::test]
async fn the_oldest_ended_job_makes_room_for_the_fifty_first() {
    let replies = (1..=51).flat_map(|id| [in_background("true"), job("job_output", id)]).chain([call("job_list", json!({}))]);
    let listed = Scratch::new().results(&[], replies).await.pop().unwrap();
    assert_eq!(listed.matches("bash-").count(), 50, "{listed}");
    assert_says(&listed, "bash-51");
}
