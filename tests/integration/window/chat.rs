use serde_json::json;
use weft_tests::{Ending, Provider, Reply, Scratch, call, refuse, say};

#[tokio::test]
async fn hostile_markdown_runs_nothing_and_loads_nothing() {
    let scratch = Scratch::new();
    let trap = Provider::scripted([]).await;
    let url = &trap.url;
    let hostile = format!(
        "<script>window.ran = 1</script>\n\n<img src=\"{url}/a\" onerror=\"window.ran = 1\">\n\n![secret]({url}/b)\n\n\
         <iframe src=\"{url}/c\"></iframe><style>body {{ display: none }}</style>\n\n[click](javascript:window.ran=1)\n\n\
         | a | b |\n|---|---|\n| {wide} | 2 |\n\n- [x] done\n\n{deep} deep\n\nThe end.",
        wide = "W".repeat(300),
        deep = ">".repeat(2000),
    );
    let _provider = scratch.script([say(hostile)]).await;
    let window = scratch.window().await;
    window.send("<b>Go</b>").await;
    window.find("button", "Copy the reply").await;
    window.until("document.querySelector('.markdown table') !== null").await;
    window.see("<script>window.ran = 1</script>").await;
    window.see("<b>Go</b>").await;
    window.review("hostile").await;
    assert_eq!(
        window
            .eval("return [window.ran ?? 0, document.querySelectorAll('main :is(script, img, iframe, style, a, b)').length]")
            .await,
        json!([0, 0])
    );

    // Should markup ever get through, the policy still keeps it from the network.
    let attempts = format!(
        "const image = new Promise(settle => Object.assign(new Image(), {{ onload: settle, onerror: settle, src: '{url}/d' }}))
         await Promise.allSettled([image, fetch('{url}/e')])"
    );
    window.eval(&attempts).await;
    assert!(trap.requests().is_empty());
}

#[tokio::test]
async fn a_retry_can_be_cancelled_a_failure_offers_its_cure_and_stop_keeps_the_text() {
    let scratch = Scratch::new();
    let stalled = Reply { reasoning: "Let me see.".into(), ..say("Half a **thought** ") }.ending(Ending::Stalled);
    let _provider = scratch.script([refuse(429, "Slow down").header("retry-after", "50"), refuse(401, "Bad key"), stalled]).await;
    let window = scratch.window().await;
    window.send("Go.").await;
    window.see("Retry 1 of").await;
    window.review("retry").await;
    window.click("button", "Cancel").await;
    window.click("button", "Continue").await;
    window.see("The provider needs a valid key").await;
    window.find("button", "Provider settings").await;
    window.review("failure").await;
    window.click("button", "Try again").await;
    window.until("document.querySelector('.markdown strong')?.innerText === 'thought'").await;

    window.press("Control+n").await;
    window.click("img", "Running").await;
    window.see("Half a thought").await;
    window.press("Escape").await;
    window.find("button", "Continue").await;
    assert_eq!(window.text().await.matches("Half a thought").count(), 1);
}

#[tokio::test]
async fn a_long_session_opens_at_its_end_draws_few_rows_and_is_searched_whole() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "text");
    let step = |number| Reply {
        text: format!("Step number {number}."),
        ..call("read", json!({ "file_path": "a.txt", "limit": number }))
    };
    let provider =
        Provider::answering(move |request| if request.step < 150 { step(request.step + 1) } else { say("The last word.") }).await;
    scratch.point_at(&provider);
    scratch.weft(&["run", "The very first request."]).await.ok();
    let window = scratch.window().await;
    window.click("button", "The very first request.").await;
    window.until("target('text', 'The last word.')").await;
    assert!(window.text().await.matches("Step number").count() < 60);

    window.eval("find('region', 'Conversation').focus()").await;
    window.press("PageUp").await;
    window.find("button", "Go to the latest").await;
    window.until("(find('region', 'Conversation').scrollBy(0, -700), shows('Step number 60.'))").await;

    window.press("Control+f").await;
    window.fill("Find in chat", "NUMBER 2.").await;
    window.see("1 / 1").await;
    window
        .until("find('text', 'Step number 2.')?.getBoundingClientRect().top > 40 && CSS.highlights.get('found').size === 1")
        .await;
    window.review("find").await;
    window.press("Escape").await;
    window.click("button", "Go to the latest").await;
    window.see("The last word.").await;
}

#[tokio::test]
async fn a_turn_that_a_kill_cut_short_says_so_and_goes_on() {
    let scratch = Scratch::new();
    let _provider = scratch.script([weft_tests::bash("echo started; sleep 600")]).await;
    let mut window = scratch.window().await;
    window.send("Go.").await;
    window.until("document.querySelector('[data-status=running] pre')?.innerText === 'started'").await;
    window.restart_after(nix::sys::signal::Signal::SIGKILL).await;
    window.click("button", "Go.").await;
    window.see("This turn has not finished.").await;
    window.click("button", "Continue").await;
    window.until("document.querySelector('[data-turn-end=completed]') && !shows('has not finished')").await;
    window.see("Weft closed during this turn").await;
}

#[tokio::test]
async fn find_steps_through_a_tall_reply_and_the_place_is_kept_over_another_tab() {
    let scratch = Scratch::new();
    let paragraph = |number| format!("Paragraph {number}{}.\n\n", if number % 70 == 0 { ", with a needle" } else { "" });
    let _provider = scratch.script([say((0..200).map(paragraph).collect::<String>())]).await;
    let window = scratch.window().await;
    window.send("Go.").await;
    window.find("button", "Copy the reply").await;
    window.press("Control+f").await;
    window.fill("Find in chat", "needle").await;
    window.see("3 / 3").await;
    window.press("Enter").await;
    window.see("2 / 3").await;
    let in_view = "Math.abs(find('text', 'Paragraph 70,')?.getBoundingClientRect().top - 400) < 350";
    window.until(in_view).await;
    window.press("Escape").await;
    window.click("tab", "Trajectory").await;
    window.see("Collapse waiting").await;
    window.click("tab", "Chat").await;
    window.until(in_view).await;
}

#[tokio::test]
async fn in_chinese_a_failure_names_its_cure_and_the_hosts_notices_are_translated() {
    let scratch = Scratch::new();
    let _provider = scratch.script([refuse(401, "Bad key")]).await;
    let window = scratch.window().await;
    window.click("button", "Settings").await;
    window.choose("Language", "简体中文").await;
    window.click("button", "返回").await;
    window.fill("消息", "你好").await;
    window.press("Enter").await;
    window.see("重新输入密钥").await;
    window.see("Bad key").await;
    window.fill("消息", "/goal ").await;
    window.press("Enter").await;
    window.see("目前没有目标。").await;
    window.review("chinese-failure").await;
}
