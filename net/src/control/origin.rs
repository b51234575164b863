//! Keeps web pages of other origins from driving the simulator or reading its history through a visitor's browser.

use std::net::IpAddr;

use http::HeaderMap;
use http::header::{HOST, ORIGIN};
use http::uri::Authority;

pub(super) fn check(headers: &HeaderMap, on_loopback: bool) -> Result<(), String> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = text(HOST.as_str());
    let foreign_origin = text(ORIGIN.as_str()).is_some_and(|origin| origin.split_once("://").map(|(_, at)| at) != host);
    // A browser sends no `Origin` with an image or a script. Following a link is harmless, as no GET changes anything.
    let foreign_site = matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"))
        && (text("sec-fetch-mode"), text("sec-fetch-dest")) != (Some("navigate"), Some("document"));
    if foreign_origin || foreign_site {
        return Err("the control API refuses requests that a web page of another origin sends".into());
    }
    match host.and_then(|host| host.parse::<Authority>().ok()) {
        Some(host) if on_loopback && is_public_name(host.host()) => Err(format!(
            "the control API is on loopback, and refuses the host name '{}', which a web page could point there; \
             use 127.0.0.1 or localhost",
            host.host()
        )),
        _ => Ok(()),
    }
}

fn is_public_name(host: &str) -> bool {
    let private_zone = |(_, zone): (&str, &str)| ["localhost", "internal", "local", "test"].contains(&zone);
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_err() && !host.rsplit_once('.').is_none_or(private_zone)
}
