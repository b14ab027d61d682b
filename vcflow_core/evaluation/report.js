// Users' text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const { clips, seconds, tracks, thumbnails } = JSON.parse(byId("data").textContent);
const video = document.querySelector("video");
const BLUE = "31 95 168";
const ORANGE = "226 110 24";
let current = -1;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clock = (time) => `${Math.floor(time / 60)}:${String(time % 60).padStart(2, "0")}`;
const figure = (value) => value?.toFixed(3) ?? "";

// The timeline has one pixel for each clip, which CSS stretches.

function shade(canvas, values, colour, width = 1) {
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, 1);
  values.forEach((value, row) => {
    pen.fillStyle = `rgb(${colour} / ${value})`;
    pen.fillRect(row, 0, width, 1);
  });
}

function drawConfidence(canvas) {
  const pen = canvas.getContext("2d");
  pen.fillStyle = `rgb(${BLUE} / 0.6)`;
  clips.forEach((clip, row) => {
    pen.fillRect(row, canvas.height, 1, (1 - 2 * clip.confidence) * canvas.height);
  });
}

// One clip's details.

const magnitudes = Float32Array.from(clips.flatMap((clip) => clip.evidence ?? []), Math.abs).sort();
const strongEvidence = magnitudes[Math.floor(0.99 * magnitudes.length)] || 1;

function showEvidence(evidence) {
  const areas = all("#cortex path").map((path, n) => ({ path, value: evidence[n] }));
  for (const { path, value } of areas) {
    path.style.fill = `rgb(${value > 0 ? ORANGE : BLUE} / ${Math.abs(value) / strongEvidence})`;
    path.firstChild.textContent = `${path.dataset.name} (${value.toFixed(2)})`;
  }
  const strongest = areas.filter(({ value }) => value > 0).sort((a, b) => b.value - a.value);
  const names = strongest.slice(0, 3).map(({ path }) => path.textContent);
  byId("strongest").textContent = names.length ? `Most: ${names.join(", ")}` : "None in favour.";
}

function matchItem({ source, source_clip, probability, tile, picture }) {
  const shown = tile && document.querySelector(".panes .retrieved") ? ", shown" : "";
  const odds = probability === null ? "" : `\nprobability ${figure(probability)}`;
  const image = picture === undefined ? "" : element("img", { src: thumbnails[picture], alt: "" });
  return element("li", {}, image, `${source}, clip ${source_clip}${shown}${odds}`);
}

function show(row) {
  if (row === current) return;
  const clip = clips[row];
  items[current]?.classList.remove("current");
  items[row].classList.add("current");
  current = row;
  byId("name").textContent = `${clock(clip.start)} · ${clip.video} clip ${clip.number}`;
  byId("cursor").style.left = `${(100 * row) / clips.length}%`;
  for (const field of all("[data-text]")) field.textContent = [clip[field.id]].flat().join(", ");
  for (const image of all(".masks img")) image.src = clip[image.id];
  all("#numbers td + td").forEach((cell, n) => (cell.textContent = figure(clip.numbers[n])));
  if (clip.matches) byId("matches").replaceChildren(...clip.matches.map(matchItem));
  if (clip.evidence) showEvidence(clip.evidence);
}

function goTo(wanted) {
  const row = Math.min(Math.max(wanted, 0), clips.length - 1);
  if (video) video.currentTime = row * seconds + 0.01;
  show(row);
}

// Finding clips.

const severalVideos = clips.some((clip) => clip.video !== clips[0].video);
const items = clips.map((clip, row) => {
  const where = `${clock(clip.start)} ${severalVideos ? clip.video : ""} `;
  const text = clip.caption || (clip.true_caption ? `seen: ${clip.true_caption}` : "");
  const concepts = element("span", { className: "note" }, ` ${clip.concepts.join(", ")}`);
  return element("button", { onclick: () => goTo(row) }, element("b", {}, where), text, concepts);
});
const words = clips.map((clip) =>
  [clip.video, clip.caption, clip.true_caption, ...clip.concepts].join(" ").toLowerCase(),
);

// A term is the start of a word, or a time as 80, 80s, 1:20 or 0:01:20.
function finder(term) {
  const word = new RegExp(`(?<![\\p{L}\\d])${term.replace(/[^\p{L}\d]/gu, ".")}`, "u");
  const parts = term.match(/^([\d:.]+)s?$/)?.[1].split(":");
  const time = parts?.reduce((sum, part) => 60 * sum + Number(part), 0);
  const covers = ({ start }) => start <= time && time < start + seconds;
  return (row) => covers(clips[row]) || word.test(words[row]);
}

function search() {
  const finders = (byId("search").value.toLowerCase().match(/\S+/g) ?? []).map(finder);
  const found = clips.map((_, row) => finders.every((finds) => finds(row)));
  const rows = [...clips.keys()].filter((row) => found[row]);
  const [key, sign] = byId("order").value.split(" ");
  const value = (row) => clips[row][key] ?? clips[row].numbers[key];
  if (key) rows.sort((a, b) => sign * (value(a) - value(b)));
  byId("list").replaceChildren(...rows.map((row) => items[row]));
  byId("count").textContent = `${rows.length} of ${clips.length} clips`;
  const visible = Math.ceil(clips.length / byId("tracks").clientWidth); // clips to a screen pixel
  shade(byId("found-track"), finders.length ? found.map(Number) : [], ORANGE, visible);
}

function loadFilm() {
  // A blob, since browsers differ in how long a data URL they play and seek in.
  const text = atob(byId("film").textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  video.src = URL.createObjectURL(new Blob([bytes], { type: "video/mp4" }));
  video.ontimeupdate = () => show(Math.min(Math.floor(video.currentTime / seconds), clips.length - 1));
  video.onplay = video.onpause = () => (byId("play").textContent = video.paused ? "Play" : "Pause");
  video.onclick = byId("play").onclick = () => (video.paused ? video.play() : video.pause());
}

byId("search").oninput = byId("order").onchange = search;
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter") byId("list").firstChild?.click();
};
byId("previous").onclick = () => goTo(current - 1);
byId("next").onclick = () => goTo(current + 1);
byId("tracks").onpointerdown = byId("tracks").onpointermove = ({ buttons, clientX }) => {
  const { left, width } = byId("tracks").getBoundingClientRect();
  if (buttons) goTo(Math.floor((clips.length * (clientX - left)) / width));
};
byId("cursor").style.width = `${100 / clips.length}%`;
all(".concept").forEach((canvas, n) => shade(canvas, tracks[n].values, BLUE));
all("#confidence-track").forEach(drawConfidence);
search();
show(0);
if (video) loadFilm();
