"""The real `trackwright review` in a process of its own, and a headless Chromium to use it with."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Server:
    def __init__(self, folder, *arguments):
        self.folder, self.arguments, self.port = folder, arguments, "0"
        self.start()

    def start(self):
        """Again on the same port, after the first time."""
        command = [sys.executable, "-m", "trackwright", "review", *self.arguments, "--no-browser", "--port", self.port]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.address, self.port = re.search(r"(http://\S+:(\d+)/)", self.process.stdout.readline()).groups()

    def kill(self):
        self.process.kill()
        self.process.communicate()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()
