"""Marking errors in a browser as a person does: with a real mouse or finger, at the place where the letters are."""

# The first and last box of some characters, which are counted in code points.
_BOXES = """(element, [start, end]) => {
  const walker = document.createTreeWalker(element.querySelector(".words"), NodeFilter.SHOW_TEXT), letters = [];
  while (walker.nextNode()) {
    let at = 0;
    for (const letter of walker.currentNode.data) letters.push([walker.currentNode, at, at += letter.length]);
  }
  letters[start][0].parentNode.scrollIntoView({ block: "center" });
  return [letters[start], letters[end - 1]].map(([node, from, to]) => {
    const range = document.createRange();
    range.setStart(node, from);
    range.setEnd(node, to);
    const box = range.getBoundingClientRect(), own = element.getBoundingClientRect();
    return { x: box.left - own.left, y: (box.top + box.bottom) / 2 - own.top, width: box.width };
  });
}"""


class Segment:
    """One output's question about spans. `entered` has the spans that were marked, as the export should have them."""

    def __init__(self, page, question, *, touch=False):
        self.page, self.question, self.touch, self.entered = page, question, touch, []

    def text(self, side="output"):
        section = self.question.locator("xpath=ancestor::section")
        return (self.question if side == "output" else section).locator(f".markable[data-side={side}]")

    def press(self, locator):
        locator.tap() if self.touch else locator.click()

    def select(self, words, side="output"):
        """Drag over the words, or tap the first and the last. Return their place."""
        text = self.text(side)
        start = text.locator(".words").text_content().index(words)
        end = start + len(words)
        if self.touch:
            for letter in dict.fromkeys([start, start + words.rfind(" ") + 1]):
                self.tap(letter, side)
        else:
            first, last = text.evaluate(_BOXES, [start, end])
            origin, inward = text.bounding_box(), (0.9, 0.1) if text.get_attribute("dir") == "rtl" else (0.1, 0.9)
            self.page.mouse.move(origin["x"] + first["x"] + inward[0] * first["width"], origin["y"] + first["y"])
            self.page.mouse.down()
            self.page.mouse.move(origin["x"] + last["x"] + inward[1] * last["width"], origin["y"] + last["y"], steps=2)
            self.page.mouse.up()
        return {"start": start, "end": end, "text": words} | ({"in_input": True} if side == "input" else {})

    def tap(self, letter, side="output"):
        box, _ = self.text(side).evaluate(_BOXES, [letter, letter + 1])
        origin = self.text(side).bounding_box()
        point = origin["x"] + box["x"] + box["width"] / 2, origin["y"] + box["y"]
        self.page.touchscreen.tap(*point) if self.touch else self.page.mouse.click(*point)

    def mark(self, words, severity, category=None, side="output"):
        self.name(self.select(words, side), severity, category)

    def mark_missing(self, severity):
        self.press(self.question.locator(".token"))
        self.name({"missing": True}, severity)

    def name(self, place, severity, category=None):
        if category:
            self.question.locator("select:visible").select_option(category)
        self.press(self.question.locator(f".severities [value={severity}]"))
        self.entered.append(place | {"severity": severity} | ({"category": category} if category else {}))

    def no_errors(self):
        self.press(self.question.locator(".none"))
