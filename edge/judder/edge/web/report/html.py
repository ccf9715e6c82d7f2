"""The templates, in which every value is escaped, and the policy that goes with them."""

import base64
import hashlib
from datetime import datetime
from importlib import resources
from importlib.metadata import version
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from judder.core.errors import JudderError
from judder.core.machine.faults import DIAGNOSES
from judder.edge.messages import now_ms
from judder.edge.web.report.figures import figures
from judder.edge.web.report.picture import RANGE_DB, pictures
from judder.edge.web.report.plot import GRID
from judder.edge.web.report.study import CLEAR_DB
from judder.edge.web.report.trends import step_words

REPORT = "judder.edge.web.report"


class Templates:
    """Of these packages. Their styles and scripts go inside each document."""

    def __init__(self, *packages: str) -> None:
        style, script = (_joined(packages, suffix) for suffix in (".css", ".js"))
        self.policy = (
            f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; "
            f"script-src '{_digest(script)}'; connect-src 'self'; form-action 'self'; "
            "base-uri 'none'"
        )
        """A content security policy that admits those two and nothing else."""
        self._jinja = Environment(
            loader=ChoiceLoader([PackageLoader(package) for package in packages]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.filters |= {"when": _when, "spoken": _spoken, "figure": _figure, "pc": _percent}
        self._jinja.globals |= {
            "style": Markup(style),
            "script": Markup(script),
            "policy": self.policy,
            "version": version("judder"),
            "now_ms": now_ms,
            "figures": figures,
            "pictures": pictures,
            "step_words": step_words,
            "GRID": GRID,
            "CLEAR_DB": CLEAR_DB,
            "RANGE_DB": RANGE_DB,
        }

    def render(self, template: str, /, **values: object) -> str:
        return self._jinja.get_template(template).render(values)


def check_target(path: Path) -> None:
    """`--report a.wav b.wav`, typed as if it were a switch, must not cost a recording."""
    if path.suffix.lower() not in (".html", ".htm") and (path.is_file() or path.is_dir()):
        raise JudderError(f"{path} exists and is no report; name a file that ends in .html")


def save(path: Path, html: str) -> None:
    check_target(path)
    try:
        path.write_text(html, "utf-8", errors="replace")  # a file's name may not be Unicode
    except OSError as error:
        raise JudderError(f"cannot write {path}: {error.strerror}; name another file") from None


def _joined(packages: tuple[str, ...], suffix: str) -> str:
    folders = (resources.files(package) / "templates" for package in packages)
    files = (file for folder in folders for file in sorted(folder.iterdir(), key=str))
    return "\n".join(file.read_text("utf-8") for file in files if file.name.endswith(suffix))


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _when(ts: float) -> str:
    return f"{datetime.fromtimestamp(ts / 1000).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _spoken(diagnosis: str) -> str:
    """judder's own names lose their underscores. A site's label stays as it was typed."""
    return diagnosis.replace("_", " ") if diagnosis in DIAGNOSES else diagnosis


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}" if value else "0"


def _percent(share: float) -> str:
    return f"{100 * share:.3f}%"
