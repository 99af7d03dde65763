"""The HTML report: one file, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from html import escape

from .history import OutageKind
from .report import Invocation, Report
from .timeline import draw_timeline

_EXAMPLES = 10

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 1100px; margin: 2em auto;
       padding: 0 1em; }
h2 { margin-top: 2em; }
table { border-collapse: collapse; margin: .6em 0; }
th, td { text-align: left; padding: .25em 1.4em .25em 0; border-bottom: 1px solid #dde2e8; }
.PASS { color: #16703c; } .FAIL { color: #c01c28; } .INCOMPLETE { color: #9a6200; }
td { vertical-align: top; } td small { display: block; color: #566070; font-size: 13px; }
code { background: #f1f3f6; padding: .1em .3em; } .limit { --color: #c01c28; stroke-dasharray: 5; }
svg { width: 100%; } svg text { font-size: 12px; fill: #1c2430; pointer-events: none; }
rect { fill: var(--color); } .line { fill: none; stroke: var(--color); stroke-width: 1.5; }
.grid { stroke: #dde2e8; } .shade { --color: #fdf3dc; } .fault { --color: #f5c451; }
.primary, .good { --color: #1c62b9; } .replica { --color: #a9cbf0; } .down { --color: #e4e6e9; }
.unlinked, .worst { --color: #9468b8; } .broken, .bad { --color: #c01c28; }
.legend { font-size: 13px; } .legend span { margin-right: 1.2em; white-space: nowrap; }
.legend span::before { content: "\\25A0\\A0"; color: var(--color); font-size: 16px; }
"""

_LEGEND = """<p class="legend">Roles: <span class="primary">primary</span>
<span class="replica">replica</span> <span class="unlinked">has no primary</span>
<span class="down">does not answer</span> Operations: <span class="good">succeeded</span>
<span class="bad">failed or unknown</span> Latency: <span class="good">median</span>
<span class="worst">worst</span> <span class="limit">a limit (dashed)</span></p>"""


def render_page(invocation: Invocation, reports: Sequence[Report]) -> str:
    """It says PASS only once every scenario has a report, so it is true at any interruption."""
    finished = {report.plan.scenario for report in reports}
    missing = [name for name in invocation.scenarios if name not in finished]
    verdict = "INCOMPLETE" if missing else "PASS"
    if not all(report.clean for report in reports):
        verdict = "FAIL"
    unfinished = (
        f"<p>Without a verdict: {', '.join(missing)}. The run is still going on, was interrupted, "
        "or could not be set up.</p>"
    )
    rows = (
        (
            f'<a href="#run{index}">{escape(report.title())}</a>',
            _verdict(report.verdict),
            str(len(report.episodes)),
            report.outage_summary(OutageKind.FAILOVER),
            report.outage_summary(OutageKind.HANDOVER),
        )
        for index, report in enumerate(reports)
    )
    summary = _table(("Run", "Verdict", "Faults", "Failover", "Handover"), rows)
    sections = "\n".join(_section(index, report) for index, report in enumerate(reports))
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>holdfast-chaos: {verdict}</title><style>{_STYLE}</style>
<h1>holdfast-chaos: {_verdict(verdict)}</h1>
<p>On {escape(invocation.date)}, this command tested <b>{escape(invocation.version)}</b>: it started
the servers in a private network, ran clients against them under faults, and checked what the
clients saw.</p>
<p><code>{escape(invocation.command)}</code></p>
{unfinished if missing else ""}
{summary if reports else ""}
{sections}
</html>
"""


def _verdict(verdict: str) -> str:
    return f'<b class="{verdict}">{verdict}</b>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>\n" for row in rows)
    return f"<table><tr>{head}</tr>\n{body}</table>"


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>{content}</details>"


def _section(index: int, report: Report) -> str:
    checks = (
        (
            f"{escape(promise.title)}<small>{escape(promise.meaning)}</small>",
            _verdict("FAIL" if found else "PASS"),
            _folded(
                str(len(found)),
                "<br>".join(f"{v.time:.3f} s: {escape(v.message)}" for v in found[:_EXAMPLES]),
            )
            if found
            else "0",
        )
        for promise, found in report.checks.items()
    )
    faults = ((f"{e.start:.2f} s", e.fault, escape(e.detail)) for e in report.episodes)
    errors = ((str(count), escape(text)) for text, count in report.errors.most_common(_EXAMPLES))
    return f"""<h2 id="run{index}">{escape(report.title())}: {_verdict(report.verdict)}</h2>
<p>{escape(report.sentence())}</p>
<ul>{"".join(f"<li>{escape(fact)}</li>" for fact in report.facts())}</ul>
{draw_timeline(report)}
{_LEGEND}
{_table(("Check", "Verdict", "Violations"), checks)}
{_folded("Faults", _table(("At", "Fault", "Detail"), faults))}
{_folded("Errors that clients saw", _table(("Times", "Error"), errors))}"""
