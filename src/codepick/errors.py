"""What can go wrong on codepick's side. A candidate's own failure is a verdict instead."""


class CodepickError(Exception):
    """The base of every error that codepick raises on purpose."""


class InputError(CodepickError, ValueError):
    """A file, a problem or an argument cannot be used. The message says why."""


class SandboxError(CodepickError, RuntimeError):
    """Programs cannot be run safely here, or the sandbox itself failed."""


class SetupError(CodepickError):
    """No problem could be handled until the user acts, so a whole pool stops at once."""


class NoSandboxError(SandboxError, SetupError):
    pass


class CodepickWarning(UserWarning):
    """Something that may make a result less trustworthy."""


class ModelError(CodepickError, RuntimeError):
    """A language model could not do what was asked of it."""


class UnusableModelError(ModelError, SetupError):
    """It cannot be reached or loaded, or lacks a capability, so every problem would fail."""


class BudgetError(ModelError):
    pass


class OptionError(InputError, SetupError):
    """An option cannot be used, whatever the problem."""


def needs_extra(what: str, extra: str) -> str:
    return f"{what} the extra `{extra}`: in codepick's folder, run pip install '.[{extra}]'"
