//! Pages for a browser, which whoever starts the server may add to its control port.

use chainsim_engine::Model;

use super::{Answer, Asked};
use crate::Server;

pub struct Page {
    pub content_type: &'static str,
    pub body: String,
}

pub trait Pages: Send + Sync {
    /// Answers a GET that no other route took. It runs on a thread where it may take its time.
    fn get(&self, path: &str, model: &Model) -> Option<Page>;
}

pub(super) async fn route(server: Server, asked: Asked) -> Option<Answer> {
    let pages = server.options.pages.clone().filter(|_| asked.is_get)?;
    match tokio::task::spawn_blocking(move || pages.get(&asked.path, &server.model)).await {
        Ok(page) => page.map(|page| Answer(200, page.content_type, page.body.into())),
        Err(error) => Some(Answer::error(500, error)),
    }
}
