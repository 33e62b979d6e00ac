use serde_json::{Value, json};
use weft_protocol::ask::{Answer, Ask, GrantSpan};
use weft_protocol::permission::Need;
use weft_tests::{API_KEY, Provider, Reply, Scratch, assert_says, call, refuse};

pub fn page(kind: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply::wire([body.into()]).header("content-type", kind)
}

pub fn host(server: &Provider) -> &str {
    server.url.trim_start_matches("http://").trim_end_matches("/v1")
}

fn fetch(url: &str) -> Reply {
    call("web_fetch", json!({ "url": url }))
}

async fn with_web(scratch: &Scratch, web: Value, replies: impl IntoIterator<Item = Reply>) -> Provider {
    let provider = Provider::scripted(replies).await;
    scratch.configure(&provider, |settings| settings["web"] = web);
    provider
}

/// The results of these calls, in a run that is never asked to approve.
async fn results(web: Value, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let scratch = Scratch::new();
    let provider = with_web(&scratch, web, replies).await;
    scratch.weft(&["run", "Go.", "--permission", "full-access"]).await.ok();
    provider.last().results()
}

#[test]
fn only_the_public_internet_counts_as_public() {
    let private = "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 224.0.0.1 \
        255.255.255.255 ::1 :: fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::7f00:1 2002:c0a8:101:: 2001:0:1::1";
    let public = "1.2.3.4 172.32.0.1 100.128.0.1 198.18.0.1 2606:4700::1 ::ffff:1.2.3.4 64:ff9b::102:304";
    for (addresses, expected) in [(private, true), (public, false)] {
        for address in addresses.split_whitespace() {
            assert_eq!(weft_tools::is_private_address(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn a_private_address_is_refused_however_it_is_spelt_or_reached() {
    let hidden = Provider::serving(|_| page("text/plain", "hidden")).await;
    let target = hidden.url.clone();
    let open = Provider::serving(move |_| refuse(302, "").header("location", &target)).await;
    let spellings = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
    let urls = spellings.map(|name| hidden.url.replace("127.0.0.1", name)).into_iter().chain([open.url.clone()]);
    for result in results(json!({ "privateHosts": [host(&open)] }), urls.map(|url| fetch(&url))).await {
        assert_says(&result, "private address");
    }
    assert_eq!((open.requests().len(), hidden.requests().len()), (1, 0));
}

#[tokio::test]
async fn a_page_comes_as_markdown_and_other_things_as_what_they_are() {
    let html = "<title>The\n guide</title><script>bad()</script><nav>Menu</nav><main><h1>Start</h1><p>See <a href='../next'>this</a>.\
        <img alt='dot' src='data:image/png;base64,AAAA'><pre><code>a &lt; b</code></pre><ul><li>one</ul></main>";
    let site = Provider::serving(move |request| match request.path.rsplit('/').next().unwrap() {
        "guide" => page("text/html", html),
        "gbk" => page("text/html; charset=GBK", b"<p>\xc5\xe4\xd6\xc3".to_vec()),
        "deep" => page("text/html", "<div>".repeat(600) + "bottom"),
        "tangled" => page("text/html", "<div>".repeat(100_000)),
        "long" => page("text/plain", "中".repeat(2 << 20)),
        "zip" => page("application/zip", "PK"),
        "loop" => refuse(302, "").header("location", "loop"),
        "file" => refuse(302, "").header("location", "file:///nothing"),
        _ => refuse(404, ""),
    })
    .await;
    let cases = [
        (
            "docs/guide",
            format!("The guide\n{0}/docs/guide\n\n# Start\n\nSee [this]({0}/next).\n\n```\na < b\n```\n\n- one", site.url),
        ),
        ("gbk", "配置".into()),
        ("deep", "bottom".into()),
        ("tangled", "too tangled".into()),
        ("long", "中\n\n[The page goes on: fetch it with offset 39999.]".into()),
        ("zip", "not text".into()),
        ("loop", "more than 10 times".into()),
        ("file", "Only http".into()),
        ("gone", "404".into()),
    ];
    let end = call("web_fetch", json!({ "url": format!("{}/long", site.url), "offset": (5 << 20) - 100 }));
    let named = fetch(&format!("{}/gbk", site.url.replace("127.0.0.1", "localhost")));
    let calls = cases.iter().map(|(path, _)| fetch(&format!("{}/{path}", site.url))).chain([end, named]);
    let results = results(json!({ "privateHosts": [site.url, "LocalHost"] }), calls).await;
    let expected = cases.iter().map(|case| &*case.1).chain(["Only the first 5 MB", "配置"]);
    expected.enumerate().for_each(|(at, expected)| assert_says(&results[at], expected));
}

#[tokio::test]
async fn each_host_is_asked_for_once_and_a_redirect_asks_anew() {
    let second = Provider::serving(|_| page("text/plain", "second")).await;
    let target = second.url.clone();
    let first = Provider::serving(move |request| match &*request.path {
        "/v1/away" => refuse(301, "").header("location", &target),
        _ => page("text/plain", "first"),
    })
    .await;
    let scratch = Scratch::new();
    let calls = [fetch(&first.url), fetch(&format!("{}/away", first.url))];
    let provider = with_web(&scratch, json!({ "privateHosts": ["127.0.0.1"] }), calls).await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    let answers = [Answer::Allow { span: GrantSpan::Session, instead: None }, Answer::Deny { feedback: String::new() }];
    for (server, answer) in [&first, &second].into_iter().zip(answers) {
        let Ask::Approval(approval) = chat.ask().await.opened.ask else { panic!("not an approval") };
        assert_eq!((approval.needs, server.requests().len()), (vec![Need::Host { host: host(server).into() }], 0));
        chat.answer(answer).await;
    }
    chat.wait().await;
    assert_says(&provider.last().results()[0], "first");
    assert_says(&provider.last().results()[1], "refused");
    assert!(second.requests().is_empty());
}

#[tokio::test]
async fn search_is_offered_only_once_it_can_work() {
    let cases = json!([
        [{}, false],
        [{ "search": { "service": "brave" } }, false],
        [{ "search": { "service": "searxng" } }, false],
        [{ "search": { "service": "Brave", "apiKeyEnv": "TEST_API_KEY" } }, true],
    ]);
    for case in cases.as_array().unwrap() {
        let scratch = Scratch::new();
        let provider = with_web(&scratch, case[0].clone(), []).await;
        scratch.weft(&["run", "Go."]).await.ok();
        assert_eq!(json!(provider.last().tools().contains(&"web_search")), case[1], "{case}");
    }
}

#[tokio::test]
async fn each_service_is_asked_in_its_own_way() {
    let hit = json!({ "title": "T", "url": "https://a.example/", "description": "S", "content": "S", "snippet": "S", "highlights": ["S"] });
    let cases = json!([
        ["brave", "/res/v1/web/search?q=a+%26+b", "x-subscription-token", { "web": { "results": [hit] } }],
        ["deepseek", "/anthropic/v1/messages", "x-api-key", { "content": [{ "type": "web_search_tool_result", "content": [hit] }] }],
        ["exa", "/search", "x-api-key", { "results": [hit] }],
        ["searxng", "/search?q=a+%26+b&format=json", "authorization", { "results": [hit] }],
        ["tavily", "/search", "authorization", { "results": [hit] }],
    ]);
    for case in cases.as_array().unwrap() {
        let answer = case[3].clone();
        let is_bad = |request: &weft_tests::Request| request.path.contains("q=bad") || request.holds("bad");
        let service =
            Provider::serving(move |request| if is_bad(request) { refuse(401, "") } else { Reply::json(&answer) }).await;
        let search = json!({ "service": case[0], "baseURL": format!("http://{}/", host(&service)), "apiKeyEnv": "TEST_API_KEY" });
        let queries = [json!(["a & b", "a & b", "bad"]), json!([" "])];
        let results =
            results(json!({ "search": search }), queries.map(|queries| call("web_search", json!({ "queries": queries })))).await;
        assert!(results[0].starts_with("T\nhttps://a.example/\nS\n\nThe search for `bad` failed."), "{}", results[0]);
        assert_says(&results[1], "1 to 4");
        let asked = service.requests().into_iter().find(|request| !is_bad(request)).unwrap();
        assert!(asked.path.starts_with(case[1].as_str().unwrap()), "{}", asked.path);
        assert_says(asked.headers[case[2].as_str().unwrap()].to_str().unwrap(), API_KEY);
    }
}
