//! What exploring found: as text, as scenario files and as JUnit.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Group, Menu, Shard, Symptom};
use crate::file::{flow, yaml};
use crate::{Error, Scenario};

/// How many of a failure's seeds its text lists.
const SEEDS_SHOWN: usize = 5;

/// It prints as a summary, and serializes as `chainsim explore --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Findings {
    /// Whether there are no failures.
    pub passed: bool,
    /// How many seeds were played.
    pub explored: u64,
    pub shard: Shard,
    /// Each distinct failure, by its lowest seed.
    pub failures: Vec<Finding>,
    /// What failed once, and passed when it was played again.
    pub unconfirmed: Vec<Finding>,
}

/// One failure, and a smallest scenario that shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The client, the kind and the families of fault. It is the same in every shard that meets this failure.
    pub name: String,
    /// A verdict's kind, or `panic`, `error` or `refused_step`.
    pub kind: &'static str,
    pub message: String,
    /// Every seed that met it. The scenario comes from the first.
    pub seeds: Vec<u64>,
    /// The timeline steps that it takes, each as a line of YAML.
    pub steps: Vec<String>,
    /// The text of the scenario file.
    pub scenario: String,
    #[serde(skip)]
    pub(super) confirmed: bool,
    /// Tells it from other failures of the same name.
    #[serde(skip)]
    pub(super) identity: String,
}

impl Finding {
    pub(super) fn new(base: &Scenario, menu: &Menu, symptom: &Symptom, group: Group, confirmed: bool) -> Self {
        let Group { families, seeds, plan, message } = group;
        let mut spec = (*menu.scenario(base, &plan).spec).clone();
        spec.expect = Vec::from_iter(symptom.expectation.and_then(|index| spec.expect.get(index).cloned()));
        let client = spec.expect.first().map(|wanted| wanted.client.as_str()).filter(|client| !client.is_empty());
        let cause = if families.is_empty() { BTreeSet::from(["no_faults"]) } else { families };
        let name = client.into_iter().chain([symptom.kind]).chain(cause).collect::<Vec<_>>().join("-");
        let steps = menu.steps(&plan).iter().map(|step| flow(&json!(step))).collect();
        let comment: String = message.replace(|letter: char| letter.is_control() || letter.is_whitespace(), " ");
        let scenario = format!("# {comment}\n{}", yaml(&spec));
        let (identity, seeds) = (format!("{name} {symptom:?}"), seeds.into_iter().collect());
        Self { name, kind: symptom.kind, message, seeds, steps, scenario, confirmed, identity }
    }

    fn details(&self) -> String {
        let mut seeds: Vec<String> = self.seeds.iter().take(SEEDS_SHOWN).map(u64::to_string).collect();
        seeds.extend(
            self.seeds.get(SEEDS_SHOWN..).filter(|more| !more.is_empty()).map(|more| format!("{} more", more.len())),
        );
        let steps: String = self.steps.iter().map(|step| format!("\n  - {step}")).collect();
        format!("  {}{steps}\n  seeds: {}", self.message, seeds.join(", "))
    }
}

impl Findings {
    pub(super) fn new(explored: u64, shard: Shard, mut all: Vec<Finding>) -> Self {
        all.sort_by(|a, b| (a.seeds[0], &a.name, &a.scenario).cmp(&(b.seeds[0], &b.name, &b.scenario)));
        let (failures, unconfirmed): (Vec<_>, _) = all.into_iter().partition(|finding| finding.confirmed);
        Self { passed: failures.is_empty(), explored, shard, failures, unconfirmed }
    }

    /// Writes each failure's scenario into a folder, and JUnit beside them. Gives the scenarios' paths, in order.
    ///
    /// Each name has its seed or its shard in it, so all shards can share one folder.
    pub fn write(&self, folder: impl AsRef<Path>, suite: &str) -> Result<Vec<PathBuf>, Error> {
        let folder = folder.as_ref();
        std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let write = |name: String, text: &str| {
            let path = folder.join(name);
            std::fs::write(&path, text).map_err(Error::file(&path)).map(|()| path.clone())
        };
        let Shard { index, count } = self.shard;
        write(
            if count == 1 { "junit.xml".into() } else { format!("junit-{index}-of-{count}.xml") },
            &self.junit(suite)?,
        )?;
        let mut taken = IndexMap::<String, usize>::new();
        let scenario = |finding: &Finding| {
            // A client's name is the user's text, and must not lead out of the folder.
            let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
            let name =
                format!("seed-{}-{}", finding.seeds[0], finding.name.chars().map(plain).take(200).collect::<String>());
            let nth = *taken.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            write(if nth == 1 { format!("{name}.yaml") } else { format!("{name}-{nth}.yaml") }, &finding.scenario)
        };
        self.failures.iter().map(scenario).collect()
    }

    /// A test for each failure, and one for the seeds that passed. It holds no more of the scenario than the steps.
    pub fn junit(&self, suite: &str) -> Result<String, Error> {
        let mut tests = TestSuite::new(format!("{suite} {}", self.shard));
        let mut add = |name: String, status| {
            let mut test = TestCase::new(name, status);
            test.set_classname(suite);
            tests.add_test_case(test);
        };
        for finding in self.failures.iter().chain(&self.unconfirmed) {
            let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);
            let mut status = if finding.confirmed { failure() } else { TestCaseStatus::skipped() };
            status.set_type(finding.kind).set_message(&finding.message).set_description(finding.details());
            add(finding.name.clone(), status);
        }
        add(
            format!("shard {}: {} seeds passed", self.shard, self.explored.saturating_sub(self.failed())),
            TestCaseStatus::success(),
        );
        quick_junit::Report::new("chainsim explore").add_test_suite(tests).to_string().map_err(Error::new)
    }

    /// How many seeds met a failure.
    fn failed(&self) -> u64 {
        self.failures.iter().flat_map(|finding| &finding.seeds).collect::<BTreeSet<_>>().len() as u64
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for finding in self.failures.iter().chain(&self.unconfirmed) {
            let verdict = if finding.confirmed { "FAIL" } else { "failed once, and then passed:" };
            writeln!(f, "{verdict} {}\n{}\n", finding.name, finding.details())?;
        }
        match (self.failures.len(), self.explored) {
            (0, explored) => write!(f, "passed: {explored} seeds"),
            (_, 0) => write!(f, "FAILED before any fault was drawn"),
            (1, explored) => write!(f, "FAILED: {} of {explored} seeds, all in one way", self.failed()),
            (ways, explored) => write!(f, "FAILED: {} of {explored} seeds, in {ways} ways", self.failed()),
        }
    }
}
