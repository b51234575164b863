//! No acknowledged transaction lost.

use chainsim_engine::chain::Tip;
use chainsim_engine::{Call, Millis, Span};
use serde_json::Value;

use super::kinds::Transactions;
use super::{Judge, Seen, Truth, Wrong, brief};

struct Acknowledged {
    number: u64,
    began: Millis,
    deadline: Millis,
    id: Value,
}

struct Mined {
    truth: Truth,
    transactions: &'static Transactions,
    bound: Span,
    acknowledged: Vec<Acknowledged>,
}

pub(super) fn judge(truth: Truth, bound: Span) -> Result<Box<dyn Judge>, String> {
    let transactions = truth.kind.transactions.as_ref().filter(|_| !truth.classic);
    let classic = if truth.classic { "classic " } else { "" };
    let transactions =
        transactions.ok_or(format!("no judge follows the transactions of {classic}{}", truth.kind.name))?;
    Ok(Box::new(Mined { truth, transactions, bound, acknowledged: Vec::new() }))
}

impl Judge for Mined {
    fn promise(&self) -> String {
        format!("each acknowledged transaction mined within {}", self.bound)
    }

    fn concerns(&self, call: &Call) -> bool {
        self.transactions.sent_by.contains(&call.method.as_str())
    }

    fn see(&mut self, &Seen { number, began, ended, result, .. }: &Seen) -> Result<(), Wrong> {
        let (id, deadline) = (result.and_then(self.transactions.id), ended + self.bound.0);
        self.acknowledged.extend(id.map(|id| Acknowledged { number, began, deadline, id }));
        Ok(())
    }

    /// An `until` ends the calls that count, and not the time that they have to be mined.
    fn finish(&mut self, _: Millis) -> Result<(), Wrong> {
        let end = self.truth.with(|_, view| view.now);
        for Acknowledged { number, began, deadline, id } in self.acknowledged.iter().filter(|sent| sent.deadline <= end)
        {
            let lookup = (self.transactions.lookup)(id);
            let holds =
                |tip: &Tip| self.truth.answer(tip, &lookup).is_some_and(|found| (self.transactions.is_mined)(&found));
            // A block that a reorg replaced counts: the provider had done its part.
            let height = self.truth.tip_at(*deadline).height;
            if !self.truth.branches().any(|branch| holds(&Tip { height: height.min(branch.height), ..branch })) {
                let (kind, fate) = match holds(&self.truth.tip()) {
                    true => ("late_transaction", "was mined late"),
                    false => ("lost_transaction", "is in no block"),
                };
                let text = format!("was acknowledged as {}, which {fate}", brief(id));
                return Err(Wrong { kind, call: Some((*number, *began)), text });
            }
        }
        Ok(())
    }
}
