// Runs before a requester-site template. That site made a whole page into one form that went to MTurk, so here any
// form of the page submits the task, with all of the page's fields, and the page has one Submit button.
(() => {
  const thisScript = document.currentScript;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const goesToMarket = (action) => /externalSubmit\s*(\?|$)/i.test(action ?? "");
  // Such as a search box. Pressing its button must not hand in the task.
  const isAside = (form) => form?.getAttribute("target") === "_blank" && !goesToMarket(form.getAttribute("action"));
  const fieldsOutside = (form) =>
    all("input, select, textarea").filter((field) => field.form !== form && !isAside(field.form));

  function pointAtMarket(form) {
    if (!isAside(form) && !goesToMarket(form.getAttribute("action"))) form.setAttribute("action", "/mturk/externalSubmit");
  }
  const submit = HTMLFormElement.prototype.submit;
  HTMLFormElement.prototype.submit = function () { pointAtMarket(this); submit.call(this); };

  addEventListener("submit", (event) => {
    const form = event.target;
    if (isAside(form)) return;
    pointAtMarket(form);
    if (!goesToMarket(event.submitter?.getAttribute("formaction"))) event.submitter?.removeAttribute("formaction");
    if (!form.noValidate && !fieldsOutside(form).every((field) => field.reportValidity())) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  function entries(field) {
    if (!field.name || field.matches(":disabled") || /^(submit|button|reset|image)$/.test(field.type)) return [];
    if (field.options) return [...field.selectedOptions].map((option) => [field.name, option.value]);
    return /^(radio|checkbox)$/.test(field.type) && !field.checked ? [] : [[field.name, field.value]];
  }
  addEventListener("formdata", ({ target: form, formData }) => {
    if (isAside(form)) return;
    const outside = fieldsOutside(form), own = [...formData];
    const isBefore = (field) => field.compareDocumentPosition(form) & Node.DOCUMENT_POSITION_FOLLOWING;
    const [before, after] = [outside.filter(isBefore), outside.filter((field) => !isBefore(field))];
    for (const [name] of own) formData.delete(name);
    for (const entry of [...before.flatMap(entries), ...own, ...after.flatMap(entries)]) formData.append(...entry);
  }, true);

  const pageScripts = () => [
    ...all("script").filter((script) => script.compareDocumentPosition(thisScript) & Node.DOCUMENT_POSITION_PRECEDING)
      .map((script) => script.src || script.text)
      .filter((code) => code !== "turkSetAssignmentID()" && !code.endsWith("/static/legacy.js")),
    ...all("[onclick], [onchange]").map((element) => `${element.getAttribute("onclick")};${element.getAttribute("onchange")}`),
  ];
  const submitsByScript = () => pageScripts().some((code) => /\.(submit|requestSubmit)(\(\s*\)|\.call\()/.test(code));

  // A <button> with no type submits too, but many are there for a script, to show instructions or add a row.
  function isSubmitButton(button) {
    if (button.closest("[data-crowdjury-submit]") || isAside(button.form)) return false;
    const saysSubmit = /\bsubmit\b/i.test(`${button.textContent} ${button.value}`);
    const onclick = button.getAttribute("onclick");
    if (!/^(submit|image)$/.test(button.type)) return saysSubmit && submitsByScript();
    if (saysSubmit) return true;
    if (button.hasAttribute("type")) return !/return false|preventDefault/.test(onclick);
    return !onclick && (button.name || !pageScripts().length);
  }

  function keepOneButton() {
    const added = all("[data-crowdjury-submit]");
    if (!added.length) return;
    const own = all("button, input[type=submit], input[type=image], input[type=button]").filter(isSubmitButton);
    const crowdForm = document.querySelector("crowd-form");
    for (const paragraph of added) {
      if (own.length || (crowdForm && !crowdForm.contains(paragraph))) paragraph.remove();
    }
    // Templates attach their checks to the button by this id.
    if (own.length && !document.getElementById("submitButton")) own.at(-1).id ||= "submitButton";
    if (crowdForm && !customElements.get("crowd-form")) return; // its form is yet to be built
    for (const button of [...own, ...all("[data-crowdjury-submit] input")].filter((button) => !button.form)) {
      const owner = crowdForm?.querySelector("form") ?? all("form").findLast((form) => !isAside(form))
        ?? document.body.appendChild(Object.assign(document.createElement("form"), { id: "mturk_form" }));
      if (!owner.getAttribute("id")) owner.setAttribute("id", "mturk_form");
      button.setAttribute("form", owner.getAttribute("id"));
    }
  }
  addEventListener("DOMContentLoaded", () => {
    // A page that posts to MTurk from a script of its own decides for itself when the worker is done.
    const postsToMarket = all("form:not([data-crowdjury-form])").some((form) => goesToMarket(form.getAttribute("action")));
    if (postsToMarket && submitsByScript()) for (const added of all("[data-crowdjury-submit]")) added.remove();
    for (const button of all("[data-crowdjury-submit] input")) button.value = crowdjurySentences.submit;
    keepOneButton();
    new MutationObserver(keepOneButton).observe(document, { childList: true, subtree: true });
  }, true);

  // Put back what batch/escaping.py took out of data blocks. Observers run before the parser starts the next script.
  const standIns = { "\ufdd0": "<", "\ufdd1": "\r" };
  const dataBlocks = new MutationObserver(() => {
    for (const { firstChild: text } of all("script[type]")) {
      if (/[\ufdd0\ufdd1]/.test(text?.data)) text.data = text.data.replace(/[\ufdd0\ufdd1]/g, (found) => standIns[found]);
    }
  });
  dataBlocks.observe(document, { childList: true, characterData: true, subtree: true });
  addEventListener("load", () => dataBlocks.disconnect());
})();
