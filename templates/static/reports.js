// Makes the frame as tall as the report in it, so that the page scrolls as one.
"use strict";

(() => {
  const frame = document.querySelector("iframe.report");

  function fit() {
    const body = frame.contentDocument.body;
    if (body?.childElementCount) frame.style.height = `${Math.ceil(body.getBoundingClientRect().height)}px`;
  }

  frame.addEventListener("load", fit);
  addEventListener("resize", fit);
  fit();
})();
