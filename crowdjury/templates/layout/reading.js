// Pages of long texts: documents, questions that stay within reach, and boxes that scroll.
(() => {
  const { all } = crowdjury;
  for (const section of all("section[data-document]:not(.segment)")) {
    const list = section.querySelector(".document");
    list.append(document.getElementById(`document-${section.dataset.document}`).content.cloneNode(true));
    const segment = list.children[section.dataset.segment];
    segment.ariaCurrent = "true";
    list.scrollTop = segment.offsetTop - 60;
  }

  function fit() {
    // A row's only question is pinned to the foot of the window, if it is under the output and leaves room to read.
    for (const questions of all(":is(.above,.aside):not(.segment) .one .outputs+.questions")) {
      const below = getComputedStyle(questions.parentNode).display !== "grid";
      const small = questions.offsetHeight < innerHeight * 0.3 && !questions.querySelector("textarea");
      questions.classList.toggle("pinned", below && small);
    }
    // Whatever scrolls must be within reach of the keyboard.
    for (const element of all(".pane,.pane>.content,.document,pre,.table,.maths>span")) {
      const wide = element.scrollWidth > element.clientWidth, tall = element.scrollHeight > element.clientHeight;
      const overflows = wide || (tall && !element.matches(".maths>span"));
      if (overflows) element.tabIndex = 0;
      else element.removeAttribute("tabindex");
    }
  }
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.body);
  addEventListener("resize", fit);
  fit();
})();
