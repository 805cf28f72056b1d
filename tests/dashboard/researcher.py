"""The researcher at their dashboard, over HTTP."""

import time
from contextlib import contextmanager

import httpx
from lxml import html

from crowdjury.dashboard.server import serving


class Researcher(httpx.Client):
    def page(self, path):
        """Return a page once it has everything that the dashboard knows to be new."""
        while (page := html.fromstring(self.get(path).raise_for_status().text)).find_class("behind"):
            time.sleep(0.05)
        return page

    def text(self, path):
        return " ".join(self.page(path).find(".//main").text_content().split())

    def queues(self):
        return [int(count) for count in self.page("adjudication").xpath("//nav[@class='queues']//b/text()")]

    def settle(self, queue, **fields):
        """Send the form of a queue's first case, and return that case's outputs."""
        page = self.page(f"adjudication?queue={queue}")
        hidden = {field.name: field.value for field in page.xpath("//form[@id='withdraw']/input")}
        self.post("settle", data=hidden | fields).raise_for_status()
        return outputs_on(page)


def outputs_on(page):
    return [
        output.text_content() for output in page.xpath("//div[@class='sides' or @class='outputs']//p[@class='text']")
    ]


@contextmanager
def dashboard_of(folder):
    with serving(folder) as link, Researcher(base_url=link, timeout=120, follow_redirects=True) as researcher:
        yield researcher
