// Keeps #live up to date. It patches what changed, so scrolling, focus and open details stay put.
"use strict";

(() => {
  const EVERY = 5000;
  const live = document.getElementById("live");
  const trouble = Object.assign(document.createElement("p"), { className: "notice caution offline", role: "status" });
  let latest = 0;

  // app.js rewords a <time> and Plotly fills a .plot, so what is inside them is not the server's.
  const drawnHere = (node) => node.matches("time, .plot, noscript, [data-copy]");
  const alike = (old, fresh) =>
    old.nodeName === fresh.nodeName && old.id === fresh.id && old.dateTime === fresh.dateTime;

  function patch(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (drawnHere(old)) {
      old.ariaLabel = fresh.ariaLabel;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const unused = [...old.childNodes];
    const children = [...fresh.childNodes].map((child) => {
      const index = unused.findIndex((node) => alike(node, child));
      if (index < 0) return child;
      const [kept] = unused.splice(index, 1);
      patch(kept, child);
      return kept;
    });
    for (const node of unused) node.remove();
    // Moving an element would cost it its focus, so only new or misplaced ones are inserted.
    let next = old.firstChild;
    for (const child of children) {
      while (child.nodeType === Node.ELEMENT_NODE && next?.nodeType === Node.TEXT_NODE) {
        const text = next;
        next = next.nextSibling;
        text.remove();
      }
      if (child === next) next = next.nextSibling;
      else old.insertBefore(child, next);
    }
  }

  async function refresh(url, options) {
    const turn = ++latest;
    try {
      const response = await fetch(url, { ...options, headers: { Accept: "text/html" } });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (turn !== latest) return;
      const fresh = page.getElementById("live");
      if (!fresh) throw new Error(`${response.url} answered ${response.status}`);
      patch(live, fresh);
      trouble.remove();
      document.dispatchEvent(new Event("refreshed"));
    } catch {
      trouble.textContent = "Not updating: the server cannot be reached, or you are signed out.";
      if (!trouble.isConnected) live.before(trouble);
    }
  }

  const refreshIfSeen = () => document.hidden || refresh(location.href);
  const keepRefreshing = () => setTimeout(() => Promise.resolve(refreshIfSeen()).then(keepRefreshing), EVERY);
  keepRefreshing();
  document.addEventListener("visibilitychange", refreshIfSeen);

  live.addEventListener("submit", (event) => {
    const form = event.target;
    if (!("inPlace" in form.dataset)) return;
    event.preventDefault();
    refresh(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  });
})();
