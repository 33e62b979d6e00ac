//! Server-sent events, read in place. Only a line that spans two network reads is copied.

use serde_json::Value;
use weft_protocol::message::Finish;
use weft_protocol::request::FailureKind;

use super::{Assembly, Decoder, EventError, surrogates};
use crate::fault::Fault;

const BOM: &[u8] = b"\xef\xbb\xbf";

pub struct Events {
    pub reply: Assembly,
    decoder: Box<dyn Decoder>,
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    /// The lines so far of an event whose JSON spans several.
    data: Vec<u8>,
    /// All that came before the first event: the whole body, if the server does not stream.
    unframed: Vec<u8>,
    after_carriage_return: bool,
    /// The event under way is named `error`, whatever its data looks like.
    is_error: bool,
}

impl Events {
    pub fn new(decoder: Box<dyn Decoder>) -> Self {
        let (line, data, unframed) = Default::default();
        Self { reply: Assembly::default(), decoder, line, data, unframed, after_carriage_return: false, is_error: false }
    }

    pub fn held(&self) -> usize {
        self.line.len() + self.data.len() + self.unframed.len()
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            let ends_crlf = self.after_carriage_return && chunk[end] == b'\n' && start == end && self.line.is_empty();
            self.after_carriage_return = chunk[end] == b'\r';
            if !self.line.is_empty() {
                let mut line = std::mem::take(&mut self.line);
                line.extend_from_slice(&chunk[start..end]);
                self.take_line(&line)?;
            } else if !ends_crlf {
                self.take_line(&chunk[start..end])?;
            }
            start = end + 1;
        }
        self.line.extend_from_slice(&chunk[start..]);
        Ok(())
    }

    fn take_line(&mut self, line: &[u8]) -> Result<(), Fault> {
        if line.is_empty() {
            return self.end_event();
        }
        let line = line.strip_prefix(BOM).unwrap_or(line);
        if self.reply.is_closed {
            return Ok(());
        }
        let data = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii);
        if let Some(error) = line.strip_prefix(b"error:").or(data.filter(|_| self.is_error)) {
            return Err(Fault::of_event(&error_in(error)));
        }
        let Some(data) = data else {
            self.is_error |= line.strip_prefix(b"event:").is_some_and(|name| name.trim_ascii() == b"error");
            if !self.reply.streamed && ![&b":"[..], b"event:", b"id:", b"retry:"].iter().any(|field| line.starts_with(field)) {
                self.unframed.extend_from_slice(line);
            }
            return Ok(());
        };
        self.reply.streamed = true;
        if self.data.is_empty() {
            if data == b"[DONE]" {
                self.reply.is_closed = true;
                return Ok(());
            }
            // Anything but an object is some gateway's keep-alive.
            if !data.starts_with(b"{") {
                return Ok(());
            }
            // An event is nearly always one line, and some servers put no blank line after it.
            match self.decode(data) {
                Err(EventError::Json(error)) if error.is_eof() => {}
                outcome => return outcome.map_err(fault_of),
            }
        }
        self.data.extend_from_slice(data);
        self.data.push(b'\n');
        Ok(())
    }

    fn end_event(&mut self) -> Result<(), Fault> {
        if self.data.is_empty() {
            return Ok(());
        }
        let data = std::mem::take(&mut self.data);
        self.decode(&data).map_err(fault_of)
    }

    fn decode(&mut self, data: &[u8]) -> Result<(), EventError> {
        let marked = surrogates::mark(data);
        self.reply.has_halves |= marked.is_some();
        self.decoder.event(marked.as_deref().unwrap_or(data), &mut self.reply)
    }

    pub fn finish(mut self) -> Result<Assembly, Fault> {
        let last = std::mem::take(&mut self.line);
        self.take_line(&last)?;
        if !self.reply.has_surely_ended() {
            self.end_event()?;
        }
        if !self.reply.streamed && !self.unframed.is_empty() {
            if !self.unframed.trim_ascii_start().starts_with(b"{") {
                return Err(Fault::lasting(
                    FailureKind::Settings,
                    "a web page or plain text came back in place of a model's reply",
                ));
            }
            let whole = std::mem::take(&mut self.unframed);
            self.decode(&whole).map_err(fault_of)?;
            self.reply.is_closed = true;
        }
        if !self.reply.is_closed && self.reply.finish.is_none() {
            return Err(Fault::passing(FailureKind::Network, "the stream ended before the reply did"));
        }
        self.decoder.finish(&mut self.reply);
        if self.reply.is_empty() && self.reply.finish != Some(Finish::Length) {
            let doubt = if self.reply.finish.is_none() { ", or in another protocol than its `api` names" } else { "" };
            return Err(Fault { retries: 2, ..Fault::lasting(FailureKind::Server, format!("the reply was empty{doubt}")) });
        }
        Ok(self.reply)
    }
}

fn error_in(data: &[u8]) -> Value {
    let event: Value = serde_json::from_slice(data).unwrap_or_else(|_| String::from_utf8_lossy(data).into());
    event.get("error").filter(|inner| inner.is_object()).cloned().unwrap_or(event)
}

fn fault_of(error: EventError) -> Fault {
    match error {
        EventError::Fault(fault) => fault,
        // Skipping the event could drop part of a command.
        EventError::Json(error) => Fault::passing(FailureKind::Server, format!("part of the reply could not be read: {error}")),
    }
}
