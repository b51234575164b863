//! A timeline step: when, and which command.

use std::num::NonZeroU64;

use chainsim_engine::faults::{Faults, Sight};
use chainsim_engine::topology::Topology;
use chainsim_engine::{Advance, Command, Millis, Model, Object, Refusal, Reorg, Reset, SetFaults, Span, unknown_name};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const KEYS: [&str; 8] = ["at", "every", "times", "for", "scenario", "advance", "reorg", "reset"];

/// One command, at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Step {
    pub at: Span,
    /// Repeats the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<Span>,
    /// How many times in all; by default until the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<NonZeroU64>,
    /// Lifts the fields that `scenario` set after this long.
    #[serde(default, rename = "for", skip_serializing_if = "Option::is_none")]
    pub lasting: Option<Span>,
    /// Fields by `pool:pid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<IndexMap<String, Block>>")]
    pub scenario: Option<Object>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advance: Option<Advance>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reorg: Option<Reorg>,
    /// Lifts every fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<Scope>,
    /// A chain's own command.
    #[serde(flatten)]
    pub own: Object,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scope {
    /// Only this pool's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
}

/// A provider's fields. Its chain may add quirks.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a block to the schema")]
struct Block {
    #[serde(flatten)]
    faults: Faults,
    #[serde(flatten)]
    sight: Sight,
}

impl Step {
    /// The step's one command, and the key that gives it.
    pub fn command(&self, topology: &Topology) -> Result<(&str, Command), Refusal> {
        let set = |providers| Command::Scenario(SetFaults { providers, ttl_ms: None });
        let lift_all = |Scope { pool }| Command::Reset(Reset { pool, faults: true, ..Reset::default() });
        let common = [
            self.scenario.clone().map(|providers| ("scenario", set(providers))),
            self.advance.clone().map(|advance| ("advance", Command::Advance(advance))),
            self.reorg.clone().map(|reorg| ("reorg", Command::Reorg(reorg))),
            self.reset.clone().map(|scope| ("reset", lift_all(scope))),
        ];
        let mut commands: Vec<_> = common.into_iter().flatten().collect();
        let verbs = || topology.chains.values().flat_map(|chain| chain.profile.commands).copied();
        for (verb, body) in &self.own {
            if !verbs().any(|known| known == verb) {
                let known: indexmap::IndexSet<_> = KEYS.into_iter().chain(verbs()).collect();
                return Err(Refusal::of(verb, format!("unknown field '{verb}': {}", unknown_name(verb, known))));
            }
            let body =
                body.as_object().cloned().ok_or_else(|| Refusal::of(verb, format!("{verb} must be an object")))?;
            commands.push((verb, Command::Chain { verb: verb.clone(), body }));
        }
        let refuse = |field, message| Err(Refusal::of(field, message));
        match (commands.pop(), commands.is_empty(), self.every) {
            (None, ..) => Err(Refusal::new("a step needs a command, such as scenario, advance, reorg or reset: {}")),
            (Some((verb, _)), false, _) => refuse(verb, "a step has one command; give this one a step of its own"),
            (_, _, Some(Span(0))) => refuse("every", "every must be above 0"),
            (_, _, None) if self.times.is_some() => refuse("times", "times needs every"),
            _ if self.lasting.is_some() && self.scenario.is_none() => refuse("for", "for applies only to scenario"),
            (_, _, Some(every)) if self.lasting.is_some_and(|lasting| lasting >= every) => {
                refuse("for", "for must be shorter than every")
            }
            (Some(command), ..) => Ok(command),
        }
    }

    /// The command that undoes a step with `for`, and when.
    pub fn lift(&self) -> Option<(Millis, Command)> {
        let fields =
            |block: &serde_json::Value| block.as_object().into_iter().flat_map(Object::keys).cloned().collect();
        let lifted = self.scenario.iter().flatten().map(|(key, block)| (key.clone(), fields(block)));
        Some((self.at.0 + self.lasting?.0, Command::Lift(lifted.collect())))
    }

    /// Puts a timeline on a model's schedule, counting from `start`.
    pub fn schedule_all(timeline: &[Self], model: &Model, start: Millis) -> Result<(), Refusal> {
        for (index, at, command) in Self::in_order(timeline, model.topology())? {
            let step = &timeline[index];
            let times = step.every.map_or(1, |_| step.times.map_or(u64::MAX, u64::from));
            model.schedule(start + at, command, step.every.unwrap_or_default().0, times);
        }
        Ok(())
    }

    /// Each command with its step and its first time. A fault that ends as another begins is lifted first.
    pub fn in_order(timeline: &[Self], topology: &Topology) -> Result<Vec<(usize, Millis, Command)>, Refusal> {
        let mut commands = Vec::new();
        for (index, step) in timeline.iter().enumerate() {
            let (_, command) = step.command(topology).map_err(|refusal| refusal.under(index).under("timeline"))?;
            commands.push((index, step.at.0, command));
            commands.extend(step.lift().map(|(at, lift)| (index, at, lift)));
        }
        commands.sort_by_key(|(index, at, _)| (*at, *at == timeline[*index].at.0));
        Ok(commands)
    }
}
