//! Pushes to clients. The host provides it.

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use weft_kernel::Key;
use weft_protocol::push::Push;

pub const BUS: Key<Bus> = Key::new("bus");

/// Every subscriber gets every push, in order. One that stops reading must drop its receiver.
#[derive(Default)]
pub struct Bus {
    subscribers: Mutex<Vec<UnboundedSender<Push>>>,
}

impl Bus {
    pub fn subscribe(&self) -> UnboundedReceiver<Push> {
        let (sender, receiver) = unbounded_channel();
        self.subscribers.lock().push(sender);
        receiver
    }

    pub fn push(&self, push: Push) {
        self.subscribers.lock().retain(|subscriber| subscriber.send(push.clone()).is_ok());
    }

    /// Tells clients to ask again for whatever depends on `topic`.
    pub fn stale(&self, topic: &str, session: Option<&str>) {
        self.push(Push::Stale { topic: topic.to_owned(), session: session.map(str::to_owned) });
    }
}
