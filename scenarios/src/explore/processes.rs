//! Python runs one blueprint at a time, so the command gives each core a process, and each process a shard.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};

use chainsim_engine::{Span, millis};
use serde::{Deserialize, Serialize};

use super::{Finding, Findings, Search, Shard};
use crate::Error;

/// What one process found. Each finding comes with its identity, and whether it was confirmed.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Part {
    explored: u64,
    found: Vec<(String, bool, Finding)>,
}

impl From<Findings> for Part {
    fn from(findings: Findings) -> Self {
        let all = findings.failures.into_iter().chain(findings.unconfirmed);
        let found = all.map(|finding| (finding.identity.clone(), finding.confirmed, finding)).collect();
        Self { explored: findings.explored, found }
    }
}

impl Search {
    /// Finds what threads would. `explore` gives the command that prints a [`Part`], less the search's flags.
    pub(crate) fn in_processes(&self, explore: impl Fn() -> Command) -> Result<Findings, Error> {
        let Shard { index, count } = self.shard;
        let processes = (self.threads() as u64).min(self.seeds.end - self.seeds.start).min(u64::MAX / count);
        let start = |nth: u64| {
            let mut command = explore();
            command.arg(format!("--seeds={}..{}", self.seeds.start, self.seeds.end));
            command.arg(format!("--shard={}", Shard { index: index % count + nth * count, count: count * processes }));
            command.args(self.time.map(|time| format!("--time={}", Span(millis(time)))));
            // The first one's progress bar stands for all.
            command.stderr(if nth == 0 { Stdio::inherit() } else { Stdio::piped() }).stdout(Stdio::piped()).spawn()
        };
        let children: Vec<_> = (0..processes).map(start).collect();
        let parts: Vec<_> = children.into_iter().map(finish).collect();

        let (mut explored, mut merged) = (0, BTreeMap::<_, Finding>::new());
        for part in parts {
            let part = part?;
            explored += part.explored;
            for (identity, confirmed, mut finding) in part.found {
                finding.confirmed = confirmed;
                if let Some(mut other) = merged.remove(&identity) {
                    if other.seeds < finding.seeds {
                        std::mem::swap(&mut other, &mut finding);
                    }
                    finding.seeds.extend(other.seeds);
                    finding.seeds.sort_unstable();
                }
                merged.insert(identity, finding);
            }
        }
        Ok(Findings::new(explored, self.shard, merged.into_values().collect()))
    }
}

fn finish(child: std::io::Result<Child>) -> Result<Part, Error> {
    let failed = |why: String| Error::new(format!("a process that explores has failed: {why}"));
    let output = child.and_then(Child::wait_with_output).map_err(|error| failed(error.to_string()))?;
    // A finding's kind is static text.
    serde_json::from_slice(output.stdout.leak())
        .map_err(|_| failed(format!("{} {}", output.status, String::from_utf8_lossy(&output.stderr).trim())))
}
