// Draws the view that the address names, and runs the bar above it.

import { ask } from "./api.js";
import { conversationView } from "./conversation.js";
import { feedView } from "./feed.js";
import * as ui from "./parts.js";
import { openPicker } from "./picker.js";
import { topicsView, topicView } from "./topics.js";

const { h } = ui;
const VIEWS = { feed: feedView, conversation: conversationView, topics: topicsView, topic: topicView };
const $ = (selector) => document.querySelector(selector);
const main = $("main");
let drawings = 0;

async function draw() {
  const drawing = ++drawings;
  main.ariaBusy = "true";
  const { title, content, profile } = await compose().catch(failure);
  if (drawing !== drawings) return; // A later click has overtaken this one.
  if (profile) {
    $("#who").replaceChildren(ui.avatar(profile.name), h("span.clip", profile.name));
    $("#who").ariaLabel = `Viewing as ${profile.name}. Pick a member`;
  }
  for (const view of ["feed", "topics"]) {
    $(`#to-${view}`).href = ui.link(view);
    $(`#to-${view}`).ariaCurrent = view.startsWith(ui.place().view) ? "page" : null;
  }
  $(".brand").href = ui.link("feed");
  document.title = `${title} · chimein`;
  main.replaceChildren(content);
  main.ariaBusy = null;
}

async function compose() {
  const examples = ["topics", "topic"].includes(ui.place().view); // They take time to find.
  const [status, themes] = await Promise.all([ask("status"), ask("topics", { examples })]);
  $("#simulated").hidden = !status.simulated;
  if (!status.posts) return welcome();
  if (!ui.place().user) {
    const [busiest] = (await ask("members")).sort((a, b) => b.posts - a.posts);
    const { view, ...values } = ui.place();
    history.replaceState(null, "", ui.link(view, { user: busiest?.user, ...values }));
  }
  const { view, user, ...values } = ui.place();
  if (!Object.hasOwn(VIEWS, view)) throw Object.assign(new Error("There is no such page."), { status: 404 });
  const profile = user && (await ask("profile", { user }));
  return { profile, ...(await VIEWS[view]({ ...values, profile, themes, status, redraw: draw })) };
}

function welcome() {
  const post = { post_id: "1", author: "ada", created_at: new Date(), text: "Hello!" };
  const address = `${location.origin}${location.pathname}v1/posts`;
  const command = `curl ${address} -H 'Content-Type: application/json' \\\n  -d '${JSON.stringify(post)}'`;
  const content = ui.notice(
    "No posts yet",
    h("p", "Send your community's posts as they are written, and feeds will appear here."),
    h("pre", { tabIndex: 0 }, command),
    h("button.primary", { onclick: draw }, "Look again"),
  );
  return { title: "No posts yet", content };
}

function failure(error) {
  const missing = error.status === 404;
  const title = missing ? "Not found" : "Something went wrong";
  const way = missing
    ? h("a", { href: ui.link("feed") }, "Back to the feed")
    : h("button.primary", { onclick: draw }, "Try again");
  return { title, content: ui.notice(title, h("p", { role: "alert" }, error.message), way) };
}

function setTheme(theme) {
  if (theme) document.documentElement.style.colorScheme = localStorage.chimeinTheme = theme;
}

$("#who").onclick = openPicker;
$("#theme").onclick = () => {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme((localStorage.chimeinTheme ?? (dark ? "dark" : "light")) === "dark" ? "light" : "dark");
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  openPicker();
});
addEventListener("hashchange", async () => {
  await draw();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
setTheme(localStorage.chimeinTheme);
draw();
