// Draws each .plot from the figures in #chart-data (web/pages/_charts.py), in the page's colours.
// Plotly is large, so it is fetched only once the text is on screen, and only if there is a chart.
"use strict";

(() => {
  const FEW_LOOKS = 8;
  const TONES = { confirmed: "--good", flagged: "--caution", blocked: "--bad", futile: "--accent", collecting: "--muted" };

  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const faint = (variant) => `${css(variant.colour)}20`;
  const line = (variant) => variant.featured
    ? { color: css(variant.colour), width: 2, dash: variant.dash || "solid" }
    : { color: css("--border-strong"), width: 1 };
  const featuredOnTop = (variants) => variants.toSorted((a, b) => a.featured - b.featured);
  const rule = (y, dash) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { color: css("--muted"), width: 1, dash } });

  // Plotly knows no time zones, so it is given the reader's own clock time.
  const zone = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" }).formatToParts().at(-1).value;
  function local(time) {
    const moment = new Date(time);
    return new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, -1);
  }
  const dates = {
    type: "date",
    nticks: 6,
    tickformatstops: [
      { dtickrange: [null, 59999], value: "%H:%M:%S" },
      { dtickrange: [59999, 86399999], value: "%H:%M<br>%-d %b" },
      { dtickrange: [86399999, 2e9], value: "%-d %b" },
      { dtickrange: [2e9, null], value: "%b %Y" },
    ],
  };
  function timeAxis({ times }) {
    const [first, last] = [times[0], times.at(-1)].map((time) => new Date(time).getTime());
    const margin = Math.max((last - first) / 50, first === last ? 60000 : 1000);
    return {
      ...dates,
      title: { text: `Time, ${zone}`, font: { size: 11 }, standoff: 8 },
      hoverformat: `%-d %b %Y, %H:%M ${zone}`,
      range: [local(first - margin), local(last + margin)],
    };
  }

  function course(data, variant, y) {
    const mode = data.times.length < FEW_LOOKS ? "lines+markers" : "lines";
    return { x: data.times.map(local), y, mode, name: variant.label, line: line(variant), cliponaxis: false };
  }

  // A band needs width, which a single look does not have.
  function whiskers({ course: { lift, low, high }, colour }) {
    const [array, arrayminus] = [high, low].map((ends) => ends.map((end, index) => Math.abs(end - lift[index])));
    return { array, arrayminus, color: css(colour), thickness: 1 };
  }

  const charts = {
    chance(data) {
      const lines = featuredOnTop(data.variants.slice(1)).map((variant) => ({
        ...course(data, variant, variant.course.chance),
        text: variant.course.chanceText,
        hovertemplate: `${variant.label}: %{text}<extra></extra>`,
      }));
      const turns = {
        x: data.turns.map((turn) => local(turn.time)),
        y: data.turns.map((turn) => turn.chance),
        text: data.turns.map((turn) => turn.text),
        mode: "markers",
        cliponaxis: false,
        marker: { symbol: "diamond", size: 10, color: data.turns.map((turn) => css(turn.concerned && turn.verdict !== "blocked" ? "--caution" : TONES[turn.verdict])), line: { color: css("--surface"), width: 1.5 } },
        hovertemplate: "%{text}<extra></extra>",
      };
      // With two variants, the control is flagged below the mirror image of the threshold.
      const rules = [data.threshold, ...(lines.length === 1 ? [1 - data.threshold] : [])];
      const ticks = [0, 0.25, 0.5, 0.75, 1].filter((tick) => Math.abs(tick - data.threshold) > 0.08);
      return [[...lines, turns], {
        xaxis: timeAxis(data),
        yaxis: { range: [-0.02, 1.02], tickvals: [...ticks, data.threshold], ticktext: [...ticks.map((tick) => `${100 * tick}%`), `<b>${data.thresholdText}</b>`] },
        shapes: rules.map((y) => rule(y, "4px,4px")),
      }];
    },

    lift(data) {
      const [format, tickformat] = data.inDifferences ? ["+,.4r", "+,.4~r"] : ["+.1%", "+,.3~%"];
      const challengers = featuredOnTop(data.variants.slice(1));
      const edge = (variant, y) => ({ ...course(data, variant, y), mode: "lines", line: { width: 0 }, hoverinfo: "skip" });
      const bands = challengers.filter((variant) => variant.featured).flatMap((variant) => [
        edge(variant, variant.course.low),
        { ...edge(variant, variant.course.high), fill: "tonexty", fillcolor: faint(variant) },
      ]);
      const lines = challengers.map((variant) => ({
        ...course(data, variant, variant.course.lift),
        error_y: variant.featured && data.times.length < FEW_LOOKS ? whiskers(variant) : {},
        customdata: variant.course.low.map((low, index) => [low, variant.course.high[index]]),
        hovertemplate: `${variant.label}: %{y:${format}} (%{customdata[0]:${format}} to %{customdata[1]:${format}})<extra></extra>`,
      }));
      // The first looks are wild, and would flatten all the rest.
      const settled = challengers.flatMap(({ course }) => [course.low, course.high].flatMap((ends) => ends.slice(Math.floor(ends.length / 6))));
      const [low, high] = [Math.min(0, ...settled), Math.max(0, ...settled)];
      const margin = (high - low) / 12 || 0.1;
      return [[...bands, ...lines], {
        xaxis: timeAxis(data),
        yaxis: { range: [low - margin, high + margin], tickformat, labelalias: { "+0%": "0%", "+0": "0" } },
        shapes: [rule(0, "solid")],
      }];
    },

    posteriors(data) {
      const curves = featuredOnTop(data.variants).filter((variant) => variant.curve).map((variant) => ({
        x: variant.curve.means,
        y: variant.curve.heights,
        mode: "lines",
        line: line(variant),
        fill: variant.featured ? "tozeroy" : "none",
        fillcolor: faint(variant),
        hovertemplate: `${variant.label}: ${variant.curve.text}<extra></extra>`,
      }));
      return [curves, {
        xaxis: { tickformat: data.isRate ? ".6~%" : ",.6~r", nticks: 7 },
        yaxis: { visible: false, rangemode: "tozero" },
        hovermode: "closest",
      }];
    },

    daily(data) {
      const daily = data.days.map((_, day) => data.variants.reduce((sum, variant) => sum + variant.daily[day], 0));
      const bars = (data.crowded ? [{ label: "All variants", colour: "--series-1", daily }] : data.variants).map((variant) => ({
        type: "bar",
        x: data.days,
        y: variant.daily,
        marker: { color: css(variant.colour), line: { width: 0 } },
        hovertemplate: `${variant.label}: %{y:,}<extra></extra>`,
      }));
      const few = data.days.length < 6;
      return [bars, {
        xaxis: { ...dates, hoverformat: "%-d %b %Y", ...(few && { tickvals: data.days, tickformat: "%-d %b", tickformatstops: [] }) },
        yaxis: { tickformat: ",~r" },
        barmode: data.days.length * bars.length > 70 ? "stack" : "group",
        bargap: data.days.length < 3 ? 0.7 : 0.3,
      }];
    },
  };

  function layout(own, crowded) {
    const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: css("--border"), linecolor: css("--border-strong"), ticklabelstandoff: 6 };
    return {
      margin: { l: 8, r: 8, t: 8, b: 24 },
      font: { family: css("--font"), size: 12, color: css("--muted") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      dragmode: false,
      hovermode: crowded ? "closest" : "x unified",
      hoverlabel: { bgcolor: css("--surface"), bordercolor: css("--border-strong"), font: { family: css("--font"), color: css("--text") } },
      ...own,
      xaxis: { ...axis, showgrid: false, showline: true, tickangle: 0, spikecolor: css("--border-strong"), spikethickness: -2, spikedash: "solid", ...own.xaxis },
      yaxis: { ...axis, nticks: 6, ...own.yaxis },
    };
  }

  let library, drawn;
  const load = (src) => new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src, onload })));

  async function draw() {
    const source = document.getElementById("chart-data")?.dataset;
    if (!source) return;
    await (library ??= load(source.library));
    const state = source.charts + css("--surface");
    if (state === drawn) return;
    drawn = state;
    const data = JSON.parse(source.charts);
    for (const plot of document.querySelectorAll(".plot")) {
      const [traces, own] = charts[plot.dataset.chart](data);
      Plotly.react(plot, traces, layout(own, data.crowded), { displayModeBar: false, responsive: true });
    }
  }

  addEventListener("load", draw);
  document.addEventListener("refreshed", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
})();
