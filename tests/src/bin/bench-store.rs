//! Times the log, search against ripgrep, and snapshots against `git status`. Usage: `bench-store [SESSIONS] [FILES]`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use weft_contracts::store::{STORE, Store, WholeSession};
use weft_host::Host;
use weft_protocol::event::{Event, Payload};
use weft_protocol::history::SearchSessions;
use weft_protocol::message::{AssistantMessage, CallStart, Part, ToolResult, UserMessage};
use weft_protocol::request::RequestStart;
use weft_protocol::session::{EventQuery, SessionStart};
use weft_tests::{Scratch, bash};

/// Made-up words, of which a few are common and most are rare, as in real text.
struct Language {
    random: fastrand::Rng,
    words: Vec<String>,
}

impl Language {
    fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut syllable =
            || [&b"bcdfghlmnprstvw"[..], b"aeiou"].map(|letters| char::from(letters[random.usize(..letters.len())]));
        let words = (0..30_000).map(|rank: usize| (0..2 + rank % 3).flat_map(|_| syllable()).collect()).collect();
        Self { random, words }
    }

    fn text(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            let rank = (self.words.len() as f64).powf(self.random.f64()) as usize - 1;
            text.extend([&self.words[rank], [" ", " ", " ", "_", "(", ".", ", ", "\n"][self.random.usize(..8)]]);
        }
        text
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median, in milliseconds.
async fn time(runs: usize, mut work: impl AsyncFnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        work().await;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    median(times)
}

fn run(program: &str, arguments: &[&str], folder: &Path) {
    let status = Command::new(program).args(arguments).current_dir(folder).stdout(Stdio::null()).status();
    status.unwrap_or_else(|error| panic!("this benchmark needs {program}: {error}"));
}

fn start(scratch: &Scratch) -> Payload {
    SessionStart { workspace: scratch.workspace.clone(), parent: None }.into()
}

fn result(text: String) -> Payload {
    ToolResult { id: "call".into(), name: "read".into(), content: vec![Part::Text(text)], ..Default::default() }.into()
}

async fn boot(scratch: &Scratch) -> (Host, std::sync::Arc<dyn Store>) {
    let host = Host::boot(scratch.options()).await.unwrap();
    let store = host.ctx().get(STORE).unwrap();
    (host, store)
}

async fn log() {
    let (scratch, mut language) = (Scratch::new(), Language::new());
    let mut openings = Vec::new();
    for _ in 0..15 {
        let (host, store) = boot(&scratch).await;
        openings.push(time(1, async || drop(store.create().unwrap().append(vec![start(&scratch)]).unwrap())).await);
        host.shutdown().await;
    }
    println!("open the log and create a session   {:8.3} ms", median(openings));
    let (_host, store) = boot(&scratch).await;
    let mut writer = store.create().unwrap();
    writer.append(vec![start(&scratch)]).unwrap();
    let mut results: Vec<_> = (0..300).map(|_| result(language.text(4000))).collect();
    let large = time(300, async || drop(writer.append(results.split_off(results.len() - 1)).unwrap())).await;
    let call = CallStart { id: "call".into(), name: "read".into(), parent: None, arguments: None };
    let small = time(600, async || drop(writer.append(vec![RequestStart::default().into(), call.clone().into()]).unwrap())).await;
    println!("append a 4 KB result                {large:8.3} ms\nappend two small events             {small:8.3} ms");
    println!("index that turn and sync it         {:8.3} ms", time(1, async || writer.sync().unwrap()).await);
    let read = time(9, async || drop(store.read(writer.session(), &EventQuery::default()).unwrap())).await;
    println!("read its 1,500 events               {read:8.3} ms");
}

async fn search(sessions: usize) {
    let (scratch, mut language) = (Scratch::new(), Language::new());
    let (host, store) = boot(&scratch).await;
    let mut bytes = 0;
    for number in 0..sessions {
        let (mut payloads, mut file) = (vec![start(&scratch)], String::new());
        for turn in 0..4 {
            let planted = if number % 500 == 7 && turn == 2 { " 请修复登录页面 parse_config(path)" } else { "" };
            let texts = [language.text(200), language.text(2000), language.text(2000), language.text(800) + planted];
            file += &texts.join("\n");
            let [prompt, first, second, text] = texts;
            let reply = AssistantMessage { text, ..Default::default() };
            payloads.extend([UserMessage::human(prompt).into(), result(first), result(second), reply.into()]);
        }
        bytes += file.len();
        scratch.write(format!("{number}.txt"), file);
        let events = (1..).zip(payloads).map(|(seq, payload)| Event { seq, time: number as u64, payload }).collect();
        store.adopt(WholeSession { id: format!("s{number}"), events, ..Default::default() }).unwrap();
    }
    let stored = scratch.home.join("weft.db").metadata().unwrap().len();
    println!("\n{sessions} sessions: {} MB of text, {} MB stored with the index", bytes / 1_000_000, stored / 1_000_000);
    println!("{:24} {:>5} {:>9} {:>9} {:>7}", "query", "hits", "weft, ms", "rg, ms", "lead");
    let [common, middling, rare] = [1, 1001, 25_001].map(|rank| &*language.words[rank]);
    for query in [common, middling, rare, &common[..2], &rare[..3], "parse_config(", "登录", "zebrafish"] {
        let mut hits = 0;
        let ours =
            time(9, async || hits = host.call(SearchSessions { query: query.into(), ..Default::default() }).await.unwrap().len())
                .await;
        let theirs = time(5, async || {
            run("rg", &["--files-with-matches", "--ignore-case", "--fixed-strings", query, "."], &scratch.workspace)
        })
        .await;
        println!("{query:24} {hits:5} {ours:9.2} {theirs:9.2} {:6.1}x", theirs / ours);
    }
}

/// How long a command that does nothing takes with its snapshots: the first time, and from then on.
async fn command_times(scratch: &Scratch) -> (f64, f64) {
    let _provider = scratch.script(vec![bash("true"); 12]).await;
    let chat = scratch.chat("standard").await;
    chat.turn("Go.").await;
    let mut events = chat.events().await;
    events.retain(|event| matches!(event.payload, Payload::CallStart(_) | Payload::ToolResult(_)));
    let times: Vec<f64> = events.chunks(2).map(|call| (call[1].time - call[0].time) as f64).collect();
    chat.host.shutdown().await;
    (times[0], median(times[1..].to_vec()))
}

async fn snapshots(files: usize) {
    let (scratch, mut language) = (Scratch::new(), Language::new());
    let (_, empty) = command_times(&scratch).await;
    for number in 0..files {
        scratch.write(format!("src/{}/{}/{number}.rs", number / 500, number / 20), language.text(3000));
    }
    for arguments in [
        &["init", "-q"][..],
        &["add", "."],
        &["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0", "commit", "-qm", "x"],
    ] {
        run("git", arguments, &scratch.workspace);
    }
    let status = time(9, async || run("git", &["status", "--short"], &scratch.workspace)).await;
    let ((cold, warm), (restarted, _)) = (command_times(&scratch).await, command_times(&scratch).await);
    println!("\n{files} files: git status {status:.0} ms. A command's two snapshots: {:.0} ms", warm - empty);
    println!("the first command ever {cold:.0} ms; the first of a later process {restarted:.0} ms");
}

#[tokio::main]
async fn main() {
    let size = |place, usual| std::env::args().nth(place).map_or(usual, |size| size.parse().expect("a number"));
    log().await;
    search(size(1, 10_000)).await;
    snapshots(size(2, 20_000)).await;
}
