//! Applies commands: each whole or not at all.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Model, State};
use crate::faults::{Setting, Settings, Written};
use crate::schedule::Event;
use crate::topology::family_and_head;
use crate::{Applied, Command, Object, Refusal, Reset, SetFaults};

impl Model {
    /// Changes the world now, or refuses and changes nothing.
    pub fn apply(&self, command: &Command) -> Result<Applied, Refusal> {
        self.lock().apply(command, "command")
    }
}

impl State {
    /// `event` tells the trace whether the command came from outside or from the timeline.
    pub(super) fn apply(&mut self, command: &Command, event: &'static str) -> Result<Applied, Refusal> {
        let _span = tracing::info_span!("command", at_ms = self.now).entered();
        self.note_heads();
        let applied = match command {
            Command::Scenario(set) => self.set_faults(set)?,
            Command::Lift(fields) => self.lift(fields)?,
            Command::Advance(advance) => self.advance(advance)?.into(),
            Command::Reorg(reorg) => self.reorg(reorg)?.into(),
            Command::Reset(reset) => self.reset(reset)?.into(),
            Command::Emit { subscription_id, event } => self.emit(subscription_id, event)?.into(),
            Command::Chain { verb, body } => self.command_chain(verb, body)?.into(),
        };
        tracing::debug!(command = %json!(command), "applied");
        self.record(event, command);
        self.note_heads();
        self.refresh_all();
        Ok(applied)
    }

    fn refresh_all(&mut self) {
        (0..self.chains.len()).for_each(|chain| self.refresh(chain));
    }

    fn read(
        &self,
        provider: usize,
        written: Written,
        block: &Object,
        warnings: &mut Vec<String>,
    ) -> Result<Arc<Settings>, Refusal> {
        let chain = self.topology.providers[provider].chain;
        if written.is_empty() {
            return Ok(self.chains[chain].healthy.clone());
        }
        let (topology, track, chain) = (&*self.topology, self.track(chain), self.chains[chain].chain.as_ref());
        Settings::read(written, block, Setting { topology, provider, chain, track }, warnings).map(Arc::new)
    }

    /// A provider's settings with `block` laid over them.
    pub(super) fn overlay(
        &self,
        provider: usize,
        mut written: Written,
        block: &Object,
        warnings: &mut Vec<String>,
    ) -> Result<Arc<Settings>, Refusal> {
        let tip = self.track(self.topology.providers[provider].chain).tip_at(self.now);
        written.extend(block.iter().map(|(field, value)| (field.clone(), (value.clone(), tip.clone()))));
        self.read(provider, written, block, warnings)
    }

    fn store<'a>(&mut self, provider: usize, settings: Arc<Settings>, touched: impl IntoIterator<Item = &'a String>) {
        if !Arc::ptr_eq(&settings, &self.providers[provider].settings) {
            self.providers[provider].changed_at = self.now;
        }
        self.providers[provider].set(settings, touched);
        self.signal_ports(provider);
        self.note_fields(provider);
    }

    fn expire_after(&mut self, provider: usize, ttl_ms: Option<u64>) {
        let at = ttl_ms.filter(|&ttl| ttl > 0).map(|ttl| self.now.saturating_add(ttl));
        self.schedule.replace(&mut self.providers[provider].expiry, at, Event::Expiry { provider });
        self.rescheduled.notify_one();
    }

    fn set_faults(&mut self, set: &SetFaults) -> Result<Applied, Refusal> {
        let (mut checked, mut warnings) = (Vec::new(), Vec::new());
        for (key, block) in &set.providers {
            let provider = self.topology.provider(key).map_err(|refusal| refusal.under(key))?;
            let mut block =
                block.as_object().cloned().ok_or_else(|| Refusal::new("a block must be an object").about(key))?;
            // What `GET /scenario` gives can be posted back.
            if block.get("name").is_some_and(|name| *name == self.topology.providers[provider].name) {
                block.shift_remove("name");
            }
            let (stored, mut own_warnings) = (self.providers[provider].settings.written.clone(), Vec::new());
            let settings = self.overlay(provider, stored, &block, &mut own_warnings).map_err(|why| why.about(key))?;
            warnings.extend(own_warnings.iter().map(|warning| format!("{key}: {warning}")));
            checked.push((key, provider, settings, block));
        }
        let mut applied = Object::new();
        for (key, provider, settings, mut block) in checked {
            self.store(provider, settings, block.keys());
            self.expire_after(provider, set.ttl_ms);
            block.shift_remove("responses");
            applied.insert(key.clone(), block.into());
        }
        Ok(Applied { warnings, ..json!({ "applied": applied }).into() })
    }

    fn without(&self, provider: usize, fields: &[String]) -> Result<Arc<Settings>, Refusal> {
        let mut written = self.providers[provider].settings.written.clone();
        written.retain(|field, _| !fields.contains(field));
        self.read(provider, written, &Object::new(), &mut Vec::new())
    }

    fn lift(&mut self, lifted: &IndexMap<String, Vec<String>>) -> Result<Applied, Refusal> {
        let mut checked = Vec::new();
        for (key, fields) in lifted {
            let provider = self.topology.provider(key).map_err(|refusal| refusal.under(key))?;
            checked.push((provider, self.without(provider, fields).map_err(|refusal| refusal.about(key))?, fields));
        }
        checked.into_iter().for_each(|(provider, settings, fields)| self.store(provider, settings, fields));
        Ok(Applied::default())
    }

    pub(super) fn expire(&mut self, provider: usize) {
        let settings = self.providers[provider].settings.clone();
        let faults = settings.written.keys().filter(|field| !settings.quirks.fields.contains_key(*field));
        let faults: Vec<String> = faults.cloned().collect();
        let quirks_alone = self.without(provider, &faults).expect("quirks were read once, and depend on no fault");
        self.store(provider, quirks_alone, &faults);
        let key = self.topology.providers[provider].key.clone();
        tracing::info!(at_ms = self.now, provider = key, "its faults have expired");
        self.record("expiry", &json!({ "provider": key }));
        self.refresh_all();
    }

    fn reset(&mut self, reset: &Reset) -> Result<Value, Refusal> {
        let topology = self.topology.clone();
        let (providers, chains) = match &reset.pool {
            None => (0..topology.providers.len(), 0..topology.chains.len()),
            Some(pool) => {
                let pool = topology.pool(pool).map_err(|refusal| refusal.under("pool"))?;
                (pool.providers.clone(), pool.chain..pool.chain + 1)
            }
        };
        for provider in providers.clone() {
            if reset.faults {
                let old = self.providers[provider].settings.clone();
                self.store(
                    provider,
                    self.chains[topology.providers[provider].chain].healthy.clone(),
                    old.written.keys(),
                );
                self.expire_after(provider, None);
            }
            if reset.history {
                self.providers[provider].log.clear(self.rows);
            }
        }
        let mut families = BTreeSet::new();
        for chain in chains.filter(|_| reset.chains) {
            families.insert(family_and_head(topology.chain_name(chain)).0);
            if topology.chains[chain].track == chain {
                self.rewind(chain);
            }
        }
        let keys: BTreeSet<_> = topology.providers[providers].iter().map(|provider| &provider.key).collect();
        Ok(json!({ "pool": reset.pool, "providers": keys, "chains": families }))
    }
}
