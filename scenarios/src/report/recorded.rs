//! The page of a trace.

use std::time::Duration;

use chainsim_chains::Setup;
use chainsim_engine::{Clock, Command, Millis, Model, Object, Options, parse};
use serde::de::IgnoredAny;
use tracing::subscriber::NoSubscriber;

use super::chart::Chart;
use super::html;
use super::lanes::Lanes;
use crate::file::Spec;
use crate::trace::Header;
use crate::{Error, Scenario};

/// Draws a trace in JSON Lines as one self-contained HTML page.
pub fn report_page(title: &str, trace: &str, setup: Setup) -> Result<String, Error> {
    // The stand-in would log what happened in the trace as if it happened now.
    let _quiet = tracing::subscriber::set_default(NoSubscriber::new());
    let header = Header::read(trace)?;
    let model = stand_in(&header, setup).map_err(|why| Error::new(format!("line 1: {why}")))?;
    let mut lanes = Lanes::new(model.topology());
    for (number, line) in (1..).zip(trace.split_inclusive('\n')).skip(1) {
        // A kill may have cut the last line short.
        if line.trim().is_empty() || (!line.ends_with('\n') && serde_json::from_str::<IgnoredAny>(line).is_err()) {
            continue;
        }
        let taken = lanes.add(line.trim()).and_then(|event| match &*event.event {
            "step" | "command" => repeat(&model, event.at_ms, line),
            _ => Ok(()),
        });
        taken.map_err(|why| Error::new(format!("line {number}: {why}")))?;
    }
    move_clock(&model, lanes.end);
    Ok(html::offline(&Chart { title, header: &header, model: &model, lanes, overflowed: Vec::new() }.pack()))
}

/// A model that is given the trace's commands alone, so that the engine's own rules tell what each of them did.
fn stand_in(header: &Header, setup: Setup) -> Result<Model, Error> {
    let (mut topology, chains) = Scenario::unchecked(Spec::read(&header.scenario)?, setup).topology()?;
    let ports = header.ports.iter().flatten();
    topology.endpoints.iter_mut().zip(ports).for_each(|(endpoint, port)| endpoint.port = *port);
    let model = Model::new(topology, chains, Options::new(header.seed, Clock::manual_from(header.epoch_ms)))?;
    model.keep_journal(usize::MAX);
    Ok(model)
}

fn repeat(model: &Model, at: Millis, line: &str) -> Result<(), Error> {
    let mut event: Object = serde_json::from_str(line).map_err(Error::new)?;
    // The other commands leave faults and heads as they are, and need the requests that came before them.
    event.retain(|verb, _| ["scenario", "lift", "advance", "reorg", "reset"].contains(&verb.as_str()));
    if !event.is_empty() {
        move_clock(model, at);
        model.apply(&parse::<Command>(&event.into())?)?;
    }
    Ok(())
}

fn move_clock(model: &Model, to: Millis) {
    drop(model.clock().set(Duration::from_millis(to).max(model.clock().now())));
}
