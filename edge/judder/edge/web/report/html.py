"""The templates, in which every value is escaped, and the policy that goes with them."""

import base64
import hashlib
from functools import cache
from importlib import resources
from importlib.metadata import version
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from judder.core.errors import JudderError
from judder.edge.messages import now_ms
from judder.edge.web.plots.picture import RANGE_DB
from judder.edge.web.plots.plot import Plot, as_json
from judder.edge.web.words import duration, figure, spoken, when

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
        self._jinja.filters |= {f.__name__: f for f in (when, spoken, figure, duration)}
        self._jinja.filters |= {"pc": _percent, "embedded": _embedded}
        self._jinja.globals |= {
            "style": Markup(style),
            "script": Markup(script),
            "policy": self.policy,
            "version": version("judder"),
            "now_ms": now_ms,
            "RANGE_DB": RANGE_DB,
        }

    def render(self, template: str, /, **values: object) -> str:
        return self._jinja.get_template(template).render(values)


@cache
def report_templates() -> Templates:
    return Templates(REPORT)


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
    uplot = resources.files(REPORT) / "uplot"
    folders = (uplot, *(resources.files(package) / "templates" for package in packages))
    files = (file for folder in folders for file in sorted(folder.iterdir(), key=str))
    texts = [file.read_text("utf-8") for file in files if file.name.endswith(suffix)]
    licence = f"/* uPlot: {(uplot / 'LICENSE').read_text('utf-8')} */"  # a report is a copy of it
    return "\n".join([licence, *texts] if suffix == ".js" else texts)


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _embedded(plots: list[Plot]) -> Markup:
    """As JSON that cannot end the script element that holds it."""
    return Markup(as_json(plots).decode().replace("<", "\\u003c"))


def _percent(share: float) -> str:
    return f"{100 * share:.3f}%"
