//! A run as a picture in a browser: from a trace, or live from a world on real ports.
//!
//! ```text
//! recorded or live -> events -> lanes: marks in columns --+
//!                  -> the model's journal: bands, heads --+-> chart -> html, whose script is in page/
//! ```

mod bands;
mod chart;
mod findings;
mod html;
mod lanes;
mod live;
mod packing;
mod recorded;

pub(crate) use live::Live;
pub use recorded::report_page;
