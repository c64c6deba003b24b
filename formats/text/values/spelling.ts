import type { Field } from "../../../shared/columns/types.ts";
import { NO_BYTE, POINT } from "../ascii.ts";
import { shown } from "../fault.ts";
import type { DateOrder } from "../options.ts";
import {
  type DecimalMark,
  type RespelledMoment,
  type RespelledNumber,
  respellMoment,
  respellNumber,
} from "./respell.ts";

/** How one column of one file writes its values. */
export interface Spelling {
  /** Whether the `schema` option gave the type, so that 007 may be 7 and 1 may be true. */
  readonly declared: boolean;
  /** All that the `schema` option says, which advice must repeat. */
  readonly schema?: readonly Field[];
  /** Undefined when neither an option nor the file settles it. */
  readonly decimal?: DecimalMark;
  /** Whether 1.234 is in doubt too, not only 1,234, while `decimal` is open. */
  readonly pointInDoubt?: boolean;
  /** From the option, which also allows years of two digits. */
  readonly statedOrder?: DateOrder;
  /** From the file's other dates. */
  evidentOrder?(): DateOrder | undefined;
  meansNull?(text: string): boolean;
  /** A sentence on how to read `text` as null; empty if there is no way. */
  nullAdvice?(text: string): string;
}

/** A value with two meanings; the message names the option that picks one. */
export interface Ambiguity {
  readonly ambiguity: string;
}

/** The decimal mark that the byte parsers may take at face value. */
export function plainMark({ decimal, pointInDoubt }: Spelling): number {
  return decimal?.charCodeAt(0) ?? (pointInDoubt ? NO_BYTE : POINT);
}

export function readNumber(text: string, spelling: Spelling): RespelledNumber | Ambiguity | undefined {
  const number = respellNumber(text, spelling.decimal ?? ".");
  if (spelling.decimal !== undefined) return number;
  // Where every value with two readings is refused, one with only a decimal comma can stand for itself.
  if (number === undefined) return spelling.pointInDoubt ? respellNumber(text, ",") : undefined;
  const other = spelling.pointInDoubt || text.includes(",") ? respellNumber(text, ",") : undefined;
  if (other === undefined || other.text === number.text) return number;
  return {
    ambiguity: `${shown(text)} may be ${number.text} or ${other.text}. Set -o 'csv.decimal=.' or -o 'csv.decimal=,' to name the decimal mark.`,
  };
}

/** The order of day and month, if the date can be read in only one. */
export function orderShownBy({ readings: { dmy, mdy }, shortYear }: RespelledMoment): DateOrder | undefined {
  if (shortYear || (dmy === undefined) === (mdy === undefined)) return undefined;
  return dmy === undefined ? "mdy" : "dmy";
}

/** A date, a time or both, in ISO form. */
export function readMoment(text: string, spelling: Spelling): { text: string } | Ambiguity | undefined {
  const moment = respellMoment(text);
  if (moment === undefined) return undefined;
  const { dmy, mdy, ymd } = moment.readings;
  if (moment.shortYear && spelling.statedOrder === undefined) {
    const ways = "Set -o date-order=dmy or -o date-order=mdy or -o date-order=ymd to read those as 1969 to 2068.";
    return { ambiguity: `${shown(text)} has a year of two digits. ${ways}` };
  }
  if (dmy === undefined && mdy === undefined) return ymd === undefined ? undefined : { text: ymd };
  // Dates with points have the day first. One that cannot is refused, since the dates before it were read that way.
  const order = spelling.statedOrder ?? spelling.evidentOrder?.() ?? (/^\d+\./.test(text) ? "dmy" : undefined);
  if (order === undefined && dmy !== undefined && mdy !== undefined && dmy !== mdy) {
    return {
      ambiguity: `${shown(text)} may be ${dmy} or ${mdy}. Set -o date-order=dmy or -o date-order=mdy to say which.`,
    };
  }
  const reading = order === undefined ? (dmy ?? mdy) : moment.readings[order];
  return reading === undefined ? undefined : { text: reading };
}
