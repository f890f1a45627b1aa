"""The Comparison: several control laws on the same draws, or once each on the scenario itself."""

import itertools
import os
from pathlib import Path
from typing import Any

from coop import as_run, display, folders
from coop.formats.typeset import TypesetTable
from coop.studies.comparison.folder import needed_names, write_draws, write_laws, write_records
from coop.studies.comparison.monte_carlo import MonteCarloReport
from coop.studies.comparison.ranking import Ranking
from coop.studies.comparison.report import ComparisonReport
from coop.studies.comparison.single_runs import SingleRunReport

FORMAT_VERSION = 1


class Comparison(Ranking):
    """What `coop.compare` gives: several control laws, run on the same Monte Carlo samples.

    Without `random` there is one sample, the scenario itself. A law fails a sample if it is unstable there, or if its
    run does not complete. Such a run's metrics count in no mean, and every mean says how many samples it has.

    Attributes:
        scenario: The scenario. With `random` or tuning, its `[compare]` gives each law as it ran.
        laws: For each label, a Sweep with a row for each sample.
        metrics: Those of the table. The first is the one that the laws are ranked by.
        tunings: With `tune`, each law's Tuning; None for a law with nothing to tune.
        results: Without `random`, the Result of each law that could be run.
        messages: Without `random`, the error of each law that could not.
    """

    @property
    def _report(self) -> ComparisonReport:
        return MonteCarloReport(self) if self.random else SingleRunReport(self)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The table of compare.csv: a row for each law."""
        return self._report.rows()

    @property
    def pairs(self) -> list[dict[str, Any]]:
        """The table of pairs.csv: a paired difference for each metric and pair of laws."""
        pairs = []
        for metric in self.metrics:
            for label, other in itertools.combinations(self.laws, 2):
                difference = self.difference(label, other, metric).to_dict()
                is_less = self.values(label, metric) < self.values(other, metric)
                pairs.append(
                    {
                        "metric": metric,
                        "controller": label,
                        "other": other,
                        "difference": difference["value"],
                        "low": difference["low"],
                        "high": difference["high"],
                        "draws": difference["count"],
                        "draws_less": int(is_less.sum()),
                    }
                )
        return pairs

    def sentence(self) -> str:
        """The outcome in words: which laws failed, and which did best."""
        return " ".join(self.answers())

    def answers(self) -> list[str]:
        """The parts of `sentence`, each of which answers one question."""
        return self._report.answers()

    def table(self) -> list[list[str]]:
        """The table for a person to read, header first. It has a row for each law, or with `random` a column."""
        return self._report.table()

    def typeset(self) -> TypesetTable:
        """The table of compare.tex and compare.md, with a column for each law."""
        return self._report.typeset()

    def footnotes(self) -> list[str]:
        """What the figures and marks of the typeset table mean."""
        return self._report.footnotes()

    def warnings(self) -> list[str]:
        """Each warning once, with the laws that it holds for."""
        return self._report.warnings()

    def notes(self) -> list[str]:
        """What a reader of the table should know."""
        return self._report.notes()

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. With draws it is also the content of compare.json."""
        content: dict[str, Any] = {"format_version": FORMAT_VERSION}
        if self.random:
            content.update(draws=len(self), metric=self.metrics[0], best=self.best())
        content["controllers"] = self.rows
        if self.random:
            content["pairs"] = self.pairs
        content["tunings"] = {label: tuning.to_dict() if tuning else None for label, tuning in self.tunings.items()}
        content["warnings"] = self.warnings()
        content["notes"] = self.notes()
        return content

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the table as compare.csv, .tex and .md, and each law's tuning and Result into a folder of its own.

        With `random` there are no Results, but draws.csv, pairs.csv, compare.json and as_run/.

        Args:
            folder: Where to write them.

        Returns:
            The folder.

        Raises:
            InputError: The folder holds other results, or cannot be written.
        """
        folders.check(folder, folders.COMPARISON, needed_names(self.laws, self.random, bool(self.tunings)))
        with as_run.replacing(folder, folders.COMPARISON, self.scenario) as out:
            write_laws(out, self)
            if self.random:
                write_draws(out, self)
                write_records(out, "pairs.csv", self.pairs)
                out.write_json("compare.json", self.to_dict())
            table = self.typeset()
            out.write_text("compare.md", table.markdown())
            out.write_text("compare.tex", table.latex())
            write_records(out, "compare.csv", self.rows)
        return Path(folder)

    def __repr__(self) -> str:
        return f"<Comparison: {self.sentence()}>"

    def _repr_html_(self) -> str:
        return display.renderers["comparison"](self)


MonteCarlo = Comparison
