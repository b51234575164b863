"""The `hathor` module that blueprints import from."""

import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

NAMES = tuple(
    """HATHOR_TOKEN_UID Address Amount Blueprint BlueprintId CallerId Context ContractId NCAcquireAuthorityAction
    NCAction NCActionType NCArgs NCDepositAction NCFail NCFee NCGrantAuthorityAction NCParsedArgs NCRawArgs
    NCWithdrawalAction SignedData Timestamp TokenUid TxOutputScript VertexId export fallback json_dumps public sha3
    verify_ecdsa view""".split()
)


def build() -> ModuleType:
    from chainsim import nano

    module = ModuleType("hathor", "What a blueprint may import, from chainsim.")
    vars(module).update({name: getattr(nano, name) for name in NAMES})
    return module


class _LastResort:
    """Lets a test import a blueprint file as a module. It answers only such a file, and only if no `hathor` exists."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "hathor":
            return None
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        return ModuleSpec(name, self) if frame and "Blueprint" in frame.f_code.co_names else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return build()

    def exec_module(self, module: ModuleType) -> None:
        pass


def offer_to_blueprints() -> None:
    sys.meta_path.append(_LastResort())
