"""The `judder-train` command. Each command imports torch only when it runs."""

import importlib.util

import typer

from judder.core.errors import JudderError
from judder.core.terminal import run_app
from judder.trainer.cli import evaluating, training

_EXTRA = ("torch", "onnx", "joblib", "matplotlib", "sklearn")

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (training.fit, training.adapt, training.index):
    app.command()(command)
app.add_typer(evaluating.app, name="evaluate")


@app.callback(invoke_without_command=True)
def _train(context: typer.Context) -> None:
    """Train, adapt and evaluate judder's models."""
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
    elif missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise JudderError(
            f"training needs {missing[0]}, which is not installed; install judder with its extra, "
            "as in pip install '.[train]'"
        )


def main() -> None:
    run_app(app, "judder-train")
