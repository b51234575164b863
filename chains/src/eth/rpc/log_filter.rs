//! Which logs a query, a filter or a subscription asks for.

use alloy_primitives::{Address, B256};
use serde::Deserialize;
use serde_json::Value;

use super::place::Tag;
use crate::eth::hex::{FromHex, Hex};

/// geth's own limits.
const MAX_TOPICS: usize = 4;
const MAX_CHOICES: usize = 1000;

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Written")]
pub struct LogFilter {
    pub from: Option<Tag>,
    pub to: Option<Tag>,
    pub block_hash: Option<B256>,
    /// Here and in each topic, no choice at all matches anything. Choices are sorted.
    addresses: Vec<Address>,
    topics: Vec<Vec<B256>>,
}

impl LogFilter {
    pub fn matches(&self, address: Address, topics: &[B256]) -> bool {
        fn allows<T: Ord>(choices: &[T], value: &T) -> bool {
            choices.is_empty() || choices.binary_search(value).is_ok()
        }
        allows(&self.addresses, &address)
            && self.topics.len() <= topics.len()
            && self.topics.iter().zip(topics).all(|(choices, topic)| allows(choices, topic))
    }

    /// Whether a new block is within the bounds that are numbers.
    pub fn spans(&self, height: u64) -> bool {
        !matches!(self.from, Some(Tag::Number(from)) if height < from)
            && !matches!(self.to, Some(Tag::Number(to)) if height > to)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a filter object")]
struct Written {
    from_block: Option<Hex<Tag>>,
    to_block: Option<Hex<Tag>>,
    block_hash: Option<Hex<B256>>,
    #[serde(default)]
    address: Value,
    topics: Option<Vec<Value>>,
}

impl TryFrom<Written> for LogFilter {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (from, to) = (written.from_block.map(|tag| tag.0), written.to_block.map(|tag| tag.0));
        let (block_hash, topics) = (written.block_hash.map(|hash| hash.0), written.topics.unwrap_or_default());
        if block_hash.is_some() && from.or(to).is_some() {
            return Err("cannot specify both BlockHash and FromBlock/ToBlock, choose one or the other".into());
        } else if topics.len() > MAX_TOPICS {
            return Err("exceed max topics".into());
        }
        let addresses = choices(&written.address).map_err(|why| format!("invalid address: {why}"))?;
        let topics =
            topics.iter().map(choices).collect::<Result<_, _>>().map_err(|why| format!("invalid topic: {why}"))?;
        Ok(Self { from, to, block_hash, addresses, topics })
    }
}

/// One value or a list of them. A null stands for any.
fn choices<T: FromHex + Ord>(written: &Value) -> Result<Vec<T>, String> {
    let listed = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    if listed.len() > MAX_CHOICES {
        return Err(format!("more than {MAX_CHOICES} choices"));
    } else if listed.contains(&Value::Null) {
        return Ok(Vec::new());
    }
    let read = |choice: &Value| T::from_hex(choice.as_str().ok_or("not a string")?);
    let mut choices = listed.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    choices.sort_unstable();
    Ok(choices)
}
