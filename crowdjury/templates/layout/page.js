// The page's behaviour. What a kind of question can rely on:
// - Its markup is inside a `.question` fieldset, and the answer is whatever the fields with its name hold. All state
//   is in those fields, so a draft can be put back. A script that sets one dispatches a bubbling `input` event on it.
// - A field made invalid with setCustomValidity blocks submitting.
// - A radio or checkbox with `data-key` has that shortcut, and typing a digit goes into a box with `data-typed`.
// - The outputs of a pair or a set change places only if each of its questions has an element with `data-either-side`,
//   since an answer such as "A is clearer" would change its meaning. When the kind's script runs, the `.row` has their
//   stored places in `data-shown`, as "2-0-1", and a pair that changed places has `data-swapped`.
// - Backspace clears an answer, unless the question has an element with `data-keeps-answer`.
// - In a test the form has `data-test`. In practice, `crowdjury.judges[kind](fieldset, known)` may say if an answer is right.
// - A question with `data-locked` cannot be answered yet, and blocks submitting.
// - A key press whose default is prevented is left alone.
// The dashboard runs this script too, on a form that has its own `action` and `assignmentId`.
const crowdjury = (() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const byId = (id) => document.getElementById(id);
  // Sentences are in the markup, with {names} for their numbers.
  const fill = (element, values) => {
    const text = element.dataset.text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
    if (element.textContent !== text) element.textContent = text;
  };
  const changed = (field) => field.dispatchEvent(new Event("input", { bubbles: true }));
  const letter = (place) => String.fromCharCode(65 + place);
  const latinDigits = (text) => text.replace(/[\u0660-\u0669\u06f0-\u06f9\uff10-\uff19]/g, (d) => d.charCodeAt(0) % 16);

  const query = new URLSearchParams(location.search), form = byId("task"), footer = form.querySelector("footer");
  const assignment = query.get("assignmentId") || form.assignmentId.defaultValue || "ASSIGNMENT_ID_NOT_AVAILABLE";
  const preview = assignment === "ASSIGNMENT_ID_NOT_AVAILABLE";
  form.assignmentId.value = assignment;
  if (!form.hasAttribute("action")) form.action = (query.get("turkSubmitTo") || "").replace(/\/$/, "") + "/mturk/externalSubmit";
  byId("preview").hidden = !preview;
  byId("instructions").open ||= preview;

  // Each worker gets an order of their own, which is the same after a reload and on taking the page again.
  const seed = `${query.get("workerId")} ${query.get("hitId") ?? assignment}`;
  let state = [...seed].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619), 7);
  function random() {
    let z = state = state + 0x9e3779b9 | 0;
    z = Math.imul(z ^ z >>> 16, 0x21f0aaad);
    z = Math.imul(z ^ z >>> 15, 0x735a2d97);
    return ((z ^ z >>> 15) >>> 0) / 2 ** 32;
  }
  const shuffles = !("storedOrder" in form.dataset);
  function shuffled(list) {
    if (!shuffles) return list;
    const rest = [...list];
    return list.map(() => rest.splice(Math.floor(random() * rest.length), 1)[0]);
  }
  function grouped(list, key) {
    const groups = new Map();
    for (const entry of list) groups.set(key(entry), [...groups.get(key(entry)) ?? [], entry]);
    return [...groups.values()];
  }
  // A document's segments stay together and in order.
  const sections = shuffled(grouped(all("#groups>section"), (section) => section.dataset.document ?? section)).flat();
  byId("groups").append(...sections);
  const numbers = {};
  for (const section of sections) {
    for (const rows of grouped(all(".row[data-row]", section), (row) => row.dataset.subject)) {
      shuffled(rows).forEach((row, place) => {
        row.parentNode.append(row);
        numbers[row.dataset.row] = place + 1;
        for (const counter of all(".counter", row)) fill(counter, { number: place + 1, total: rows.length });
      });
    }
  }
  for (const row of all(".row.compared")) {
    const outputs = row.querySelector(".outputs");
    const movable = shuffles && all(".question", row).every((question) => question.querySelector("[data-either-side]"));
    if (movable && row.matches(".set")) outputs.append(...shuffled([...outputs.children]));
    if (movable && row.matches(".pair") && random() < 0.5) {
      outputs.append(outputs.firstElementChild);
      row.dataset.swapped = "s";
    }
    row.dataset.shown = [...outputs.children].map((output) => output.dataset.output).join("-");
    all(".side", outputs).forEach((side, place) => fill(side, { letter: letter(place) }));
    for (const note of all("[data-repeats]", row)) fill(note, { number: numbers[note.dataset.repeats] });
  }
  const asShown = (row) => row.matches(".set") ? `:${row.dataset.shown}` : row.dataset.swapped ?? "";
  form.order.value = all(".row[data-row]").map((row) => row.dataset.row + asShown(row)).join();

  // Answers.
  const questions = all("fieldset.question");
  const fields = (question) => all(`[name="${question.id}"]`, question);
  const isOption = (field) => field.type === "radio" || field.type === "checkbox";
  const given = (question) => question.hidden ? [] : fields(question)
    .filter((field) => isOption(field) ? field.checked : field.value.trim()).map((field) => field.value);
  const locked = (question) => "locked" in question.dataset && !question.hidden;
  const valid = (question) => !locked(question) && !fields(question).some((field) => field.validity.customError);
  const answered = (question) => given(question).length > 0 && valid(question);
  const required = (question) => !("optional" in question.dataset);
  const asked = () => questions.filter((question) => !question.closest("[hidden]"));
  const missing = () => asked().filter((question) => required(question) ? !answered(question) : !valid(question));

  function update() {
    for (const question of questions) {
      const { after, when } = question.dataset;
      if (after) question.hidden = !given(byId(after)).some((value) => JSON.parse(when).includes(value));
      // A disabled field is not posted.
      question.disabled = preview || question.hidden || locked(question);
      question.classList.toggle("answered", answered(question));
    }
    const needed = asked().filter(required), done = needed.filter(answered).length, complete = !missing().length;
    byId("submit").disabled = preview || !complete;
    byId("missing").hidden = preview || complete;
    byId("progress").style.visibility = preview || !needed.length ? "hidden" : "";
    byId("progress").firstElementChild.value = done / (needed.length || 1);
    fill(byId("count"), { done, total: needed.length });
  }
  function clear(question) {
    for (const field of fields(question)) {
      if (isOption(field)) field.checked = false;
      else field.value = "";
      changed(field);
    }
  }
  for (const type of ["input", "change", "crowdjury:restored"]) document.addEventListener(type, update);
  for (const type of ["paste", "drop"]) form.addEventListener(type, ({ target }) => {
    if (!target.matches?.(".question textarea")) return;
    form.pasted.value = "1";
    changed(form.pasted);
  });
  form.addEventListener("submit", (event) => { if (byId("submit").matches(":disabled,[hidden]")) event.preventDefault(); });

  // What is in view. An input that would cover too much is pinned by its last line only: the button that brings it back.
  const box = (element) => element.getBoundingClientRect();
  const rowOf = (question) => question.closest(".row") ?? question;
  function covered(element) {
    const style = element.closest("section").style;
    return parseFloat(style.getPropertyValue("--covered")) || byId("progress").offsetHeight;
  }
  function pinInputs() {
    const bar = byId("progress").offsetHeight;
    for (const section of sections) {
      const header = section.firstElementChild, peek = header.querySelector(".peek");
      const beside = getComputedStyle(section).display === "grid";
      const pane = header.firstElementChild, input = (pane.firstElementChild?.offsetHeight ?? 0) + 16;
      const tall = !beside && pane.offsetHeight > innerHeight * 0.25, excerpt = tall && !!peek && input < innerHeight * 0.2;
      header.classList.toggle("tall", tall);
      header.classList.toggle("excerpt", excerpt);
      let shown = header.offsetHeight;
      if (tall && peek?.ariaPressed !== "true") shown = (peek?.offsetHeight ?? 0) + (excerpt ? input : 0);
      header.style.top = `${bar + shown - header.offsetHeight}px`;
      section.style.setProperty("--covered", `${beside ? bar : bar + shown}px`);
    }
  }
  const resized = new ResizeObserver(() => requestAnimationFrame(pinInputs));
  for (const section of sections) resized.observe(section.firstElementChild);
  addEventListener("resize", pinInputs);
  function inView(element, margin = 24) {
    const { top, bottom } = box(element);
    return bottom > covered(element) + margin && top < innerHeight - margin;
  }
  function reveal(element) {
    const { top, bottom } = box(element), above = top - covered(element), below = bottom - innerHeight + 8;
    if (above < 0) scrollBy(0, above);
    else if (below > 0) scrollBy(0, Math.min(above, below));
  }
  // Show an output from its first line, and a new item from its input.
  function revealStart(row) {
    const section = row.closest("section"), first = row === section.querySelector(".row");
    const top = first ? box(section).top - byId("progress").offsetHeight : box(row).top - covered(row);
    if (top < 0 || box(row).bottom > innerHeight) {
      scrollBy(0, section.matches(".compact") && top > 0 ? Math.min(top, box(row).bottom - innerHeight * 0.7) : top);
    }
  }

  // The marked question is the one that a key answers. It holds the focus itself, so that other keys scroll.
  let current = null, typed = "", touched = false;
  const inTextBox = (element) => element.matches("textarea,select,[contenteditable],input:not([type=radio],[type=checkbox],[type=range])");
  function mark(question) {
    if (question === current) return;
    current?.classList.remove("current");
    question?.classList.add("current");
    current = question ?? null;
    typed = "";
  }
  function rest(question) {
    mark(question);
    (question ?? footer).focus({ preventScroll: true });
  }
  function go(question) {
    const sameRow = question && current && rowOf(question) === rowOf(current);
    rest(question);
    if (!question) return footer.scrollIntoView({ block: "nearest" });
    if (sameRow) reveal(question);
    else revealStart(rowOf(question));
    if (required(question) && inView(question)) question.querySelector("textarea")?.focus({ preventScroll: true });
  }
  const after = (question) => asked().filter((other) => questions.indexOf(other) > questions.indexOf(question));
  const next = (question) => after(question).find((other) => !answered(other)) ?? missing()[0];
  const mainButton = () => footer.querySelector(":scope>button:not(.plain,[hidden])");
  function moveOn() {
    if (current) return go(next(current));
    if (missing().length) return go(missing()[0]);
    mainButton().click();
  }
  function enter() {
    const finished = current && !typed && !next(current);
    moveOn();
    if (finished) mainButton().click();
  }

  // An answer by key. On a scale that has both 1 and 10, a 1 waits for the next key.
  function shortcut(key) {
    const typedBox = current.querySelector("[data-typed]");
    if (typedBox && /^[\d-]$/.test(key)) {
      typedBox.focus({ preventScroll: true });
      typedBox.value = key;
      return changed(typedBox);
    }
    const options = all("[data-key]", current);
    const fitting = options.filter((option) => option.dataset.key.startsWith(typed + key));
    if (!fitting.length) {
      const following = /\d/.test(typed) && /^\d$/.test(key) && next(current), seen = following && inView(following);
      typed = "";
      if (following) go(following);
      if (seen) shortcut(key);
      return;
    }
    const chosen = fitting.find((option) => option.dataset.key === typed + key);
    typed = fitting.length > 1 || !chosen ? typed + key : "";
    chosen?.click();
    if (!typed && chosen.type === "radio") go(next(current));
  }
  // The letter on the key, or on a keyboard of another script, the one in that place on a Latin keyboard.
  function keyOf({ key, code }) {
    key = latinDigits(key).toLowerCase();
    if (/^[a-z0-9]$/.test(key)) return key;
    const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase();
    if (place && (/\d/.test(place) || /[^ -~]/.test(key))) return place;
    return key === "-" ? key : "";
  }
  function scrollFor({ key, shiftKey }) {
    const pinned = document.querySelector(".pinned")?.offsetHeight ?? 0, whole = document.body.scrollHeight;
    const page = (innerHeight - Math.max(...sections.map(covered)) - pinned) * 0.85;
    const distances = { ArrowDown: 40, ArrowUp: -40, PageDown: page, PageUp: -page, End: whole, Home: -whole };
    return key === " " ? (shiftKey ? -page : page) : distances[key];
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event, question = target.closest(".question");
    touched = true;
    if (preview || event.altKey || event.isComposing || event.defaultPrevented) return;
    const onControl = question && target.matches("[type=radio],[type=checkbox],[type=range],[data-typed]");
    // A browser would change the focused answer for these keys, and would page past what the pinned parts cover.
    const paging = target.matches("body,footer,.question") && /^(?: |Page)/.test(key);
    if ((onControl || paging) && scrollFor(event)) {
      event.preventDefault();
      return scrollBy(0, scrollFor(event));
    }
    if (onControl && /^Arrow/.test(key) && !inTextBox(target)) {
      event.preventDefault();
      const options = fields(question);
      const forward = getComputedStyle(question).direction === "rtl" ? "ArrowLeft" : "ArrowRight";
      return options[options.indexOf(target) + (key === forward ? 1 : -1)]?.focus();
    }
    if (key === "Enter" && question && target.matches("textarea") && (event.ctrlKey || event.metaKey)) return enter();
    if (event.ctrlKey || event.metaKey) return;
    if (key === "Enter" && (onControl || target.matches("body,footer,.question"))) {
      event.preventDefault();
      if (event.repeat) return;
      if (isOption(target)) {
        target.click();
        return target.type === "radio" && go(next(question));
      }
      return target.matches("[data-typed]") ? valid(question) && moveOn() : enter();
    }
    // Typing on a marked text question goes into its box, so that no letter is taken for a shortcut.
    const textBox = current && !inTextBox(target) && current.querySelector("textarea");
    if (textBox && key.length === 1 && key !== " ") return textBox.focus();
    const pressed = keyOf(event);
    if (inTextBox(target) || event.repeat || !(pressed || /^(?:Backspace|Delete)$/.test(key))) return;
    if (pressed === "j") return go(current ? after(current)[0] : missing()[0]);
    if (pressed === "k") return go(current ? asked()[asked().indexOf(current) - 1] ?? current : asked().at(-1));
    if (!current || locked(current)) return;
    event.preventDefault();
    // No key answers a question that is out of sight.
    if (!inView(current)) return inView(rowOf(current)) ? reveal(current) : revealStart(rowOf(current));
    if (pressed) return shortcut(pressed);
    if (current.querySelector("textarea,[data-keeps-answer]")) return;
    typed = "";
    clear(current);
  });

  // After a click or a tap the page stays where it is, and no control keeps the focus.
  let pointing = false;
  addEventListener("pointerdown", () => { touched = pointing = true; }, true);
  addEventListener("keydown", () => { pointing = false; }, true);
  addEventListener("wheel", () => { touched = true; }, { passive: true });
  form.addEventListener("focusin", ({ target }) => { if (target.closest(".question")) mark(target.closest(".question")); });
  document.addEventListener("click", (event) => {
    const target = event.target.closest("button") ?? event.target, question = target.closest(".question");
    if (target.matches(".clear")) clear(question);
    if (target.matches("[aria-pressed]")) target.ariaPressed = target.ariaPressed !== "true";
    if (target.matches(".peek")) pinInputs();
    if (target.id === "missing") return go(missing()[0]);
    if (target.matches(".clear")) return rest(question);
    if (!pointing || preview) return;
    // The answer is set only once the click has been handled.
    if (question && target.matches("[type=radio],[type=range]")) return setTimeout(() => {
      if (document.activeElement === target || document.activeElement === question) rest(next(question));
    });
    if (question && target.matches("[type=checkbox]")) return rest(question);
    if (target.matches("[aria-pressed],summary")) rest(current);
  });
  // The mark follows a worker who scrolls away from it.
  addEventListener("scroll", () => {
    if (!current || inView(rowOf(current), 0) || inTextBox(document.activeElement)) return;
    const visible = missing().find((question) => inView(question));
    if (visible) rest(visible);
  }, { passive: true });
  document.addEventListener("crowdjury:restored", (event) => {
    if (preview || inTextBox(document.activeElement) || (touched && current && !answered(current))) return;
    mark(missing()[0]);
    if (touched || !event.detail?.changed) return;
    if (current) revealStart(rowOf(current));
    else footer.scrollIntoView({ block: "nearest" });
  });

  update();
  pinInputs();
  if (!preview) mark(asked()[0]);
  // A page for writing starts in its box, unless that would bring up a phone's keyboard over the instructions.
  if (current && inView(current) && matchMedia("(hover:hover)").matches && !current.closest(".output,.compared")) {
    current.querySelector("textarea")?.focus({ preventScroll: true });
  }
  return { all, fill, changed, letter, latinDigits, keyOf, go, moveOn, update, judges: {} };
})();
