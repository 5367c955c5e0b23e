// The learning curve, and a player that takes the map back through its training.

const SECONDS_OF_PLAY = 7;

function formation(store) {
  const {
    frames,
    history: { epoch, loss },
  } = store;
  if (!(epoch?.length > 1) && frames.length < 2) return;
  const [left, right, top, bottom] = [44, 436, 8, 104];
  const finite = Array.from(loss ?? []).filter(Number.isFinite);
  const [peak, last] = [Math.max(...finite, 1e-9), epoch?.at(-1) ?? 1];
  const step = 2 * 10 ** Math.floor(Math.log10(peak / 2));
  const highest = Math.ceil(peak / step) * step;
  const x = (at) => left + ((right - left) * at) / last;
  const y = (value) => bottom - ((bottom - top) * value) / highest;
  const points = Array.from(
    loss ?? [],
    (value, i) => Number.isFinite(value) && `${x(epoch[i])} ${y(value)}`,
  );
  const now = el("line.now", { y1: top, y2: bottom });
  const curve = el(
    "svg.curve",
    {
      viewBox: "0 0 440 124",
      role: "img",
      "aria-label": `Training loss, from ${roughly(finite[0])} to ${roughly(finite.at(-1))}`,
    },
    [0, highest / 2, highest].map((value) => [
      el("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      el(
        "text",
        { x: left - 6, y: y(value) + 4, "text-anchor": "end" },
        String(+value.toPrecision(2)),
      ),
    ]),
    el("text", { x: left, y: 120 }, "start"),
    el(
      "text",
      { x: right, y: 120, "text-anchor": "end" },
      `epoch ${last < 3 ? roughly(last) : whole(last)}`,
    ),
    finite.length > 0 && el("path", { d: `M${present(points).join("L")}` }),
    now,
  );
  const title = el("h2", "How did the map form?");
  if (frames.length < 2)
    return fill(byId("formation"), title, el("p.hint", "The loss on training rows."), curve);

  const end = frames.length - 1;
  let playing = 0;
  const slider = el("input", {
    type: "range",
    max: end,
    step: 0.05,
    "aria-label": "Moment in training",
  });
  const button = el("button.plain", { id: "play", style: "width:64px" });
  const go = (frame) => store.set({ frame: frame < end ? frame : null, pointed: null });
  slider.oninput = () => {
    playing = 0;
    go(+slider.value);
  };
  button.onclick = () => {
    const [from, began] = [store.state.frame ?? 0, (playing = playing ? 0 : performance.now())];
    const tick = () => {
      if (playing !== began) return;
      go(from + (end * (performance.now() - began)) / 1000 / SECONDS_OF_PLAY);
      requestAnimationFrame(tick);
    };
    if (!playing) return go(from);
    byId("frame").scrollIntoView({ block: "nearest" });
    tick();
  };
  store.on("frame", () => {
    const frame = store.state.frame ?? end;
    if (store.state.frame === null) playing = 0;
    const [before, after] = [frames[Math.floor(frame)].progress, frames[Math.ceil(frame)].progress];
    for (const side of ["x1", "x2"])
      now.setAttribute(side, x(last * (before + (after - before) * (frame % 1))));
    slider.value = frame;
    button.textContent = playing ? "Pause" : "Play";
  });
  const hint = el("p.hint", "The loss on training rows. Play to watch the map order itself.");
  fill(byId("formation"), title, hint, curve, el("div.player", button, slider));
}
