import { corruptData, notSupported } from "../../../../../shared/runtime/errors.ts";
import type { Options } from "../../../../../shared/runtime/options.ts";
import type { PaimonField } from "../../../model/types.ts";
import { skippingNulls } from "../accumulators.ts";
import type { CollectionRule } from "../collections.ts";
import { union32 } from "./rbm32.ts";
import { union64 } from "./rbm64.ts";

type RuleMaker = (options: Options, field: PaimonField) => CollectionRule;

export const rbm32 = bitmapRule("rbm32", union32);
export const rbm64 = bitmapRule("rbm64", union64);

function bitmapRule(name: string, union: (kept: Uint8Array, added: Uint8Array) => Uint8Array): RuleMaker {
  return (_, field) => ({
    add: skippingNulls<Uint8Array>((kept, added) => {
      try {
        return union(kept, added);
      } catch (thrown) {
        if (!(thrown instanceof RangeError)) throw thrown;
        throw corruptData(`The column ${field.name} is merged with ${name}, but has a value that is no such bitmap.`);
      }
    }),
  });
}

/** trawl cannot unite two sketches, so it reads such a column as long as no key has two. */
export function sketch(name: string): RuleMaker {
  return (_, field) => ({
    add: skippingNulls(() => {
      throw notSupported(
        `A key has several values in the column ${field.name}, and trawl cannot merge them with "${name}". ` +
          "Leave it out with --columns, or have Paimon compact the table fully.",
      );
    }),
  });
}
