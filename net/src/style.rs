//! How replies are spelled on the wire.

use bytes::Bytes;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// As real nodes do.
    #[default]
    Node,
    /// As the Python provider simulator does.
    Classic,
}

impl Style {
    pub(crate) fn json(self, value: &impl Serialize) -> Bytes {
        self.respell(serde_json::to_vec(value).expect("a reply is JSON").into())
    }

    /// Spells compact JSON in this style. Python puts a space after `,` and `:`, and escapes all but ASCII.
    pub(crate) fn respell(self, compact: Bytes) -> Bytes {
        if self == Self::Node {
            return compact;
        }
        // It works on the text, since parsing would round the 128-bit subscription ids of Solana's pushes.
        let mut spelled = String::with_capacity(compact.len() * 5 / 4);
        let (mut in_string, mut escaped) = (false, false);
        for c in String::from_utf8_lossy(&compact).chars() {
            match c {
                ',' | ':' if !in_string => spelled.extend([c, ' ']),
                ..='~' => spelled.push(c),
                _ => spelled.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            }
            in_string ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
        }
        spelled.into()
    }
}
