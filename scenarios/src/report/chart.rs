//! Puts together all that a page draws. page/data.js is the reader of this.

use chainsim_engine::{Model, millis};
use serde_json::{Value, json};

use super::bands::bands;
use super::findings::findings;
use super::lanes::{Lanes, Mark};
use super::packing::{Sheets, pack};
use crate::file::Spec;

pub(super) struct Chart<'a> {
    pub title: &'a str,
    /// As a trace's header has it, with no credential.
    pub scenario: &'a Spec,
    /// It has had every command, and kept a journal.
    pub model: &'a Model,
    pub lanes: Lanes,
    /// The providers that have had more requests than their lanes hold.
    pub overflowed: Vec<usize>,
}

impl Chart<'_> {
    /// One packed part a line: the outline, the marks, and then the sheets.
    pub fn pack(mut self) -> String {
        self.lanes.sort();
        let Self { title, scenario, model, lanes, overflowed } = self;
        let (topology, journal) = (model.topology(), model.journal());
        let healthy: Vec<_> = (0..topology.chains.len()).map(|chain| model.healthy(chain).fields()).collect();
        let changes = journal.fields.into_iter().zip(&topology.providers);
        let bands: Vec<_> = changes.map(|(changes, info)| bands(changes, &healthy[info.chain])).collect();
        let providers = topology.providers.iter().enumerate().map(|(index, info)| {
            json!({
                "name": info.key,
                "pool": info.pool,
                "chain": info.chain,
                "count": lanes.providers[index].len(),
                "bands": bands[index],
                "overflowed": overflowed.contains(&index),
            })
        });
        let chains = topology.chains.iter().zip(&journal.heads).map(|((name, info), heads)| {
            let leader = topology.chain_name(info.track);
            let reorgs = (lanes.reorgs.iter())
                .filter(|(_, reorg)| topology.meant(reorg.chain.as_deref(), reorg.pool.as_deref()) == Ok(leader))
                .map(|(mark, reorg)| json!({ "at": mark.at, "line": mark.line, "depth": reorg.depth, "blocks": reorg.blocks }));
            json!({ "name": name, "heads": heads, "reorgs": reorgs.collect::<Value>() })
        });
        let counted = |(name, marks): (&String, &Vec<Mark>)| json!({ "name": name, "count": marks.len() });
        let outline = json!({
            "title": title,
            // As text, since JavaScript would round it.
            "seed": model.seed().to_string(),
            "scenario": serde_json::to_string(scenario).expect("a scenario is JSON"),
            "end": lanes.end.max(millis(model.clock().now())),
            "passed": lanes.passed,
            "events": lanes.sheets.lines,
            "sheetLines": Sheets::LINES,
            "providers": providers.collect::<Value>(),
            "clients": lanes.clients.iter().map(counted).collect::<Value>(),
            "others": lanes.others.iter().map(counted).collect::<Value>(),
            "chains": chains.collect::<Value>(),
            "findings": findings(&lanes, &bands, scenario, topology),
        });
        let mut parts = vec![pack(outline.to_string().as_bytes()), pack(&columns(&lanes))];
        parts.extend(lanes.sheets.finish());
        parts.join("\n")
    }
}

/// Each field of every mark, lane after lane. The widest come first, so that each column is aligned.
fn columns(lanes: &Lanes) -> Vec<u8> {
    let marks = || lanes.providers.values().chain(lanes.clients.values()).chain(lanes.others.values()).flatten();
    let mut bytes = Vec::new();
    bytes.extend(marks().flat_map(|mark| (mark.at as f64).to_le_bytes()));
    bytes.extend(marks().flat_map(|mark| mark.value.map_or(f64::NAN, |value| value as f64).to_le_bytes()));
    bytes.extend(marks().flat_map(|mark| mark.took.to_le_bytes()));
    bytes.extend(marks().flat_map(|mark| mark.line.to_le_bytes()));
    bytes.extend(marks().map(|mark| mark.outcome as u8));
    bytes
}
