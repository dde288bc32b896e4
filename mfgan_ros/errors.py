"""The errors that users can act on. The command line prints each as one line."""


class MfganError(Exception):
    """Says what was found, where, and what to do."""


class BackendError(MfganError):
    """A runtime cannot start, or failed while it ran a model."""


def blames_input(error: BaseException) -> bool:
    """The images or the model are at fault, not the runtime."""
    return isinstance(error, MfganError) and not isinstance(error, BackendError)
