// Fills in the parts of a page that are slow to work out. Until then, or if that fails, each keeps a link that works.
for (const part of document.querySelectorAll("[data-fill-from]")) {
  const remark = part.querySelector("[data-while-waiting]");
  remark.hidden = false;
  const response = await fetch(part.dataset.fillFrom, { redirect: "manual" }).catch(() => null);
  remark.hidden = true;
  if (!response?.ok) continue;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  part.replaceChildren(page.querySelector("[data-filling]"));
}
