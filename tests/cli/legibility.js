// @ts-check
// Lists what a person could not read or tap on the present page.
(() => {
  /** @type {(colour: string) => number} */
  const luminance = (colour) => {
    const channels = (colour.match(/[\d.]+/g) ?? []).map((value) => Number(value) / 255);
    const [red, green, blue] = channels.map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  /** @type {(element: Element) => string} */
  const background = (element) => {
    const own = getComputedStyle(element).backgroundColor;
    return own === "rgba(0, 0, 0, 0)" && element.parentElement ? background(element.parentElement) : own;
  };
  const faults = [];
  for (const element of document.querySelectorAll("body *")) {
    if (!element.checkVisibility()) continue;
    const style = getComputedStyle(element);
    const text = [...element.childNodes].map((node) => (node instanceof Text ? node.data : "")).join("").trim();
    const [dark, light] = [style.color, background(element)].map(luminance).sort((one, other) => one - other);
    if (text && (style.opacity !== "1" || (light + 0.05) / (dark + 0.05) < 4.5)) faults.push(`faint: ${text}`);
    if (/`|\{"|evidence_[a-z]+|quotes_current|needs_re|not_[a-z]+|request_changes| --[a-z]/.test(text)) faults.push(`jargon: ${text}`);
    const isTarget = element.matches("button, .button, select, .tick, .title, nav a, aside summary, .search input");
    if (innerWidth < 500 && isTarget && element.getBoundingClientRect().height < 44) faults.push(`small: ${element.outerHTML}`);
  }
  return faults;
})();
