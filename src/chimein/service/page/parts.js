// The small pieces that every view is made of. Strings only ever become text nodes, never markup.

import { query } from "./api.js";

export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (properties?.constructor === Object) Object.assign(element, properties);
  else children.unshift(properties);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

export function place() {
  const [view, values] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(values)), view: view || "feed" };
}

/** The address of a view, for the member who is picked now unless `values` names another. */
export function link(view, values = {}) {
  return `#${view}?${query({ user: place().user, ...values })}`;
}

export function count(number, one, many = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

export function when(text) {
  const date = new Date(text);
  const minutes = Math.floor((Date.now() - date) / 60000);
  let label = date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric" });
  if (minutes < 1) label = "just now";
  else if (minutes < 60) label = `${minutes} min ago`;
  else if (minutes < 24 * 60) label = `${Math.floor(minutes / 60)} h ago`;
  else if (minutes < 30 * 24 * 60) label = `${count(Math.floor(minutes / 1440), "day")} ago`;
  return h("time", { dateTime: text, title: date.toLocaleString() }, label);
}

function styled(element, property, value) {
  element.style.setProperty(property, value);
  return element;
}

/** Steps of the golden angle keep any number of colours apart. */
export function tinted(element, number) {
  return styled(element, "--hue", (175 + number * 137.5) % 360);
}

export function avatar(name) {
  const letters = [...(name ?? "?")];
  const number = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
  return tinted(h("span.avatar", { ariaHidden: "true" }, letters[0]?.toUpperCase()), number);
}

export function themeTag(themes, number) {
  const theme = themes[number];
  return theme?.words.length && tinted(h("span.tag", theme.name), number);
}

export function meter(share, number) {
  return tinted(styled(h("span.meter"), "--share", `${100 * share}%`), number);
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** The largest of `shares`, as labelled bars. */
export function bars(themes, shares, most = 4) {
  const rows = shares
    .map((share, number) => ({ share, number }))
    .filter(({ share, number }) => share >= 0.02 && themes[number]?.words.length)
    .sort((a, b) => b.share - a.share)
    .slice(0, most)
    .map(({ share, number }) =>
      h("li", h("span.clip", themes[number].name), h("span.muted", percent(share)), meter(share, number)),
    );
  return rows.length ? h("ul.bars", rows) : h("p.muted", "Too few posts to tell yet.");
}

export function facts(...items) {
  return h("p.facts", items.filter(Boolean).map((item) => h("span", item)));
}

export function conversationFacts(conversation) {
  return facts(
    conversation.starter && h("bdi", conversation.starter),
    conversation.channel && h("bdi", `#${conversation.channel}`),
    count(conversation.posts, "post"),
    count(conversation.people, "person", "people"),
    when(conversation.last_activity),
    conversation.closed && "closed",
  );
}

export function conversationLink(conversation) {
  const href = link("conversation", { id: conversation.conversation_id });
  return h("a.title", { href, dir: "auto" }, conversation.title || "(no text)");
}

export function original(url) {
  if (!/^https?:\/\//i.test(url ?? "")) return null;
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, "Original ↗");
}

export function panel(heading, ...content) {
  return h("section.panel", h("h2", heading), ...content);
}

export function notice(heading, ...content) {
  return h("section.notice", h("img", { src: "page/icon.svg", alt: "" }), h("h2", heading), ...content);
}

let toastTimer;

export function toast(message, undo) {
  const element = document.querySelector("#toast");
  const clear = () => element.replaceChildren();
  const button = undo && h("button.quiet", { onclick: attempt(() => undo().then(clear)) }, "Undo");
  element.replaceChildren(h("div", message, button));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clear, 8000);
}

/** An event handler that reports its failure instead of dropping it. */
export function attempt(action) {
  return (event) => action(event).catch((error) => toast(error.message));
}
