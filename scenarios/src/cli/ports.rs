//! The flags and the variables that place a world on real ports.

use std::net::IpAddr;
use std::time::Duration;

use super::variable;
use crate::{Error, Numbering, Scenario, ServeOptions};

/// Where a world on real ports listens.
#[derive(clap::Args)]
pub(super) struct Ports {
    /// The address to listen on. Nothing asks for a password, so mind who can reach it
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// Moves every port by this many
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    port_offset: Option<i32>,
    /// Takes whichever ports are free
    #[arg(long, conflicts_with = "port_offset")]
    free_ports: bool,
}

impl Ports {
    /// The options that these flags and the environment give.
    pub fn options(&self, usual: Numbering) -> Result<ServeOptions, Error> {
        // Each connection takes a descriptor, and the soft limit is often only 1,024.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let defaults = ServeOptions::default();
        let ttl =
            variable("SIM_SCENARIO_TTL_SECONDS", "a number of seconds")?.map(Duration::try_from_secs_f64).transpose();
        Ok(ServeOptions {
            bind: self.bind,
            ports: if self.free_ports { Numbering::Free } else { self.port_offset.map_or(usual, Numbering::Offset) },
            history_max: variable("SIM_HISTORY_MAX", "a whole number of rows")?.unwrap_or(defaults.history_max),
            ttl: ttl.map_err(|error| Error::new(format!("SIM_SCENARIO_TTL_SECONDS: {error}")))?.unwrap_or(defaults.ttl),
            threads: None,
            ..defaults
        })
    }
}

/// Virtual time, or with `--real` real ports.
#[derive(clap::Args)]
#[command(mut_group("Ports", |ports| ports.requires("real")))]
pub(super) struct Driver {
    /// Plays on real ports and the wall clock, so that clients can call a router outside
    #[arg(long)]
    pub real: bool,
    #[command(flatten)]
    ports: Ports,
}

impl Driver {
    /// `None` in virtual time.
    pub fn options(&self, scenario: &Scenario) -> Result<Option<ServeOptions>, Error> {
        let usual = if scenario.has_outsiders() { Numbering::Offset(0) } else { Numbering::Free };
        self.real.then(|| self.ports.options(usual)).transpose()
    }

    /// The flags that place another run where this one is.
    pub fn flags(&self) -> String {
        let Ports { bind, port_offset, free_ports } = self.ports;
        let flags = [
            self.real.then(|| " --real".into()),
            (bind != ServeOptions::default().bind).then(|| format!(" --bind {bind}")),
            port_offset.map(|offset| format!(" --port-offset {offset}")),
            free_ports.then(|| " --free-ports".into()),
        ];
        flags.into_iter().flatten().collect()
    }
}
