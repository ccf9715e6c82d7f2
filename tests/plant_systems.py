"""What a plant would connect to judder: a webhook, a mail server, a PLC and a SCADA client."""

import email
import email.policy
import json
import struct
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from asyncua import sync, ua
from pymodbus.client import ModbusTcpClient

from tests.mosquitto import free_port, wait_for


class Inbox:
    """`messages` holds each title and body as one text."""

    def __init__(self):
        self.port, self.messages = free_port(), []

    def wait(self, *words):
        def found():
            return [text for text in self.messages if all(word in text for word in words)]

        return wait_for(found, f"a message with {words}")[0]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Webhook(Inbox):
    SECRET = "t0psecret"
    status = 200
    """What it answers with."""

    @property
    def url(self):
        return f"json://127.0.0.1:{self.port}/hook/{self.SECRET}"

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if (status := hook.status) == 200:
                    hook.messages.append(f"{sent['title']}\n{sent['message']}")
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class MailServer(Inbox):
    @property
    def url(self):
        return f"mailto://127.0.0.1:{self.port}?from=judder@example.com&to=fitter@example.com"

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60)
        self._controller.start()

    def stop(self):
        self._controller.stop(no_assert=True)

    async def handle_DATA(self, _server, _session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.messages.append(f"{mail['Subject']}\n{mail.get_body(('plain', 'html')).get_content()}")
        return "250 OK"


class Plc:
    """A Modbus client that knows the map only as the manual gives it."""

    def __init__(self, port):
        self.client = ModbusTcpClient("127.0.0.1", port=port, timeout=30, retries=0)

    def read(self, address, form):
        count = struct.calcsize(f">{form}") // 2
        registers = self.client.read_holding_registers(address, count=count).registers
        return struct.unpack(f">{form}", struct.pack(f">{count}H", *registers))

    def condition(self, address=1000):
        words = ("healthy", "learning", "unavailable", "warning", "alarm")
        return words[self.read(address, "h")[0]]

    def events(self):
        """The latest, by their number: (the machine's address, seq)."""
        blocks = [self.read(address, "IIIH5h" * 5) for address in range(100, 1000, 60)]
        entries = [block[at : at + 9] for block in blocks for at in range(0, 45, 9)]
        return {number: (machine, seq) for number, seq, _, machine, *_ in entries if number}

    def __enter__(self):
        wait_for(self.client.connect, "the Modbus server")
        return self

    def __exit__(self, *_):
        self.client.close()


class Scada:
    def __init__(self, client):
        self.client, self.events = client, []

    def node(self, path):
        return self.client.get_node(f"ns=2;s={path}")

    def read(self, path):
        """The value, and the name of its status code."""
        data = self.node(path).read_data_value(raise_on_bad_status=False)
        return data.Value.Value, data.StatusCode.name

    def subscribe(self):
        subscription = self.client.create_subscription(50, self)
        subscription.subscribe_events(self.client.nodes.server, self.node("/AlarmEventType"))

    def event_notification(self, event):
        self.events.append(event)

    def history(self):
        """Each answer is of limited length, so it asks again from where the last one ended."""
        start, kind, events = datetime(2000, 1, 1, tzinfo=UTC), self.node("/AlarmEventType"), {}
        while True:
            page = self.client.nodes.server.read_event_history(start, evtypes=kind)
            if all(event.EventId in events for event in page):
                return list(events.values())
            events |= {event.EventId: event for event in page}
            start = page[-1].Time


@contextmanager
def scada(port):
    with sync.ThreadLoop() as loop:
        client = sync.Client(f"opc.tcp://127.0.0.1:{port}", timeout=60, tloop=loop)

        def connected():
            with suppress(OSError, ua.UaError):
                client.connect()
                return True

        wait_for(connected, "the OPC UA server")
        try:
            yield Scada(client)
        finally:
            with suppress(OSError, ua.UaError):
                client.disconnect()
