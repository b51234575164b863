//! Which heights a node can serve.

use super::Node;

/// Why a node cannot serve a height.
pub enum Absent {
    NotPositive(i64),
    Above {
        asked: u64,
        newest: u64,
    },
    Pruned {
        asked: u64,
        lowest: u64,
    },
    /// Its block store has a gap there.
    Missing,
}

impl std::fmt::Display for Absent {
    /// In CometBFT's words.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotPositive(asked) => write!(f, "height must be greater than 0, but got {asked}"),
            Self::Above { asked, newest } => {
                write!(f, "height {asked} must be less than or equal to the current blockchain height {newest}")
            }
            Self::Pruned { asked, lowest } => write!(f, "height {asked} is not available, lowest height is {lowest}"),
            Self::Missing => write!(f, "nil Block"),
        }
    }
}

impl Node<'_> {
    pub(super) fn lowest(&self) -> u64 {
        self.view.earliest().min(self.view.tip.height).max(1)
    }

    /// The height asked for, if the node has that block; or else its tip, which it always announces.
    pub(super) fn stored(&self, asked: Option<i64>) -> Result<u64, Absent> {
        let (view, tip) = (self.view, self.view.tip.height);
        let asked = match asked {
            None if tip > 0 => return Ok(tip),
            Some(asked) if asked > 0 => asked as u64,
            _ => return Err(Absent::NotPositive(asked.unwrap_or(0))),
        };
        if asked > tip || !view.has_stored(asked) {
            Err(Absent::Above { asked, newest: tip.saturating_sub(view.settings.sight.store_lag_blocks) })
        } else if view.has_block(asked) {
            Ok(asked)
        } else if asked < view.earliest() {
            Err(Absent::Pruned { asked, lowest: view.earliest() })
        } else {
            Err(Absent::Missing)
        }
    }
}
