//! A reply's body: all at once, or in pieces with waits between them.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use hyper::body::{Frame, SizeHint};

pub(crate) enum Body {
    Whole(Bytes),
    Paced(BoxStream<'static, Bytes>),
}

impl Body {
    pub fn whole(bytes: Bytes) -> Self {
        Self::Whole(bytes)
    }

    pub fn paced(pieces: impl Stream<Item = Bytes> + Send + 'static) -> Self {
        Self::Paced(pieces.boxed())
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty())),
            Self::Paced(pieces) => pieces.poll_next_unpin(cx),
        };
        piece.map(|piece| piece.map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Paced(_) => SizeHint::default(),
        }
    }
}
