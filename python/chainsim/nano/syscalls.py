"""`self.syscall`: the chain's names and keywords over the runtime's calls."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from chainsim._native import Scope
from chainsim.nano.accessors import ContractAccessor, NewContract, ProxyAccessor
from chainsim.nano.actions import NCAction, NCFee
from chainsim.nano.errors import NCTypeError
from chainsim.nano.types import HTR, Amount, BlueprintId, ContractId, NanoSettings, TokenUid, TokenVersion

T = TypeVar("T")


class NanoRNG:
    """The running contract's random numbers."""

    __slots__ = ("_scope",)

    def __init__(self, scope: Scope) -> None:
        scope.start_rng()
        self._scope = scope

    def _draw(self, bits: int) -> bytes:
        if bits < 1:
            raise ValueError("cannot draw less than one bit")
        return self._scope.random_bits(bits)

    def randbytes(self, size: int) -> bytes:
        return self._draw(size * 8)

    def randbits(self, bits: int) -> int:
        return int.from_bytes(self._draw(bits), "little")

    def randbelow(self, n: int) -> int:
        bound = max(n, 0)
        return int.from_bytes(self._scope.random_below(bound.to_bytes(-(-bound.bit_length() // 8), "little")), "little")

    def randrange(self, start: int, stop: int, step: int = 1) -> int:
        if step < 1:
            raise ValueError("the step must be at least 1")
        return start + step * self.randbelow(-((start - stop) // step))

    def randint(self, a: int, b: int) -> int:
        return a + self.randbelow(b - a + 1)

    def choice(self, seq: Sequence[T]) -> T:
        return seq[self.randbelow(len(seq))]


class Syscalls:
    __slots__ = ("_scope",)

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @property
    def rng(self) -> NanoRNG:
        return NanoRNG(self._scope)

    def get_contract_id(self) -> ContractId:
        return self._scope.contract()

    def get_blueprint_id(self) -> BlueprintId:
        return self._scope.blueprint_of(self._scope.contract())

    def get_current_code_blueprint_id(self) -> BlueprintId:
        """Differs from `get_blueprint_id` inside a proxy call."""
        return self._scope.code()

    def get_settings(self) -> NanoSettings:
        return NanoSettings()

    def get_current_balance(self, token_uid: TokenUid | None = None) -> Amount:
        return Amount(self._scope.balance(token_uid).value)

    def can_mint(self, token_uid: TokenUid) -> bool:
        return self._scope.balance(token_uid).can_mint

    def can_melt(self, token_uid: TokenUid) -> bool:
        return self._scope.balance(token_uid).can_melt

    def get_balance_before_current_call(self, token_uid: TokenUid | None = None) -> Amount:
        return Amount(self._scope.balance_before_call(token_uid).value)

    def can_mint_before_current_call(self, token_uid: TokenUid) -> bool:
        return self._scope.balance_before_call(token_uid).can_mint

    def can_melt_before_current_call(self, token_uid: TokenUid) -> bool:
        return self._scope.balance_before_call(token_uid).can_melt

    def emit_event(self, data: bytes) -> None:
        if not isinstance(data, bytes):
            self._scope.check_public("emit_event")
            raise NCTypeError(f"got {type(data)} instead of bytes")
        self._scope.emit(data)

    def mint_tokens(self, token_uid: TokenUid, amount: int, *, fee_payment_token: TokenUid = HTR) -> None:
        self._scope.mint(token_uid, amount, fee_payment_token)

    def melt_tokens(self, token_uid: TokenUid, amount: int, *, fee_payment_token: TokenUid = HTR) -> None:
        self._scope.melt(token_uid, amount, fee_payment_token)

    def revoke_authorities(self, token_uid: TokenUid, *, revoke_mint: bool, revoke_melt: bool) -> None:
        self._scope.revoke(token_uid, bool(revoke_mint), bool(revoke_melt))

    def create_deposit_token(
        self,
        *,
        token_name: str,
        token_symbol: str,
        amount: int,
        mint_authority: bool = True,
        melt_authority: bool = True,
        salt: bytes = b"",
    ) -> TokenUid:
        token, authorities = (
            (token_name, token_symbol, TokenVersion.DEPOSIT),
            (bool(mint_authority), bool(melt_authority)),
        )
        return self._scope.create_token(token, amount, authorities, salt, HTR)

    def create_fee_token(
        self,
        *,
        token_name: str,
        token_symbol: str,
        amount: int,
        mint_authority: bool = True,
        melt_authority: bool = True,
        salt: bytes = b"",
        fee_payment_token: TokenUid = HTR,
    ) -> TokenUid:
        token, authorities = (token_name, token_symbol, TokenVersion.FEE), (bool(mint_authority), bool(melt_authority))
        return self._scope.create_token(token, amount, authorities, salt, fee_payment_token)

    def change_blueprint(self, blueprint_id: BlueprintId) -> None:
        self._scope.change_blueprint(blueprint_id)

    def get_contract(
        self, contract_id: ContractId, *, blueprint_id: BlueprintId | Collection[BlueprintId] | None
    ) -> ContractAccessor:
        """Each call through the accessor first checks that the contract runs one of the given blueprints."""
        if blueprint_id is None:
            return ContractAccessor(self._scope, contract_id, None)
        expected = (blueprint_id,) if isinstance(blueprint_id, BlueprintId | bytes) else tuple(blueprint_id)
        return ContractAccessor(self._scope, contract_id, expected)

    def get_proxy(self, blueprint_id: BlueprintId) -> ProxyAccessor:
        return ProxyAccessor(self._scope, blueprint_id)

    def setup_new_contract(
        self, blueprint_id: BlueprintId, *actions: NCAction, fees: Sequence[NCFee] | None = None, salt: bytes
    ) -> NewContract:
        self._scope.check_public("setup_new_contract")
        return NewContract(self._scope, blueprint_id, salt, (actions, fees, False))
