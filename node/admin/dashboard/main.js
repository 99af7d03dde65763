// Asks the node for its state every second.

import { badge } from "./elements.js";
import { hideKeys, showKeys } from "./key_panels.js";
import { showHistory, showStatus } from "./node_panels.js";

const form = document.getElementById("sign-in");
// Kept only here, so that the browser has nothing to send on another page's behalf.
let credentials = {};

const get = (name, headers = {}) =>
  fetch(`api/${name}`, { headers, credentials: "omit", signal: AbortSignal.timeout(5000) });

async function refreshKeys() {
  const sent = credentials;
  const response = await get("keys", sent);
  if (sent !== credentials) return;
  if (response.status !== 401) return showKeys(await response.json());
  credentials = {};
  document.getElementById("refusal").textContent = await response.text();
  form.hidden = false;
  hideKeys();
}

async function refresh() {
  try {
    showStatus(await (await get("status")).json());
    showHistory(await (await get("history")).json());
    if (form.hidden) await refreshKeys();
    document.body.classList.remove("offline");
  } catch (error) {
    console.error(error);
    document.body.classList.add("offline");
    document.getElementById("badges").replaceChildren(badge("bad", "no answer"));
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { user, password } = form.elements;
  const utf8 = new TextEncoder().encode(`${user.value}:${password.value}`);
  credentials = { Authorization: `Bearer ${btoa(String.fromCharCode(...utf8))}` };
  password.value = "";
  form.hidden = true;
});

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
