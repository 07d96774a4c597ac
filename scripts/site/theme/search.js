// Words are sought as typed. The theme's own search reads the signs in `--profile` and `zic+` as operators.
const MOST_RESULTS = 50;
const query = document.querySelector("#query");
// A page's own entry repeats the text of all its sections.
const sections = searchIndex.docs.filter(({ location }) => location.includes("#"));
const pageTitles = new Map(searchIndex.docs.map(({ location, title }) => [location, title]));

// The boards and the changelog mention things that the manual explains, so they come after it.
const isRecord = ({ location }) => /^(leaderboards|CHANGELOG)/.test(location);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function result({ location, title, text }, words) {
  const page = pageTitles.get(location.split("#")[0]), word = words.find((each) => text.toLowerCase().includes(each)) ?? "";
  const at = text.toLowerCase().indexOf(word), end = at + word.length, start = Math.max(at - 80, 0);
  const link = element("a", { href: location }, page && page !== title ? `${page}: ${title}` : title);
  const excerpt = [start ? "…" : "", text.slice(start, at), element("mark", {}, text.slice(at, end)), text.slice(end, end + 140), "…"];
  return element("article", {}, element("h3", {}, link), element("p", {}, ...excerpt));
}

function search() {
  const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
  const count = (text, word) => text.toLowerCase().split(word).length - 1;
  const found = sections
    .map((section) => ({ section, counts: words.map((word) => 10 * count(section.title, word) + Math.min(count(section.text, word), 9)) }))
    .filter(({ counts }) => counts.length && counts.every(Boolean))
    .map(({ section, counts }) => ({ section, weight: counts.reduce((a, b) => a + b) }))
    .sort((a, b) => isRecord(a.section) - isRecord(b.section) || b.weight - a.weight);
  const shown = found.length > MOST_RESULTS ? ` These are the first ${MOST_RESULTS}.` : "";
  document.querySelector("#found").textContent = words.length ? `Sections found: ${found.length}.${shown}` : "";
  document.querySelector("#results").replaceChildren(...found.slice(0, MOST_RESULTS).map(({ section }) => result(section, words)));
}

query.value = new URLSearchParams(location.search).get("q") ?? "";
query.oninput = search;
search();
