// Hosts Perfetto's engine, written to be a browser's web worker, for trace_processor.py.
// Run in the engine's folder. Reads RPC requests from stdin and writes the replies to stdout.
"use strict";
const fs = require("node:fs");
const vm = require("node:vm");

const worker = vm.createContext({
  console: new console.Console(process.stderr),
  crypto: require("node:crypto").webcrypto,
  performance,
  TextDecoder,
  Uint8Array,
  WorkerGlobalScope: class {},
  location: { href: "" },
  // The engine asks for its .wasm file this way.
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = fs.readFileSync(name);
    }
    send() {}
  },
});
worker.self = worker;
vm.runInContext(fs.readFileSync("engine_bundle.js", "utf8"), worker);

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
process.stdin.on("data", (data) => port.onmessage({ data }));
