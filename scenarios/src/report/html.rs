//! The page itself: its files made one, under a policy that lets nothing else run or load.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

/// They make one module, so each sees the names of the others.
const SCRIPTS: &[&str] = &[
    include_str!("page/data.js"),
    include_str!("page/words.js"),
    include_str!("page/window.js"),
    include_str!("page/marks.js"),
    include_str!("page/heads.js"),
    include_str!("page/lanes.js"),
    include_str!("page/trees.js"),
    include_str!("page/panels.js"),
    include_str!("page/findings.js"),
    include_str!("page/main.js"),
];

/// A page that holds its chart.
pub(super) fn offline(chart: &str) -> String {
    page("'none'", chart)
}

/// A page that keeps asking its own origin for the chart.
pub(super) fn live() -> String {
    page("'self'", "")
}

fn page(may_fetch: &str, chart: &str) -> String {
    // A browser hashes the text with its line ends normalised.
    let [style, script] = [include_str!("page/style.css"), &SCRIPTS.join("\n")].map(|text| text.replace('\r', ""));
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; style-src {}; script-src {}; connect-src {may_fetch}; img-src data:; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'",
        hash(&style),
        hash(&script),
    );
    let parts = [("{{policy}}", policy.as_str()), ("{{style}}", &style), ("{{script}}", &script), ("{{chart}}", chart)];
    parts.iter().fold(include_str!("page/index.html").into(), |page: String, (slot, text)| page.replacen(slot, text, 1))
}
