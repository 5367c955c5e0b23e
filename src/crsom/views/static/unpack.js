// Reads what packing.py wrote. Every array arrives as a Float64Array, with NaN for "missing".

async function unpack(text) {
  const zipped = atob(text);
  const packed = new Uint8Array(zipped.length);
  for (let i = 0; i < packed.length; i++) packed[i] = zipped.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let at = bytes.indexOf(10) + 1;
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  const tables = new Map();
  for (const [length, scales] of head.tables) {
    const table = new Float64Array(length * scales.length);
    const raw = new Uint8Array(table.buffer);
    for (let byte = 0; byte < 8; byte++) {
      for (let i = byte; i < raw.length; i += 8) raw[i] = bytes[at++];
    }
    tables.set(
      length,
      scales.map((scale, slot) => {
        const array = table.subarray(slot * length, (slot + 1) * length);
        if (scale !== 1) for (let i = 0; i < length; i++) array[i] /= scale;
        return array;
      }),
    );
  }
  const revive = (value) => {
    if (value === null || typeof value !== "object") return value;
    if (value.$) return tables.get(value.$[0])[value.$[1]];
    for (const key of Object.keys(value)) value[key] = revive(value[key]);
    return value;
  };
  return revive(head.content);
}
