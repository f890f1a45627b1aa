"""The shell of every page: one file that needs no network, and in which a user's text stays text."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from coop import result
from coop.folders import Output
from coop.scenario.scenario import Scenario
from coop.views.charts.chart import MOST_KEYED_EVENTS, Chart
from coop.views.common import wording
from coop.views.pages.encoding import PAGE_POINTS, ArrayStore, encode_charts, plotly_script

FIRST_WARNINGS = 4  # the rest are folded away

# The tones of an answer, as classes of page.css.
GOOD = "good"
BAD = "bad"
NEUTRAL = ""
BEST = "best"  # of a table's row


class Headline(NamedTuple):
    """One of the answers at the top of a page."""

    question: str
    answer: str
    tone: str
    sentence: str
    command: str = ""  # that runs what the sentence names
    hint: str = ""  # where to type it


@dataclass(frozen=True)
class PageCell:
    text: str
    tone: str = NEUTRAL
    time: float | None = None  # in s: a click takes the animation there
    link: str = ""  # a path from the page's folder
    colour: str = ""  # of its curves
    detail: str = ""  # in small print, such as an interval


@dataclass(frozen=True)
class PageTable:
    title: str
    header: Sequence[str | PageCell]
    rows: Sequence[Sequence[str | PageCell]]
    note: str = ""


@dataclass(frozen=True)
class Page:
    """What every page may have, from its top to its foot."""

    kind: str
    scenario: Scenario
    verdicts: Sequence[Headline]
    title: str = ""  # in the place of the scenario's
    facts: Sequence[tuple[str, Sequence[str]]] = ()  # such as the law; the overrides are added
    figures: Sequence[tuple[str, str]] = ()  # key numbers, each with its name
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    checks: Sequence[Sequence[str]] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[PageTable] = ()  # above the charts
    later_tables: Sequence[PageTable] = ()  # below them
    scenario_note: str = ""  # under the scenario that a reader can copy
    versions: dict[str, str] = field(default_factory=result.versions)

    def html(
        self, template: str = "page.html", arrays: ArrayStore | None = None, points: int = PAGE_POINTS, **values: Any
    ) -> str:
        """The page's text.

        Args:
            template: A file of web/.
            arrays: Where the arrays that `values` refer to are already stored.
            points: How many points the curves against time may have in all.
            values: What else the template needs.
        """
        if arrays is None:
            arrays = ArrayStore()
        charts = encode_charts(self.charts, arrays, points)
        heading, source = wording.heading_of(self.scenario, self.title)
        facts = [*self.facts, ("Overrides", wording.overrides_of(self.scenario))]
        render = _templates().get_template(template).render
        return render(
            page=self,
            first_warnings=FIRST_WARNINGS,
            most_keyed_events=MOST_KEYED_EVENTS,
            heading=heading,
            source=source,
            facts=[(label, items) for label, items in facts if items],
            scenario_toml=wording.compact_toml(self.scenario),
            without_folders=wording.folder_remover(self.scenario),
            charts=charts,
            arrays=arrays.deflated(),
            plotly=plotly_script() if charts else None,
            **values,
        )

    def write(self, out: Output, template: str = "page.html", **values: Any) -> Path:
        return write_page(out, self.html(template, **values))


def write_page(out: Output, text: str, name: str = "report.html") -> Path:
    """Returns the page's path, which has another name if a file of the user's has that one."""
    return out.write_text(out.free_name(name), text)


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "web")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
