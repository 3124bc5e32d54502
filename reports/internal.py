"""The internal report, for the methodologist who signs. It is confidential."""

from dataclasses import dataclass, field

from ..core.dataset import Dataset
from ..core.encoding import Encoding
from ..measures.gate.figures import FIGURES
from ..measures.gate.search import Trial
from ..measures.gate.verdict import Assessment
from ..schemas.imputer_trial import ImputerTrial
from ..schemas.release.candidate import Candidate
from ..schemas.spec.purposes import FIT_FOR
from ..schemas.validation.expectations import ExpectationResults
from . import charts
from .pages import render


@dataclass(frozen=True)
class Dossier:
    title: str
    run: str
    assessments: list[tuple[str, Assessment]]
    """Each candidate that was judged, by name."""
    chosen: int
    training: Dataset
    """With the same blanks as the candidate."""
    holdout_rows: int
    candidate: Candidate
    confidence: float
    unit: str
    """Who is protected."""
    protections: list[str] = field(default_factory=list)
    path: list[Trial] = field(default_factory=list)
    """The steps that the search tried."""
    trial: ImputerTrial | None = None
    profile: ExpectationResults | None = None


def internal_report(dossier: Dossier) -> str:
    method, assessment = dossier.assessments[dossier.chosen]
    risks = [check for check in assessment.checks if check.definition.group == "risk"]
    candidate = dossier.candidate.stacked
    drawn = dict.fromkeys(["risk_map", "distributions", "correlations"])
    if dossier.candidate.kind.is_synthesized:
        encoding = Encoding.fit(dossier.training.rows, dossier.training.columns)
        real, synthetic = (charts.charted(encoding, table) for table in (dossier.training.rows, candidate))
        drawn = {
            "risk_map": charts.risk_utility_map(dossier.assessments, dossier.path),
            "distributions": charts.distributions(encoding, {"real": real, "synthetic": synthetic}),
            "correlations": charts.correlation_differences(encoding, real, synthetic),
        }
    return render(
        "internal.html",
        dossier=dossier,
        method=method,
        candidate=candidate,
        assessment=assessment,
        tightest=max(risks, key=lambda check: check.share_of_limit or 0),
        leak=assessment.find("smallest_leak"),
        names=FIGURES,
        fit_for=FIT_FOR,
        coefficients={formula: charts.coefficient_plot(found) for formula, found in assessment.coefficients.items()},
        **drawn,
    )
