// What all plots share: labels that fit, and one moment in time that the map and every plot show.
// A "seek" event asks for a moment, in seconds since the start. Whoever settles it sends a "moment" event.
(() => {
  const midnight = document.body.dataset.sinceMidnight;  // of the start, in seconds, if the stamps are dates
  const events = [...document.querySelectorAll(".events [data-time]")];
  const tell = (name, time) => dispatchEvent(new CustomEvent(name, { detail: time }));
  const label = (time, digits = 1) => midnight
    ? new Date(Math.round(10 ** digits * (+midnight + time)) * 10 ** (3 - digits)).toISOString().slice(11, digits ? 20 + digits : 19)
    : `${time.toFixed(digits)} s`;
  const multiples = (step, low, high, offset = 0) => Array.from(
    { length: Math.max(Math.floor((high + offset) / step) - Math.ceil((low + offset) / step) + 1, 0) },
    (_, i) => (Math.ceil((low + offset) / step) + i) * step - offset,
  );
  let moment = null;

  function clockTicks([low, high], room) {
    const steps = [0.001, 0.01, 0.05, 0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
    const step = steps.find(step => (high - low) / step <= room) ?? (high - low) / room;
    const values = multiples(step, low, high, +midnight);
    return [values, values.map(time => label(time, Math.max(Math.ceil(-Math.log10(step)), 0)))];
  }

  function logarithmicTicks([low, high], room) {
    const decades = multiples(Math.ceil((high - low) / room), low, high);
    const digits = room * Math.log10(2) > high - low ? [1, 2, 5] : [1];
    let values = (digits[1] ? multiples(1, low - 1, high) : decades).flatMap(power => digits.map(digit => digit * 10 ** power));
    values = values.filter(value => 10 ** low <= value && value <= 10 ** high);
    if (values.length < 2 && high - low < 1) {
      const span = 10 ** high - 10 ** low, unit = 10 ** Math.floor(Math.log10(span / 2));
      values = multiples(unit * [5, 2, 1].find(digit => digit * unit <= span / 2), 10 ** low, 10 ** high);
    }
    return [values, values.map(value => `${+value.toPrecision(6)}`)];
  }

  function relabel(plot) {
    const changes = {};
    for (const [name, axis] of Object.entries(plot._fullLayout).filter(([name]) => /^[xy]axis\d*$/.test(name))) {
      const isClock = name[0] === "x" && plot.layout.meta === "time" && midnight;
      if (!isClock && axis.type !== "log") continue;
      const room = Math.max(axis._length / (name[0] === "y" ? 18 : isClock ? 95 : 55), 2);
      const [tickvals, ticktext] = (isClock ? clockTicks : logarithmicTicks)([...axis.range].sort((a, b) => a - b), room);
      if (`${ticktext}` !== `${axis.ticktext}`) {
        Object.assign(changes, { [`${name}.tickmode`]: "array", [`${name}.tickvals`]: tickvals, [`${name}.ticktext`]: ticktext });
      }
      if (isClock && axis.title.text === "time (s)") changes[`${name}.title.text`] = "time of day";
    }
    if (Object.keys(changes).length) Plotly.relayout(plot, changes);
  }

  function follow(plot) {
    const marker = plot.parentElement.appendChild(Object.assign(document.createElement("div"), { className: "marker", hidden: true }));
    function mark() {
      const { xaxis, _size } = plot._fullLayout, x = xaxis.l2p(moment);
      marker.hidden = moment === null || x < -1 || x > xaxis._length + 1;
      Object.assign(marker.style, { left: `${xaxis._offset + x}px`, top: `${_size.t}px`, height: `${_size.h}px` });
      marker.dataset.label = label(moment ?? 0);
    }
    // Plotly reports only clicks near a curve, and covers the page while a button is down.
    plot.addEventListener("pointerdown", down => down.target.matches(".nsewdrag") && addEventListener("pointerup", up => {
      const { xaxis } = plot._fullLayout, x = up.clientX - plot.getBoundingClientRect().left - xaxis._offset;
      if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 5) tell("seek", xaxis.p2l(x));
    }, { once: true }));
    plot.on("plotly_afterplot", mark);
    addEventListener("moment", mark);
    const band = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: "#fef6e4", line: { width: 1, color: "#fde3b0" } };
    // A fault of calibration lasts for the whole run, and would shade everything.
    const bands = events.filter(row => !["clock", "mount"].includes(row.dataset.kind)).slice(0, 100)
      .map(({ dataset }) => ({ ...band, x0: +dataset.time, x1: +dataset.until }));
    if (bands.length) Plotly.relayout(plot, { shapes: [...(plot.layout.shapes ?? []), ...bands] });
    mark();
  }

  addEventListener("moment", ({ detail }) => {
    moment = detail;
    for (const row of events) row.classList.toggle("now", row.dataset.time - 0.01 <= moment && moment <= +row.dataset.until + 0.01);
  });
  if (!document.querySelector(".timeline")) addEventListener("seek", ({ detail }) => tell("moment", detail));
  for (const row of events) row.onclick = () => tell("seek", +row.dataset.time);
  for (const plot of document.querySelectorAll(".plotly-graph-div")) {
    if (plot.layout.meta === "time") follow(plot);
    plot.on("plotly_afterplot", () => relabel(plot));
    relabel(plot);
  }
  for (const video of document.querySelectorAll("video")) {
    video.onerror = () => { video.hidden = true; video.nextElementSibling.hidden = false; };
    if (video.error) video.onerror();
  }
})();
