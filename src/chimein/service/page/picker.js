// The dialog that finds a member.

import { ask } from "./api.js";
import * as ui from "./parts.js";

const { h } = ui;
const dialog = document.querySelector("#picker");
const search = dialog.querySelector("input");
const choices = dialog.querySelector(".choices");
let searching;

export function openPicker() {
  search.value = "";
  dialog.showModal();
  searching = refresh();
}

async function refresh() {
  const typed = search.value;
  const query = typed.trim();
  const found = await ask("members", { query, k: 8 }).then(
    (members) => {
      if (members.length) return members.map(({ user, name, posts }) => choice(user, name, ui.count(posts, "post")));
      return [query ? choice(query, query, "nobody yet: see a newcomer's feed") : h("p.hint", "No members yet.")];
    },
    (error) => [h("p.problem", error.message)],
  );
  if (typed === search.value) choices.replaceChildren(...found);
}

function choice(user, name, detail) {
  const { view, ...values } = ui.place();
  const href = ui.link(view, { ...values, user });
  return h("a", { href, onclick: () => dialog.close() }, ui.avatar(name), h("strong.clip", name), h("span.muted", detail));
}

search.oninput = () => (searching = refresh());
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.onkeydown = async (event) => {
  const stops = [search, ...choices.querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
  } else if (event.key === "Enter" && event.target === search) {
    await searching;
    choices.querySelector("a")?.click();
  }
};
