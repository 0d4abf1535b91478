// Reads a Parquet file with the module beside this: node run.mjs MODULE FILE
import { readFile } from "node:fs/promises";

const [module, file] = await Promise.all(process.argv.slice(2).map((path) => readFile(path)));
const { buffer, summarize, memory } = (await WebAssembly.instantiate(module)).instance.exports;

// A call may grow the memory, which ends every earlier view of it.
const exchange = (length) => {
  const start = buffer(length) >>> 0;
  return new Uint8Array(memory.buffer, start, length);
};
exchange(file.length).set(file);
console.log(new TextDecoder().decode(exchange(summarize())));
