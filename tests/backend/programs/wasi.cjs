// Runs a WASI program: node wasi.cjs PROGRAM [FOLDER]. The program may use the folder, and gets it as its argument.
const { WASI } = require("node:wasi");
const args = process.argv.slice(2);
const preopens = args.length > 1 ? { [args[1]]: args[1] } : {};
const wasi = new WASI({ version: "preview1", args, preopens, returnOnExit: true });
WebAssembly.instantiate(require("node:fs").readFileSync(args[0]), { wasi_snapshot_preview1: wasi.wasiImport }).then(
  ({ instance }) => { process.exitCode = wasi.start(instance); });
