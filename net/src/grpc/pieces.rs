//! Gets a reply of a few kilobytes out in one system call.
//!
//! h2 copies a small frame into its buffer. A larger one takes three writes: what came before, itself, and the trailers.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame};

/// The largest frame that h2 copies.
const PIECE_BYTES: usize = 1023;
/// The size of its buffer, past which there is more than one write anyway.
const MAX_SPLIT_BYTES: usize = 16 << 10;

pub(super) struct InPieces<B> {
    body: B,
    rest: Bytes,
}

impl<B> InPieces<B> {
    pub fn new(body: B) -> Self {
        Self { body, rest: Bytes::new() }
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for InPieces<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let Self { body, rest } = self.get_mut();
        if rest.is_empty() {
            let mut next = ready!(Pin::new(body).poll_frame(cx));
            match next.as_mut().and_then(|frame| frame.as_mut().ok()?.data_mut()) {
                Some(data) if data.len() <= MAX_SPLIT_BYTES => *rest = std::mem::take(data),
                _ => return Poll::Ready(next),
            }
        }
        Poll::Ready(Some(Ok(Frame::data(rest.split_to(rest.len().min(PIECE_BYTES))))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }
}
