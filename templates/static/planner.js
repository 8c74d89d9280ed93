// The planner opens on an example. Its figures must not stand in for those of a metric or an amount.
"use strict";

(() => {
  if (location.search) return;
  const { metric, mean, rate, daily_units: daily } = document.getElementById("field-rate").form.elements;
  const clear = (field) => field.value === field.defaultValue && (field.value = "");
  metric.addEventListener("input", () => [rate, daily].forEach(clear));
  mean.addEventListener("input", () => clear(rate));
})();
