"""Trying again and again, at longer and longer intervals."""

import logging
import threading
from collections.abc import Callable

from tenacity import Retrying, stop_when_event_set, wait_exponential

from judder.core.errors import JudderError

FIRST_WAIT_S = 0.25

log = logging.getLogger(__name__)


def keep_trying(
    job: Callable[[], object],
    failed: Callable[[str], None],
    stop: threading.Event,
    longest_wait_s: float,
    sleep: Callable[[float], object] | None = None,
) -> None:
    """Until `job` returns or `stop` is set. Whatever it raises, `failed` gets that in words."""

    def attempt() -> None:
        try:
            if not stop.is_set():
                job()
        except Exception as error:
            log.debug("an attempt failed", exc_info=True)
            failed(str(error) if isinstance(error, JudderError) else f"failed with {error!r}")
            raise

    Retrying(
        wait=wait_exponential(FIRST_WAIT_S, max=longest_wait_s),
        stop=stop_when_event_set(stop),
        sleep=sleep or stop.wait,  # type: ignore[arg-type]
        retry_error_callback=lambda _: None,
    )(attempt)
