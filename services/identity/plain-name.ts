/** Control characters and those that reorder text could disguise a name on a page, in a mail or in a terminal. */
export function plainName(name: string): string {
  return name.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, " ").trim();
}
