"""The few parts of a node that blueprint suites reach for."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar

from chainsim import _native
from chainsim.nano.signatures import Key, compressed, input_script, output_script
from chainsim.nano.types import HATHOR_TOKEN_UID, Address, ContractId, TokenUid

T = TypeVar("T")

START = 1_704_067_200


class Settings:
    HATHOR_TOKEN_UID = HATHOR_TOKEN_UID
    HATHOR_TOKEN_NAME = "Hathor"
    HATHOR_TOKEN_SYMBOL = "HTR"
    NETWORK_NAME = "unittests"
    P2PKH_VERSION_BYTE = b"\x28"
    DECIMAL_PLACES = 2
    TOKEN_DEPOSIT_PERCENTAGE = 0.01
    FEE_PER_OUTPUT = 1
    FEE_DIVISOR = 100
    AVG_TIME_BETWEEN_BLOCKS = 30
    MAX_LENGTH_TOKEN_NAME = 30
    MAX_LENGTH_TOKEN_SYMBOL = 5
    GENESIS_BLOCK_HASH = hashlib.sha256(b"genesis:block").digest()
    GENESIS_TX1_HASH = hashlib.sha256(b"genesis:tx1").digest()
    GENESIS_TX2_HASH = hashlib.sha256(b"genesis:tx2").digest()


class TokenAmount(int):
    """The node's `SignedAmount` and `UnsignedAmount`, at today's two decimal places."""

    @classmethod
    def from_v1(cls, amount: int) -> Self:
        return cls(amount)

    def to_signed(self) -> Self:
        return self

    to_unsigned = raw = to_signed


class Clock:
    def __init__(self) -> None:
        self.rightNow = float(START)

    def seconds(self) -> float:
        return self.rightNow

    def advance(self, amount: float) -> None:
        self.rightNow += amount


class Log:
    """Takes structlog's keywords."""

    def __getattr__(self, level: str) -> Callable[..., None]:
        write = getattr(logging.getLogger("chainsim.suite"), "warning" if level == "warn" else level)
        return lambda event="", *args, **pairs: write("%s %s", event, pairs or "")

    def new(self, **pairs: object) -> Self:
        return self

    bind = new


class BaseTransaction:
    is_transaction = is_block = False

    def __init__(self, hash: bytes = b"", timestamp: int = START) -> None:
        self.hash, self.hash_hex, self.timestamp = hash, hash.hex(), timestamp


class Transaction(BaseTransaction):
    is_transaction = True


class Block(BaseTransaction):
    is_block = True


class TxStorage:
    def __init__(self) -> None:
        hashes = Settings.GENESIS_TX1_HASH, Settings.GENESIS_TX2_HASH
        self._genesis = [Block(Settings.GENESIS_BLOCK_HASH), *map(Transaction, hashes)]

    def get_all_genesis(self) -> list[BaseTransaction]:
        return list(self._genesis)

    def get_genesis(self, hash_bytes: bytes) -> BaseTransaction | None:
        return next((vertex for vertex in self._genesis if vertex.hash == hash_bytes), None)


class KeyPair:
    """A real key, unencrypted: passwords are ignored."""

    test: ClassVar[str] = ""
    """The running test. Its keys follow from its name, and not from which tests ran before."""
    _created: ClassVar[Counter[str]] = Counter()

    def __init__(self, name: str) -> None:
        self._key = Key(name)
        self.address = str(self._key.address)

    @classmethod
    def create(cls, password: bytes | None) -> Self:
        cls._created[cls.test] += 1
        return cls(f"wallet:{cls.test}:{cls._created[cls.test]}")

    def get_private_key(self, password: bytes) -> Any:
        return self._key.private_key

    def p2pkh_create_input_data(self, password: bytes, data: bytes) -> bytes:
        return input_script(self._key.public_key, self._key.sign_bytes(data))


class P2PKH:
    def __init__(self, address: str) -> None:
        self.address = address

    def get_script(self) -> bytes:
        return output_script(decode_address(self.address))

    create_output_script = staticmethod(output_script)
    create_input_data = staticmethod(input_script)


def decode_address(address58: str) -> bytes:
    return bytes(Address.from_str(address58))


def get_address_b58_from_bytes(address: bytes) -> str:
    return str(Address(address))


def get_address_b58_from_public_key_bytes(public_key_bytes: bytes) -> str:
    return get_address_b58_from_bytes(_native.address_of_key(public_key_bytes))


def get_address_from_public_key(public_key: Any) -> bytes:
    return _native.address_of_key(compressed(public_key))


def get_address_b58_from_public_key(public_key: Any) -> str:
    return get_address_b58_from_bytes(get_address_from_public_key(public_key))


def not_none(optional: T | None, message: str = "Unexpected `None`") -> T:
    assert optional is not None, message
    return optional


def derive_child_contract_id(parent_id: bytes, salt: bytes, blueprint_id: bytes) -> ContractId:
    return ContractId(_native.child_contract_id(parent_id, salt, blueprint_id))


def derive_child_token_id(parent_id: bytes, token_symbol: str, *, salt: bytes = b"") -> TokenUid:
    return TokenUid(_native.child_token_uid(parent_id, salt, token_symbol))
