//! Messages on a pair of byte streams.

use std::io;

use agent_client_protocol::{Error, Lines};
use futures::{Sink, SinkExt, Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio_util::codec::{BytesCodec, FramedRead, FramedWrite, LinesCodec};
use tokio_util::io::ReaderStream;

/// A longer message ends the connection, so that a peer cannot fill the memory.
const MESSAGE_BYTES: usize = 64 << 20;
const BATCH_BYTES: usize = 256 << 10;

pub fn lines(
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
) -> Lines<impl Sink<String, Error = io::Error> + Send + 'static, impl Stream<Item = io::Result<String>> + Send + 'static> {
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(output, LinesCodec::new()), io::Error::other);
    Lines::new(outgoing, FramedRead::new(input, LinesCodec::new_with_max_length(MESSAGE_BYTES)).map_err(io::Error::other))
}

/// The connection flushes each message, which on stdout costs two switches of thread. What is written to the returned end while a
/// write to `output` is under way goes as one batch. The future does the writing, and ends after that end is dropped.
pub fn batched(output: impl AsyncWrite) -> (DuplexStream, impl Future<Output = io::Result<()>>) {
    let (near, far) = tokio::io::duplex(BATCH_BYTES);
    (near, ReaderStream::with_capacity(far, BATCH_BYTES).forward(FramedWrite::new(output, BytesCodec::new())))
}

/// A message of the protocol from its JSON, which is much shorter to write than its builders.
pub fn typed<T: DeserializeOwned>(message: Value) -> Result<T, Error> {
    serde_json::from_value(message).map_err(Error::into_internal_error)
}
