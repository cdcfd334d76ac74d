// The only script in a single file. It unpacks the other modules and the trace, and starts them.

/**
 * @param {Element | null} element It has gzip in base64.
 * @returns {Response}
 */
function unpack(element) {
  const text = atob(String(element?.textContent));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/**
 * Gives a module an address, after those that it imports. No imports form a cycle.
 * A worker cannot load the page's addresses, and gets this as text, so it uses nothing else here.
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
  const [trace, script, binary] = ["trace", "sqlite-script", "sqlite-binary"].map((id) =>
    document.getElementById(id),
  );
  const contents = await unpack(trace).json();
  trace?.replaceChildren();
  /** @type {import("./embedded.js").Sqlite | null} */
  const sqlite = binary && {
    worker: `${link}
      import(link("sqlite_worker.js", ${JSON.stringify(contents.modules)})).catch(reportError);`,
    script: () => unpack(script).arrayBuffer(),
    binary: () => unpack(binary).arrayBuffer(),
  };
  (await import(link("embedded.js", contents.modules))).show(contents, sqlite);
}

open().catch((error) => {
  document.body.textContent = `This file is damaged, or the browser is too old: ${error}`;
});

export {};
