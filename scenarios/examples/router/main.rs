//! Explores six variants of a small router, with one bug each, and then the right one.
//!
//! ```text
//! cargo run --release --example router
//! ```

mod app;
mod router;

use chainsim::{Error, Scenario, Search};

use self::router::Bug;

fn main() -> Result<(), Error> {
    let scenario = Scenario::parse(app::SCENARIO)?;
    for bug in Bug::ALL.map(Some).into_iter().chain([None]) {
        let search = Search { progress: true, ..Search::from(if bug.is_some() { 0..1000 } else { 0..10_000 }) };
        let findings = scenario.explore_with(search, async |world, own| app::play(world, own, bug).await)?;
        println!("== {}\n{findings}\n", bug.map_or("The right router".into(), |bug| format!("{bug:?}")));
        if findings.passed != bug.is_none() {
            return Err(Error::new("the right router must pass, and each variant must fail"));
        }
    }
    Ok(())
}
