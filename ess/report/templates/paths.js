// Draws the paths from the changes to the owed scenarios, and lights up those of the chosen scenario.
"use strict";
const picture = JSON.parse(document.getElementById("picture-data").textContent);
const svg = document.getElementById("picture");
const BOX = { width: 190, height: 38, across: 40, down: 10, letters: 27 };
// Past this many constructs the whole picture is unreadable, so only the chosen paths are drawn.
const MOST_CONSTRUCTS = 60;

function add(parent, tag, attributes, text) {
  const element = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function constructsOn(trail) {
  return [trail.start, ...trail.edges.map((edge) => picture.edges[edge].to)];
}

// A construct stands in the column of its greatest distance from a change.
function layOut(trails) {
  const columns = new Map();
  for (const trail of trails) {
    constructsOn(trail).forEach((id, hops) => columns.set(id, Math.max(hops, columns.get(id) ?? 0)));
  }
  const filled = [];
  const places = new Map();
  for (const [id, column] of columns) {
    const row = filled[column] ?? 0;
    filled[column] = row + 1;
    places.set(id, { x: 2 + column * (BOX.width + BOX.across), y: 2 + row * (BOX.height + BOX.down) });
  }
  return places;
}

function drawEdge(edge, places, isLit) {
  const [from, to] = [places.get(edge.from), places.get(edge.to)];
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const bend = BOX.across * 0.6;
  const curve = `M${x1},${y1} C${x1 + bend},${y1} ${x2 - bend},${y2} ${x2},${y2} m-6,-4 l6,4 l-6,4`;
  add(add(svg, "path", { d: curve, class: isLit ? "edge lit" : "edge" }), "title", {}, edge.words);
}

function drawConstruct(id, place, classes) {
  const { kind, name } = picture.constructs[id];
  const box = add(svg, "g", { class: classes, transform: `translate(${place.x},${place.y})` });
  add(box, "title", {}, `${kind} ${name}`);
  add(box, "rect", { width: BOX.width, height: BOX.height, rx: 6 });
  add(box, "text", { x: 8, y: 14, class: "kind" }, kind);
  add(box, "text", { x: 8, y: 30 }, name.length > BOX.letters ? `…${name.slice(1 - BOX.letters)}` : name);
}

function draw(chosen) {
  const trails = picture.constructs.length > MOST_CONSTRUCTS ? chosen : Object.values(picture.trails);
  const places = layOut(trails);
  const changed = new Set(trails.map((trail) => trail.start));
  const litEdges = new Set(chosen.flatMap((trail) => trail.edges));
  const litConstructs = new Set(chosen.flatMap(constructsOn));
  svg.replaceChildren();
  for (const edge of new Set(trails.flatMap((trail) => trail.edges))) {
    drawEdge(picture.edges[edge], places, litEdges.has(edge));
  }
  let [width, height] = [0, 0];
  for (const [id, place] of places) {
    drawConstruct(id, place, `construct${changed.has(id) ? " changed" : ""}${litConstructs.has(id) ? " lit" : ""}`);
    width = Math.max(width, place.x + BOX.width + 2);
    height = Math.max(height, place.y + BOX.height + 2);
  }
  svg.setAttribute("width", width);
  svg.setAttribute("height", height);
}

function choose(button) {
  document.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
  button.setAttribute("aria-pressed", "true");
  const numbers = new Set(button.closest("[data-trails]").dataset.trails.split(" ").filter(Boolean));
  document.getElementById("chosen").textContent = button.textContent;
  for (const trail of document.querySelectorAll(".trail")) trail.hidden = !numbers.has(trail.dataset.number);
  draw([...numbers].map((number) => picture.trails[number]));
}

const scenarios = document.getElementById("scenarios");
scenarios.addEventListener("click", (event) => event.target.matches("button") && choose(event.target));
document.getElementById("filter").addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const button of scenarios.querySelectorAll("button")) {
    button.hidden = !button.textContent.toLowerCase().includes(wanted);
  }
});
choose(scenarios.querySelector("button"));
