//! The manual's scenarios and shell commands run, its links lead somewhere, and it names every field.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use chainsim::{Scenario, Value};

use crate::support::{command, eth, get, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages =
        docs.chain([repository().join("README.md")]).filter(|page| page.extension().is_some_and(|end| end == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

/// The blocks of code in one language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn its_scenarios_pass() {
    let mut played = 0;
    for (page, text) in pages() {
        // The others are parts of a scenario, other programs' files, or need the Python package, whose tests run them.
        for block in blocks(&text, "yaml")
            .into_iter()
            .filter(|block| block.lines().any(|line| line.starts_with("duration:")) && !block.contains(".py"))
        {
            let scenario = Scenario::parse(block).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            match scenario.run() {
                Ok(report) => assert!(report.passed, "{}: {report}", page.display()),
                Err(error) => assert!(error.to_string().contains("needs real ports"), "{}: {error}", page.display()),
            }
            played += 1;
        }
    }
    assert!(played > 3);
}

#[test]
fn its_links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ':', ',', '\''], "")
    };
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !target.exists() || !(heading.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn it_names_every_field_of_a_provider() {
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let providers = eth(1).simulate(async |world| get(&world, "/scenario").await["providers"].take());
    let fields = providers["eth:1"].as_object().unwrap().keys();
    assert_eq!(fields.filter(|field| !manual.contains(&format!("`{field}"))).collect::<Vec<_>>(), [""; 0]);
}

/// `chainsim serve` on free ports.
struct Served {
    child: Child,
    /// Each `localhost:PORT` of the built-in topology, and where that now is.
    moved: Vec<(String, String)>,
}

impl Served {
    fn start(folder: &Path, arguments: &[String]) -> Self {
        let mut serve = command();
        serve.current_dir(folder).arg("serve").args(arguments).args(["--free-ports", "--json"]);
        let mut served = Self { child: serve.stdout(Stdio::piped()).spawn().unwrap(), moved: Vec::new() };
        let ready = BufReader::new(served.child.stdout.take().unwrap()).lines().next().expect("it starts").unwrap();
        let urls: Value = serde_json::from_str(&ready).unwrap();
        served.moved = Scenario::builtin().simulate(async |usual| {
            let providers = urls["providers"].as_object().unwrap().iter();
            let providers = providers.filter_map(|(key, now)| Some((usual.url(key).ok()?, &now["url"])));
            let port = |url: String| format!("localhost:{}", url.parse::<http::Uri>().unwrap().port().unwrap());
            let all = providers.chain([(usual.control_url(), &urls["control_url"])]);
            all.map(|(usual, now)| (port(usual), now.as_str().unwrap().into())).collect()
        });
        served
    }

    fn aim(&self, word: &str) -> String {
        let aimed = self.moved.iter().find_map(|(usual, now)| Some(format!("{now}{}", word.strip_prefix(usual)?)));
        assert!(aimed.is_some() || !word.starts_with("localhost"), "no provider is at {word}");
        aimed.unwrap_or(word.into())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// A reader's shell, in a folder with the repository's examples. Its `curl` finds a server, whether it began one or not.
struct Shell {
    folder: tempfile::TempDir,
    served: Option<Served>,
}

impl Shell {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["scenarios", "deploy"] {
            std::os::unix::fs::symlink(repository().join(name), folder.path().join(name)).unwrap();
        }
        Self { folder, served: None }
    }

    /// What a command printed, or `None` if it needs another program, Python or more than loopback.
    fn run(&mut self, line: &str) -> Option<String> {
        let mut words = shlex::split(&line.replace("cargo run --release --", "chainsim"))?;
        words.pop_if(|last| last == "&");
        let has = |word: &str| words.iter().any(|given| given.starts_with(word));
        let mut program = match [words.first()?.as_str(), words.get(1)?] {
            _ if has("--real") || has("--bind") || words.iter().any(|word| word.ends_with(".py")) => return None,
            ["chainsim", "test" | "check"] => return None,
            ["chainsim", "serve"] => {
                self.served = Some(Served::start(self.folder.path(), &words[2..]));
                return Some(String::new());
            }
            ["chainsim", _] => command(),
            ["curl", _] if has("localhost:") => {
                let served = self.served.get_or_insert_with(|| Served::start(self.folder.path(), &[]));
                words = words.iter().map(|word| served.aim(word)).collect();
                words.extend(["--fail", "--show-error", "--noproxy", "*", "--max-time", "60"].map(String::from));
                Command::new("curl")
            }
            _ => return None,
        };
        let ran = program.args(&words[1..]).current_dir(self.folder.path()).output().expect("it is installed");
        let printed = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        let status = i32::from(words[1] == "explore" || line.contains("/failing/"));
        let complains = [r#""error":"#, r#""errors":"#, "warning"].iter().any(|word| printed.contains(word));
        assert!(ran.status.code() == Some(status) && !complains, "{line}\n{}\n{printed}", ran.status);
        Some(printed)
    }
}

/// A block runs up to its first command that a [`Shell`] cannot run. A `console` block also shows what is printed.
#[test]
fn its_shell_commands_run() {
    let mut ran = 0;
    for (page, text) in pages() {
        let (mut shell, text) = (Shell::new(), text.replace("\\\n", ""));
        for block in blocks(&text, "sh") {
            let commands = block.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            ran += commands.map_while(|line| shell.run(line)).count();
        }
        for (line, shown) in
            blocks(&text, "console").iter().filter_map(|block| block.strip_prefix("$ ")?.split_once('\n'))
        {
            let Some(printed) = shell.run(line) else { continue };
            assert!(shown.split("...\n").all(|part| printed.contains(part)), "{}: {line}\n{printed}", page.display());
            ran += 1;
        }
    }
    assert!(ran >= 20, "only {ran} commands ran");
}
