// The experiment form as one types: a key from the name, priors from the past, and the estimate.
"use strict";

(() => {
  const form = document.getElementById("definition");
  const { name, key, rate } = form.elements;
  const estimate = document.getElementById("estimate");
  const invitation = estimate.innerHTML;
  const pastMetrics = new Map([...document.getElementById("past-metrics").options].map((o) => [o.value, o.dataset]));
  const part = (row, suffix) => row.querySelector(`[name$=".${suffix}"]`);
  const rows = (table) => [...form.querySelectorAll(`[data-rows=${table}] .rows-list > *`)];

  let keyFollows = !key.value;
  key.addEventListener("input", () => (keyFollows = !key.value));
  name.addEventListener("input", () => {
    const words = name.value.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [];
    if (keyFollows) key.value = words.join("-").slice(0, 100);
  });

  function offerPriors() {
    for (const row of rows("metrics")) {
      const past = pastMetrics.get(part(row, "key").value);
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
    return new URLSearchParams({
      ...Object.fromEntries(["min_lift", "daily_units", "threshold", "min_trials"].map((field) => [field, typed(field)])),
      rate: typed("rate") || rate.placeholder,
      min_days: typed("min_days") || "7",
      goal: part(rows("metrics")[0], "goal").value,
      weights: variants.map((row) => part(row, "weight").value.replace("%", "").trim() || "1").join("/"),
    });
  }

  let asked, timer;
  async function showEstimate() {
    const query = question();
    if (String(query) === asked) return;
    asked = String(query);
    let answer = invitation;
    if (query.get("rate") && query.get("min_lift")) {
      const response = await fetch(`${estimate.dataset.url}?${query}`).catch(() => null);
      answer = response?.ok ? await response.text() : "<p>The estimate could not be fetched.</p>";
    }
    if (String(query) === asked) estimate.innerHTML = answer;
  }

  form.addEventListener("input", () => {
    offerPriors();
    clearTimeout(timer);
    timer = setTimeout(showEstimate, 250);
  });
  offerPriors();
  showEstimate();
})();
