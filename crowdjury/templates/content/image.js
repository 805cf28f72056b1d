// Images. The enlarged view switches between those that are compared, and keeps its zoom and its position.
(() => {
  const { all, media } = crowdjury;
  const viewer = document.querySelector(".picture template")?.content.firstElementChild.cloneNode(true);
  if (!viewer) return;
  document.body.append(viewer);
  const choices = viewer.querySelector("span"), view = viewer.querySelector("div");

  function show(picture) {
    const { scrollLeft, scrollTop } = view;
    view.replaceChildren(picture.firstElementChild.cloneNode());
    view.style.setProperty("--width", `${picture.firstElementChild.naturalWidth}px`);
    view.scrollTo(scrollLeft, scrollTop);
    for (const button of choices.children) button.ariaCurrent = button.picture === picture;
  }
  function open(picture) {
    const section = picture.closest("section"), row = picture.closest(".row") ?? section.querySelector(".row");
    const compared = [section.querySelector(".given"), row].flatMap(media.needed).filter((m) => m.matches(".picture"));
    choices.replaceChildren(...(compared.length > 1 ? compared : []).map((each) => {
      const button = Object.assign(document.createElement("button"), { type: "button", picture: each });
      button.textContent = each.closest(".content").querySelector(".label").textContent;
      button.addEventListener("click", () => show(each));
      return button;
    }));
    view.classList.remove("zoomed");
    viewer.showModal();
    show(picture);
  }
  // Zoom in on the point that was clicked, or on the middle.
  function zoom(across = 0.5, down = 0.5) {
    view.classList.toggle("zoomed");
    view.scrollTo(across * view.scrollWidth - view.clientWidth / 2, down * view.scrollHeight - view.clientHeight / 2);
  }
  view.dir = "ltr";
  view.addEventListener("click", (event) => zoom(event.offsetX / event.target.width, event.offsetY / event.target.height));
  viewer.querySelector(".zoom").addEventListener("click", () => zoom());
  viewer.querySelector(".close").addEventListener("click", () => viewer.close());
  viewer.addEventListener("keydown", (event) => event.stopPropagation()); // no key answers a question behind it

  for (const picture of all(".picture")) {
    const image = picture.firstElementChild, button = picture.querySelector(".enlarge");
    button.hidden = false;
    for (const element of [image, button]) element.addEventListener("click", () => open(picture));
    image.addEventListener("load", () => media.done(picture));
    if (image.complete && image.naturalWidth) media.done(picture);
  }
})();
