//! Times the real window beside an empty Tauri window, and prints a Markdown table.

mod processes;
mod scenes;

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use weft_host::Host;
use weft_tests::window::{Window, desktop_binary};
use weft_tests::{Provider, Scratch, binary};

const LAUNCHES: usize = 15;
const LONG_SESSIONS: usize = 50;
const IDLE: Duration = Duration::from_secs(10);

fn percentile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

struct AtRest {
    megabytes: f64,
    idle: f64,
}

/// Milliseconds of CPU a second.
async fn idle_cost(window: &Window) -> f64 {
    sleep(IDLE).await;
    let before = processes::cpu_milliseconds(window.pid().unwrap());
    sleep(IDLE).await;
    (processes::cpu_milliseconds(window.pid().unwrap()) - before) / IDLE.as_secs_f64()
}

async fn at_rest(scratch: &Scratch, binary: &Path) -> AtRest {
    let window = Window::launch_binary(binary, scratch.variables(), None, false).await;
    let idle = idle_cost(&window).await;
    AtRest { megabytes: processes::megabytes(window.pid().unwrap()), idle }
}

/// Milliseconds from the process's start to the later of the first paint and the page's `ready` mark.
async fn relaunch(window: &mut Window, ready: &str) -> f64 {
    window.restart().await;
    sleep(Duration::from_secs(1)).await;
    let times = format!("['first-contentful-paint', '{ready}'].map(name => performance.getEntriesByName(name)[0]?.startTime)");
    let usable = window.until(&format!("performance.timeOrigin + Math.max(...{times}) || null")).await;
    usable.as_f64().unwrap() - processes::started(window.pid().unwrap())
}

/// The two take turns, so that a change in the machine's pace falls on both.
async fn launching(scratch: &Scratch, empty_binary: &Path) {
    let mut empty_window = Window::launch_binary(empty_binary, scratch.variables(), None, false).await;
    let mut window = scratch.window().await;
    let (mut empty, mut weft) = (Vec::new(), Vec::new());
    for _ in 0..LAUNCHES {
        empty.push(relaunch(&mut empty_window, "first-contentful-paint").await);
        weft.push(relaunch(&mut window, "composer-ready").await);
    }
    let (empty, weft) = (percentile(empty, 0.5), percentile(weft, 0.5));
    println!("| Launch to a usable composer | {weft:.0} ms | {empty:.0} ms | {:.2}x | 1.3x |", weft / empty);
}

/// Milliseconds from the click to the frame that shows the session's last words.
async fn open(window: &Window, title: &str) -> f64 {
    let script = format!(
        "const link = () => document.querySelector('nav button[title=\"{title}\"]'), list = find('group', 'Sessions')
         for (let top = 0; !link(); top += 300) {{ list.scrollTop = top; await frame() }}
         const start = performance.now(); link().click()
         const shown = () => [...document.querySelectorAll('.markdown > p')].some(p => p.textContent.endsWith('End of {title}.') && getComputedStyle(p).visibility === 'visible')
         do await new Promise(requestAnimationFrame); while (!shown())
         return performance.now() - start"
    );
    window.eval(&script).await.as_f64().unwrap()
}

async fn switching(scratch: &Scratch, empty: &AtRest) {
    let window = scratch.window().await;
    window.click("button", "more").await;
    let (mut short, mut long) = (Vec::new(), Vec::new());
    for _ in 0..9 {
        short.push(open(&window, "short one").await);
        long.push(open(&window, "longest one").await);
    }
    let (short, long) = (percentile(short, 0.5), percentile(long, 0.5));
    println!("| Open a session of 50 steps; of 5,000 | {short:.0} ms; {long:.0} ms | | {:.2}x | 2x |", long / short);
    let mut rounds = Vec::new();
    for _ in 0..4 {
        for number in 0..LONG_SESSIONS {
            open(&window, &format!("long {number}")).await;
        }
        sleep(IDLE).await;
        rounds.push(format!("{:.0}", processes::megabytes(window.pid().unwrap())));
    }
    println!(
        "| Memory after each round of {LONG_SESSIONS} sessions of 500 steps | {} MB | {:.0} MB | | flat |",
        rounds.join(", "),
        empty.megabytes
    );
    println!("| CPU while idle in a long session | {:.0} ms/s | {:.0} ms/s | | none |", idle_cost(&window).await, empty.idle);
}

async fn panning(scratch: &Scratch) {
    let window = scratch.window().await;
    window.click("button", "more").await;
    open(&window, "longest one").await;
    let script = "const start = performance.now(), canvas = () => document.querySelector('canvas[role=application]')
        find('tab', 'Trajectory').dispatchEvent(new MouseEvent('mousedown', { bubbles: true }))
        do await new Promise(requestAnimationFrame); while (!canvas())
        const times = [performance.now() - start], box = canvas().getBoundingClientRect()
        const wheel = turn => canvas().dispatchEvent(new WheelEvent('wheel', { bubbles: true, clientX: box.x + 200, ...turn }))
        wheel({ deltaY: -400 }); await new Promise(resolve => setTimeout(resolve, 1000))
        for (let step = 0; step < 200; step++) {
          const before = performance.now()
          wheel({ deltaX: 10 }); await new Promise(requestAnimationFrame)
          times.push(performance.now() - before)
        }
        return times";
    let mut frames = numbers(&window.eval(script).await);
    println!("| Open the trajectory of 5,000 steps | {:.0} ms | | | |", frames.remove(0));
    let (median, longest) = (percentile(frames.clone(), 0.5), percentile(frames, 1.0));
    println!("| Frames while its timeline pans: median, longest | {median:.0} ms, {longest:.0} ms | | | under 50 ms |");
}

/// Milliseconds from each key going down to the end of the frame that shows it.
async fn key_delays(window: &Window) -> String {
    window.fill("Message", "").await;
    let record = "window.delays = []; find('textbox', 'Message').onkeydown = ({ timeStamp }) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp)))";
    window.eval(record).await;
    window.desktop.output("xdotool", &["type", "--delay", "160", &"the quick brown fox ".repeat(5)]);
    let delays = numbers(&window.until("delays.length >= 100 && delays").await);
    format!("{:.0} ms, {:.0} ms", percentile(delays.clone(), 0.5), percentile(delays, 0.95))
}

async fn typing(scratch: &Scratch) {
    let window = scratch.window().await;
    println!("| Key to frame, at rest: median, 95th percentile | {} | | | |", key_delays(&window).await);
    for _ in 0..7 {
        let session = window.call("session.create", json!({ "workspace": scratch.workspace, "choices": {} })).await;
        window.call("session.send", json!({ "session": session, "content": [{ "text": "Talk." }], "delivery": "queue" })).await;
    }
    window.send("Talk.").await;
    window.see("Add a test for it.").await;
    println!("| Key to frame, while eight sessions stream | {} | | | smooth |", key_delays(&window).await);
}

async fn mentioning(scratch: &Scratch) {
    for number in 0..100_000 {
        scratch.write(format!("src/{}/{}/file_{number}.rs", number / 1000, number / 25), "");
    }
    let window = scratch.window().await;
    window.fill("Message", "").await;
    let script = "const times = []
        for (let number = 10007; number < 100000; number += 9001) {
          const start = performance.now()
          document.execCommand('selectAll'); document.execCommand('insertText', false, `@fil${number}`)
          do await new Promise(requestAnimationFrame)
          while (!document.querySelector('[role=option]')?.textContent.startsWith(`file_${number}.rs`))
          times.push(performance.now() - start)
        }
        return times";
    let mut times = numbers(&window.eval(script).await);
    let first = times.remove(0);
    println!(
        "| `@` in 100,000 files: the first query; later ones | {first:.0} ms; {:.0} ms | | | instant |",
        percentile(times, 0.5)
    );
}

#[tokio::main]
async fn main() {
    let scratch = Scratch::new();
    let url = scenes::endless_provider().await;
    scratch.configure(&Provider::scripted([]).await, |settings| settings["providers"]["test"]["baseURL"] = json!(url));
    let host = Host::boot(scratch.options()).await.unwrap();
    (0..LONG_SESSIONS).for_each(|number| scenes::store_session(&host, &scratch, &format!("long {number}"), 500));
    scenes::store_session(&host, &scratch, "longest one", 5000);
    scenes::store_session(&host, &scratch, "short one", 50);
    host.shutdown().await;

    println!("| The window | Weft | Empty window | Difference | Target |\n|---|---|---|---|---|");
    let empty_binary = binary("examples/empty-window");
    launching(&scratch, &empty_binary).await;
    let (empty, weft) = (at_rest(&scratch, &empty_binary).await, at_rest(&scratch, &desktop_binary()).await);
    println!(
        "| Memory | {:.0} MB | {:.0} MB | {:+.0} MB | +80 MB |",
        weft.megabytes,
        empty.megabytes,
        weft.megabytes - empty.megabytes
    );
    println!("| CPU while idle, the caret in the composer | {:.0} ms/s | {:.0} ms/s | | none |", weft.idle, empty.idle);
    switching(&scratch, &empty).await;
    panning(&scratch).await;
    typing(&scratch).await;
    mentioning(&scratch).await;
}
