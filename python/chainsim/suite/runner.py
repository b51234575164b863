"""`self.runner`. Like the node's, it runs whatever context it is handed, without verifying a transaction."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from chainsim._native import Context, Runtime
from chainsim.nano.handle import instance_of
from chainsim.nano.logs import CallBegin
from chainsim.nano.types import Balance, BlueprintId, ContractId, NCArgs, NCRawArgs, TokenUid, TokenVersion


class BalanceKey(NamedTuple):
    nc_id: bytes
    token_uid: bytes


class TokenDescription(NamedTuple):
    token_id: bytes
    token_name: str
    token_symbol: str
    token_version: TokenVersion


def _describe_token(runtime: Runtime, uid: TokenUid, name: str, symbol: str, version: TokenVersion) -> None:
    # The node lets a test describe a token again, and HTR too.
    if runtime._token(uid) is None:
        runtime._add_token(uid, name, symbol, version)


class ContractStorage:
    """A live view of one contract."""

    def __init__(self, runtime: Runtime, nc_id: ContractId) -> None:
        self._runtime, self.nc_id = runtime, nc_id
        self.get_blueprint_id()

    def get_blueprint_id(self) -> BlueprintId:
        return self._runtime.get_blueprint_id(self.nc_id)

    def get_balance(self, token_uid: bytes) -> Balance:
        return self._runtime.get_balance(self.nc_id, token_uid)

    def get_all_balances(self) -> dict[BalanceKey, Balance]:
        balances = self._runtime.get_all_balances(self.nc_id)
        return {BalanceKey(self.nc_id, token): balance for token, balance in balances.items()}

    def create_token(
        self, *, token_id: TokenUid, token_name: str, token_symbol: str, token_version: TokenVersion
    ) -> None:
        _describe_token(self._runtime, token_id, token_name, token_symbol, token_version)

    def has_token(self, token_id: TokenUid) -> bool:
        return self._runtime._token(token_id) is not None

    def get_token(self, token_id: TokenUid) -> TokenDescription:
        if (token := self._runtime._token(token_id)) is None:
            raise KeyError(token_id)
        return TokenDescription(token_id, token[0], token[1], TokenVersion(token[2]))

    def get_obj(self, key: bytes, nc_type: Any, **fallback: Any) -> Any:
        """Reads a field by name. Its declared type stands in for `nc_type`."""
        instance = instance_of(self._runtime, self.nc_id)
        try:
            return getattr(instance, key.decode())
        except AttributeError:
            if "default" not in fallback:
                raise KeyError(key) from None
            return fallback["default"]


def _spread(nc_args: NCArgs) -> tuple[Any, dict[str, Any] | None]:
    return (nc_args, None) if isinstance(nc_args, NCRawArgs) else (nc_args.args, nc_args.kwargs)


class TestRunner:
    __test__ = False
    MAX_RECURSION_DEPTH = 100
    MAX_CALL_COUNTER = 250

    def __init__(self, fuel: int | None, seed: bytes = b"x" * 32) -> None:
        self.runtime = Runtime(fuel=fuel, shared_stream=seed)

    def create_contract(
        self, contract_id: ContractId, blueprint_id: BlueprintId, ctx: Context, *args: Any, **kwargs: Any
    ) -> Any:
        return self.runtime._execute(contract_id, blueprint_id, ctx, args, kwargs)

    def create_contract_with_nc_args(
        self, contract_id: ContractId, blueprint_id: BlueprintId, ctx: Context, nc_args: NCArgs
    ) -> Any:
        return self.runtime._execute(contract_id, blueprint_id, ctx, *_spread(nc_args))

    def call_public_method(
        self, contract_id: ContractId, method_name: str, ctx: Context, *args: Any, **kwargs: Any
    ) -> Any:
        return self.runtime._execute(contract_id, method_name, ctx, args, kwargs)

    def call_public_method_with_nc_args(
        self, contract_id: ContractId, method_name: str, ctx: Context, nc_args: NCArgs
    ) -> Any:
        return self.runtime._execute(contract_id, method_name, ctx, *_spread(nc_args))

    def call_view_method(self, contract_id: ContractId, method_name: str, *args: Any, **kwargs: Any) -> Any:
        return self.runtime.call_view(contract_id, method_name, *args, **kwargs)

    def create_token(self, uid: TokenUid, name: str, symbol: str, version: TokenVersion) -> None:
        _describe_token(self.runtime, uid, name, symbol, version)

    def get_current_balance(self, contract_id: ContractId, token_uid: TokenUid | None) -> Balance:
        return self.runtime.get_balance(contract_id, token_uid)

    def get_storage(self, contract_id: ContractId) -> ContractStorage:
        return ContractStorage(self.runtime, contract_id)

    def get_blueprint_id(self, contract_id: ContractId) -> BlueprintId:
        return self.runtime.get_blueprint_id(contract_id)

    def has_contract_been_initialized(self, contract_id: ContractId) -> bool:
        return self.runtime.contract_exists(contract_id)

    def get_last_call_info(self) -> SimpleNamespace:
        last = self.runtime.last_call
        assert last is not None, "no call has been made"
        logger = SimpleNamespace(__events__=last.events, __entries__=last.logs)
        calls = [
            SimpleNamespace(type=call.call_type, contract_id=call.nc_id, method_name=call.method_name, args=call.args)
            for call in last.logs
            if isinstance(call, CallBegin)
        ]
        return SimpleNamespace(nc_logger=logger, calls=calls, call_counter=len(calls))
