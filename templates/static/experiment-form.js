// The experiment form as one types: a key from the name, saved metrics, priors from the past, and the estimate.
"use strict";

(() => {
  const form = document.getElementById("definition");
  const { name, key, rate, mean, spread } = form.elements;
  const estimate = document.getElementById("estimate");
  const invitation = estimate.innerHTML;
  const pastMetrics = new Map([...document.getElementById("past-metrics").options].map((o) => [o.value, o.dataset]));
  const savedOptions = [...document.querySelectorAll("#known-metrics [data-texts]")];
  const savedMetrics = new Map(savedOptions.map((o) => [o.value, JSON.parse(o.dataset.texts)]));
  const part = (row, suffix) => row.querySelector(`[name$=".${suffix}"]`);
  const rows = (table) => [...form.querySelectorAll(`[data-rows=${table}] .rows-list > *`)];

  let keyFollows = !key.value;
  key.addEventListener("input", () => (keyFollows = !key.value));
  name.addEventListener("input", () => {
    const words = name.value.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [];
    if (keyFollows) key.value = words.join("-").slice(0, 100);
  });

  // A row shows the saved metric that it names, and goes back to what it held once it names another.
  const heldBefore = new WeakMap();
  function showSaved(row) {
    const controls = [...row.querySelectorAll("[name]")].filter((control) => control !== part(row, "key"));
    heldBefore.get(row)?.forEach((value, at) => (controls[at].value = value));
    heldBefore.delete(row);
    const named = part(row, "key").value;
    const texts = savedMetrics.get(named);
    if (!texts || named === part(row, "shown").value) return;
    heldBefore.set(row, controls.map((control) => control.value));
    for (const control of controls) {
      control.value = texts[control.name.split("].")[1]];
      if (control.selectedIndex < 0) control.selectedIndex = 0; // the first metric is no guardrail
    }
  }

  // "Higher" may be only the default, which a guardrail must not take unasked.
  function askForGoal(row) {
    const goal = part(row, "goal");
    const stated = goal.dataset.chosen || savedMetrics.get(part(row, "key").value)?.goal || goal.matches(".locked");
    if (part(row, "guardrail").value === "yes" && goal.value === "increase" && !stated) goal.value = "";
  }

  const isRate = (row) => part(row, "kind").value === "rate";
  function showKinds() {
    for (const row of rows("metrics")) {
      const event = part(row, "event").value;
      const gist = [part(row, "kind").value, event && `of ${event}`, part(row, "where").value && "(filtered)"];
      const plain = isRate(row) && !gist[1] && !gist[2];
      row.querySelector("[data-gist]").textContent = plain ? "" : `: ${gist.filter(Boolean).join(" ")}`;
    }
    for (const field of [rate, mean, spread]) {
      field.closest(".field").hidden = isRate(rows("metrics")[0]) !== (field === rate);
    }
  }

  function offerPriors() {
    for (const row of rows("metrics")) {
      const past = isRate(row) ? pastMetrics.get(part(row, "key").value) : undefined;
      const offer = row.querySelector(".suggestion");
      offer.hidden = !past || part(row, "alpha").readOnly || part(row, "alpha").value === past.alpha;
      offer.firstElementChild.textContent = past?.offer ?? "";
    }
    rate.placeholder = pastMetrics.get(part(rows("metrics")[0], "key").value)?.rate.replace("%", "") ?? "";
  }

  form.addEventListener("click", (event) => {
    const row = event.target.closest("[data-use-prior]")?.closest(".fields");
    if (!row) return;
    const past = pastMetrics.get(part(row, "key").value);
    for (const side of ["alpha", "beta"]) part(row, side).value = past[side];
    part(row, "alpha").focus();
    offerPriors();
  });

  function question() {
    const typed = (field) => form.elements[field].value.trim();
    const variants = rows("variants").filter((row) => part(row, "key").value.trim());
    const deciding = rows("metrics")[0];
    const fields = ["min_lift", "daily_units", "threshold", "min_trials", ...(isRate(deciding) ? ["rate"] : ["mean", "spread"])];
    return new URLSearchParams({
      ...Object.fromEntries(fields.map((field) => [field, typed(field)])),
      ...Object.fromEntries([...deciding.querySelectorAll("[name]")].map((control) => [control.name.replace(/s\[\d+\]/, ""), control.value])),
      past_rate: isRate(deciding) ? rate.placeholder : "",
      min_days: typed("min_days") || "7",
      goal: part(deciding, "goal").value,
      weights: variants.map((row) => part(row, "weight").value.replace("%", "").trim() || "1").join("/"),
    });
  }

  let asked, timer;
  async function showEstimate() {
    const query = question();
    if (String(query) === asked) return;
    asked = String(query);
    let answer = invitation;
    if (query.get("min_lift")) {
      const response = await fetch(`${estimate.dataset.url}?${query}`).catch(() => null);
      answer = response?.ok ? await response.text() : "<p>The estimate could not be fetched.</p>";
    }
    if (String(query) === asked) estimate.innerHTML = answer;
  }

  form.addEventListener("input", ({ target }) => {
    const row = target.closest("[data-rows=metrics] .fields");
    if (row && target === part(row, "key")) showSaved(row);
    if (row && target === part(row, "goal")) target.dataset.chosen = "yes";
    if (row && target === part(row, "guardrail")) askForGoal(row);
    showKinds();
    offerPriors();
    clearTimeout(timer);
    timer = setTimeout(showEstimate, 250);
  });
  rows("metrics").filter((row) => !part(row, "shown").value && !form.querySelector("[aria-invalid]")).forEach(showSaved);
  showKinds();
  offerPriors();
  showEstimate();
})();
