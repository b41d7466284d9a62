// Counts the images that are ticked in Browse. Shift and a click ticks all from the last one.
import { tickBetween } from "./tick-between.js";

const form = document.getElementById("chosen");
const boxes = [...document.querySelectorAll("input[name=image]")];
let last = null;

function count() {
  document.getElementById("ticked-count").textContent = boxes.filter((box) => box.checked).length;
}

for (const box of boxes) {
  box.addEventListener("click", (event) => {
    if (event.shiftKey && last) tickBetween(boxes, last, box, box.checked);
    last = box;
    form.elements.all.value = "";
    count();
  });
}

// Also after the browser's Back button, which restores the ticks.
if (form) window.addEventListener("pageshow", count);
