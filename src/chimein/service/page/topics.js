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
        tiles(themes.topics, (theme, number) => [
          h("h3", h("a.title", toTopic(number), theme.name)),
          h("p.muted", theme.words.slice(0, 8).join("\u2002")),
        ]),
        h("div.heading", h("div", h("h2", "Ways of talking"), h("p.muted", "How it talks, whatever the topic."))),
        tiles(themes.modes, (theme) => h("h3", theme.name)),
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
    h("div.heading", h("div", h("h1", theme.name), h("p.muted", "The latest conversations on this topic."))),
    conversations.length
      ? h("ol.cards", conversations.map(card))
      : ui.notice("Quiet for now", h("p", "No recent conversation is mainly about this.")),
  );
  const words = ui.panel("Telling words", h("ul.chips", theme.words.map((word) => h("li", word))));
  const typical = theme.example && ui.panel("A typical post", example(theme));
  return { title: theme.name, content: h("div.columns", latest, h("aside", words, typical)) };
}

function example({ example: post }) {
  if (!post) return null;
  const href = ui.link("conversation", { id: post.conversation_id });
  return h("blockquote.example", { dir: "auto" }, h("a", { href }, post.excerpt));
}

function tiles(themes, heading) {
  const largest = Math.max(...themes.map((theme) => theme.share));
  const tile = ({ theme, number }) =>
    h(
      "li.tile",
      heading(theme, number),
      example(theme),
      h("div", ui.meter(theme.share / largest, number), h("span.muted", `${ui.percent(theme.share)} of posts`)),
    );
  const used = themes.map((theme, number) => ({ theme, number })).filter(({ theme }) => theme.words.length);
  return h("ul.tiles", used.sort((a, b) => b.theme.share - a.theme.share).map(tile));
}
