// The keyboard for choosing prompts. The form works without it; this sends the same form, and does not wait for it.
import { tickBetween } from "./tick-between.js";

const byId = (id) => document.getElementById(id);
const form = byId("chooser");
const pictures = byId("pictures");
const find = byId("find");
const takeBack = byId("take-back");
const radios = [...document.querySelectorAll("input[name=prompt]")];
const wordsOf = new Map(radios.map((radio) => [radio, words(radio.closest("label").textContent)]));

let current = null; // the picture that the keys act on
let anchor = null; // where a range that Shift makes begins
let sending = Promise.resolve();
let unsent = 0;

function words(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

function boxes() {
  return [...pictures.querySelectorAll("li:not([hidden]) input")];
}

function moveTo(box, { focus = true } = {}) {
  current = box ?? null;
  for (const each of pictures.querySelectorAll("input")) {
    each.tabIndex = each === current ? 0 : -1;
    each.closest("li").classList.toggle("current", each === current);
  }
  if (!focus || !current) return;
  current.focus({ preventScroll: true });
  current.closest("li").scrollIntoView({ block: "nearest" });
}

function arrowAmongPictures(event) {
  const all = boxes();
  const columns = getComputedStyle(pictures).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const next = all[all.indexOf(current) + step] ?? current;
  if (event.shiftKey) {
    anchor ??= current;
    tickBetween(all, anchor, current, false);
    tickBetween(all, anchor, next, true);
  } else {
    anchor = null;
  }
  moveTo(next);
}

function shownPrompts() {
  return radios.filter((radio) => !radio.closest("label").hidden);
}

function choose(radio) {
  for (const each of radios) each.checked = each === radio;
  radio?.closest("label").scrollIntoView({ block: "nearest" });
  byId("found").textContent = radio ? radio.closest("label").textContent : find.value && "No prompt has these words.";
}

// Each typed word must begin a word of the prompt. The prompt with most whole words is chosen: "p1" before "p10".
function filter() {
  const typed = words(find.value);
  const whole = (radio) => typed.filter((word) => wordsOf.get(radio).includes(word)).length;
  for (const [radio, known] of wordsOf) {
    radio.closest("label").hidden = !typed.every((start) => known.some((word) => begins(word, start)));
  }
  choose(typed.length ? shownPrompts().sort((one, other) => whole(other) - whole(one))[0] : null);
}

function begins(word, start) {
  return /^\w/.test(start) ? word.startsWith(start) : word.includes(start); // some scripts have no spaces
}

function say(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", textContent: text });
  byId("outcome").replaceChildren(notice);
}

function give() {
  const all = boxes();
  const ticked = all.filter((box) => box.checked);
  const chosen = ticked.length ? ticked : all.filter((box) => box === current);
  const prompt = radios.find((radio) => radio.checked);
  if (!chosen.length) return;
  if (!prompt) return say(find.value ? "No prompt has these words." : "Type some words of the prompt first.");
  const after = all.slice(all.indexOf(chosen[0])).find((box) => !chosen.includes(box));
  for (const box of chosen) box.closest("li").hidden = true;
  anchor = null;
  find.value = "";
  filter();
  moveTo(after ?? boxes().at(-1));
  send([["prompt", prompt.value], ...chosen.map((box) => ["image", box.value])], chosen);
}

// One after another, so that choices are taken back in the order in which they were made.
function send(fields, leaving = []) {
  unsent += 1;
  takeBack.disabled = true;
  sending = sending.then(async () => {
    const page = await post(fields);
    unsent -= 1;
    for (const box of leaving) box.closest("li").hidden = false;
    if (page) show(page);
    else say("That was not saved. Check your connection and that you are logged in, and try again.");
    takeBack.disabled = unsent > 0 || !takeBack.value;
    const lost = !boxes().includes(current);
    moveTo(lost ? boxes()[0] : current, { focus: lost || document.activeElement === document.body });
  });
}

async function post(fields) {
  const body = new URLSearchParams([["csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value], ...fields]);
  try {
    const response = await fetch(location.href, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("pictures") && page;
  } catch {
    return null;
  }
}

// Pictures that are still there stay as they are, with their ticks and the focus.
function show(page) {
  for (const item of [...pictures.children]) if (!page.getElementById(item.id)) item.remove();
  let before = null;
  for (const fresh of [...page.getElementById("pictures").children].reverse()) {
    before = byId(fresh.id) ?? pictures.insertBefore(fresh, before);
  }
  for (const id of ["progress", "pages", "outcome"]) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  takeBack.value = page.getElementById("take-back").value;
  form.elements.csrfmiddlewaretoken.value = page.getElementById("chooser").elements.csrfmiddlewaretoken.value;
}

function onPictureKey(event) {
  const command = event.ctrlKey || event.metaKey;
  if (event.key.startsWith("Arrow") && !command && !event.altKey) arrowAmongPictures(event);
  else if (event.key === "Enter") give();
  else if (event.key === "Escape") for (const box of boxes()) box.checked = false;
  else {
    // The character then lands in the search box.
    if (event.key.length === 1 && event.key !== " " && !command) find.focus();
    return;
  }
  event.preventDefault();
}

function onSearchKey(event) {
  if (event.isComposing) return;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const shown = shownPrompts();
    const index = shown.findIndex((radio) => radio.checked) + (event.key === "ArrowDown" ? 1 : -1);
    choose(shown[Math.max(0, Math.min(index, shown.length - 1))]);
  } else if (event.key === "Enter") give();
  else if (event.key === "Escape") moveTo(current);
  else return;
  event.preventDefault();
}

if (form) {
  byId("keys").hidden = byId("finding").hidden = false;
  form.noValidate = true;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter === takeBack) send([["take_back", takeBack.value]]);
    else give();
  });
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target === find && find.value;
    if ((event.ctrlKey || event.metaKey) && event.key === "z" && !isTyping) {
      event.preventDefault();
      sending.then(() => takeBack.click());
    }
  });
  pictures.addEventListener("keydown", onPictureKey);
  pictures.addEventListener("click", (event) => {
    const box = event.target.closest("li")?.querySelector("input");
    if (!box) return;
    if (event.shiftKey && current && box !== current) {
      tickBetween(boxes(), current, box, true);
      if (event.target !== box) event.preventDefault(); // or the label would pass the click on, and clear the box
    }
    moveTo(box);
  });
  find.addEventListener("input", filter);
  find.addEventListener("keydown", onSearchKey);
  window.addEventListener("beforeunload", (event) => {
    if (unsent) event.preventDefault();
  });
  moveTo(boxes()[0]);
}
