// The buttons under each output of a set. An answer is a number for each output in stored order, with 0 for none yet.
// A kind gives: choose(numbers, place, value) for a click, type(numbers, shown, key) and undo(numbers, shown) for keys,
// each of which returns the new numbers; next(numbers, shown), the output that a key is for; finished(numbers); and
// summarise(element, numbersAsShown). `shown` has the stored places in the order that this worker sees them.
crowdjury.setButtons = (question, kind) => {
  const { all, changed, keyOf } = crowdjury;
  const row = question.closest(".row"), field = question.querySelector("input"), groups = all(".set-buttons", question);
  const shown = row.dataset.shown.split("-").map(Number), prompt = question.querySelector("legend");
  const [unfinished, finished] = question.querySelector("output").children;
  const numbers = () => groups.map((_, place) => Number(field.value.split(",")[place]) || 0);
  let pointing = false;

  for (const [place, group] of groups.entries()) {
    const output = row.querySelector(`[data-output="${place}"]`), caption = group.firstElementChild;
    if (!row.matches(".one")) caption.textContent = [prompt.textContent, caption.textContent].join(" ").trim();
    group.ariaLabel = `${output.querySelector(".side").textContent} ${caption.textContent}`;
    output.append(group);
    group.addEventListener("pointerdown", () => { pointing = true; });
    group.addEventListener("click", ({ target }) => {
      if (!target.matches("button")) return;
      set(kind.choose(numbers(), place, Number(target.value)));
      question.focus({ preventScroll: true });  // which marks it
      if (!pointing) target.focus();
      pointing = false;
    });
    group.addEventListener("keydown", (event) => {
      if (!/^Arrow(?:Left|Right)$/.test(event.key)) return;
      const forward = (event.key === "ArrowRight") === (getComputedStyle(group).direction === "ltr");
      const buttons = all("button", group);
      buttons[buttons.indexOf(event.target) + (forward ? 1 : -1)]?.focus();
      event.preventDefault();
    });
  }

  function set(answer) {
    field.value = answer.some(Boolean) ? answer.join() : "";
    changed(field);
  }
  function draw() {
    const answer = numbers(), done = kind.finished(answer), marked = question.matches(".current");
    for (const [place, group] of groups.entries()) {
      const buttons = all("button", group), chosen = buttons.find((button) => Number(button.value) === answer[place]);
      group.hidden = question.hidden;
      group.classList.toggle("next", marked && place === kind.next(answer, shown));
      for (const button of buttons) {
        button.disabled = question.disabled;
        button.ariaChecked = button === chosen;
        button.tabIndex = button === (chosen ?? buttons[0]) ? 0 : -1;
      }
    }
    field.setCustomValidity(done || !field.value ? "" : unfinished.textContent);
    [unfinished.hidden, finished.hidden] = [done, !done];
    question.querySelector(".clear").style.visibility = field.value ? "visible" : "hidden";
    if (done) kind.summarise(finished, shown.map((place) => answer[place]));
  }
  field.addEventListener("input", draw);
  new MutationObserver(draw).observe(question, { attributeFilter: ["class", "hidden", "disabled"] });
  draw();

  // This listens before the page does, and leaves it every key that is not for this question.
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("textarea,input:not([type=radio],[type=checkbox])");
    const modified = event.altKey || event.ctrlKey || event.metaKey || event.repeat;
    if (!question.matches(".current") || question.disabled || typing || modified || event.defaultPrevented) return;
    const before = numbers();
    const answer = event.key === "Backspace" ? kind.undo(before, shown) : kind.type(before, shown, keyOf(event));
    if (!answer) return;
    event.preventDefault();
    // No key answers a question that is out of sight.
    const { top, bottom } = row.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) return row.scrollIntoView();
    set(answer);
    if (kind.finished(answer)) return crowdjury.moveOn();
    groups[kind.next(answer, shown)]?.parentNode.scrollIntoView({ block: "nearest" });
  }, true);
  return { field, numbers };
};
