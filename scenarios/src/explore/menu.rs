//! The faults that one scenario can meet: `faults.yaml`, less what its `explore` block or its providers rule out.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use chainsim_engine::topology::Topology;
use chainsim_engine::{Clock, Command, Millis, Model, Object, Refusal, Span, parse, unknown_name};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::ExploreSpec;
use crate::Scenario;
use crate::file::{Source, Spec, Step};

const MAX_FAULTS: usize = 1000;
/// The family whose kinds happen to a chain, and not to a provider.
const CHAIN: &str = "chain";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kind {
    #[serde(default)]
    lies: bool,
    forms: Vec<Object>,
}

/// Kinds by name, by family.
static FAMILIES: LazyLock<IndexMap<String, IndexMap<String, Kind>>> = LazyLock::new(|| {
    let source = Source::read("faults.yaml", include_str!("faults.yaml")).expect("it is YAML");
    parse(&source.value()).expect("it lists kinds")
});

/// One kind of fault, on one provider or chain.
pub(super) struct Choice {
    pub family: &'static str,
    pub lies: bool,
    /// `None` for a chain.
    pub provider: Option<usize>,
    /// Steps that lack only their times, mildest first. Never empty.
    pub forms: Vec<Step>,
}

pub(super) struct PoolRules {
    pub providers: Range<usize>,
    pub healthy: usize,
    pub liars: usize,
}

pub(super) struct Menu {
    pub choices: Vec<Choice>,
    /// The choices of each kind that has any.
    pub kinds: Vec<Range<usize>>,
    pub pools: Vec<PoolRules>,
    pub max_faults: usize,
    /// Every fault begins and ends within this.
    pub window: Range<Millis>,
    pub duration: Span,
}

impl Menu {
    pub fn new(scenario: &Scenario) -> Result<Self, Refusal> {
        let (spec, model) = (&*scenario.spec, scenario.model(Clock::manual())?);
        let (wanted, topology) = (spec.explore.clone().unwrap_or_default(), model.topology());
        let duration =
            spec.duration.ok_or_else(|| Refusal::new("exploring needs a duration, such as `duration: 1m`"))?;
        let max_faults = wanted.max_faults.map_or(8, usize::from);
        if max_faults > MAX_FAULTS {
            return Err(Refusal::of("max_faults", format!("max_faults is at most {MAX_FAULTS}")));
        }
        check_names(&wanted)?;
        let pools = pools(spec, &wanted, topology)?;
        let chains = pools.iter().map(|pool| topology.chains[topology.providers[pool.providers.start].chain].track);
        let chains: BTreeSet<usize> = chains.collect();
        let (mut choices, mut kinds) = (Vec::new(), Vec::new());
        let all =
            FAMILIES.iter().flat_map(|(family, kinds)| kinds.iter().map(move |(name, kind)| (family, name, kind)));
        for (family, name, kind) in all {
            let named = |names: &[String]| names.contains(family) || names.contains(name);
            if named(&wanted.without) || !(wanted.faults.is_empty() || named(&wanted.faults)) {
                continue;
            }
            let mut found: Vec<(Option<usize>, Vec<Step>)> = Vec::new();
            if family == CHAIN {
                found.extend(chains.iter().map(|&chain| (None, on_chain(&model, chain, name, kind))));
            } else {
                let open =
                    pools.iter().filter(|pool| pool.healthy < pool.providers.len() && (pool.liars > 0 || !kind.lies));
                let providers = open.flat_map(|pool| pool.providers.clone());
                found.extend(
                    providers.map(|provider| (Some(provider), on_provider(&model, spec, provider, name, kind))),
                );
            }
            let (first, found) = (choices.len(), found.into_iter().filter(|(_, forms)| !forms.is_empty()));
            choices.extend(found.map(|(provider, forms)| Choice { family, lies: kind.lies, provider, forms }));
            kinds.extend((first < choices.len()).then_some(first..choices.len()));
        }
        if choices.is_empty() {
            return Err(Refusal::of("faults", "none of these faults can happen here: see faults, healthy and liars"));
        }
        Ok(Self { choices, kinds, pools, max_faults, window: window(spec, &wanted, duration)?, duration })
    }
}

fn check_names(wanted: &ExploreSpec) -> Result<(), Refusal> {
    let known = || FAMILIES.keys().chain(FAMILIES.values().flat_map(IndexMap::keys));
    for (field, names) in [("faults", &wanted.faults), ("without", &wanted.without)] {
        if let Some(name) = names.iter().find(|name| !known().any(|known| known == *name)) {
            return Err(Refusal::of(field, format!("no fault '{name}': {}", unknown_name(name, known()))));
        }
    }
    Ok(())
}

fn pools(spec: &Spec, wanted: &ExploreSpec, topology: &Topology) -> Result<Vec<PoolRules>, Refusal> {
    wanted.pools.iter().try_for_each(|pool| topology.pool(pool).map(drop)).map_err(|why| why.under("pools"))?;
    let is_used = |name: &String| {
        spec.clients.is_empty()
            || spec.clients.values().any(|client| client.pool.as_ref().is_none_or(|pool| pool == name))
    };
    let chosen = |name| if wanted.pools.is_empty() { is_used(name) } else { wanted.pools.contains(name) };
    let rules = |providers: &Range<usize>| PoolRules {
        providers: providers.clone(),
        healthy: wanted.healthy.unwrap_or(1).min(providers.len()),
        liars: wanted.liars.unwrap_or(providers.len().saturating_sub(1) / 2),
    };
    let pools = topology.pools.iter().filter(|(name, pool)| chosen(name) && !pool.providers.is_empty());
    let pools: Vec<_> = pools.map(|(_, pool)| rules(&pool.providers)).collect();
    if wanted.healthy.is_none() && pools.iter().all(|pool| pool.providers.len() == 1) {
        let message =
            "one provider of each pool is spared, and there is no other: add more, or `explore: { healthy: 0 }`";
        return Err(Refusal::new(message));
    }
    Ok(pools)
}

/// By default faults end in time for each client to be seen recovering, and for a subscriber to hear of the last block.
fn window(spec: &Spec, wanted: &ExploreSpec, duration: Span) -> Result<Range<Millis>, Refusal> {
    let calm = spec.expect.iter().filter_map(|expectation| {
        let client = spec.clients.get(&expectation.client)?;
        let block_time = spec.layout().chains.values().filter_map(|chain| chain.block_time).max().unwrap_or_default();
        let beat = if client.subscribe.is_null() { client.every } else { client.every.max(block_time) };
        Some(expectation.recovers_within?.0 + (2 * beat.0).max(duration.0 / 10))
    });
    let until = wanted.until.map_or(duration.0.saturating_sub(calm.max().unwrap_or(0)), |until| until.0);
    match wanted.from.unwrap_or_default().0..until {
        _ if until > duration.0 => Err(Refusal::of("until", format!("until is after the end at {duration}"))),
        window if window.is_empty() => {
            Err(Refusal::of("from", format!("there is no time for faults, which must end by {}", Span(until))))
        }
        window => Ok(window),
    }
}

/// The step, if the scratch model takes it without a word.
fn accepted(model: &Model, step: &Value) -> Option<Step> {
    let step: Step = parse(step).ok()?;
    let applied = model.apply(&step.command(model.topology()).ok()?.1).ok()?;
    let lift: Option<Command> = Step { lasting: Some(Span(1)), ..step.clone() }.lift().map(|(_, lift)| lift);
    model.apply(&lift?).ok()?;
    applied.warnings.is_empty().then_some(step)
}

fn on_chain(model: &Model, chain: usize, verb: &str, kind: &Kind) -> Vec<Step> {
    let step = |form: &Object| {
        let mut body = Object::from_iter([("chain".into(), model.topology().chain_name(chain).into())]);
        body.extend(form.clone());
        accepted(model, &json!({ "at": "0s", verb: body }))
    };
    kind.forms.iter().filter_map(step).collect()
}

fn on_provider(model: &Model, spec: &Spec, provider: usize, name: &str, kind: &Kind) -> Vec<Step> {
    let (topology, mut forms) = (model.topology(), kind.forms.clone());
    let info = &topology.providers[provider];
    if name == "wrong_chain" {
        let others = topology.chains.iter().filter(|(_, other)| other.track != topology.chains[info.chain].track);
        forms.extend(others.map(|(other, _)| Object::from_iter([("follow_chain".into(), other.as_str().into())])));
    }
    let step = |form: &Object| accepted(model, &json!({ "at": "0s", "scenario": { &info.key: form } }));
    // A drawn fault must neither lift nor clash with what the scenario's own timeline sets.
    let own = || spec.timeline.iter().filter_map(|step| step.scenario.as_ref()?.get(&info.key)?.as_object());
    let fits = |form: &&Object| {
        own().all(|own| {
            let both: Object = own.clone().into_iter().chain((*form).clone()).collect();
            both.len() == own.len() + form.len() && step(&both).is_some()
        })
    };
    forms.iter().filter(fits).filter_map(step).collect()
}
