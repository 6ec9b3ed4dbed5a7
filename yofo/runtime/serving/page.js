// Every text goes into the page as a text node, so that markup stays text.
const field = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const number = (value) => Number(value.toPrecision(3)).toLocaleString("en");
let isAsking = false, hasChanged = false;

function make(tag, ...children) {
  const element = Object.assign(document.createElement(tag), { dir: "auto" });
  element.append(...children);
  return element;
}

function verdict(answer) {
  if ("score" in answer) return `${number(answer.score)} (${answer.interval.map(number).join(" to ")})`;
  return (answer.labels ?? [answer]).map((one) => `${one.label} (${percent(one.probability)})`).join(", ") || "no label";
}

function marked(text, spans) {
  const letters = [...text];  // offsets count code points
  const edges = [0, ...spans.flatMap((span) => [span.start, span.end]), letters.length];
  const parts = edges.slice(1).map((end, place) => letters.slice(edges[place], end).join(""));
  return make("p", ...parts.map((part, place) => (place % 2 ? Object.assign(make("mark", part), { dir: "" }) : part)));
}

async function ask() {
  const text = field("text").value, token = field("token").value.trim(), query = field("query");
  if (!text.trim() || (!query.parentNode.hidden && !query.value.trim())) return [];
  const reply = await fetch("explain", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ texts: [query.parentNode.hidden ? text : [text, query.value]] }),
  });
  const content = await reply.json();
  if (reply.status === 401) field("token").parentNode.hidden = false;
  if (!reply.ok) throw new Error(reply.status === 401 ? "This server needs its token." : content.detail);
  return content[0].note ? [] : Object.entries(content[0].aspects).flatMap(([name, answer]) => [
    make("h2", `${name}: ${verdict(answer)}${answer.unsure ? ", unsure" : ""}`), marked(text, answer.spans)]);
}

// One request is under way at a time, and the next has whatever was typed meanwhile.
async function update() {
  hasChanged = true;
  if (isAsking) return;
  for (isAsking = true; hasChanged; ) {
    hasChanged = false;
    const [parts, problem] = await ask().then((made) => [made, ""], (error) => [[], error.message]);
    field("answer").replaceChildren(...parts);
    field("problem").textContent = problem;
  }
  isAsking = false;
}

for (const id of ["text", "query", "token"]) field(id).addEventListener("input", update);
const health = await (await fetch("health")).json();
field("model").textContent = `The model is ${health.model}.`;
field("query").parentNode.hidden = !health.reads_query;
update();
