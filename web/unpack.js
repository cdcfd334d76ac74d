// The only script in a single file. It unpacks the other modules and the trace, and starts them.

/**
 * @param {string} base64
 * @returns {Promise<import("./embedded.js").Contents & {modules: Record<string, string>}>}
 */
function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

/**
 * Gives a module an address, after those that it imports. No imports form a cycle.
 * @param {string} name
 * @param {Record<string, string>} modules
 * @param {Map<string, string>} addresses
 * @returns {string}
 */
function link(name, modules, addresses = new Map()) {
  let address = addresses.get(name);
  if (!address) {
    const text = modules[name].replace(
      / from "\.\/(.+)";/g,
      (_, other) => ` from "${link(other, modules, addresses)}";`,
    );
    address = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
    addresses.set(name, address);
  }
  return address;
}

async function open() {
  const packed = /** @type {Element} */ (document.getElementById("packed"));
  const contents = await unpack(String(packed.textContent));
  packed.remove();
  (await import(link("embedded.js", contents.modules))).show(contents);
}

open().catch((error) => {
  document.body.textContent = `This file is damaged, or the browser is too old: ${error}`;
});

export {};
