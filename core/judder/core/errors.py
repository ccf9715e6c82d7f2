"""The one exception that reaches users."""


class JudderError(ValueError):
    """Bad input or a failed device. The message is one line: the cause, then the remedy.

    It is a ValueError so that, raised while a config is validated, it is reported under its key.
    """
