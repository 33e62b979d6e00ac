//! Prints the protocol as TypeScript, for the window.

fn main() {
    print!("{}", weft_protocol::typescript());
}
