"""One Apprise URL. It may be a secret, so no part of it reaches a log or a message."""

import logging
import re
from urllib.parse import unquote

import apprise

from judder.core.errors import JudderError
from judder.edge.outputs.wording import Note

for _library in ("apprise", "urllib3"):  # both quote URLs
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).setLevel(logging.WARNING)


class Service:
    def __init__(self, key: str, url: str) -> None:
        """`key` is its place in the config."""
        # No icons: they are links to Apprise's own site, which the config does not name.
        asset = apprise.AppriseAsset(
            app_id="judder",
            app_desc="judder",
            app_url="",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
        )
        plugin = apprise.Apprise.instantiate(url, asset)
        if plugin is None:
            raise JudderError(
                f"{key}: Apprise cannot use this URL; give one such as jsons://host/path or "
                "mailtos://user:password@host, with any / ? # % or @ in a password percent-encoded"
            )
        if plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:
            plugin.overflow_mode = (
                apprise.OverflowMode.TRUNCATE
            )  # or a long one is refused for ever
        self._name = f"{key} ({plugin.service_name})"
        self._apprise = apprise.Apprise(plugin, asset)
        self._secrets = set(re.findall(r"\w+", f"{url} {unquote(url)}".partition("://")[2]))

    def __str__(self) -> str:
        return self._name

    def send(self, note: Note) -> None:
        """Raises JudderError unless the service has taken it."""
        with self._apprise.notify(note.body, note.title, note.tone, body_format="text") as result:
            if result:
                return
            causes = [entry.message for entry in result.logs()]
        cause = re.sub(r"\w+", self._masked, causes[0]) if causes else "no reason given"
        raise JudderError(
            f"{self}: cannot send ({cause.rstrip('.')}); check the URL and the service"
        )

    def _masked(self, word: re.Match[str]) -> str:
        return "*" if word[0] in self._secrets else word[0]
