// Keeps live pages fresh, copies links, opens pictures, and puts a worker's vote into the researcher's form.

function refreshLater() {
  const seconds = document.querySelector("main").dataset.again;
  if (seconds) setTimeout(refresh, 1000 * seconds);
}

async function refresh() {
  const main = document.querySelector("main");
  const inUse = main.contains(document.activeElement) || !getSelection().isCollapsed;
  if (!document.hidden && !inUse) {
    const reply = await fetch(location.href).catch(() => null);
    if (!reply?.ok) {
      const notice = Object.assign(document.createElement("p"), { className: "notice", role: "alert" });
      notice.textContent = "The dashboard no longer answers, so this page is out of date.";
      return main.querySelector("h1").after(notice);
    }
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
    if (!fresh.isEqualNode(main)) main.replaceWith(fresh);
  }
  refreshLater();
}

refreshLater();

addEventListener("click", async ({ target }) => {
  if (target.matches("[data-back]")) history.back();
  if (target.matches(".unit .picture img")) open(target.src);
  if (target.matches("[data-posted]")) {
    const field = document.querySelector("#task [name=answer]");
    field.value = JSON.parse(target.dataset.posted);
    crowdjury.changed(field);
    crowdjury.go(field.closest(".question"));
  }
  if (target.matches("[data-copy]")) {
    target.previousElementSibling.select();
    await navigator.clipboard.writeText(target.previousElementSibling.value);
    target.textContent = "Copied";
  }
});
