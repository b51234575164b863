"""Every action, syscall and way to call other code."""

from hathor import (
    Blueprint,
    BlueprintId,
    CallerId,
    Context,
    ContractId,
    NCAcquireAuthorityAction,
    NCAction,
    NCActionType,
    NCArgs,
    NCDepositAction,
    NCFail,
    NCFee,
    NCGrantAuthorityAction,
    NCRawArgs,
    NCWithdrawalAction,
    TokenUid,
    export,
    fallback,
    public,
    view,
)


class Refused(NCFail):
    pass


def action(step: int, token: TokenUid, amount: int) -> NCAction:
    if step % 4 == 0:
        return NCDepositAction(token_uid=token, amount=amount)
    if step % 4 == 1:
        return NCWithdrawalAction(token_uid=token, amount=amount)
    if step % 4 == 2:
        return NCGrantAuthorityAction(token_uid=token, mint=amount != 99, melt=amount > 100)
    return NCAcquireAuthorityAction(token_uid=token, mint=amount > 100, melt=True)


@export
class Agent(Blueprint):
    count: int

    @public(allow_deposit=True)
    def initialize(self, ctx: Context, count: int) -> int:
        if count < 0:
            raise Refused("a count cannot be negative")
        self.count = count
        return count + 1

    @public(allow_actions=list(NCActionType))
    def accept(self, ctx: Context, token: TokenUid) -> tuple[CallerId, list[str], int, int, list[bool]]:
        calls = self.syscall
        calls.emit_event(str(len(ctx.actions[token])).encode())
        self.log.info("accepted", token=token, actions=len(ctx.actions_list))
        authorities = [calls.can_mint(token), calls.can_melt(token)]
        authorities += [calls.can_mint_before_current_call(token), calls.can_melt_before_current_call(token)]
        names = [each.name for each in ctx.actions_list]
        return (
            ctx.caller_id,
            names,
            calls.get_balance_before_current_call(token),
            calls.get_current_balance(token),
            authorities,
        )

    @public(allow_deposit=True)
    def take(self, ctx: Context, token: TokenUid) -> int:
        return ctx.get_single_action(token).amount

    @public
    def move(
        self, ctx: Context, to: ContractId, step: int, token: TokenUid, amount: int, fee: int, payment: TokenUid
    ) -> int:
        fees = [NCFee(token_uid=payment, amount=fee)] if fee else []
        actions = [action(step, token, amount)] + ([action(step // 2, token, amount)] if step > 7 else [])
        other = self.syscall.get_contract(to, blueprint_id=None)
        other.public(*actions, fees=fees).accept(token)
        return other.get_current_balance(token) + other.can_mint(token) + other.can_melt(token)

    @public
    def issue(self, ctx: Context, step: int, symbol: str, amount: int, payment: TokenUid) -> TokenUid:
        shared = {"token_name": "Name", "token_symbol": symbol, "amount": amount, "salt": bytes([step // 2])}
        if step % 2:
            return self.syscall.create_fee_token(fee_payment_token=payment, mint_authority=step != 3, **shared)
        return self.syscall.create_deposit_token(melt_authority=step != 2, **shared)

    @public
    def supply(self, ctx: Context, step: int, token: TokenUid, amount: int, payment: TokenUid) -> int:
        if step < 4:
            self.syscall.mint_tokens(token, amount, fee_payment_token=payment)
        elif step < 9:
            self.syscall.melt_tokens(token, amount, fee_payment_token=payment)
        else:
            self.syscall.revoke_authorities(token, revoke_mint=amount > 100, revoke_melt=amount % 2 == 0)
        return self.syscall.get_settings().fee_per_output

    @public
    def spawn(self, ctx: Context, blueprint: BlueprintId, salt: bytes, count: int) -> tuple[ContractId, int]:
        gift = [NCDepositAction(token_uid=b"\x00", amount=count)] if count > 4 else []
        return self.syscall.setup_new_contract(blueprint, *gift, salt=salt).initialize(count=count)

    @public(allow_reentrancy=True)
    def bounce(self, ctx: Context, to: ContractId, hops: int) -> int:
        """Reads its count before it calls out, so it overwrites what a reentrant call wrote."""
        self.count += 1
        if hops > 0:
            self.syscall.get_contract(to, blueprint_id=None).public().bounce(self.syscall.get_contract_id(), hops - 1)
        self.count += 1
        return self.count

    @public
    def relay(self, ctx: Context, to: ContractId, step: int, blueprint: BlueprintId) -> int:
        other = self.syscall.get_contract(to, blueprint_id=None)
        me = self.syscall.get_contract_id()
        self.syscall.emit_event(b"relay")
        if step == 0:
            return other.public().relay(me, 0, blueprint)
        if step == 1:
            return sum(other.view().get_count() for _ in range(249 + self.count % 2))
        if step == 2:
            return self.syscall.get_contract(to, blueprint_id=[blueprint]).get_view_method("get_count").call()
        if step == 3:
            return other.public().unknown(1, two=2)
        if step == 4:
            return other.public(forbid_fallback=True).unknown()
        if step == 5:
            once = other.get_public_method("bounce")
            return once(me, 0) + once(me, 0)
        if step == 6:
            return other.public().initialize(1)
        if step == 7:
            return other.public().get_count()
        if step == 8:
            return other.view().bounce(me, 0)
        return other.public().bounce(hops=0, to=me)

    @public
    def borrow(self, ctx: Context, blueprint: BlueprintId, step: int) -> int:
        proxy = self.syscall.get_proxy(blueprint)
        before = self.count if step % 2 else 0
        if step < 4:
            proxy.public().add(step)
        elif step < 6:
            proxy.get_public_method("add").call_with_nc_args(NCRawArgs(bytes([step - 3, 9])))
        elif step < 8:
            before += proxy.view().get_count()
        else:
            before += proxy.public().whose_code() == blueprint
        return before + self.count

    @public
    def whose_code(self, ctx: Context) -> BlueprintId:
        assert ctx.get_caller_contract_id() in (None, self.syscall.get_contract_id())
        return self.syscall.get_current_code_blueprint_id()

    @public
    def upgrade(self, ctx: Context, blueprint: BlueprintId, step: int) -> BlueprintId:
        self.syscall.change_blueprint(blueprint)
        assert step == 0
        return self.syscall.get_blueprint_id()

    @public
    def roll(self, ctx: Context, bound: int) -> tuple[bytes, list[int]]:
        rng = self.syscall.rng
        return rng.randbytes(3), [
            rng.randbits(77),
            rng.randbelow(bound),
            rng.randrange(-5, bound, 3),
            rng.randint(2, bound + 2),
            rng.choice([3, 5, 8]),
        ]

    @public
    def shout(self, ctx: Context, step: int) -> int:
        self.syscall.emit_event(bytes(1020 + step) if step else "text")
        return ctx.block.timestamp + ctx.block.height

    @fallback(allow_deposit=True)
    def fallback(self, ctx: Context, method_name: str, nc_args: NCArgs) -> int:
        if isinstance(nc_args, NCRawArgs):
            return sum(nc_args.try_parse_as((int, int)) or [-1])
        self.syscall.emit_event(method_name.encode())
        return len(nc_args.args) + 10 * len(nc_args.kwargs)

    @view
    def get_count(self) -> int:
        return self.count

    @view
    def misbehave(self, step: int, to: ContractId) -> int:
        calls = self.syscall
        if step == 0:
            self.count = self.count
        elif step == 1:
            calls.emit_event(b"")
        elif step == 2:
            calls.rng.randbits(1)
        elif step == 3:
            calls.get_contract(to, blueprint_id=None).public().whose_code()
        elif step == 4:
            calls.change_blueprint(calls.get_blueprint_id())
        elif step == 5:
            calls.setup_new_contract(calls.get_blueprint_id(), salt=b"s")
        elif step == 6:
            calls.mint_tokens(b"\x00", 1)
        elif step == 7:
            return calls.get_contract(to, blueprint_id=None).view().unknown()
        return calls.get_contract(to, blueprint_id=None).view().get_count()
