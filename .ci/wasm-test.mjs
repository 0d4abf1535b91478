// Runs a Rust test binary that was built for wasm32-unknown-unknown. It cannot print, so a failure is a trap, whose
// stack names the test.
import { readFile } from "node:fs/promises";

Error.stackTraceLimit = 50;
const { main, memory } = (await WebAssembly.instantiate(await readFile(process.argv[2]))).instance.exports;
const code = main(0, 0);
const megabytes = memory.buffer.byteLength / 2 ** 20;
console.log(`exit code ${code}, in ${megabytes} MiB`);
process.exitCode = Number(code !== 0 || megabytes > 256);
