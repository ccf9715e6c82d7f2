"""The README's commands, from a wheel that is installed outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.plant import pump

ROOT = Path(__file__).parents[1]


def test_the_readmes_commands_run_from_an_installed_wheel_without_torch(plant):
    target = plant.folder / "installed"
    install = ["pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", *install, ROOT], check=True)
    for absent in ("torch", "onnx"):
        (target / f"{absent}.py").write_text("raise ImportError")
    environment = {
        **os.environ,
        "PYTHONPATH": str(target),
        "PATH": f"{target / 'bin'}:{os.environ['PATH']}",
    }

    def run(*command, **options):
        return subprocess.check_output(
            *command, cwd=plant.folder, env=environment, text=True, timeout=300, **options
        )

    where = run([sys.executable, "-c", "import judder.core as c; print(c.__file__)"])
    assert where.startswith(str(target))

    plant.wav("before.wav", pump(2))
    plant.wav("today.wav", pump(2, "inner_race"))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = re.findall(r"\bjudder (?:demo|diagnose|init)\b[^#\n]*", "".join(blocks))
    said = {command.split()[1]: run(command, shell=True) for command in commands}
    assert all(words in said["demo"] for words in ("/alarm", "raised", "outer_race"))
    assert "inner_race" in said["diagnose"]
    assert "judder.yaml" in said["init"]
