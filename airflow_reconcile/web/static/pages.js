// Every page works as plain links and GET forms. This adds refreshing in place, and the dialogs that call the REST API.
import { showTimes, toInstant } from "./times.js";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector, root = document) => root.querySelector(selector);
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });

// Refreshing

let timer;
let shown = location.href;

function scheduleRefresh(seconds = one("#live")?.dataset.refresh) {
  clearTimeout(timer);
  if (seconds) timer = setTimeout(refresh, seconds * 1000);
}

async function refresh() {
  if (document.hidden || one("dialog[open], #live form:focus-within")) return scheduleRefresh();
  const asked = shown;
  const reply = await fetch(asked).catch(() => null);
  if (asked !== shown) return;
  if (reply && (reply.redirected || [401, 403, 404].includes(reply.status))) return location.reload();
  one("#stale").hidden = Boolean(reply?.ok);
  if (reply?.ok) replaceLive(one("#live", new DOMParser().parseFromString(await reply.text(), "text/html")));
  scheduleRefresh();
}

/** Keeps the reader's place: what is ticked, unfolded, scrolled and focused. */
function replaceLive(fresh) {
  const old = one("#live");
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const kept = all("[id]", old).map(({ id, checked, open, scrollTop }) => ({ id, checked, open, scrollTop }));
  old.replaceWith(fresh);
  for (const { id, ...state } of kept) Object.assign(document.getElementById(id) ?? {}, state);
  const same = (each) => (focused.id ? each.id === focused.id : each.outerHTML === focused.outerHTML);
  if (focused) all(focused.tagName, fresh).find(same)?.focus({ preventScroll: true });
  showTimes(fresh);
  showSelection();
  const news = one("[data-announce]")?.textContent ?? "";
  if (one("#announcer").textContent !== news) one("#announcer").textContent = news;
}

on("click", "a[data-in-place]", (link, event) => {
  event.preventDefault();
  shown = link.href;
  refresh();
});

// Filters

function fieldValue(field) {
  if (field.type === "checkbox") return field.checked;
  if (field.type === "datetime-local" && field.value) return toInstant(field.value);
  return "number" in field.dataset ? Number(field.value) : field.value;
}

function formValues(form) {
  const filled = all("[name]:enabled", form).filter((field) => field.value && (field.type !== "radio" || field.checked));
  return Object.fromEntries(filled.map((field) => [field.name, fieldValue(field)]));
}

on("submit", "form.filters", (form, event) => {
  event.preventDefault();
  location.assign(`${form.action}?${new URLSearchParams(formValues(form))}`);
});

// Selecting rows. A row's checkbox holds the address of each action that applies to it, as data-ACTION.

const selected = (action) => all(`input[data-${action}]:checked`);

function showSelection() {
  for (const button of all("[data-selection]")) {
    const count = selected(button.dataset.dialog).length;
    button.disabled = !count;
    one("span", button).textContent = count ? `(${count})` : "";
  }
}

on("change", "input[type=checkbox]", (box) => {
  if (box.id === "select-all") for (const each of all("tbody input", box.closest("table"))) each.checked = box.checked;
  showSelection();
});

// Dialogs

function showApplicable(form) {
  for (const part of all("[data-when]", form)) {
    const [name, value] = part.dataset.when.split("=");
    part.hidden = part.disabled = String(formValues(form)[name]) !== value;
  }
}

function showProblems(form, problems) {
  const box = one("[role=alert]", form);
  box.hidden = !problems.length;
  one("p", box).textContent = [...new Set(problems)].join(" ");
}

/** A call is an address and what to add to the form's values. Rows that share an address go in one call. */
function callsOf(button) {
  const action = button.dataset.dialog;
  if (!("selection" in button.dataset)) return [[button.dataset.url, JSON.parse(button.dataset.body ?? "{}")]];
  if (button.dataset.url) return [[button.dataset.url, { ids: selected(action).map((box) => Number(box.value)) }]];
  return selected(action).map((box) => [box.dataset[action], {}]);
}

on("click", "[data-dialog]", (button) => {
  const dialog = one(`#${button.dataset.dialog}-dialog`);
  const form = one("form", dialog);
  form.reset();
  form.calls = callsOf(button);
  form.dataset.then = button.dataset.then ?? "";
  one("[data-subject]", form).textContent = button.dataset.subject ?? `${selected(button.dataset.dialog).length} selected`;
  showApplicable(form);
  showProblems(form, []);
  dialog.showModal();
});
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("change", "dialog form", showApplicable);

async function send(method, url, body) {
  const headers = { "Content-Type": "application/json", "X-Requested-With": "fetch" };
  const reply = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => null);
  if (!reply) return { problem: "Airflow did not answer. Reload the page to see whether this was done." };
  const answer = await reply.json().catch(() => ({}));
  return reply.ok ? { answer } : { problem: answer.detail ?? `Airflow answered ${reply.status}.` };
}

on("submit", "dialog form", async (form, event) => {
  event.preventDefault();
  const submit = one("[type=submit]", form);
  submit.disabled = true;
  const results = [];
  for (const [url, extra] of form.calls) results.push(await send(form.dataset.method, url, { ...formValues(form), ...extra }));
  submit.disabled = false;
  form.calls = form.calls.filter((_, index) => results[index].problem);
  if (form.calls.length) return showProblems(form, results.flatMap(({ problem }) => problem ?? []));
  const { page = form.dataset.then, warning } = results[0].answer;
  const leave = () => (page ? location.assign(page) : location.reload());
  if (!warning) return leave();
  showProblems(form, ["That is done, but the next run will be refused until the mapping is edited.", warning]);
  submit.disabled = true;
  form.closest("dialog").addEventListener("close", leave);
});

showTimes(document);
showSelection();
scheduleRefresh();
