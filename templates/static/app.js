// What every page shares. It also reaches content that a page swaps in later.
"use strict";

(() => {
  const day = { year: "numeric", month: "short", day: "numeric" };
  const minutes = { ...day, hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
  const formats = {
    minutes: new Intl.DateTimeFormat("en-GB", minutes),
    seconds: new Intl.DateTimeFormat("en-GB", { ...minutes, second: "2-digit" }),
  };
  const relative = new Intl.RelativeTimeFormat("en");
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

  function age(moment) {
    const ahead = (moment - Date.now()) / 1000;
    if (Math.abs(ahead) < 10) return "just now";
    const [unit, size] = units.find(([, seconds]) => Math.abs(ahead) >= seconds);
    return relative.format(Math.round(ahead / size), unit);
  }

  function showTimes() {
    for (const time of document.querySelectorAll("time[data-show]")) {
      const moment = new Date(time.dateTime);
      const ago = time.dataset.show === "ago";
      const text = ago ? age(moment) : formats[time.dataset.show].format(moment);
      if (ago) time.title = formats.seconds.format(moment);
      if (time.textContent !== text) time.textContent = text;
    }
  }

  showTimes();
  setInterval(showTimes, 5000);
  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    if (added.some((node) => node.matches?.("time, :has(time)"))) showTimes();
  }).observe(document.body, { childList: true, subtree: true });

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const code = button.parentElement.querySelector("code");
    const status = button.querySelector("[aria-live]");
    try {
      await navigator.clipboard.writeText(code.textContent);
      status.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP.
      getSelection().selectAllChildren(code);
      status.textContent = "Selected";
    }
    setTimeout(() => (status.textContent = "Copy"), 2000);
  });

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  // Reloading a page that shows a new secret must not post again and make another.
  const once = document.querySelector("[data-shown-once]");
  if (once) history.replaceState(null, "", once.dataset.shownOnce);

  const refused = document.querySelector("[aria-invalid=true]");
  refused?.closest("details")?.setAttribute("open", "");
  refused?.focus();
  refused?.scrollIntoView({ block: "center" }); // its error is below it
})();
