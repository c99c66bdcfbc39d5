// Draws what map_view.py packed. Coordinates are metres from the picture's first corner, with y up.
(root => {
  const find = selector => root.querySelector(selector);
  const { map, layers, moments, strip } = JSON.parse(find("script[type='application/json']").textContent);
  const canvas = find("canvas"), pen = canvas.getContext("2d"), slider = find("input[type=range]");
  const picture = new Image(), yaw = map.origin[2];
  const camera = { x: 0, y: 0, scale: 1 };  // the point at the canvas's centre, and pixels per metre
  let pointer = "", waiting = false, player = null, wholeScale = 1, shownWidth = 0, stop = 0;

  const toScreen = (x, y) => [
    canvas.clientWidth / 2 + (x - camera.x) * camera.scale,
    canvas.clientHeight / 2 - (y - camera.y) * camera.scale,
  ];
  const toMap = event => [
    camera.x + (event.offsetX - canvas.clientWidth / 2) / camera.scale,
    camera.y - (event.offsetY - canvas.clientHeight / 2) / camera.scale,
  ];

  function showAll() {
    const [width, height] = [picture.width * map.resolution, picture.height * map.resolution];
    const cos = Math.cos(yaw), sin = Math.sin(yaw);
    const across = Math.abs(width * cos) + Math.abs(height * sin), up = Math.abs(width * sin) + Math.abs(height * cos);
    shownWidth = canvas.clientWidth;
    canvas.style.height = `${Math.max(Math.min(shownWidth * up / across, 680, innerHeight - 150), 260)}px`;
    camera.x = (width * cos - height * sin) / 2;
    camera.y = (width * sin + height * cos) / 2;
    camera.scale = wholeScale = Math.min(shownWidth / across, canvas.clientHeight / up);
    redraw();
  }

  const zoomed = () => camera.scale > 1.01 * wholeScale;

  function zoom(factor, [x, y] = [camera.x, camera.y]) {
    camera.x = x + (camera.x - x) / factor;
    camera.y = y + (camera.y - y) / factor;
    camera.scale *= factor;
    redraw();
  }

  function drawMap() {
    const pixel = map.resolution * camera.scale;
    pen.save();
    pen.translate(...toScreen(0, 0));
    pen.rotate(-yaw);
    pen.scale(pixel, -pixel);
    pen.imageSmoothingEnabled = pixel < 3;
    pen.imageSmoothingQuality = "high";
    pen.drawImage(picture, 0, 0);
    pen.restore();
  }

  const styles = {
    line(points) {  // the canvas ignores NaN
      points.forEach((point, i) => (i && !Number.isNaN(points[i - 1][0]) ? pen.lineTo(...point) : pen.moveTo(...point)));
    },
    filled(points) {
      styles.line(points);
      pen.fill();
    },
    dots(points, size) {
      for (const [x, y] of points) pen.fillRect(x - size / 2, y - size / 2, size, size);
    },
    cells(points, metres) {
      const side = Math.max(metres * camera.scale, 3);
      pen.rotate(-yaw);
      pen.globalAlpha = side > 3 ? 0.65 : 1;
      const cos = Math.cos(yaw), sin = Math.sin(yaw);
      styles.dots(points.map(([x, y]) => [cos * x - sin * y, sin * x + cos * y]), side);
    },
    beams([origin, ...ends], size) {
      styles.dots(ends, size);
      Object.assign(pen, { globalAlpha: 0.13, lineWidth: 1 });
      styles.line(ends.flatMap(end => [origin, end, [NaN, NaN]]));
    },
  };

  function drawLayer(layer) {
    layer.xy ??= new Float32Array(Uint8Array.from(atob(layer.points), letter => letter.charCodeAt(0)).buffer);
    const { xy, size, colour } = layer;
    pen.save();
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: size, lineJoin: "round", lineCap: "round" });
    pen.beginPath();
    styles[layer.style](Array.from({ length: xy.length / 2 }, (_, i) => toScreen(xy[2 * i], xy[2 * i + 1])), size);
    pen.stroke();
    pen.restore();
  }

  function drawRuler() {
    const metres = 10 ** Math.floor(Math.log10(250 / camera.scale)), bottom = canvas.clientHeight - 8;
    const length = metres * camera.scale, scale = `${+metres.toPrecision(1)} m`;
    pen.font = "12px system-ui, sans-serif";
    const width = pen.measureText(pointer).width, left = canvas.clientWidth - 10 - width;
    pen.fillStyle = "white";  // or the text would vanish over a wall
    pen.fillRect(5, bottom - 14, length + 16 + pen.measureText(scale).width, 19);
    if (pointer) pen.fillRect(left - 5, bottom - 14, width + 10, 19);
    pen.fillStyle = "#000";
    pen.fillRect(10, bottom - 5, length, 2);
    pen.fillText(scale, 16 + length, bottom);
    pen.fillText(pointer, left, bottom);
  }

  function draw() {
    waiting = false;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const shown = new Set([...root.querySelectorAll(".legend input:checked")].map(box => box.value));
    drawMap();
    [...layers, ...(moments[stop]?.layers ?? [])].filter(layer => shown.has(layer.name)).forEach(drawLayer);
    drawRuler();
  }

  function redraw() {
    if (slider) find("output").textContent = moments[stop].caption;
    canvas.classList.toggle("zoomed", zoomed());
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function show(index) {
    stop = Math.min(Math.max(index, 0), moments.length - 1);
    const { time, centre } = moments[stop], [x, y] = centre ? toScreen(...centre) : [0, 0];
    const inView = 0 <= x && x <= canvas.clientWidth && 0 <= y && y <= canvas.clientHeight;
    if (centre && (find(".follow").checked || (zoomed() && !inView))) [camera.x, camera.y] = centre;
    slider.value = time;
    dispatchEvent(new CustomEvent("moment", { detail: time }));
    redraw();
  }

  function seek(time) {
    if (player) playOrPause();
    const gaps = moments.map(moment => Math.abs(moment.time - time));
    show(gaps.indexOf(Math.min(...gaps)));
  }

  function playOrPause() {
    player = player ? clearInterval(player) : setInterval(() => show((stop + 1) % moments.length), 60);
    find(".play").textContent = player ? "Pause" : "Play";
  }

  canvas.onpointermove = event => {
    if (event.buttons) {
      if (find(".follow")) find(".follow").checked = false;
      camera.x -= event.movementX / camera.scale;
      camera.y += event.movementY / camera.scale;
    }
    const [x, y] = toMap(event);
    pointer = `x ${(x + map.origin[0]).toFixed(2)}, y ${(y + map.origin[1]).toFixed(2)}`;
    redraw();
  };
  // Until the reader zooms in, the wheel and a finger scroll the page past the map.
  canvas.onwheel = event => {
    if (!event.ctrlKey && !zoomed()) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 500), toMap(event));
  };
  find(".in").onclick = () => zoom(2);
  find(".out").onclick = () => zoom(0.5);
  find(".all").onclick = canvas.ondblclick = picture.onload = showAll;
  root.oninput = redraw;
  if (slider) {
    const first = +slider.min, span = slider.max - first || 1, share = time => `${100 * time / span}%`;
    for (const [from, until, background] of strip) {
      const band = find(".strip").appendChild(document.createElement("div"));
      Object.assign(band.style, { left: share(from - first), width: share(until - from), background });
    }
    find(".strip").onclick = ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      seek(first + span * (clientX - left) / width);
    };
    slider.oninput = () => seek(+slider.value);
    slider.onkeydown = event => {
      const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (step) event.preventDefault(), show(stop + step);
    };
    find(".play").onclick = playOrPause;
    find(".follow")?.addEventListener("change", ({ target }) => {
      if (target.checked && !zoomed()) camera.scale = Math.max(1.5 * wholeScale, canvas.clientHeight / 15);
      show(stop);
    });
    addEventListener("seek", ({ detail }) => {
      seek(detail);
      root.scrollIntoView({ block: "nearest" });
    });
    addEventListener("load", () => show(stop));
  }
  // A phone's window changes height whenever its address bar hides, which must not undo a zoom.
  addEventListener("resize", () => (canvas.clientWidth !== shownWidth ? showAll() : redraw()));
  picture.src = `data:image/png;base64,${map.png}`;
})(document.currentScript.parentElement);
