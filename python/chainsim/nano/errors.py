"""The chain's exception classes, and the two that only the simulator has."""


class NCFail(Exception):
    """A call failed, and its transaction was undone."""

    call_stack: str = ""
    """The contract calls that were running, one a line, outermost first."""


class NCOutOfFuel(NCFail):
    """The call ran for too long."""


class SnapshotError(ValueError):
    """A snapshot cannot be saved, loaded or restored."""


class BlueprintSyntaxError(SyntaxError, NCFail):
    """A class or a decorator breaks the rules for blueprints."""


class OCBInvalidScript(NCFail):
    """The chain would refuse to publish this file."""


class BlueprintDoesNotExist(NCFail):
    pass


class NanoContractDoesNotExist(NCFail):
    pass


class NCAlreadyInitializedContractError(NCFail):
    pass


class NCAttributeError(NCFail):
    pass


class NCDisabledBuiltinError(NCFail):
    pass


class NCForbiddenAction(NCFail):
    pass


class NCForbiddenReentrancy(NCFail):
    pass


class NCInsufficientFunds(NCFail):
    pass


class NCInvalidAction(NCFail):
    pass


class NCInvalidContext(NCFail):
    pass


class NCInvalidContractId(NCFail):
    pass


class NCInvalidFee(NCFail):
    pass


class NCInvalidFeePaymentToken(NCFail):
    pass


class NCInvalidInitializeMethodCall(NCFail):
    pass


class NCInvalidPublicMethodCallFromView(NCFail):
    pass


class NCInvalidSyscall(NCFail):
    pass


class NCNumberOfCallsExceeded(NCFail):
    pass


class NCRecursionError(NCFail):
    pass


class NCSerializationError(NCFail):
    pass


class NCSerializationArgTooLong(NCSerializationError):
    pass


class NCSerializationTypeError(NCSerializationError):
    pass


class NCTokenAlreadyExists(NCFail):
    pass


class NCTxValidationError(NCFail):
    pass


class NCInvalidMethodCall(NCTxValidationError):
    pass


class NCInvalidPubKey(NCTxValidationError):
    pass


class NCInvalidSignature(NCTxValidationError):
    pass


class NCMethodNotFound(NCTxValidationError):
    pass


class NCTypeError(NCFail):
    pass


class NCUninitializedContractError(NCFail):
    pass


class NCViewMethodError(NCFail):
    pass


class UnknownFieldType(NCFail):
    pass
