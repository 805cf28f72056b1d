// Marking errors in a text. Offsets count code points, as Python does, and a span never splits a letter from its accents.
(() => {
  const { all, changed } = crowdjury;
  const TEST_STEP = 5, SPARE_CHARACTERS = 30; // as in hits/questions/spans.py
  const segmenters = Object.fromEntries(["word", "grapheme"].map((granularity) => [granularity, new Intl.Segmenter(undefined, { granularity })]));
  const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const samePlace = (a, b) => a.start === b.start && a.end === b.end && !a.in_input === !b.in_input;
  const covers = (span, at) => span.start <= at && at < span.end;
  const widgets = new Map();
  let byKey = false; // whether the worker last used a key that does not scroll
  for (const type of ["pointerdown", "wheel"]) addEventListener(type, () => { byKey = false; }, { capture: true, passive: true });

  // A text that can be marked: the output, or the input.
  function markable(element) {
    const body = element.querySelector(".words"), text = body.textContent, letters = [...text], cut = {};
    const inInput = element.dataset.side === "input";
    const place = (start, end) => ({ start, end, text: letters.slice(start, end).join(""), ...inInput && { in_input: true } });
    function units(granularity) {
      let end = 0;
      return cut[granularity] ??= [...segmenters[granularity].segment(text)].map(({ segment }) => place(end, end += [...segment].length));
    }
    const words = () => units("word").filter((word) => word.text.trim());
    function offset(node, within) {
      const before = document.createRange();
      before.selectNodeContents(body);
      const side = before.comparePoint(node, within);
      if (side) return side < 0 ? 0 : letters.length;
      before.setEnd(node, within);
      return [...before.toString()].length;
    }
    // What the browser's selection holds of this text. Spaces at its ends are dropped, unless it has nothing else.
    function selected(range) {
      const start = offset(range.startContainer, range.startOffset), end = offset(range.endContainer, range.endOffset);
      const inside = units("grapheme").filter((letter) => letter.end > start && letter.start < end);
      const visible = inside.filter((letter) => letter.text.trim()), kept = visible.length ? visible : inside;
      return start < end ? place(kept[0].start, kept.at(-1).end) : null;
    }
    function paint(spans, chosen, classOf) {
      const own = (span) => span && !span.missing && !span.in_input === !inInput;
      const marks = spans.filter(own), ends = [...units("word"), ...marks, ...[chosen].filter(own)].flatMap(({ start, end }) => [start, end]);
      const cuts = [...new Set(ends)].sort((a, b) => a - b);
      body.replaceChildren(...cuts.slice(1).map((end, n) => {
        const start = cuts[n], here = marks.filter((span) => covers(span, start));
        const piece = create("span", { textContent: place(start, end).text, className: classOf(here) });
        piece.classList.toggle("chosen", !!own(chosen) && covers(chosen, start));
        piece.dataset.start = start;
        return piece;
      }));
    }
    // Where the word nearest to a point begins. A finger often lands on a space, or between two lines.
    function nearest({ clientX: x, clientY: y }) {
      let best = null, least = 24;
      for (const piece of all("[data-start]", body).filter(({ textContent }) => textContent.trim())) {
        for (const { left, right, top, bottom } of piece.getClientRects()) {
          const distance = Math.hypot(Math.max(left - x, x - right, 0), Math.max(top - y, y - bottom, 0));
          if (distance < least) [best, least] = [Number(piece.dataset.start), distance];
        }
      }
      return best;
    }
    return { element, inInput, length: letters.length, place, units, words, selected, paint, nearest };
  }

  // The selection after an arrow key. Shift moves its end, and then its start once one unit is left.
  function moved(text, from, forward, extend, byLetter) {
    const units = byLetter ? text.units("grapheme") : text.words();
    if (!from) return forward ? units[0] : units.at(-1);
    const next = units.find((unit) => unit.end > from.end), previous = units.findLast((unit) => unit.start < from.start);
    if (!extend) return (forward ? next : previous) ?? from;
    if (forward) return text.place(from.start, next?.end ?? from.end);
    const shorter = units.findLast((unit) => from.start < unit.end && unit.end < from.end);
    return shorter ? text.place(from.start, shorter.end) : text.place(previous?.start ?? from.start, from.end);
  }

  // What a test posts in place of the spans: where the gravest of them are centred.
  function testAnswer(spans, severities) {
    if (!spans.length) return "none";
    const gravest = severities.findLast((severity) => spans.some((span) => span.severity === severity));
    const placed = spans.filter((span) => span.severity === gravest && !span.missing && !span.in_input);
    if (!placed.length) return "missing";
    const ends = placed.flatMap(({ start, end }) => [start, end]);
    return String(Math.floor(Math.floor((Math.min(...ends) + Math.max(...ends)) / 2) / TEST_STEP));
  }

  function widget(question) {
    const one = (selector) => question.querySelector(selector);
    const field = one("[type=hidden]"), editor = one(".editor"), list = one(".marked"), token = one(".token");
    const none = one(".none input"), confirm = one(".confirm input"), buttons = all(".severities button", question);
    const severities = buttons.map((button) => button.value), prefill = JSON.parse(one(".spans").dataset.prefill);
    const texts = all(".markable", question).map(markable), [output, input] = texts;
    const textOf = (span) => span?.in_input ? input : output;
    const menuOf = (span) => editor.querySelector(`select[data-side=${span.in_input ? "input" : "output"}]`);
    const spans = () => field.value ? JSON.parse(field.value) : prefill;
    let chosen = null, editing = -1, byMouse = false; // the selection, and which span it is, if it is one

    const inTest = field.form.hasAttribute("data-test") && create("input", { type: "hidden", name: field.name });
    if (inTest) {
      field.removeAttribute("name");
      field.after(inTest);
    }
    // Where the page shows the input for this question alone, it is marked right there.
    const section = question.closest("section"), shownInput = section?.querySelector("[data-input]");
    if (input && shownInput && all("[data-kind=spans]", section).length === 1) {
      shownInput.replaceChildren(input.element);
      one(".omissions").remove();
    }

    function classOf(here) {
      if (!here.length) return "";
      const grave = here.some((span) => span.severity === severities.at(-1));
      return (grave ? "grave" : "mild") + (here.length > 1 ? " overlapped" : "");
    }
    function entry(span, index) {
      const severity = buttons[severities.indexOf(span.severity)].textContent;
      const category = [...menuOf(span)?.options ?? []].find((option) => option.value === span.category)?.text;
      const letters = [...span.text ?? token.textContent];
      const quote = letters.length > 40 ? `${letters.slice(0, 38).join("")}…` : letters.join("");
      const edit = create("button", { type: "button", onclick: (event) => choose(span, index, event) });
      edit.append(create("bdi", { textContent: quote }), " ", [severity, category, span.in_input && list.dataset.inInput].filter(Boolean).join(" · "));
      const drop = create("button", { type: "button", textContent: "×", ariaLabel: `${list.dataset.remove}: ${quote}`, onclick: () => remove(index) });
      const item = create("li", { className: classOf([span]) });
      item.append(edit, drop);
      return item;
    }
    function paint() {
      for (const text of texts) text.paint(spans(), chosen, classOf);
      if (token) token.className = `token ${classOf(spans().filter((span) => span.missing))}${chosen?.missing ? " chosen" : ""}`;
    }
    function show() {
      const now = spans();
      paint();
      list.replaceChildren(...now.map(entry));
      none.checked = field.value === "[]";
      none.parentNode.hidden = now.length > 0;
      if (confirm) {
        confirm.checked = !!field.value;
        confirm.parentNode.hidden = !now.length || JSON.stringify(now) !== JSON.stringify(prefill);
      }
      if (inTest) inTest.value = field.value && testAnswer(now, severities);
    }
    // Only ASCII is posted, so that no character can be changed or refused on the way.
    function save(list) {
      const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
      field.value = list ? JSON.stringify(list).replace(/[^ -~]/g, escaped) : "";
      changed(field);
    }

    // The editor lies under the selection for a mouse, and otherwise at the foot of the window.
    function placeEditor() {
      const last = chosen && all(".chosen", textOf(chosen).element).at(-1)?.getBoundingClientRect();
      editor.classList.toggle("beside", byMouse && !!last);
      editor.style.top = editor.style.left = "";
      if (!byMouse || !last) return;
      const first = textOf(chosen).element.querySelector(".chosen").getBoundingClientRect(), { offsetWidth, offsetHeight } = editor;
      const top = last.bottom + offsetHeight + 12 < innerHeight ? last.bottom + 8 : first.top - offsetHeight - 8;
      editor.style.top = `${Math.max(0, Math.min(top, innerHeight - offsetHeight))}px`;
      editor.style.left = `${Math.max(0, Math.min(last.right - 24, document.documentElement.clientWidth - offsetWidth))}px`;
    }
    function choose(place, index = -1, event = null, { repaint = true } = {}) {
      if (!place || question.disabled) return;
      for (const other of widgets.values()) if (other.question !== question) other.close();
      const span = spans()[index], extended = chosen && editing < 0 && textOf(chosen) === textOf(place);
      [chosen, editing, byMouse] = [place, index, event?.pointerType === "mouse"];
      editor.hidden = false;
      one(".selected").textContent = place.text ?? token.textContent;
      for (const menu of all("select", editor)) {
        menu.hidden = menu !== menuOf(place);
        if (span || !extended) menu.value = span?.category ?? (menu.length === 2 ? menu.options[1].value : "");
      }
      for (const button of buttons) button.ariaCurrent = button.value === span?.severity;
      one(".remove").hidden = one(".again").hidden = !span;
      one(".needs-category").hidden = true;
      one(".too-many").hidden = !!span || spans().length < one(".spans").dataset.most;
      if (repaint) paint();
      placeEditor();
      if (!repaint) return;
      if (document.activeElement !== textOf(place).element || place.in_input) question.focus({ preventScroll: true });
      const last = all(".chosen", textOf(place).element).at(-1);
      if (!event) last.scrollIntoView({ block: "nearest" });
      if (!byMouse) scrollBy(0, Math.max(0, last.getBoundingClientRect().bottom + 8 - editor.getBoundingClientRect().top));
    }
    let resume = null; // where the arrow keys go on from
    function close() {
      if (!chosen) return;
      if (editor.contains(document.activeElement)) question.focus({ preventScroll: true });
      [resume, chosen, editing, editor.hidden] = [chosen.missing ? null : chosen, null, -1, true];
      paint();
    }
    function mark(severity) {
      const menu = menuOf(chosen), others = spans().filter((_, index) => index !== editing);
      if (!one(".too-many").hidden) return;
      if (menu && !menu.value) {
        one(".needs-category").hidden = false;
        placeEditor();
        return menu.focus();
      }
      const { start, end, text, in_input, missing } = chosen, span = { start, end, text, in_input, missing, severity, category: menu?.value };
      // Without another category, a second mark on the very same words replaces the first.
      const kept = others.filter((other) => !samePlace(other, span) || other.category !== span.category);
      getSelection().removeAllRanges();
      save([...kept, span].sort((a, b) => !!a.in_input - !!b.in_input || !!a.missing - !!b.missing || a.start - b.start));
    }
    // Removing one's own last mark is not yet an answer, but removing every suggested one is.
    function remove(index) {
      const left = spans().filter((_, other) => other !== index);
      save(left.length || prefill.length ? left : null);
      question.focus({ preventScroll: true });
    }

    function chooseToken(event) {
      choose({ missing: true }, spans().findIndex((span) => span.missing), event);
    }
    // A tap extends an open selection, or else opens the shortest mark there, or else selects the word.
    function tap(text, at, event) {
      const word = text.units("word").find((unit) => covers(unit, at));
      if (chosen && editing < 0 && !chosen.missing && textOf(chosen) === text) {
        const outside = !covers(chosen, at), start = Math.min(word.start, chosen.start), end = Math.max(word.end, chosen.end);
        return choose(outside ? text.place(start, end) : word, -1, event);
      }
      const here = spans().map((span, index) => [span, index]).filter(([span]) => textOf(span) === text && covers(span, at));
      const [shortest] = here.sort(([a], [b]) => a.text.length - b.text.length);
      if (shortest) return choose(...shortest, event);
      choose(word, -1, event);
    }
    let pressed = null; // the text in which a press began, and the press
    function takeSelection(event, options) {
      const selection = getSelection();
      const place = pressed && !selection.isCollapsed && pressed.text.selected(selection.getRangeAt(0));
      if (place) choose(place, -1, event, options);
      return !!place;
    }
    for (const text of texts) {
      text.element.addEventListener("click", (event) => {
        const press = pressed?.event ?? event, at = text.nearest(press);
        if (at !== null && event.target !== token && !pressed?.dragged) tap(text, at, press);
      });
    }
    document.addEventListener("pointerdown", (event) => {
      const text = texts.find(({ element }) => element.contains(event.target));
      pressed = text ? { text, event } : null;
    });
    document.addEventListener("pointerup", (event) => {
      if (event.pointerType !== "mouse" || !takeSelection(event)) return;
      pressed.dragged = true;
      getSelection().removeAllRanges();
    });
    // A long press selects with the phone's own handles, which repainting would take away.
    document.addEventListener("selectionchange", () => {
      if (pressed && pressed.event.pointerType !== "mouse") takeSelection(pressed.event, { repaint: false });
    });
    for (const type of ["scroll", "resize"]) addEventListener(type, () => chosen && placeEditor(), { passive: true, capture: true });

    function press({ key, code, shiftKey, altKey, target }) {
      const digit = crowdjury.latinDigits(key).match(/^\d$/)?.[0] ?? /^Digit(\d)$/.exec(code)?.[1];
      if (chosen && key === "Escape") close();
      else if (chosen && digit) severities[digit - 1] && mark(severities[digit - 1]);
      else if (target.matches("select,summary")) return false;
      else if (digit === "0") answerByKey();
      else if (key === "ArrowLeft" || key === "ArrowRight") {
        const text = texts.find(({ element }) => element === target) ?? textOf(chosen ?? resume);
        const from = [chosen, resume].find((place) => place && !place.missing && textOf(place) === text);
        const place = moved(text, from, (key === "ArrowRight") === (text.element.dir !== "rtl"), shiftKey && !!chosen, altKey);
        choose(place, place ? spans().findIndex((span) => samePlace(span, place)) : -1);
      } else if (altKey) return false;
      else if (key.toLowerCase() === "m" || (code === "KeyM" && /[^ -~]/.test(key))) chooseMissing();
      else if (editing >= 0 && (key === "Delete" || key === "Backspace")) remove(editing);
      else if (key === "Enter" && !target.matches("button,input") && chosen) editor.querySelector("select:not([hidden]),button").focus();
      else if (key === "Enter" && target.matches(".markable")) crowdjury.moveOn();
      else return false;
      return true;
    }
    function answerByKey() {
      const box = [none, confirm].find((each) => each && !each.parentNode.hidden);
      box?.click();
      if (field.value) crowdjury.moveOn();
    }
    function chooseMissing() {
      if (token) return chooseToken();
      const folded = one(".omissions");
      if (folded) folded.open = true;
      choose((chosen?.in_input ? output : input)?.words()[0]);
    }

    token?.addEventListener("click", chooseToken);
    for (const button of buttons) button.addEventListener("click", () => mark(button.value));
    editor.addEventListener("change", ({ target }) => {
      one(".needs-category").hidden = true;
      // A new category for a mark holds at once, and the editor stays open for its severity.
      if (editing < 0 || !target.value) return;
      const index = editing, edited = spans().map((span, n) => n === index ? { ...span, category: target.value } : span);
      const pointer = byMouse ? { pointerType: "mouse" } : {};
      save(edited);
      choose(edited[index], index, pointer);
      target.focus();
    });
    one(".remove").addEventListener("click", () => remove(editing));
    one(".again").addEventListener("click", (event) => choose(chosen, -1, event));
    one(".close").addEventListener("click", close);
    none.addEventListener("input", () => save(none.checked ? [] : null));
    confirm?.addEventListener("input", () => save(confirm.checked ? prefill : null));
    field.addEventListener("input", () => { close(); show(); });
    // Scrolling also moves the focus from question to question, which must not drop a selection.
    document.addEventListener("focusin", ({ target }) => {
      if (target.closest(".question") && !question.contains(target) && (byKey || !target.matches(".question"))) close();
    });
    show();

    // The rule of Spans.is_right, for practice pages.
    function isRight([known]) {
      const marked = spans();
      if (!known.length) return marked.every((span) => span.severity !== severities.at(-1));
      const touch = (a, b) => a.missing ? b.missing : textOf(a) === textOf(b) && a.start < b.end && b.start < a.end;
      const count = (list) => Array.from({ length: output.length }).filter((_, at) => list.some((span) => !span.in_input && covers(span, at))).length;
      const spare = Math.max(SPARE_CHARACTERS, (output.length - count(known)) / 2);
      return known.every((error) => marked.some((span) => touch(error, span))) && count([...marked, ...known]) - count(known) <= spare;
    }
    return { question, editor, texts, press, close, isRight };
  }

  for (const question of all(".question[data-kind=spans]")) widgets.set(question, widget(question));
  crowdjury.judges.spans = (question, known) => widgets.get(question).isRight(known);
  document.addEventListener("keydown", (event) => {
    byKey = !/^(?: |Page|Home|End|ArrowUp|ArrowDown)/.test(event.key);
    const { target } = event, holder = [...widgets.values()].find(({ texts }) => texts.some(({ element }) => element === target));
    const open = [...widgets.values()].find(({ editor }) => !editor.hidden);
    const active = holder ?? open ?? widgets.get(target.closest(".question") ?? document.querySelector(".question.current"));
    if (!active || active.question.disabled || event.ctrlKey || event.metaKey || event.isComposing) return;
    // No key answers a question that is out of sight: the page brings it back first.
    const { top, bottom } = active.question.getBoundingClientRect();
    const seen = holder || open || (top < innerHeight && bottom > 0);
    if (seen && !(event.repeat && !/^Arrow/.test(event.key)) && active.press(event)) event.preventDefault();
  }, true);
})();
