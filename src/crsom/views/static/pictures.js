// Rows and units as pictures, when the columns are pixels.

/** A canvas of one row (`source` is "values") or one unit ("plane"). Grey pictures are in ink. */
function picture(store, source, at) {
  const {
    shape: [height, width, channels],
    pixels,
    range: [low, high],
  } = store.image;
  const level = (pixel) =>
    (255 * (store.columns[pixels[pixel]]?.[source][at] - low)) / (high - low) || 0;
  const image = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) {
    const colour =
      channels === 3
        ? [level(3 * i), level(3 * i + 1), level(3 * i + 2), 255]
        : [...store.colours.ink, level(i)];
    image.data.set(colour, 4 * i);
  }
  const canvas = el("canvas.picture", { width, height, "aria-hidden": true });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

const unitPictures = new Map();

function drawPictures(context, view, store) {
  const {
    colours,
    grid,
    image: {
      shape: [height, width],
    },
  } = store;
  if (!unitPictures.has(colours.dark)) {
    unitPictures.set(
      colours.dark,
      indices(store.unitCount).map((unit) => picture(store, "plane", unit)),
    );
  }
  const pixel = (view.scale * (grid.corners.length === 6 ? 0.72 : 0.86)) / Math.max(height, width);
  context.imageSmoothingEnabled = pixel < 3;
  unitPictures.get(colours.dark).forEach((canvas, unit) => {
    const [wide, high] = [width * pixel, height * pixel];
    context.drawImage(
      canvas,
      view.x(grid.x[unit]) - wide / 2,
      view.y(grid.y[unit]) - high / 2,
      wide,
      high,
    );
  });
}
