"""`agentchat serve --demo` as a real process, on a machine that also has a real installation."""

import re

from tests.support.product import Product
from tests.support.waiting import eventually


class Demo(Product):
    def __init__(self, home, model_url="", **options):
        self.temp = home / "temp"
        self.temp.mkdir()
        super().__init__(home, model_url, TMPDIR=str(self.temp), **options)

    def start(self):
        super().start("--demo")
        (self.link,) = eventually(lambda: re.findall(r"http\S+", self.log.read_text()), "the link")
        self.path = self.link.removeprefix(self.url)

    def end(self, signal):
        self.process.send_signal(signal)
        self.process.wait(30)
