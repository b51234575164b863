//! Blueprints that need no Python. All of them deal in HTR.

use std::sync::{Arc, LazyLock};

use nanosim::ActionKind::{Deposit, Withdrawal};
use nanosim::{Blueprint, Call, Error, HTR, Int, Method, Result, RustBlueprint, Type, Value};

pub(super) static ALL: LazyLock<[(&str, Arc<dyn Blueprint>); 3]> = LazyLock::new(|| {
    [("auction", auction()), ("counter", counter()), ("vesting", vesting())]
        .map(|(name, blueprint)| (name, blueprint.build().expect("a built-in blueprint is valid")))
});

fn require(holds: bool, failure: &str, why: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::custom(failure, why())) }
}

/// The HTR that the call deposits or withdraws.
fn amount(call: &Call) -> Result<Int> {
    let ctx = call.ctx()?;
    require(ctx.actions.len() == 1, "OneAction", || "this takes one action, in HTR".into())?;
    Ok(ctx.single_action(HTR)?.amount().unwrap_or_default())
}

fn int(call: &Call, field: &str) -> Result<Int> {
    call.env.get(field)?.int()
}

fn now(call: &Call) -> Result<Int> {
    Ok(call.ctx()?.block.timestamp.into())
}

fn emit(call: &Call, text: String) -> Result<()> {
    call.env.emit(text.as_bytes())
}

fn counter() -> RustBlueprint {
    let add = |call: &Call, n: Int| call.env.set("count", int(call, "count")? + n);
    RustBlueprint::new("Counter")
        .field("count", Type::Int)
        .method(Method::public("initialize"), |call| call.env.set("count", 0))
        .method(Method::public("increment"), move |call| add(call, Int::ONE))
        .method(Method::public("add").param("n", Type::Int), move |call| add(call, call.args[0].int()?))
        .method(Method::view("get_count").returns(Type::Int), |call| call.env.get("count"))
}

/// Releases a deposit evenly from `start` to `end`, and nothing before `cliff`.
fn vesting() -> RustBlueprint {
    fn vested(call: &Call, at: Int) -> Result<Int> {
        let (total, start, end) = (int(call, "total")?, int(call, "start")?, int(call, "end")?);
        // A restored snapshot may hold any numbers.
        let share = total.saturating_mul(at.min(end) - start).checked_div(end - start).unwrap_or(total);
        Ok(if at < int(call, "cliff")? { Int::ZERO } else { share })
    }
    let initialize = Method::public("initialize").param("beneficiary", Type::Address).allow(Deposit);
    RustBlueprint::new("Vesting")
        .field("beneficiary", Type::Address)
        .field("start", Type::Timestamp)
        .field("cliff", Type::Timestamp)
        .field("end", Type::Timestamp)
        .field("total", Type::Amount)
        .field("claimed", Type::Amount)
        .method(initialize.param("cliff", Type::Timestamp).param("end", Type::Timestamp), |call| {
            let (start, cliff, end) = (now(call)?, call.args[1].int()?, call.args[2].int()?);
            require(start < end && cliff <= end, "BadSchedule", || "the end must follow now and the cliff".into())?;
            call.env.set("beneficiary", call.args[0].clone())?;
            let fields = [("start", start), ("cliff", cliff.max(start)), ("end", end), ("total", amount(call)?)];
            fields.into_iter().try_for_each(|(field, value)| call.env.set(field, value))?;
            call.env.set("claimed", 0)
        })
        .method(Method::public("claim").allow(Withdrawal), |call| {
            let is_beneficiary = call.env.get("beneficiary")? == call.ctx()?.caller.into();
            require(is_beneficiary, "NotBeneficiary", || "only the beneficiary can claim".into())?;
            let (wanted, claimed) = (amount(call)?, int(call, "claimed")?);
            let free = vested(call, now(call)?)? - claimed;
            require(wanted <= free, "NotVested", || format!("only {free} can be claimed"))?;
            call.env.set("claimed", claimed + wanted)?;
            emit(call, format!("claimed {wanted}"))
        })
        .method(Method::view("get_vested").param("at", Type::Timestamp).returns(Type::Amount), |call| {
            vested(call, call.args[0].int()?)
        })
        .method(Method::view("get_claimed").returns(Type::Amount), |call| call.env.get("claimed"))
}

/// The highest bid before `closes` wins. Those who were outbid withdraw their bids, and the seller the winning one.
fn auction() -> RustBlueprint {
    fn owed(call: &Call, to: &Value) -> Result<Int> {
        call.env.get_in("owed", to.clone())?.map_or(Ok(Int::ZERO), |owed| owed.int())
    }
    fn credit(call: &Call, to: Value, amount: Int) -> Result<()> {
        let total = owed(call, &to)? + amount;
        call.env.set_in("owed", to, total)
    }
    RustBlueprint::new("Auction")
        .field("seller", Type::Caller)
        .field("closes", Type::Timestamp)
        .field("leader", Type::optional(Type::Caller))
        .field("highest", Type::Amount)
        .field("settled", Type::Bool)
        .field("owed", Type::dict(Type::Caller, Type::Amount))
        .method(Method::public("initialize").param("closes", Type::Timestamp), |call| {
            call.env.set("seller", call.ctx()?.caller)?;
            call.env.set("closes", call.args[0].clone())?;
            call.env.set("leader", ())?;
            call.env.set("highest", 0)?;
            call.env.set("settled", false)?;
            call.env.set("owed", ())
        })
        .method(Method::public("bid").allow(Deposit), |call| {
            require(now(call)? < int(call, "closes")?, "TooLate", || "the auction has closed".into())?;
            let (bid, highest) = (amount(call)?, int(call, "highest")?);
            require(bid > highest, "TooLow", || format!("the highest bid is {highest}"))?;
            match call.env.get("leader")? {
                Value::None => {}
                outbid => credit(call, outbid, highest)?,
            }
            call.env.set("leader", call.ctx()?.caller)?;
            call.env.set("highest", bid)?;
            emit(call, format!("bid {bid}"))
        })
        .method(Method::public("settle"), |call| {
            require(now(call)? >= int(call, "closes")?, "StillOpen", || "the auction is still open".into())?;
            require(!call.env.get("settled")?.bool()?, "Settled", || "the auction is already settled".into())?;
            let price = int(call, "highest")?;
            call.env.set("settled", true)?;
            credit(call, call.env.get("seller")?, price)?;
            emit(call, format!("sold for {price}"))
        })
        .method(Method::public("withdraw").allow(Withdrawal), |call| {
            let (caller, wanted) = (Value::from(call.ctx()?.caller), amount(call)?);
            let owed = owed(call, &caller)?;
            require(wanted <= owed, "NotOwed", || format!("only {owed} is owed"))?;
            credit(call, caller, -wanted)
        })
        .method(Method::view("get_leader").returns(Type::optional(Type::Caller)), |call| call.env.get("leader"))
        .method(Method::view("get_highest").returns(Type::Amount), |call| call.env.get("highest"))
        .method(Method::view("get_owed").param("to", Type::Caller).returns(Type::Amount), |call| {
            owed(call, &call.args[0])
        })
}
