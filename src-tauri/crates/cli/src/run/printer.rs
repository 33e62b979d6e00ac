//! Shows a run: the answer on stdout, progress on stderr.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use serde_json::Value;
use weft_protocol::event::{Event, Payload};
use weft_protocol::message::{AssistantMessage, Finish, ToolCall, text_of};
use weft_protocol::push::{Push, Stream};
use weft_protocol::session::SessionId;

use crate::text::{one_line, plain};

const WIDTH: usize = 110;

#[derive(PartialEq)]
enum Mode {
    Json,
    /// A person reads stdout, so text is shown as it arrives.
    Live,
    /// A program reads stdout, so it gets finished answers and nothing else.
    Answers,
}

pub(super) struct Printer {
    session: SessionId,
    mode: Mode,
    dim: bool,
    /// Whether live text has left the cursor in mid-line.
    mid_line: bool,
    saw_error: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    session: &'a str,
    #[serde(flatten)]
    event: &'a Event,
}

impl Printer {
    pub fn new(session: SessionId, json: bool) -> Self {
        let mode = match (json, io::stdout().is_terminal()) {
            (true, _) => Mode::Json,
            (false, true) => Mode::Live,
            (false, false) => Mode::Answers,
        };
        let dim = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { session, mode, dim, mid_line: false, saw_error: false }
    }

    /// Whether a slash command reported a failure.
    pub fn saw_error(&self) -> bool {
        self.saw_error
    }

    pub fn print(&mut self, push: Push) -> io::Result<()> {
        match push {
            Push::Events { session, events } => events.iter().try_for_each(|event| self.event(&session, event)),
            Push::Delta { session, stream: Stream::Text, text } if self.mode == Mode::Live && session == self.session => {
                self.mid_line = !text.ends_with('\n');
                write_out(plain(&text).as_bytes())
            }
            _ => Ok(()),
        }
    }

    /// Progress is a courtesy: a closed stderr does not end the run.
    pub fn progress(&self, text: &str) {
        let line = if self.dim { format!("\x1b[2m{}\x1b[0m\n", plain(text)) } else { format!("{}\n", plain(text)) };
        io::stderr().write_all(line.as_bytes()).ok();
    }

    fn event(&mut self, session: &str, event: &Event) -> io::Result<()> {
        let is_own = session == self.session;
        self.saw_error |= is_own && matches!(&event.payload, Payload::Notice(notice) if notice.is_error);
        if self.mode == Mode::Json {
            return if is_own { write_out((serde_json::to_string(&Line { session, event })? + "\n").as_bytes()) } else { Ok(()) };
        }
        if std::mem::take(&mut self.mid_line) {
            write_out(b"\n")?;
        }
        let indent = if is_own { "" } else { "    " };
        match &event.payload {
            Payload::AssistantMessage(reply) => {
                if is_own {
                    self.reply(reply)?;
                }
                reply.calls.iter().for_each(|call| self.progress(&format!("{indent}> {}", describe(call))));
            }
            Payload::ToolResult(result) if result.is_error && result.parent.is_none() => {
                self.progress(&format!("{indent}  {} failed: {}", result.name, one_line(&text_of(&result.content), 2 * WIDTH)));
            }
            Payload::RequestRetry(retry) => {
                let seconds = retry.delay_ms as f64 / 1000.0;
                self.progress(&format!("{indent}{} Retry {} of {} in {seconds:.1} s.", retry.failure, retry.attempt, retry.of));
            }
            Payload::SurfaceReplace(replace) => {
                self.progress(&format!("{indent}The history was shortened ({}).", replace.reason))
            }
            Payload::Notice(notice) if is_own => self.progress(&notice.text),
            _ => {}
        }
        Ok(())
    }

    fn reply(&self, reply: &AssistantMessage) -> io::Result<()> {
        let text = reply.text.trim_end();
        if self.mode == Mode::Answers && !text.is_empty() {
            if reply.calls.is_empty() && reply.finish != Finish::Stopped {
                write_out(format!("{text}\n").as_bytes())?;
            } else {
                self.progress(text);
            }
        }
        if reply.finish == Finish::Length {
            self.progress(
                "The reply was cut off at the model's output limit. Raise its maxTokens, or ask it to go on with --continue.",
            );
        } else if reply.finish == Finish::Complete && text.is_empty() && reply.calls.is_empty() {
            self.progress("The model thought, and gave no answer. Ask it to go on with --continue.");
        }
        Ok(())
    }
}

fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    stdout.flush()
}

/// The tool and its first text argument, which is the command, path or pattern.
fn describe(call: &ToolCall) -> String {
    let arguments: serde_json::Map<String, Value> = serde_json::from_str(&call.arguments).unwrap_or_default();
    let subject = arguments.iter().filter(|(name, _)| *name != "description").find_map(|(_, value)| value.as_str());
    format!("{} {}", call.name, one_line(subject.unwrap_or_default(), WIDTH))
}
