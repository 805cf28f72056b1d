// Checks the rules of a QuestionForm as they are answered, so that the browser holds back an incomplete form.
(() => {
  const outside = (value, [least, most] = []) => value < (least ?? -Infinity) || value > (most ?? Infinity);
  const sentences = document.getElementById("form-sentences").content;
  const sentence = (name, values) => sentences.getElementById(name).textContent.replace(/\{(\w+)\}/g, (_, key) => values[key]);

  function withRange(name, [least, most]) {
    if (most == null) return sentence(name, { range: sentence("at-least", { least }) });
    return sentence(name, { range: sentence(least == null ? "at-most" : "from-to", { least, most }) });
  }

  function textProblem(text, { number, length, formats }) {
    if (number && Number.isNaN(Number(text))) return sentence("number");
    if (number && outside(Number(text), number)) return withRange("number-within", number);
    if (outside([...text].length, length)) return withRange("length", length);
    for (const { regex, flags, errorText } of formats) {
      try { if (!new RegExp(regex, flags).test(text)) return errorText ?? sentence("format"); }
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
    if (!chosen) problem = required === "1" && fewest !== "0" ? sentence("required") : "";
    else if (most && outside(chosen, [+fewest, +most])) problem = withRange("choices", [fewest, most]);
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
