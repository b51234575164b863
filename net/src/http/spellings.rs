//! Header names as the client spelled them, which history shows and hyper does not keep.

use chainsim_engine::Headers;
use http::request::Parts;
use http::{HeaderMap, Version};
use memchr::memmem;

/// Overhears the bytes that hyper reads, and finds each request's head among them.
#[derive(Default)]
pub(crate) struct Spellings {
    heard: Vec<u8>,
    /// Bytes to come that are known to be no head.
    skip: u64,
    /// The last head and its headers. A client mostly sends the same again, and its rows then share them.
    last: (Vec<u8>, Headers),
}

impl Spellings {
    /// More than hyper reads ahead. Only a chunked body gets this far, and no head is lost with it.
    const MAX_HEARD: usize = 512 << 10;

    pub fn overhear(&mut self, bytes: &[u8]) {
        let skipped = self.skip.min(bytes.len() as u64);
        self.skip -= skipped;
        if self.heard.len() > Self::MAX_HEARD {
            self.heard.drain(..Self::MAX_HEARD / 2);
        }
        self.heard.extend_from_slice(&bytes[skipped as usize..]);
    }

    /// No more heads will come.
    pub fn stop(&mut self) {
        *self = Self { skip: u64::MAX, ..Self::default() };
    }

    /// The headers of the request that hyper has just parsed.
    pub fn headers(&mut self, request: &Parts) -> Headers {
        if request.version == Version::HTTP_2 {
            self.stop();
            return spell(&request.headers, &[]);
        }
        let end = if !self.last.0.is_empty() && self.heard.starts_with(&self.last.0) {
            self.last.0.len()
        } else {
            // What is left of a chunked body may come first.
            let start =
                memmem::find(&self.heard, format!("{} {}", request.method, request.uri).as_bytes()).unwrap_or(0);
            let mut sent = [httparse::EMPTY_HEADER; 100];
            let mut parsed = httparse::Request::new(&mut sent);
            let Ok(httparse::Status::Complete(length)) = parsed.parse(&self.heard[start..]) else {
                self.heard.clear();
                return spell(&request.headers, &[]);
            };
            self.last = (self.heard[start..start + length].to_vec(), spell(&request.headers, parsed.headers));
            start + length
        };
        let length = request.headers.get(http::header::CONTENT_LENGTH).and_then(|length| length.to_str().ok());
        let through_body = length.and_then(|length| length.parse().ok()).unwrap_or(0u64).saturating_add(end as u64);
        let heard = through_body.min(self.heard.len() as u64);
        self.heard.drain(..heard as usize);
        self.skip = through_body - heard;
        self.last.1.clone()
    }
}

fn spell(headers: &HeaderMap, sent: &[httparse::Header]) -> Headers {
    Headers::new(headers.iter().map(|(name, value)| {
        let spelled = sent.iter().rfind(|header| header.name.eq_ignore_ascii_case(name.as_str()));
        (spelled.map_or(name.as_str(), |header| header.name), value.as_bytes())
    }))
}
