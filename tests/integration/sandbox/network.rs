use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream, UnixListener};
use weft_protocol::ask::{Ask, GrantSpan};
use weft_protocol::permission::Need;
use weft_tests::{assert_says, bash, patiently};

use super::{BACKENDS, asking, check, in_background, results, scratch_with};

const SERVE: &str = "python3 -u -m http.server -b 127.0.0.1 0 >$TMPDIR/server";
const FETCH: &str = "until port=$(grep -so 'port [0-9]*' $TMPDIR/server); do sleep 0.02; done; \
    until curl -s localhost:${port#port }; do sleep 0.02; done; echo $port";
pub(super) const SERVE_AND_FETCH: &str = "python3 -u -m http.server -b 127.0.0.1 0 >$TMPDIR/server & \
    until port=$(grep -so 'port [0-9]*' $TMPDIR/server); do sleep 0.02; done; curl -s localhost:${port#port }";

/// A server of the user's, which greets whoever connects.
async fn greeter() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            client.write_all(b"greetings").await.unwrap();
        }
    });
    port
}

fn dial(port: u16) -> String {
    format!("cat </dev/tcp/127.0.0.1/{port}")
}

#[tokio::test]
async fn the_users_servers_and_sockets_are_out_of_reach() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        let _socket = UnixListener::bind(scratch.root.join("service.sock")).unwrap();
        let connect = |set_up: &str, path: &str| {
            format!("python3 -c \"from socket import *; {set_up} socket(AF_UNIX).connect('{path}'); print('in' + 'side')\"")
        };
        let (port, theirs) = (dial(greeter().await), connect("", "../service.sock"));
        let own = connect("s = socket(AF_UNIX); s.bind('own.sock'); s.listen();", "own.sock");
        check(&scratch, &[], &[(&port, "port:N"), (&theirs, "!inside"), (&own, "inside")]).await;
    }
}

#[tokio::test]
async fn a_port_grant_opens_that_port_alone_and_a_network_grant_the_rest() {
    for backend in BACKENDS {
        let (scratch, one, other) = (scratch_with(backend), greeter().await, greeter().await);
        let replies = [
            asking(&dial(one), &format!("port:{one}")),
            bash(&dial(one)),
            bash(&dial(other)),
            asking(&dial(other), "network"),
            bash(&dial(other)),
        ];
        let _provider = scratch.script(replies).await;
        let chat = scratch.chat("standard").await;
        chat.send("Go.").await;
        chat.allow(GrantSpan::Session).await;
        chat.allow(GrantSpan::Once).await;
        chat.wait().await;
        let reached: Vec<bool> = results(&chat).await.iter().map(|result| result == "greetings").collect();
        assert_eq!(reached, [true, true, false, true, false], "{backend}");
    }
}

#[tokio::test]
async fn one_card_covers_all_that_a_command_needs() {
    let scratch = scratch_with("bubblewrap");
    let _provider = scratch.script([asking("true", "folder:../out, network")]).await;
    let chat = scratch.chat("standard").await;
    chat.send("Go.").await;
    let Ask::Approval(approval) = chat.allow(GrantSpan::Once).await.opened.ask else { panic!("not an approval") };
    assert_eq!(approval.needs, [Need::Network, Need::Folder { path: scratch.root.join("out") }]);
    chat.wait().await;
}

#[tokio::test]
async fn a_dev_server_is_reachable_by_later_commands_and_by_the_user_until_it_stops() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        scratch.write("index.html", "the page\n");
        // The second fetch has another policy, and so another sandbox.
        let _provider = scratch.script([in_background(SERVE), bash(FETCH), asking(FETCH, "folder:../out")]).await;
        let chat = scratch.chat("standard").await;
        chat.send("Go.").await;
        chat.allow(GrantSpan::Once).await;
        chat.wait().await;
        let results = results(&chat).await;
        assert_says(&results[1], "the page");
        assert_says(&results[2], "the page");
        let address = format!("127.0.0.1:{}", results[1].rsplit(' ').next().unwrap());
        let mut browser = TcpStream::connect(&address).await.unwrap();
        browser.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
        let mut page = String::new();
        tokio::io::AsyncReadExt::read_to_string(&mut browser, &mut page).await.unwrap();
        assert_says(&page, "the page");
        chat.call("jobs.kill", json!({ "id": "bash-1" })).await;
        patiently(async || TcpListener::bind(&address).await.ok()).await.expect("the port stayed taken");
    }
}

#[tokio::test]
async fn a_server_that_was_given_the_network_is_reachable_by_commands_that_were_not() {
    for backend in BACKENDS {
        let scratch = scratch_with(backend);
        scratch.write("index.html", "the page\n");
        let _provider = scratch.script([asking(&format!("{SERVE} &"), "network"), bash(FETCH)]).await;
        let chat = scratch.chat("standard").await;
        chat.send("Go.").await;
        chat.allow(GrantSpan::Once).await;
        chat.wait().await;
        assert_says(&results(&chat).await[1], "the page");
    }
}
