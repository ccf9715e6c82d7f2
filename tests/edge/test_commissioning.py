"""docs/commissioning.md, from `simulate` on: its commands and its config, as they are written."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect
from ruamel.yaml import YAML

from tests.browser import open_tab
from tests.mosquitto import TIMEOUT_S, free_port, matching, wait_for

GUIDE = (Path(__file__).parents[2] / "docs/commissioning.md").read_text("utf-8")
LABEL = "spalled outer ring"


class Terminals:
    """They run the guide's commands in one folder, with our ports in place of the usual ones."""

    def __init__(self, folder, stack, ports):
        self._folder, self._stack, self._ports = folder, stack, ports
        self._commands = re.findall(r"```sh\n(.*)\n```", GUIDE)

    def local(self, text):
        for usual, ours in self._ports.items():
            text = re.sub(rf"\b{usual}\b", str(ours), text)
        return text.replace("/home/you/practice", str(self._folder))

    def start(self, beginning):
        """The guide's next command."""
        command = self.local(self._commands.pop(0))
        assert command.startswith(beginning)
        return self.spawn(beginning, command)

    def spawn(self, name, command):
        output = self._folder / f"{name}.log"
        process = subprocess.Popen(
            ["sh", "-c", f"exec {command}"],
            cwd=self._folder,
            env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            stdin=subprocess.PIPE,
            stdout=self._stack.enter_context(output.open("w")),
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process, output.read_text

    def run(self, beginning):
        process, output = self.start(beginning)
        assert process.wait(TIMEOUT_S) == 0, output()
        return output()


def edit_as_the_guide_says(starter):
    uncommented = re.sub(
        r"(?m)^( *)# (mqtt:|  host:|  port:|unit:|rpm:|bearing:)", r"\1\2", starter
    )
    return uncommented.replace("learn_s: 86400", "learn_s: 30")


def test_a_newcomer_commissions_the_practice_pump(tmp_path, broker, browser):
    with ExitStack() as stack:
        terminals = Terminals(tmp_path, stack, {1883: broker.port, 8472: free_port()})
        pump, pump_says = terminals.start("judder simulate")
        wait_for(lambda: "A healthy pump" in pump_says(), "the practice pump")

        terminals.run("judder init")
        config = tmp_path / "judder.yaml"
        config.write_text(terminals.local(edit_as_the_guide_says(config.read_text())))
        printed = terminals.local(re.search(r"```yaml\n(.*?)```", GUIDE, re.S)[1])
        assert YAML(typ="safe").load(config) == YAML(typ="safe").load(printed)
        assert terminals.run("judder check").endswith("judder.yaml is good.\n")

        # Only now may it hurry: to `judder check` that is a sensor with the wrong rate.
        pump.terminate()
        pump.wait(TIMEOUT_S)
        pump, pump_says = terminals.spawn("judder simulate", "judder simulate pump.tty --speed 4")
        wait_for(lambda: "A healthy pump" in pump_says(), "the practice pump")

        _, heard = terminals.start("mosquitto_sub")

        def events(**fields):
            lines = heard().split("\n")[:-1]
            return matching([("", json.loads(line)) for line in lines], "", **fields)

        daemon, log = terminals.start("judder run")
        url = terminals.local(re.search(r"Open <(.*)>", GUIDE)[1])
        wait_for(lambda: url in log() or daemon.poll() is not None, "the page")
        tab = stack.enter_context(open_tab(browser))
        tab.goto(url)
        expect(tab.locator("#machines .badge").first).to_have_text("healthy")
        assert not events(kind="machine")

        pump.stdin.write(b"outer_race\n")
        [first] = wait_for(lambda: events(event="raised", kind="machine"), "the alarm")
        assert first["diagnosis"] == "outer_race"
        tab.get_by_role("link", name="outer race").click()
        for trace in ("BPFO", "baseline"):
            expect(tab.locator('[data-key="envelope"]').get_by_label(trace)).to_be_checked()

        tab.get_by_role("button", name="Acknowledge").click()
        assert wait_for(lambda: events(event="acknowledged"), "the acknowledgement")[0]["active"]
        tab.get_by_placeholder("What was found").fill(LABEL)
        tab.get_by_role("button", name="Label", exact=True).click()
        expect(tab.locator("#said")).to_contain_text("is now a prototype")

        # A person takes longer over a bearing than the signal that is on its way.
        state = broker.subscribe("judder/plant1/pump1/#")
        pump.stdin.write(b"healthy\n")
        state.wait("/telemetry", condition="healthy")
        tab.get_by_role("link", name="pump1", exact=True).click()
        tab.get_by_role("button", name="Relearn").click()
        wait_for(lambda: events(event="cleared", alarm_id=first["alarm_id"]), "the clearing")
        wait_for(lambda: log().count("is learned, and frozen") == 2, "the new baseline")
        expect(tab.locator("h1 .badge")).to_have_text("healthy")

        pump.stdin.write(b"outer_race\n")
        [second] = wait_for(lambda: events(event="raised", kind="machine")[1:], "the second alarm")
        # Labels are matched on steady frames, which may come only after the alarm.
        wait_for(lambda: events(alarm_id=second["alarm_id"], diagnosis=LABEL), "the label")
        tab.get_by_role("link", name=LABEL).first.click()
        expect(tab.locator(".neighbours td").first).to_have_text(LABEL)
        assert second["alarm_id"] in terminals.run("judder report")
        assert LABEL in (tmp_path / "evidence.html").read_text()

        for process in (daemon, pump):
            process.send_signal(signal.SIGTERM)
        assert daemon.wait(TIMEOUT_S) == 0
        expect(tab.locator("#lost")).to_be_visible()
        pump.wait(TIMEOUT_S)
        assert not (tmp_path / "pump.tty").is_symlink()
        assert "Traceback" not in log() + pump_says()
