// What the community talks about, and how.

import { ask } from "./api.js";
import * as ui from "./parts.js";

const { h } = ui;

export async function topicsView({ themes }) {
  const toTopic = (number) => ({ href: ui.link("topic", { number }) });
  const content = themes.topics.some((theme) => theme.words.length)
    ? h(
        "div",
        h("div.heading", h("div", h("h1", "Topics"), h("p.muted", "What the community talks about, learned from its posts."))),
        tiles(themes.topics, (number, name) => h("a.title", toTopic(number), name)),
        h("div.heading", h("div", h("h2", "Ways of talking"), h("p.muted", "How it talks, whatever the topic."))),
        tiles(themes.modes, (_, name) => name),
      )
    : ui.notice("No topics yet", h("p", "They appear after a refit, once there are enough posts to learn from."));
  return { title: "Topics", content };
}

export async function topicView({ number, themes }) {
  const theme = themes.topics[number];
  if (!theme) throw Object.assign(new Error("There is no such topic."), { status: 404 });
  const conversations = await ask("conversations", { topic: number, k: 30 });
  const card = (each) => h("li.card", h("div", h("h2", ui.conversationLink(each)), ui.conversationFacts(each)));
  const latest = h(
    "div",
    h("div.heading", h("div", h("h1", ui.themeName(theme)), h("p.muted", "The latest conversations on this topic."))),
    conversations.length
      ? h("ol.cards", conversations.map(card))
      : ui.notice("Quiet for now", h("p", "No recent conversation is mainly about this.")),
  );
  const words = ui.panel("Telling words", h("ul.chips", theme.words.map((word) => h("li", word))));
  return { title: ui.themeName(theme), content: h("div.columns", latest, h("aside", words)) };
}

function tiles(themes, heading) {
  const largest = Math.max(...themes.map((theme) => theme.share));
  const tile = ({ theme, number }) =>
    h(
      "li.tile",
      h("h3", heading(number, ui.themeName(theme))),
      h("p.muted", theme.words.join("\u2002")),
      h("div", ui.meter(theme.share / largest, number), h("span.muted", `${ui.percent(theme.share)} of posts`)),
    );
  const used = themes.map((theme, number) => ({ theme, number })).filter(({ theme }) => theme.words.length);
  return h("ul.tiles", used.sort((a, b) => b.theme.share - a.theme.share).map(tile));
}
