// Practice: one unit at a time. The worker answers, is shown the expected answer and why, and goes on.
(() => {
  const { all, fill, changed, judges } = crowdjury;
  const form = document.getElementById("task"), steps = all("#groups>section");
  const [check, onward, finish, counter] = ["check", "onward", "submit", "step"].map((id) => document.getElementById(id));
  // This counts the half-steps taken, an answer and then its feedback, so that a reload comes back to the same place.
  const taken = form.elements.practised;
  const fields = (question) => all(`[name="${question.id}"]`, question);
  const isOption = (field) => field.type === "radio" || field.type === "checkbox";

  function isRight(question, feedback) {
    const judge = judges[question.dataset.kind];
    if (judge) return judge(question, JSON.parse(feedback.dataset.known));
    const given = fields(question).filter((field) => !isOption(field) || field.checked).map((field) => field.value);
    const same = (posted) => posted.length === given.length && posted.every((value) => given.includes(value));
    return JSON.parse(feedback.dataset.accepted).some(same);
  }
  // Options are named as their buttons are, which for a pair is by its letters.
  function nameExpected(question, feedback) {
    const label = (value) => fields(question).find((field) => isOption(field) && field.value === value)?.closest("label");
    const answers = JSON.parse(feedback.dataset.accepted).map((posted) => posted.map(label));
    if (!answers.length || answers.flat().includes(undefined)) return;
    for (const each of answers.flat()) each.classList.add("expected");
    const name = (each) => (each.querySelector("b") ?? each).textContent.trim();
    feedback.querySelector(".answer").textContent = answers.map((labels) => labels.map(name).join(", ")).join(" / ");
  }
  function explain(question) {
    const feedback = document.getElementById(`${question.id}-feedback`), right = isRight(question, feedback);
    nameExpected(question, feedback);
    feedback.classList.toggle("right", right);
    feedback.hidden = false;
  }

  function show() {
    const count = Math.min(Number(taken.value), 2 * steps.length - 1), place = Math.floor(count / 2);
    const checked = count % 2 === 1, last = place === steps.length - 1, questions = all(".question", steps[place]);
    steps.forEach((step, number) => { step.hidden = number !== place; });
    crowdjury.update();
    fill(counter, { number: place + 1, total: steps.length });
    if (checked) questions.forEach(explain);
    check.hidden = checked;
    check.disabled = !questions.every((question) => question.matches(".answered"));
    onward.hidden = !checked || last;
    finish.hidden = !checked || !last;
  }
  function advance() {
    taken.value = Number(taken.value) + 1;
    changed(taken);
    const step = steps.find((each) => !each.hidden), feedback = step.querySelector(".feedback:not([hidden])");
    if (!feedback) {
      document.getElementById("instructions").open = false;
      crowdjury.go(step.querySelector(".question"));
      return scrollTo(0, 0);
    }
    (onward.hidden ? finish : onward).focus({ preventScroll: true });
    feedback.scrollIntoView({ block: "center" });
  }
  for (const button of [check, onward]) button.addEventListener("click", advance);
  for (const type of ["input", "change", "crowdjury:restored"]) document.addEventListener(type, show);
  show();
})();
