"""A receiver that gets each event as the JSON body of one POST."""

import hashlib
import logging
from base64 import b64encode
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3 import exceptions

import gpu_bgs
from gpu_bgs.serve.receivers.base import ANSWER_TIMEOUT, CONNECT_TIMEOUT, DeliveryError, Receiver
from gpu_bgs.serve.receivers.settings import WebhookSettings
from gpu_bgs.serve.stores.history import Entry

log = logging.getLogger(__name__)

# These answers fault the event itself. Trying it for ever would hold up all that follow.
_BAD_EVENT = (400, 413, 422)
_TRIES_OF_BAD_EVENT = 5
_LONGEST_ANSWER = 1 << 16
# The errors' own messages hold the URL. The first that matches counts.
_CAUSES = {
    exceptions.NameResolutionError: "its host name is not known",
    exceptions.NewConnectionError: "no connection can be made",
    exceptions.TimeoutError: "no answer in time",
    exceptions.SSLError: "TLS failed; check its certificate",
    exceptions.HTTPError: "the connection broke",
}


class Webhook(Receiver):
    def __init__(self, settings: WebhookSettings) -> None:
        self.name, self.key, self.types = settings.name, settings.key, settings.types
        self._url = settings.url
        self._headers = urllib3.HTTPHeaderDict({"Content-Type": "application/json"})
        self._headers["User-Agent"] = f"gpu-bgs/{gpu_bgs.__version__}"
        if (parts := urlsplit(settings.url)).username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        self._headers.update(settings.headers)
        # No retries also means no redirects, which would take the headers' secrets elsewhere.
        timeout = urllib3.Timeout(connect=CONNECT_TIMEOUT, read=ANSWER_TIMEOUT)
        self._connections = urllib3.PoolManager(retries=False, timeout=timeout)
        self._refusals = 0

    def deliver(self, entries: list[Entry]) -> Iterator[int]:
        for entry in entries:
            if entry.event["type"] in self.types:
                self._send(entry)
                yield entry.number
        if entries:
            yield entries[-1].number

    def close(self) -> None:
        self._connections.clear()

    def _send(self, entry: Entry) -> None:
        status = self._post(entry.line.encode())
        self._refusals = self._refusals + 1 if status in _BAD_EVENT else 0
        if self._refusals == _TRIES_OF_BAD_EVENT:
            log.error("An event is given up, since %s answers it with %d: %s", self.name, status, entry.line)
            self.refused, self._refusals = self.refused + 1, 0
        elif not 200 <= status < 300:
            hint = ", a redirect; give the address that it leads to" if 300 <= status < 400 else ""
            raise DeliveryError(f"it answers {status}{hint}")

    def _post(self, body: bytes) -> int:
        headers = self._headers | {"Idempotency-Key": hashlib.sha256(body).hexdigest()[:32]}
        try:
            answer = self._connections.request(
                "POST", self._url, body=body, headers=headers, preload_content=False, decode_content=False
            )
        except exceptions.HTTPError as error:
            cause = next(cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
            raise DeliveryError(cause) from None
        # The status is all that counts. Reading a short body to its end keeps the connection for the next.
        try:
            if answer.length_remaining is not None and answer.length_remaining <= _LONGEST_ANSWER:
                answer.drain_conn()
        finally:
            answer.close()
            answer.release_conn()
        return answer.status
