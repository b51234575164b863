"""Signed data, checked with real secp256k1 signatures. `cryptography` is slow to import, so it loads on first use."""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

from chainsim import _native
from chainsim.nano.errors import NCFail
from chainsim.nano.types import Address, ContractId, TxOutputScript

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

T = TypeVar("T")

_OP_PUSHDATA1 = 0x4C
_MAX_DIRECT_PUSH = 75


class SignedData(Generic[T]):
    """Build one as `SignedData[T](data, script_input)`, or with `Key.sign`."""

    def __init__(self, data: T, script_input: bytes, _plan: _native.Plan | None = None) -> None:
        self.data = data
        self.script_input = script_input
        self._plan = _plan

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SignedData) and (self.data, self.script_input) == (other.data, other.script_input)

    def __repr__(self) -> str:
        return f"SignedData({self.data!r}, {self.script_input!r})"

    def get_data_bytes(self, contract_id: ContractId) -> bytes:
        """What the signature covers."""
        from chainsim.nano.plans import plan

        if self._plan is None and not hasattr(self, "__orig_class__"):
            raise TypeError("SignedData needs its type, as in SignedData[str](data, script_input)")
        inner = self._plan or plan(self.__orig_class__.__args__[0])  # type: ignore[attr-defined]
        return plan(ContractId).encode(contract_id) + inner.encode(self.data)

    def checksig(self, contract_id: ContractId, script: bytes) -> bool:
        """Whether the owner of the P2PKH `script` signed this data for this contract."""
        message = self.get_data_bytes(contract_id)
        match _read_pushes(self.script_input):
            case [signature, public_key] if script == output_script(_native.address_of_key(public_key)):
                try:
                    return verify_ecdsa(public_key, message, signature)
                except NCFail:
                    return False
        return False


def _read_pushes(script: bytes) -> list[bytes] | None:
    pushes = []
    while script:
        script = script[1:] if script[0] == _OP_PUSHDATA1 else script
        if not script or not 0 < script[0] < len(script):
            return None
        pushes.append(script[1 : 1 + script[0]])
        script = script[1 + script[0] :]
    return pushes


def input_script(public_key: bytes, signature: bytes) -> bytes:
    """The P2PKH input that presents a signature."""
    return b"".join(
        bytes([_OP_PUSHDATA1] * (len(data) > _MAX_DIRECT_PUSH) + [len(data)]) + data for data in (signature, public_key)
    )


def output_script(address: bytes) -> TxOutputScript:
    """OP_DUP OP_HASH160 <hash> OP_EQUALVERIFY OP_CHECKSIG."""
    return TxOutputScript(b"\x76\xa9\x14" + address[1:21] + b"\x88\xac")


def verify_ecdsa(public_key: bytes, data: bytes, signature: bytes) -> bool:
    """Checks a DER signature of the SHA-256 of `data` against a compressed key."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256

    if public_key[:1] not in (b"\x02", b"\x03"):
        raise NCFail("public_key is not compressed")
    try:
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), public_key)
    except ValueError as error:
        raise NCFail("public_key is invalid") from error
    try:
        key.verify(signature, data, ec.ECDSA(SHA256()))
    except InvalidSignature:
        return False
    return True


def compressed(public_key: Any) -> bytes:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    return bytes(public_key.public_bytes(Encoding.X962, PublicFormat.CompressedPoint))


class Key:
    """A test key that follows from its name. Anyone can derive it, so never send real funds to it."""

    def __init__(self, name: str) -> None:
        import hashlib

        from cryptography.hazmat.primitives.asymmetric import ec

        self._secret = hashlib.sha256(f"test_key:{name}".encode()).digest()
        self.private_key: EllipticCurvePrivateKey = ec.derive_private_key(int.from_bytes(self._secret), ec.SECP256K1())
        self.public_key = compressed(self.private_key.public_key())
        self.address = Address(_native.address_of_key(self.public_key))
        self.script = output_script(self.address)

    def sign_bytes(self, data: bytes) -> bytes:
        """A signature for `verify_ecdsa`, the same in every run."""
        return _native.sign(self._secret, data)

    def sign(self, contract_id: ContractId, data_type: Any, data: T) -> SignedData[T]:
        """Data that passes `checksig(contract_id, key.script)`."""
        from chainsim.nano.plans import plan

        signed = SignedData(data, b"", plan(data_type))
        signed.script_input = input_script(self.public_key, self.sign_bytes(signed.get_data_bytes(contract_id)))
        return signed
