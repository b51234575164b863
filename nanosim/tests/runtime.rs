//! Blueprints written in Rust, with no Python.

use std::sync::Arc;

use nanosim::{
    Action, ActionKind, Address, Block, Blueprint, Caller, Context, ContractId, End, Error, ErrorKind, HTR, Int,
    Method, Outgoing, Result, Rng, Runner, RustBlueprint, Sender, Simulator, State, Target, Transaction, Type, Value,
};
use serde_json::json;

fn bank() -> Arc<dyn Blueprint> {
    let pay = Method::public("pay").param("to", Type::ContractId).param("amount", Type::Amount);
    RustBlueprint::new("Bank")
        .field("owed", Type::dict(Type::Caller, Type::Int))
        .field("history", Type::list(Type::Int))
        .method(Method::public("initialize"), |call| {
            call.env.set("owed", ())?;
            call.env.set("history", ())
        })
        .method(Method::public("deposit").allow(ActionKind::Deposit).returns(Type::Int), |call| {
            let (env, ctx) = (&call.env, call.ctx()?);
            let amount = ctx.single_action(HTR)?.amount().unwrap_or_default();
            let owed = env.get_in("owed", ctx.caller)?.unwrap_or(0.into()).int()? + amount;
            env.set_in("owed", ctx.caller, owed)?;
            env.push(&env.field("history")?, End::Back, &amount.into())?;
            env.emit(b"deposit")?;
            if amount == 13 { Err(Error::custom("Unlucky", "not 13")) } else { Ok(owed) }
        })
        .method(pay, |call| {
            let to = ContractId::new(call.args[0].bytes()?)?;
            let outgoing = Outgoing { actions: vec![Action::deposit(HTR, call.args[1].int()?)], ..Outgoing::default() };
            // Ignoring the failure does not save the transaction.
            let _ = call.env.call_public(to, "deposit", &().into(), &outgoing);
            Ok(())
        })
        .method(Method::public("roll").returns(Type::Int), |call| call.env.random(|rng| rng.below(Int::ONE << 200))?)
        .method(Method::public("crash"), |call| -> Result<()> {
            call.env.set_in("owed", call.ctx()?.caller, 1)?;
            panic!("a bug in the blueprint")
        })
        .method(Method::view("history").returns(Type::list(Type::Int)), |call| {
            let items = call.env.items(&call.env.field("history")?)?;
            Ok(Value::List(items.map(|item| Ok(call.env.read(&item?)?.into())).collect::<Result<_>>()?))
        })
        .build()
        .unwrap()
}

fn two_banks() -> Result<(Simulator, Sender, ContractId, ContractId)> {
    let sim = Simulator::new();
    let (blueprint, alice) = (sim.register(bank())?, Sender::from(sim.address("alice")));
    let (first, second) = (sim.create(blueprint, alice.clone(), ())?, sim.create(blueprint, alice.clone(), ())?);
    sim.call(first, "deposit", alice.clone().with(Action::deposit(HTR, 100)), ())?;
    Ok((sim, alice, first, second))
}

fn saved(sim: &Simulator) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    sim.snapshot()?.save(file.path())?;
    Ok(std::fs::read(file.path()).unwrap())
}

#[test]
fn tokens_move_between_contracts() -> Result<()> {
    let (sim, alice, first, second) = two_banks()?;
    sim.call(first, "pay", alice, [second.into(), 30.into()])?;
    let state = sim.snapshot()?;
    assert_eq!((state.balance(first, HTR)?.value, state.balance(second, HTR)?.value), (70.into(), 30.into()));
    assert_eq!(sim.view(second, "history", ())?.to_json(), json!([30]));
    assert_eq!(sim.runner().inspect(second)?.get_in("owed", first)?, Some(30.into()));
    assert_eq!(state.events().last().map(|event| (event.contract, event.emitter)), Some((first, second)));
    Ok(())
}

#[test]
fn a_nested_failure_undoes_everything_and_shows_its_calls() -> Result<()> {
    let (sim, alice, first, second) = two_banks()?;
    let before = saved(&sim)?;
    let error = sim.call(first, "pay", alice, [second.into(), 13.into()]).unwrap_err();
    assert!(error.is("Unlucky") && error.is("NCFail") && !error.is("NCInvalidAction"));
    let text = "Unlucky: not 13\n  alice -> Bank#1.pay(Bank#2, 13)\n  Bank#1 -> Bank#2.deposit() with DEPOSIT 13 HTR";
    assert_eq!(error.to_string(), text);
    assert_eq!(saved(&sim)?, before);
    Ok(())
}

#[test]
fn a_panic_undoes_its_transaction() -> Result<()> {
    let (sim, alice, first, _) = two_banks()?;
    let before = saved(&sim)?;
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| sim.call(first, "crash", alice, ()))).is_err());
    assert_eq!(saved(&sim)?, before);
    Ok(())
}

#[test]
fn a_transaction_runs_again_on_a_fork_in_another_thread() -> Result<()> {
    let (sim, alice, first, _) = two_banks()?;
    let roll = move |runner: Runner, height: u8| {
        let block = Block { height: height.into(), hash: [height; 32].into(), timestamp: 5 };
        let context = Context::new(alice.caller, block, [7; 32].into());
        let tx =
            Transaction { contract: first, target: Target::Method("roll"), args: ().into(), context, fees: vec![] };
        runner.submit(&tx).unwrap().value
    };
    let state: State = sim.snapshot()?;
    let fork = || sim.runner().fork(state.clone());
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| roll(fork(), 1)).join().unwrap());
    assert_eq!(roll(fork(), 1), elsewhere);
    assert_ne!(roll(fork(), 2), elsewhere);
    Ok(())
}

#[test]
fn random_numbers_are_the_chains() -> Result<()> {
    let mut rng = Rng::new(std::array::from_fn(|index| index as u8));
    assert_eq!(const_hex::encode(rng.bits(64)), "b65b70a716fa878f");
    assert_eq!(rng.bits(12), 125u16.to_le_bytes());
    assert_eq!(rng.below(1000.into())?, 534);
    assert!(rng.below(Int::ZERO).is_err());
    Ok(())
}

#[test]
fn json_is_read_by_declared_types() -> Result<()> {
    let method = Method::public("f")
        .param("to", Type::Caller)
        .param("shares", Type::dict(Type::Int, Type::optional(Type::Amount)))
        .param("token", Type::TokenUid);
    let names = |_: &Type, name: &str| Address::named(name).ok().map(Value::from);
    let big = (Int::ONE << 100u32).to_string();
    let args = method.args_from_json(&json!(["alice", { "1": big, "-2": null }, "00"]), &names)?;
    let alice = Address::named("alice")?;
    assert_eq!(args[0], Caller::Address(alice).into());
    assert_eq!(Value::List(args).to_json(), json!([alice.to_base58(), { "1": big, "-2": null }, "00"]));
    let error =
        method.args_from_json(&json!({ "to": "bob", "shares": { "1": -1 }, "token": "00" }), &names).unwrap_err();
    assert_eq!(error.message(), "argument `shares`: -1 is out of range for Amount");
    Ok(())
}

#[test]
fn integers_round_trip_up_to_their_limits() {
    for bits in 0..=224u32 {
        for int in [-1, 0, 1].into_iter().flat_map(|near| [(Int::ONE << bits) + near, near - (Int::ONE << bits)]) {
            let limit = Int::ONE << 223u32;
            for (ty, range) in [(Type::Int, -limit..limit), (Type::Amount, Int::ZERO..limit * 2)] {
                assert_eq!(ty.normalize(&int.into()).ok(), range.contains(&int).then_some(int.into()), "{int} as {ty}");
            }
        }
    }
}

#[test]
fn any_bytes_decode_or_are_refused() {
    let ty = Type::dict(Type::Str, Type::Tuple([Type::set(Type::Int), Type::optional(Type::TokenUid)].into()));
    let mut rng = Rng::new([1; 32]);
    let mut decoded = 0;
    for len in (1..8).cycle().take(3000) {
        let bytes: Vec<u8> = rng.bits(8 * len).iter().map(|byte| if *byte < 200 { byte % 2 } else { *byte }).collect();
        match ty.decode(&bytes) {
            Ok(value) => decoded += usize::from(ty.normalize(&value).is_ok()),
            Err(error) => assert!(matches!(error.kind(), ErrorKind::Serialization | ErrorKind::Value)),
        }
    }
    assert!(decoded > 100);
}
