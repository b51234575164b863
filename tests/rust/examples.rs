//! Every example passes, and each short one tells the story that is kept in `snapshots/`.

use std::fs;
use std::path::PathBuf;

use chainsim::Scenario;

use crate::support::{example, repository};

/// A longer story is no reading matter, so its summary is kept in its place.
const MAX_LINES: usize = 100;

#[test]
fn examples_pass_and_match_their_snapshots() {
    let files = ["", "contracts", "faults", "surfaces", "field"]
        .iter()
        .flat_map(|folder| fs::read_dir(example(folder)))
        .flatten();
    let mut files: Vec<PathBuf> = files.map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml"));
    files.sort();
    assert!(!files.is_empty());
    for file in files {
        let scenario = Scenario::load(&file).unwrap();
        let (report, story) = scenario.simulate(async |world| (world.play().await.unwrap(), world.trace()));
        assert!(report.passed && !report.expectations.is_empty(), "{}\n{story}\n{report}", file.display());
        let summary = report.to_string().replace(&format!(", digest {}", report.digest), "");
        let name = file.strip_prefix(example("")).unwrap().with_extension("").to_str().unwrap().replace('/', "-");
        let snapshots = repository().join("snapshots");
        insta::with_settings!({ snapshot_path => snapshots, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, if story.lines().count() <= MAX_LINES { story } else { summary });
        });
    }
}
