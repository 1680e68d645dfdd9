"""The `--timings` report: a table of the compiler's stages, and a timeline as one HTML page without scripts."""

from __future__ import annotations

import html
import time
from collections.abc import Sequence

from rbuild.cli.terminal import Terminal
from rbuild.compiler.light_api import stages
from rbuild.engine.context import BuildContext, TimelineEvent
from rbuild.engine.job import BuildJob
from rbuild.engine.scheduler.prediction import TaskCost, predict_duration
from rbuild.store.atomic import write_atomically

_PAGE_TEMPLATE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>rbuild timings</title>
<style>
:root {{ color-scheme: light dark; font: 14px/1.5 system-ui, sans-serif; }}
body {{ margin: 2em; }}
.row {{ display: flex; margin: 2px 0; }}
.row > b {{ flex: 0 0 7em; font-weight: normal; }}
.track {{ position: relative; flex: 1; height: 24px; background: #8882; }}
.axis {{ display: flex; flex: 1; justify-content: space-between; }}
.bar {{ position: absolute; height: 100%; min-width: 2px; box-sizing: border-box; border-right: 1px solid Canvas;
  overflow: hidden; white-space: nowrap; text-indent: 3px; font-size: 12px; line-height: 24px; color: white; }}
.task {{ background: #2563b8; }} .stage {{ background: #7a4fb0; }} .remote {{ background: #b8621b; }}
.hit {{ background: #1c8a4d; min-width: 4px; }}
td, th {{ padding: 0 1.5em 0 0; text-align: right; }} td:first-child, th:first-child {{ text-align: left; }}
</style>
<h1>Build timings</h1>
<p>{summary}</p>
{tracks}
<div class="row"><b></b><div class="axis">{axis}</div></div>
{tables}
</html>
"""
_MAX_LISTED_STEPS = 30
_PREDICTED_WORKER_COUNTS = (8, 64)


def report_timings(terminal: Terminal, job: BuildJob, start_time: float, path: str) -> None:
    main_seconds = stages.take_stage_durations()
    summary, events, total_seconds = job.summary, job.context.events, time.perf_counter() - start_time
    stage_rows = _create_stage_table(job, main_seconds, total_seconds)
    terminal.write_stderr("".join("{:>16}{:>11}{:>11}{:>13}\n".format(*row) for row in stage_rows))
    slowest = sorted((event for event in events if event.kind != "hit"), key=lambda event: event.start - event.end)
    steps = [
        ("slowest steps", "ms"),
        *((_get_event_label(e), f"{(e.end - e.start) * 1000:.1f}") for e in slowest[:_MAX_LISTED_STEPS]),
    ]
    tracks: dict[str, list[TimelineEvent]] = {}
    for event in sorted(events, key=lambda event: (event.kind == "hit", event.job_slot, event.start)):
        title = "cache hits" if event.kind == "hit" else f"worker {event.job_slot}" if event.job_slot else "main"
        tracks.setdefault(title, []).append(event)
    remote_tables = _create_remote_tables(job.context)
    for step in sorted(job.context.remote_steps, key=lambda step: step.slot):
        event = TimelineEvent(step.label, "remote", step.slot, step.start, step.end)
        tracks.setdefault(f"remote {step.slot}", []).append(event)
    for rows in remote_tables:
        terminal.write_stderr("".join(f"{''.join(f'{cell:>13}' for cell in row[1:])}  {row[0]}\n" for row in rows))
    hit_count = len(tracks.get("cache hits", ()))
    page = _PAGE_TEMPLATE.format(
        summary=f"{total_seconds:.3f} s with {summary.backend}: {summary.units_compiled} of {summary.units_total} units compiled, "
        f"{summary.functions_analyzed} functions analyzed, {hit_count} cache hits.",
        tracks="\n".join(_render_track(title, bars, start_time, total_seconds) for title, bars in tracks.items()),
        axis="".join(f"<span>{total_seconds * 250 * quarter:.0f} ms</span>" for quarter in range(5)),
        tables=_render_table(stage_rows) + _render_table(steps) + "".join(map(_render_table, remote_tables)),
    )
    write_atomically(path, page.encode(errors="replace"))
    terminal.print_status("Timeline", path)


def _create_stage_table(job: BuildJob, main_seconds: list[float], total_seconds: float) -> list[tuple[str, ...]]:
    """Return a row for each stage that ran, and record its time in the job's summary. The first column of times is that
    of this process, and adds up to the wall time.
    """

    def create_row(name: str, seconds: float, worker_seconds: float, rate_seconds: float) -> tuple[str, ...]:
        rate = f"{job.summary.lines / rate_seconds:,.0f}" if job.summary.lines else ""
        return name, f"{seconds * 1000:.1f}", f"{worker_seconds * 1000:.1f}" if worker_seconds else "", rate

    rows: list[tuple[str, ...]] = [("stage", "ms", "worker ms", "lines/s")]
    for name, seconds, *worker_columns in zip(stages.STAGE_NAMES, main_seconds, *job.context.worker_seconds):
        if stage_seconds := seconds + sum(worker_columns):
            job.summary.stage_seconds[name] = stage_seconds
            rows.append(create_row(name, seconds, sum(worker_columns), stage_seconds))
    return [*rows, create_row("wall time", total_seconds, sum(map(sum, job.context.worker_seconds)), total_seconds)]


def _create_remote_tables(context: BuildContext) -> list[Sequence[Sequence[str]]]:
    """Return the table of remote steps and the table of predictions, or no table if no step was remote."""
    if not context.remote_steps:
        return []
    steps = [("remote step", "result", "ms", "worker ms", "requests", "bytes up", "bytes down")]
    graph = context.task_dependencies
    costs = {name: TaskCost([other for other in graph[name] if other in graph]) for name in graph}
    for event in context.events:
        if event.kind == "task" and event.name in costs:
            costs[event.name].local_seconds += event.end - event.start
    for step in context.remote_steps:
        seconds, stats = step.end - step.start, step.stats
        costs.setdefault(step.task_name, TaskCost()).remote_seconds += step.worker_seconds or seconds
        steps.append(
            (
                step.label,
                "cached" if step.is_cached else "executed",
                f"{seconds * 1000:.0f}",
                f"{step.worker_seconds * 1000:.0f}",
                f"{stats.request_count}",
                f"{stats.bytes_sent:,}",
                f"{stats.bytes_received:,}",
            )
        )
    job_count, unlimited = context.job_count, len(costs)
    scenarios = {f"{count} workers and -j{job_count}": (job_count, count) for count in _PREDICTED_WORKER_COUNTS}
    scenarios["the critical path"] = (unlimited, unlimited)
    predictions = [(name, f"{predict_duration(costs, *counts) * 1000:.0f}") for name, counts in scenarios.items()]
    return [steps, [("predicted wall time", "ms"), *predictions]]


def _get_event_label(event: TimelineEvent) -> str:
    return event.name.rpartition(" #")[0] or event.name


def _render_track(title: str, events: list[TimelineEvent], start_time: float, total_seconds: float) -> str:
    bars = ""
    for event in events:
        name, seconds = html.escape(_get_event_label(event)), event.end - event.start
        position = f"left:{(event.start - start_time) / total_seconds:.3%};width:{seconds / total_seconds:.3%}"
        bars += f'<div class="bar {event.kind}" style="{position}" title="{name}: {seconds * 1000:.1f} ms">{name}</div>'
    return f'<div class="row"><b>{title}</b><div class="track">{bars}</div></div>'


def _render_table(rows: Sequence[Sequence[str]]) -> str:
    tags = ["th", *["td"] * len(rows)]
    lines = ("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows))
    return "<p><table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>\n"
