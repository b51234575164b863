//! Under any run of waits, advances and reorgs, a chain's skeleton keeps its promises.

use std::collections::BTreeMap;
use std::time::Duration;

use chainsim_engine::chain::{Answer, Chain, Payload, Profile, Tip, View};
use chainsim_engine::topology::{ChainSpec, Interface, Topology};
use chainsim_engine::{Advance, Call, Clock, Command, Model, Options, Reorg, Span};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Bare;

impl Chain for Bare {
    fn profile(&self) -> Profile {
        let interfaces = &[Interface::JsonRpc];
        Profile { interfaces, websocket: None, start: 20, block_time_ms: 12_000, max_reorg_depth: 10, commands: &[] }
    }

    fn answer(&mut self, _: &View, _: &Call) -> Answer {
        Ok(Payload::NULL)
    }
}

fn model() -> Model {
    let spec = ChainSpec { block_time: Some(Span(3000)), ..ChainSpec::default() };
    let chains: Vec<Box<dyn Chain>> = vec![Box::new(Bare)];
    let topology = Topology::new(&[("bare".into(), spec)].into(), &chains, &Default::default()).unwrap();
    Model::new(topology, chains, Options::new(1, Clock::manual())).unwrap()
}

fn command() -> impl Strategy<Value = Command> {
    let rate = prop::option::of(prop::sample::select(vec![0.0, 1.0 / 3.0, 2.5]));
    prop_oneof![
        (0..5u64, rate).prop_map(|(blocks, per_second)| Command::Advance(Advance {
            blocks,
            per_second,
            ..Advance::default()
        })),
        (1..=10u64, 0..3u64).prop_map(|(depth, blocks)| Command::Reorg(Reorg { depth, blocks, ..Reorg::default() })),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn blocks_keep_their_parents_and_times(steps in prop::collection::vec((0..8000u64, command()), 1..12)) {
        let (model, mut known, mut earlier) = (model(), BTreeMap::new(), Vec::<(Tip, Vec<_>)>::new());
        for (wait_ms, command) in steps {
            drop(model.clock().set(model.clock().now() + Duration::from_millis(wait_ms)));
            model.apply(&command).unwrap();
            model.with_chain(0, |_, view| {
                let hashes: Vec<_> = (0..=view.tip.height).map(|height| view.hash(height)).collect();
                for height in 1..=view.tip.height {
                    let (hash, parent, time) = (hashes[height as usize], hashes[height as usize - 1], view.track.timestamp_ms(height));
                    assert_eq!(*known.entry(hash).or_insert((parent, time)), (parent, time));
                    assert!(time >= view.track.timestamp_ms(height - 1) + 1000);
                    assert_eq!(view.find(&hash), Some(height));
                }
                for (tip, old) in &earlier {
                    let shared = old.iter().zip(&hashes).take_while(|(old, new)| old == new).count();
                    assert_eq!(view.tip.common_height(tip) + 1, shared as u64);
                    assert!(old[shared..].iter().all(|orphan| view.find(orphan).is_none()));
                    assert!(view.track.once_canonical(tip.id(), view.now).is_some());
                }
                earlier.push((view.tip.clone(), hashes));
            });
        }
    }
}

#[test]
fn a_long_line_of_reorgs_keeps_every_branch_and_is_dropped_without_recursion() {
    let (model, reorgs) = (model(), 50_000);
    for _ in 0..reorgs {
        model.apply(&Command::Reorg(Reorg { depth: 1, blocks: 2, ..Reorg::default() })).unwrap();
    }
    model.with_chain(0, |_, view| {
        // The nth reorg replaces block 18 + 2n, and its branch holds the next one too.
        assert!((0..20 + 2 * reorgs).all(|height| u64::from(view.id(height).branch) == height.saturating_sub(18) / 2));
    });
    std::thread::Builder::new().stack_size(256 << 10).spawn(|| drop(model)).unwrap().join().unwrap();
}
