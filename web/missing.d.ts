// What Debian 12's TypeScript does not know yet.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "gzip");
}

interface Window {
  trustedTypes?: {
    createPolicy(name: string, rules: { createScriptURL(): string }): {
      createScriptURL(address: string): string;
    };
  };
}
