#pragma once

#include <string_view>

namespace whet::report {

inline constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d8dee4;
  --panel: #f4f6f8; --before: #aeb8c2; --after: #0b69c7; --roof: #b4500b; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #12161c; --ink: #e3e8ee; --faint: #9aa5b1; --rule: #2f3742;
    --panel: #1b212a; --before: #566270; --after: #58a6ff; --roof: #f0a35e; }
}
body { max-width: 960px; margin: 2rem auto; padding: 0 1rem; background: var(--paper);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.7rem; }
h2 { margin: 2.5rem 0 0.3rem; font-size: 1.2rem; }
h3 { margin: 0.6rem 0 0.2rem; font-size: 0.9rem; }
p { margin: 0.3rem 0 0.8rem; color: var(--faint); }
.figures { display: flex; flex-wrap: wrap; gap: 0.8rem; margin: 1.2rem 0 0.6rem; }
.figures div { flex: 1 0 8rem; padding: 0.7rem 1rem; border-radius: 6px; background: var(--panel);
  color: var(--faint); }
.figures b { display: block; color: var(--ink); font-size: 1.5rem; }
.key { display: inline-block; width: 1.4em; height: 0.6em; margin-right: 0.3em; }
.before { background: var(--before); fill: var(--before); }
.after { background: var(--after); fill: var(--after); }
.wide, pre { overflow-x: auto; }
.wide svg { min-width: 720px; margin-bottom: 0.8rem; }
table { border-collapse: collapse; font-size: 0.9rem; overflow-wrap: break-word; }
th, td { padding: 0.25rem 1.4rem 0.25rem 0; border-bottom: 1px solid var(--rule); }
.text { text-align: left; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; }
.curves { display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 1rem; }
svg { display: block; width: 100%; }
text { fill: var(--ink); font-size: 12px; dominant-baseline: central; }
text.faint { fill: var(--faint); }
text.heading { font-weight: bold; }
text.label { paint-order: stroke; stroke: var(--paper); stroke-width: 3; pointer-events: none; }
text.middle { text-anchor: middle; }
text.end { text-anchor: end; }
path { fill: none; }
.grid { stroke: var(--rule); }
.descent { stroke: var(--after); stroke-width: 2; }
.patch { fill-opacity: 0.6; stroke: var(--paper); stroke-width: 0.5; }
.roof { stroke: var(--roof); stroke-width: 2; }
circle { fill: var(--after); fill-opacity: 0.7; stroke: var(--paper); }
details { padding: 0.3rem 0; border-bottom: 1px solid var(--rule); }
summary { cursor: pointer; }
summary span { margin-left: 0.6rem; color: var(--faint); }
pre { margin: 0; padding: 0.6rem; border-radius: 6px; background: var(--panel); font-size: 12px; }
)";

}  // namespace whet::report
