"""The one exception that reaches users."""


class JudderError(Exception):
    """Bad input or a failed device. The message is one line: the cause, then the remedy."""
