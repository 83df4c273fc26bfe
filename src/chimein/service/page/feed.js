// A member's feed, beside what the models make of them.

import { ask, tell } from "./api.js";
import * as ui from "./parts.js";

const { h } = ui;
const FILTERS = {
  all: { label: "All", values: {} },
  new: { label: "Not joined yet", values: { joined: false } },
  unanswered: { label: "Unanswered", values: { unanswered: true } },
};

/** The order in which each feed was last seen, to show what has moved since. */
const seen = new Map();

export async function loadFeed(user, filter = "all") {
  const items = await ask("recommendations", { user, ...FILTERS[filter].values });
  const key = `${filter} ${user}`;
  const before = seen.get(key);
  seen.set(key, items.map((item) => item.conversation_id));
  return items.map((item, rank) => ({ ...item, rank, was: before?.indexOf(item.conversation_id) ?? rank }));
}

export function movement({ rank, was }) {
  if (was < 0) return h("span.moved", "new");
  return was > rank && h("span.moved", { title: `Was number ${was + 1}` }, `↑ ${was - rank}`);
}

export async function feedView({ profile, themes, filter, redraw }) {
  if (!profile) return { title: "Feed", content: ui.notice("Nobody to recommend to", h("p", "No post has an author.")) };
  const chosen = Object.hasOwn(FILTERS, filter) ? filter : "all";
  const items = await loadFeed(profile.user, chosen);
  const tabs = Object.entries(FILTERS).map(([name, { label }]) =>
    h("a", { href: ui.link("feed", { filter: name }), ariaCurrent: name === chosen ? "true" : null }, label),
  );
  const dismiss = async ({ conversation_id }) => {
    await tell("dismiss", { user: profile.user, conversation_id });
    ui.toast(`Dismissed. It will not be recommended to ${profile.name} again.`);
    await redraw();
  };
  const feed = h(
    "div",
    h(
      "div.heading",
      h("div", h("h1", "For ", h("bdi", profile.name)), h("p.muted", "The conversations they will most want to join, and why.")),
      h("nav.tabs", { ariaLabel: "Filter" }, tabs),
    ),
    items.length
      ? h("ol.cards", items.map((item) => card(item, themes, dismiss)))
      : ui.notice("All caught up", h("p", "No conversation here has anything new for this member.")),
  );
  return { title: `For ${profile.name}`, content: h("div.columns", feed, h("aside", portrait(profile, themes))) };
}

function card(item, themes, dismiss) {
  const { conversation } = item;
  const label = `Dismiss: ${conversation.title}`;
  return h(
    "li.card",
    h("span.rank", String(item.rank + 1)),
    h(
      "div",
      h("h2", ui.conversationLink(conversation), movement(item), ui.themeTag(themes.topics, conversation.topic)),
      ui.conversationFacts(conversation),
      h("ul.reasons", item.reasons.map((reason) => h("li", reason))),
    ),
    h("button.quiet", { ariaLabel: label, title: "Dismiss", onclick: ui.attempt(() => dismiss(item)) }, "✕"),
  );
}

function portrait(profile, themes) {
  const chips = (words) => h("ul.chips", words.slice(0, 12).map((word) => h("li", word)));
  return h(
    "section.panel",
    { ariaLabel: "Profile" },
    h(
      "div.person.large",
      ui.avatar(profile.name),
      h("div", h("strong", profile.name), h("p.muted", profile.posts ? ui.count(profile.posts, "post") : "A newcomer")),
    ),
    h("h2", "Talks about"),
    ui.bars(themes.topics, profile.topics),
    h("h2", "Ways of talking"),
    ui.bars(themes.modes, profile.modes),
    profile.words.length && [h("h2", "Distinctive words"), chips(profile.words)],
    profile.friends.length && [h("h2", "Friends"), chips(profile.friends)],
  );
}
