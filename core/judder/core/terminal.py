"""Running a command line so that every failure is one line and an exit code."""

import io
import os
import sys
from typing import NoReturn

import typer

from judder.core.errors import JudderError

DEBUG_VARIABLE = "JUDDER_DEBUG"


def run_app(app: typer.Typer, name: str) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = app(prog_name=name, standalone_mode=False)
    except typer.TyperException as error:
        _fail(f"{name}: {error.format_message().rstrip('.')}; see `{name} --help`", 2)
    except (typer.Abort, KeyboardInterrupt):
        code = 130
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            raise
        if isinstance(error, JudderError | OSError):
            _fail(f"{name}: {error}", 1)
        _fail(f"{name}: unexpected {error!r}; set {DEBUG_VARIABLE}=1 to see where", 1)
    sys.exit(code if isinstance(code, int) else 0)


def _fail(message: str, code: int) -> NoReturn:
    print(" ".join(message.splitlines()), file=sys.stderr)
    sys.exit(code)
