// Compiles the WebAssembly kernels. The result is committed, so that an install needs no compiler.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import asc from "assemblyscript/asc";
import { ROOT } from "./tools.ts";

export const KERNEL_FOLDERS = [
  "shared/columns/kernels",
  "formats/codecs/kernels",
  "formats/codecs/zstd-writer",
  "formats/lines/kernels",
  "formats/parquet/writer/kernels",
  "formats/text/kernels",
  "shared/predicate/numbers",
  "query/columns/kernels",
];
const FLAGS = "-O3 --noAssert --runtime stub --enable simd --initialMemory 16";

/** The text of a folder's binary.ts. */
export async function compileKernels(folder: string): Promise<string> {
  let binary = "";
  const { error, stderr } = await asc.main(["main.ts", "--outFile", "kernels.wasm", ...FLAGS.split(" ")], {
    // The compiler asks for *.ts; the sources are named *.as so that TypeScript's tools leave them alone.
    readFile: (name) => {
      const path = [name.replace(/\.ts$/, ".as"), name]
        .map((candidate) => join(ROOT, folder, candidate))
        .find(existsSync);
      return path === undefined ? null : readFileSync(path, "utf8");
    },
    writeFile: (_, contents) => {
      binary = Buffer.from(contents).toString("base64");
    },
  });
  if (error) throw new Error(`${error.message}\n${stderr}`);
  const header = "// Written by `npm run build:kernels` from the *.as files beside it.";
  return `${header}\nexport const KERNELS_BASE64 =\n  "${binary}";\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const folder of KERNEL_FOLDERS) writeFileSync(join(ROOT, folder, "binary.ts"), await compileKernels(folder));
}
