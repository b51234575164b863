//! CPU time, which a busy machine disturbs less than the wall's.

use cpu_time::ProcessTime;

use crate::Outcome;

pub fn timed(run: impl FnOnce() -> Outcome) -> Outcome<f64> {
    let start = ProcessTime::now();
    run().map(|()| start.elapsed().as_secs_f64())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
