// The form and classification tags of Amazon's Crowd HTML Elements, as plain controls. Keep the list of tags in
// questions/question.py in step: it refuses a HIT that uses any other.
addEventListener("DOMContentLoaded", () => {
  const make = (tag, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const label = (...children) => make("label", { dir: "auto" }, ...children);

  // Put a native control in `host`, with the host's attributes, and let scripts reach it through the host.
  function control(host, tag, type) {
    const field = make(tag);
    if (type) field.type = type;
    const same = "name value required disabled placeholder checked rows min max step pattern readonly maxlength minlength";
    const renamed = { "max-length": "maxlength", "min-length": "minlength", "auto-focus": "autofocus" };
    for (const { name, value } of host.attributes) {
      if (renamed[name] || same.split(" ").includes(name)) field.setAttribute(renamed[name] ?? name, value);
    }
    if (field.type === "number" && !field.step) field.step = "any"; // browsers allow only whole numbers by default
    if (tag === "textarea") field.value = host.getAttribute("value") ?? "";
    const allowed = host.getAttribute("allowed-pattern");
    if (allowed) field.pattern = `(?:${allowed})*`;
    for (const name of ["name", "value", "checked", "disabled", "required"]) {
      if (Object.hasOwn(host, name)) field[name] = host[name];
      Object.defineProperty(host, name, { get: () => field[name], set: (value) => (field[name] = value) });
    }
    return field;
  }
  const text = (tag) => (host) => host.append(label(host.getAttribute("label") ?? "", control(host, tag, tag === "input" && host.getAttribute("type"))));
  const tick = (type) => (host) => host.append(label(control(host, "input", type), " ", ...host.childNodes));

  function instructions(host) {
    for (const part of host.querySelectorAll("full-instructions, detailed-instructions, positive-example, negative-example")) {
      const usual = crowdjurySentences[part.localName.replace(/-(.)/, (_, letter) => letter.toUpperCase())];
      const title = part.getAttribute("header") ?? usual;
      part.append(make("details", {}, make("summary", {}, title), ...part.childNodes));
    }
  }

  const ESCAPES = { n: "\n", r: "\r", t: "\t" };
  const unescaped = (text) => text.replace(/\\(?:u([\da-f]{4})|(.))/gis,
    (_, code, character) => (code ? String.fromCharCode(parseInt(code, 16)) : ESCAPES[character] ?? character));
  // The members of a list such as ['a', "b", 3]. A quote closes one only before a comma or the end, so "don't" is whole.
  const members = (list) => [...list.matchAll(/(["'])((?:\\.|[^\\])*?)\1\s*(?=,|\]?\s*$)|[^\s,[\]][^,[\]]*/gs)]
    .map(([bare, quote, quoted]) => (quote ? unescaped(quoted) : bare.trim()));

  const categoryFields = new WeakSet(); // the choices of every classifier
  const classifier = (type) => (host) => {
    instructions(host);
    const none = host.getAttribute("exclusion-category")?.match(/text["']?\s*:\s*(["'])(.*)\1/s)?.[2];
    const categories = [...members(host.getAttribute("categories") ?? ""), ...(none ? [unescaped(none)] : [])];
    const name = host.getAttribute("name") ?? "category";
    const choices = categories.map((value) => make("input", { type, name, value, required: type === "radio" }));
    for (const choice of choices) categoryFields.add(choice);
    if (host.hasAttribute("src")) host.append(make("img", { src: host.getAttribute("src"), alt: crowdjurySentences.image }));
    const legend = make("legend", {}, host.getAttribute("header") ?? "");
    host.append(make("fieldset", {}, legend, ...choices.map((choice) => label(choice, " ", choice.value))));
  };

  const oneOrList = (values) => (values.length === 1 ? values[0] : values);
  function groups(items, keyOf) {
    const found = new Map();
    for (const item of items) found.set(keyOf(item), [...(found.get(keyOf(item)) ?? []), item]);
    return [...found];
  }

  function valueOf(field) {
    if (field.options && field.multiple) return [...field.selectedOptions].map((option) => option.value);
    return field.type === "range" ? Number(field.value) : field.value;
  }

  // The answer of all the fields that share a name. Several values make a list. Radios and checkboxes make a map from
  // each value to whether it is ticked, and what was typed beside them, as in an "Other" box, joins it under "text".
  function answer(fields) {
    const isTick = (field) => field.type === "radio" || field.type === "checkbox";
    const values = fields.filter((field) => !isTick(field)).map(valueOf);
    const categories = fields.filter((field) => categoryFields.has(field));
    const ticks = fields.filter((field) => isTick(field) && !categoryFields.has(field));
    if (!ticks.length && !categories.length) return oneOrList(values);
    const map = new Map(groups(ticks, (tick) => tick.value)
      .map(([value, same]) => [value, oneOrList(same.map((tick) => tick.checked))]));
    const add = (key, value) => (map.has(key) ? add(`_${key}`, value) : map.set(key, value));
    for (const [type, same] of groups(categories, (choice) => choice.type)) {
      const chosen = same.filter((choice) => choice.checked).map((choice) => choice.value);
      if (type === "radio") add("label", chosen[0] ?? "");
      else add("labels", chosen);
    }
    if (values.some((value) => value !== "")) add("text", oneOrList(values));
    return Object.fromEntries(map);
  }

  function answers(form, submitter) {
    const scope = document.querySelectorAll("crowd-form").length === 1 ? document : form;
    const isButton = (field) => /^(submit|button|reset|image)$/.test(field.type);
    const fields = [...scope.querySelectorAll("input, textarea, select, button")].filter((field) =>
      field.name && field.name !== "assignmentId" && !field.matches(":disabled") && !isButton(field));
    if (submitter?.name) fields.push(submitter);
    return Object.fromEntries(groups(fields, (field) => field.name).map(([name, same]) => [name, answer(same)]));
  }

  const builders = {
    input: text("input"),
    "text-area": text("textarea"),
    checkbox: tick("checkbox"),
    "toggle-button": tick("checkbox"),
    "radio-button": tick("radio"),
    "radio-group": (host) => host.addEventListener("change", (event) => { // its buttons may differ in name
      for (const radio of host.querySelectorAll("input[type=radio]")) radio.checked = radio === event.target;
    }),
    slider(host) {
      const field = control(host, "input", "range");
      field.value = host.getAttribute("value") ?? (field.min || 0);
      const shown = make("output", { value: field.value });
      field.addEventListener("input", () => (shown.value = field.value));
      host.append(label(field, " ", shown));
    },
    button(host) {
      const type = host.getAttribute("form-action") ?? host.getAttribute("type") ?? "button";
      const [name, value] = [host.getAttribute("name") ?? "", host.getAttribute("value") ?? ""];
      const disabled = host.hasAttribute("disabled");
      const href = host.getAttribute("href");
      const button = href ? make("a", { href, target: "_blank" }) : make("button", { type, name, value, disabled });
      button.append(...host.childNodes);
      host.append(button);
      Object.defineProperty(host, "disabled", { get: () => button.disabled, set: (value) => (button.disabled = value) });
    },
    card: (host) => host.prepend(make("h3", {}, host.getAttribute("heading") ?? ""),
      ...(host.hasAttribute("image") ? [make("img", { src: host.getAttribute("image"), alt: "" })] : [])),
    tab: (host) => host.prepend(make("h3", {}, host.getAttribute("header") ?? "")),
    instructions,
    classifier: classifier("radio"),
    "image-classifier": classifier("radio"),
    "classifier-multi-select": classifier("checkbox"),
    "image-classifier-multi-select": classifier("checkbox"),
    form(host) {
      for (const inner of host.querySelectorAll("form")) { // forms cannot be nested, so this becomes a plain box
        const box = make("div", {}, ...inner.childNodes);
        for (const name of ["id", "class", "style"]) if (inner.hasAttribute(name)) box.setAttribute(name, inner.getAttribute(name));
        inner.replaceWith(box);
      }
      const form = make("form", { method: "post", action: "/mturk/externalSubmit" }, ...host.childNodes);
      if (!form.querySelector("[form-action=submit], [type=submit]")) {
        const added = form.appendChild(make("p", {}, make("button", {}, crowdjurySentences.submit)));
        added.dataset.crowdjurySubmit = "";
      }
      let submitter;
      form.addEventListener("submit", (event) => (submitter = event.submitter));
      form.addEventListener("formdata", ({ formData }) => {
        for (const name of new Set(formData.keys())) formData.delete(name);
        formData.set("taskAnswers", JSON.stringify([answers(form, submitter)]));
      });
      host.append(form);
      host.submit = () => HTMLFormElement.prototype.requestSubmit.call(form);
    },
  };

  const built = new WeakSet(); // moving an element connects it again
  for (const [name, build] of Object.entries(builders)) {
    customElements.define(`crowd-${name}`, class extends HTMLElement {
      connectedCallback() {
        if (!built.has(this) && built.add(this)) build(this);
      }
    });
  }
  document.head.prepend(make("style", {}, `
    crowd-form { display: block; max-width: 60rem; margin: 1rem auto; padding: 0 .5rem; font: 1rem/1.5 system-ui, sans-serif; }
    crowd-input, crowd-text-area, crowd-slider, crowd-radio-group, crowd-card, crowd-tab, crowd-alert, short-summary,
    classification-target, short-instructions, crowd-form fieldset, crowd-form fieldset label { display: block; margin: .6rem 0; }
    crowd-input input, crowd-text-area textarea { display: block; box-sizing: border-box; width: 100%; padding: .5rem; font: inherit; }
    crowd-checkbox, crowd-radio-button, crowd-toggle-button { display: inline-block; margin: .3rem 1rem .3rem 0; }
    classification-target, crowd-alert, crowd-card { padding: 1rem; background: #f5f6f8; }
    crowd-form button { padding: .5rem 1.1rem; font: inherit; }
    crowd-form img { max-width: 100%; }`));
  document.dispatchEvent(new Event("all-crowd-elements-ready"));
});
