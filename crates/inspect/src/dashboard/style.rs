//! The dashboard's style sheet.

pub const SHEET: &str = r"
:root { color-scheme: light dark; --ink: #1c2430; --soft: #5d6878; --page: #f6f7f9; --card: #fff; --line: #dde1e8; --free: #e9ecf1; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6e9ee; --soft: #9aa4b2; --page: #12161c; --card: #1b212a; --line: #313a47; --free: #2a323e; }
}
body { margin: 0 auto; padding: 0 24px 24px; max-width: 1240px; font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page); }
header { display: flex; gap: 14px; align-items: baseline; padding: 16px 0 4px; }
header > a:first-child { font-size: 20px; font-weight: 700; color: inherit; text-decoration: none; }
header > a:last-child { margin-left: auto; }
h1 { font-size: 16px; font-weight: 400; margin: 0; color: var(--soft); overflow-wrap: anywhere; }
h2 { font-size: 15px; margin: 0 0 8px; }
a { color: #2f74d0; }
section { margin-top: 12px; padding: 14px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 8px; overflow-x: auto; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: 4px 16px 4px 0; text-align: left; vertical-align: top; }
th, .soft { color: var(--soft); font-weight: 400; }
tr + tr { border-top: 1px solid var(--line); }
td:last-child { overflow-wrap: anywhere; }
.name { white-space: pre; }
.figures { display: flex; flex-wrap: wrap; gap: 8px 44px; }
.figures b { display: block; font-size: 24px; }
.alarm { border-color: #d64545; }
.map { width: 100%; display: block; }
.map text { font-size: 11px; fill: var(--soft); }
.map a:hover rect { stroke: var(--ink); }
.free { fill: var(--free); }
.gap { stroke: var(--card); stroke-width: 2; fill: none; pointer-events: none; }
.held { fill-opacity: .35; }
.reserved { fill-opacity: .1; stroke-width: 1.5; stroke-dasharray: 3 2; }
.closed { opacity: .35; }
.own { fill: #3d9b6b; }
.borrowed { fill: #e0a030; }
.key { margin: 0 4px 0 12px; vertical-align: -1px; }
";
