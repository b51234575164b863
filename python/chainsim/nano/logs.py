"""What a transaction says while it runs."""

from enum import IntEnum
from typing import Any, NamedTuple

from chainsim.nano.actions import NCAction
from chainsim.nano.types import ContractId


class NCLogLevel(IntEnum):
    DEBUG = 0
    INFO = 1
    WARN = 2
    ERROR = 3


class NCEvent(NamedTuple):
    nc_id: ContractId
    """The contract that the transaction called, which is how the chain files the event."""
    data: bytes
    emitter: ContractId
    tx_hash: bytes


class LogLine(NamedTuple):
    timestamp: int
    level: NCLogLevel
    message: str
    key_values: dict[str, str]
    type: str = "LOG"


class CallBegin(NamedTuple):
    timestamp: int
    nc_id: ContractId
    call_type: str
    method_name: str
    args: tuple[Any, ...]
    actions: list[NCAction]
    level: NCLogLevel = NCLogLevel.DEBUG
    type: str = "CALL_BEGIN"

    @property
    def str_args(self) -> str:
        return str(self.args)


class CallEnd(NamedTuple):
    timestamp: int
    level: NCLogLevel = NCLogLevel.DEBUG
    type: str = "CALL_END"


class Execution(NamedTuple):
    """One transaction or view."""

    nc_id: ContractId
    tx_hash: bytes
    logs: list[CallBegin | LogLine | CallEnd]
    events: list[NCEvent]
    error_traceback: str | None

    @property
    def lines(self) -> list[LogLine]:
        """Only what blueprints wrote to `self.log`."""
        return [entry for entry in self.logs if isinstance(entry, LogLine)]
