// One conversation: its thread, a box to reply in, and who and what goes with it.

import { ask, tell } from "./api.js";
import { loadFeed, movement } from "./feed.js";
import * as ui from "./parts.js";

const { h } = ui;
const PAGE = 100;

export async function conversationView({ id, from, profile, themes, status, redraw }) {
  const offset = Number(from) || 0;
  const [{ conversation, posts }, audience, similar, feed] = await Promise.all([
    ask("thread", { conversation_id: id, offset, k: PAGE }),
    ask("audience", { conversation_id: id, k: 5 }),
    ask("similar", { conversation_id: id, k: 4 }),
    profile && loadFeed(profile.user),
  ]);
  const showLast = () => {
    const last = PAGE * Math.floor(conversation.posts / PAGE);
    history.replaceState(null, "", ui.link("conversation", { id, from: last || null }));
    return redraw();
  };
  const box = profile && !conversation.closed && composer(conversation, profile, status, showLast, redraw);
  const names = new Map(posts.map((post) => [post.post_id, nameOf(post)]));
  const page = (start, label) => h("a.more", { href: ui.link("conversation", { id, from: start }) }, label);
  const thread = h(
    "div",
    h(
      "div.heading",
      h("div", h("h1", { dir: "auto" }, conversation.title || "(no text)"), ui.conversationFacts(conversation)),
      ui.original(conversation.url),
    ),
    offset > 0 && page(Math.max(0, offset - PAGE), "← Earlier posts"),
    h("ol.thread", posts.map((post) => entry(post, names.get(post.parent_id), themes, box?.aim))),
    offset + posts.length < conversation.posts && page(offset + PAGE, "Later posts →"),
    box?.form,
    feed && ui.panel(`Next for ${profile.name}`, list(feed.slice(0, 5).map(upNext), "All caught up.")),
  );
  const modes = themes.modes.map((_, mode) => posts.filter((post) => post.mode === mode).length / posts.length);
  const side = h(
    "aside",
    ui.panel("Likely to join", list(audience.map(invitation), "Nobody else to invite.")),
    ui.panel("Ways of talking here", ui.bars(themes.modes, modes)),
    ui.panel("Similar conversations", list(similar.map(neighbour), "Nothing like it yet.")),
  );
  return { title: conversation.title, content: h("div.columns", thread, side) };
}

function nameOf(post) {
  return post.author_name ?? post.author ?? "Deleted account";
}

function list(items, otherwise) {
  return items.length ? h("ul.rows", items) : h("p.muted", otherwise);
}

function invitation({ user, name, reasons }) {
  const member = h("a.title", { href: ui.link("feed", { user }) }, name);
  return h("li.person", ui.avatar(name), h("div", member, h("p.muted", reasons[0])));
}

function neighbour({ conversation, shared_words }) {
  return h("li", ui.conversationLink(conversation), h("p.muted", shared_words.join(" · ")));
}

function upNext(item) {
  return h("li", ui.conversationLink(item.conversation), movement(item), h("p.muted", item.reasons[0]));
}

function entry(post, answered, themes, aim) {
  const name = nameOf(post);
  const author = post.author ? h("a.title", { href: ui.link("feed", { user: post.author }) }, name) : name;
  return h(
    "li.person",
    ui.avatar(post.author && name),
    h(
      "div",
      h(
        "div.byline",
        h("bdi", author),
        ui.facts(answered && ["to ", h("bdi", answered)], ui.when(post.created_at), ui.original(post.url)),
        ui.themeTag(themes.modes, post.mode),
        aim && h("button.quiet", { ariaLabel: `Reply to ${name}`, onclick: () => aim(post) }, "Reply"),
      ),
      h("p.text", { dir: "auto" }, post.text),
    ),
  );
}

function composer(conversation, profile, status, showLast, redraw) {
  // One id for every attempt, so that sending again after a failure cannot post twice.
  const post_id = `page-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  let parent_id = null;
  const target = h("span");
  const text = h("textarea", { id: "reply", rows: 3, required: true, placeholder: "Chime in…", dir: "auto" });
  const problem = h("p.problem", { role: "alert" });
  const send = h("button.primary", "Post reply");
  const reach = status.simulated ? "Then watch the feed change." : "Stored in chimein only; your site is not told.";
  const form = h(
    "form.panel.composer",
    h("label", { htmlFor: "reply" }, "Reply as ", h("bdi", profile.name), target),
    text,
    problem,
    h("div", h("p.muted", reach), send),
  );
  text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    send.disabled = true;
    try {
      const { conversation_id, channel } = conversation;
      const author = { author: profile.user, author_name: profile.name };
      const post = { post_id, conversation_id, parent_id, channel, ...author, text: text.value };
      const { stored } = await tell("posts", { ...post, created_at: new Date() });
      if (!stored) throw new Error("This member has been forgotten.");
      await showLast();
      ui.toast(`Posted. The feed for ${profile.name} is up to date.`, () => tell("delete", { post_id }).then(redraw));
    } catch (error) {
      problem.textContent = `Not posted, and your text is still here. ${error.message}`;
      send.disabled = false;
    }
  };
  const aim = (post) => {
    parent_id = post.post_id;
    target.replaceChildren(" to ", h("bdi", nameOf(post)));
    text.focus();
  };
  return { form, aim };
}
