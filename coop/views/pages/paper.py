"""The page of the paper's figures, simulated again."""

from pathlib import Path

from coop import folders
from coop.verification.paper import CITATION, Replication
from coop.views.charts.static.layout import save_chart
from coop.views.charts.verification import paper_chart
from coop.views.pages.page import BAD, GOOD, Headline, Page, PageTable

CARRY_FIGURE = 5  # the one whose scenario the page shows


def write_paper_report(replication: Replication, folder: Path) -> Path:
    """The figures and the page. Returns the path of the page."""
    verdicts = []
    claims = []
    for finding in replication.findings:
        answer, tone = ("Agrees", GOOD) if finding.agrees else ("Disagrees", BAD)
        verdicts.append(Headline(f"Figure {finding.figure}", answer, tone, finding.found))
        claims.append((str(finding.figure), finding.claim, finding.omitted))
    page = Page(
        "Paper",
        replication.curves[CARRY_FIGURE].result.scenario,
        verdicts,
        title="The paper's figures, simulated again",
        notes=[CITATION, *replication.notes],
        charts=[paper_chart(number, curves) for number, curves in replication.curves.items()],
        tables=[PageTable("What the paper says", ("figure", "its claim", "what it leaves open"), claims)],
    )
    with folders.adding(folder, folders.PAPER) as out:
        for chart in page.charts:
            save_chart(chart, out)
        return page.write(out)
