//! The page of a trace.

use std::time::Duration;

use chainsim_chains::Setup;
use chainsim_engine::{Clock, Command, Millis, Model, Object, Options, parse};
use tracing::subscriber::NoSubscriber;

use super::chart::Chart;
use super::html;
use super::lanes::Lanes;
use crate::file::Spec;
use crate::trace::{Header, each_line, read_event};
use crate::{Error, Scenario};

/// Draws a trace in JSON Lines as one self-contained HTML page.
pub fn report_page(title: &str, trace: &str, setup: Setup) -> Result<String, Error> {
    // The stand-in would log what happened in the trace as if it happened now.
    let _quiet = tracing::subscriber::set_default(NoSubscriber::new());
    let header = Header::read(trace)?;
    let (scenario, model) = stand_in(&header, setup).map_err(|why| Error::new(format!("line 1: {why}")))?;
    drop(header);
    let mut lanes = Lanes::new(model.topology());
    each_line(trace, |line| {
        let event = lanes.add(line)?;
        if matches!(&*event.event, "step" | "command") { repeat(&model, event.at_ms, line) } else { Ok(()) }
    })?;
    move_clock(&model, lanes.end);
    Ok(html::offline(&Chart { title, scenario: &scenario.spec, model: &model, lanes, overflowed: Vec::new() }.pack()))
}

/// A model that is given the trace's commands alone, so that the engine's own rules tell what each of them did.
fn stand_in(header: &Header, setup: Setup) -> Result<(Scenario, Model), Error> {
    let scenario = Scenario::unchecked(Spec::read(&header.scenario)?, setup);
    let (topology, chains) = header.topology(&scenario)?;
    let model = Model::new(topology, chains, Options::new(header.seed, Clock::manual_from(header.epoch_ms)))?;
    model.keep_journal(usize::MAX);
    Ok((scenario, model))
}

fn repeat(model: &Model, at: Millis, line: &str) -> Result<(), Error> {
    let mut event: Object = read_event(line)?;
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
