//! Hathor's own commands.

use serde_json::json;

use crate::world::World;

#[test]
fn a_reset_keeps_only_the_tokens_that_the_chain_began_with() {
    let world = World::new(json!({ "kind": "hathor", "tokens": ["GOLD"] }));
    let is_new = |symbol| world.command("token", json!({ "symbol": symbol })).is_ok();
    assert_eq!(["GOLD", "IRON", "IRON"].map(is_new), [false, true, false]);
    world.reset();
    assert_eq!(["GOLD", "IRON"].map(is_new), [false, true]);
}
