//! Which build this is. It never guesses.

use serde::Serialize;

/// The reply of `GET /version`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Version {
    version: Option<String>,
    commit: Option<String>,
    git_describe: Option<String>,
    state: &'static str,
}

impl Default for Version {
    fn default() -> Self {
        Self { version: None, commit: None, git_describe: None, state: "unknown" }
    }
}

impl Version {
    /// From the `SIM_GIT_*` variables of this process if it has a commit, or else from those of its build.
    pub fn from_environment() -> Self {
        let now = ["SIM_GIT_COMMIT", "SIM_GIT_VERSION", "SIM_GIT_DESCRIBE"].map(|name| std::env::var(name).ok());
        let built = [option_env!("SIM_GIT_COMMIT"), option_env!("SIM_GIT_VERSION"), option_env!("SIM_GIT_DESCRIBE")];
        let stamp = if now[0].is_some() { now.each_ref().map(Option::as_deref) } else { built };
        let [commit, tag, describe] = stamp.map(|text| text.map(str::trim).filter(|text| !text.is_empty()));
        let is_commit = |text: &&str| (7..=40).contains(&text.len()) && text.bytes().all(|c| c.is_ascii_hexdigit());
        let Some(commit) = commit.filter(is_commit) else { return Self::default() };
        let tag = tag.filter(|tag| !tag.contains(char::is_whitespace) && !tag.ends_with("-dirty"));
        Self {
            version: tag.map(String::from),
            commit: Some(commit.to_lowercase()),
            git_describe: describe.map(String::from),
            state: if tag.is_some() { "release" } else { "untagged" },
        }
    }
}
