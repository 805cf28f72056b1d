// Checks the rules of a QuestionForm as they are answered, so that the browser holds back an incomplete form.
(() => {
  const outside = (value, [least, most] = []) => value < (least ?? -Infinity) || value > (most ?? Infinity);
  const between = ([least, most]) => [least != null && `at least ${least}`, most != null && `at most ${most}`]
    .filter(Boolean).join(" and ");

  function textProblem(text, { number, length, formats }) {
    if (number && (Number.isNaN(Number(text)) || outside(Number(text), number))) return `Give a number ${between(number)}`;
    if (outside([...text].length, length)) return `Write ${between(length)} characters`;
    for (const { regex, flags, errorText } of formats) {
      try { if (!new RegExp(regex, flags).test(text)) return errorText ?? "That is not in the form asked for"; }
      catch { /* A pattern that browsers cannot read must not make the form impossible to submit. */ }
    }
    return "";
  }

  function check(question) {
    const box = question.querySelector("textarea");
    const text = box?.value.trim();
    const chosen = question.querySelectorAll("input:checked, option:checked:not([value=''])").length + (text ? 1 : 0);
    const { required, fewest, most } = question.dataset;
    let problem = "";
    if (!chosen) problem = required === "1" && fewest !== "0" ? "Please answer this question" : "";
    else if (most && outside(chosen, [+fewest, +most])) problem = `Choose ${between([fewest, most])}`;
    box?.setCustomValidity(text ? textProblem(text, JSON.parse(box.dataset.rules)) : "");
    const first = question.querySelector("input, select, textarea");
    if (first !== box || problem) first.setCustomValidity(problem);
  }

  for (const question of document.querySelectorAll("fieldset[data-required]")) {
    check(question);
    question.addEventListener("input", (event) => {
      // Where only one answer is allowed, writing another replaces the chosen one.
      if (question.dataset.most === "1" && event.target.matches("textarea") && event.target.value) {
        for (const radio of question.querySelectorAll("input")) radio.checked = false;
      }
      check(question);
    });
  }
})();
