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
    const same = "name value required disabled placeholder checked rows min max step";
    const renamed = { "max-length": "maxlength", "min-length": "minlength", "auto-focus": "autofocus" };
    for (const { name, value } of host.attributes) {
      if (renamed[name] || same.split(" ").includes(name)) field.setAttribute(renamed[name] ?? name, value);
    }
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
      const title = part.getAttribute("header") ?? part.localName.replace("-", " ");
      part.append(make("details", {}, make("summary", {}, title), ...part.childNodes));
    }
  }

  const classifier = (type) => (host) => {
    instructions(host);
    const listed = (host.getAttribute("categories") ?? "").matchAll(/(["'])((?:\\.|(?!\1).)*)\1/g);
    const categories = [...listed].map((match) => match[2].replace(/\\(.)/g, "$1"));
    const none = host.getAttribute("exclusion-category")?.match(/text["']?\s*:\s*(["'])(.*?)\1/)?.[2];
    const name = host.getAttribute("name");
    const choices = [...categories, ...(none ? [none] : [])].map((value) =>
      label(make("input", { type, name, value, required: type === "radio", className: "category" }), " ", value));
    if (host.hasAttribute("src")) host.append(make("img", { src: host.getAttribute("src"), alt: "The image to classify" }));
    host.append(make("fieldset", {}, make("legend", {}, host.getAttribute("header") ?? ""), ...choices));
  };

  function answers(form) {
    const found = {};
    for (const field of form.querySelectorAll("input[name], textarea[name], select[name]")) {
      const { name, type, value, checked } = field;
      if (field.disabled || name === "assignmentId" || type === "submit" || type === "button") continue;
      if (field.className === "category" && type === "radio") checked && (found[name] = { label: value });
      else if (field.className === "category") (found[name] ??= { labels: [] }).labels.push(...(checked ? [value] : []));
      else if (type === "radio" || type === "checkbox") (found[name] ??= {})[value] = checked;
      else if (field.multiple) found[name] = [...field.selectedOptions].map((option) => option.value);
      else found[name] = type === "range" ? Number(value) : value;
    }
    return found;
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
      const [type, disabled] = [host.getAttribute("form-action") ?? "button", host.hasAttribute("disabled")];
      const href = host.getAttribute("href");
      const button = href ? make("a", { href, target: "_blank" }) : make("button", { type, disabled });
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
      const form = make("form", { method: "post", action: "/mturk/externalSubmit" }, ...host.childNodes);
      if (!form.querySelector("[form-action=submit], [type=submit]")) form.append(make("p", {}, make("button", {}, "Submit")));
      form.addEventListener("formdata", ({ formData }) => {
        for (const name of new Set(formData.keys())) formData.delete(name);
        formData.set("taskAnswers", JSON.stringify([answers(form)]));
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
    crowd-form img { max-width: 100%; }
    crowd-form summary::first-letter { text-transform: uppercase; }`));
  document.dispatchEvent(new Event("all-crowd-elements-ready"));
});
