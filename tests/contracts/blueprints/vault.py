"""Holds HTR for its depositors, who can pass it on, and lock it for a day."""

from hathor import HATHOR_TOKEN_UID, Address, Amount, Blueprint, CallerId, Context, NCFail, export, public


@export
class Vault(Blueprint):
    owed: dict[CallerId, int]
    locked: dict[CallerId, tuple[int, int]]

    @public
    def initialize(self, ctx: Context) -> None:
        self.owed = {}
        self.locked = {}

    def _credit(self, account: CallerId, amount: int) -> None:
        self.owed[account] = self.owed.get(account, 0) + amount
        if self.owed[account] < 0:
            raise NCFail("not enough funds")

    @public(allow_deposit=True)
    def deposit(self, ctx: Context) -> None:
        self._credit(ctx.caller_id, ctx.get_single_action(HATHOR_TOKEN_UID).amount)

    @public(allow_withdrawal=True)
    def withdraw(self, ctx: Context, amount: Amount) -> None:
        if ctx.get_single_action(HATHOR_TOKEN_UID).amount != amount:
            raise NCFail("the action must match the amount")
        self._credit(ctx.caller_id, -amount)

    @public
    def transfer(self, ctx: Context, to: Address, amount: Amount) -> None:
        before = self.owed.get(to, 0)
        self._credit(ctx.caller_id, -amount)
        self.owed[to] = before + (0 if to == ctx.caller_id else amount)

    @public
    def lock(self, ctx: Context, amount: Amount) -> None:
        self._credit(ctx.caller_id, -amount)
        held, _ = self.locked.get(ctx.caller_id, (0, 0))
        self.locked[ctx.caller_id] = (held + amount, ctx.block.timestamp + 86_400)

    @public
    def unlock(self, ctx: Context) -> None:
        held, until = self.locked[ctx.caller_id]
        if ctx.block.timestamp < until:
            raise NCFail("still locked")
        del self.locked[ctx.caller_id]
        self._credit(ctx.caller_id, held)
