//! The calls that wait on a server now: whom its questions go to, and whether its silence is a hang.

use parking_lot::Mutex;
use weft_contracts::silence::Silence;
use weft_contracts::tool::Call;

#[derive(Default)]
pub struct Callers {
    calls: Mutex<Vec<Call>>,
    pub silence: Silence,
}

pub struct Waiting<'a>(&'a Callers, &'a Call);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.calls.lock().retain(|call| (&call.id, call.agent.id()) != (&self.1.id, self.1.agent.id()));
    }
}

impl Callers {
    pub fn enter<'a>(&'a self, call: &'a Call) -> Waiting<'a> {
        self.calls.lock().push(call.clone());
        Waiting(self, call)
    }

    /// The protocol does not say which call a server's question belongs to, so it goes to the latest.
    pub fn latest(&self) -> Option<Call> {
        self.calls.lock().last().cloned()
    }

    pub fn note_progress(&self, message: Option<&str>) {
        self.silence.break_off();
        if let ([only], Some(message)) = (&self.calls.lock()[..], message) {
            only.print(&format!("{}\n", &message[..message.floor_char_boundary(500)]));
        }
    }
}
