//! The manual's scenarios run, its links lead somewhere, and it names every field.

use std::fs;
use std::path::PathBuf;

use chainsim::Scenario;

use crate::support::{eth, get, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = docs.chain([repository().join("README.md")]).filter(|page| page.extension().is_some_and(|end| end == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

#[test]
fn its_scenarios_pass() {
    let mut played = 0;
    for (page, text) in pages() {
        let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        // The others are parts of a scenario, other programs' files, or need the Python package, whose tests run them.
        for block in blocks.filter(|block| block.lines().any(|line| line.starts_with("duration:")) && !block.contains(".py")) {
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
    let anchor = |heading: &str| heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ':', ',', '\''], "");
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || fs::read_to_string(&target).unwrap().lines().any(|line| line.starts_with('#') && anchor(line) == heading);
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
