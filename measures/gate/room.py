"""How much more the same people can bear: sentences for the terminal and the internal report."""

from collections.abc import Iterator

from ...core.encoding import Mask
from .verdict import UNION, Assessment


def room_left(assessment: Assessment) -> Iterator[str]:
    if unions := [one for one in assessment.checks if one.name.startswith(UNION)]:
        tightest = max(unions, key=lambda one: (one.verdict != "pass", one.share_of_limit or 0))
        used = "could not be measured"
        if tightest.high is not None:
            share = max(tightest.share_of_limit or 0, 0)
            used = f"is at most {tightest.high:.3g} against a limit of {tightest.limit:.3g}"
            used += f", which leaves {1 - share:.0%} of the room above chance" if share <= 1 else ""
        yield (
            f"Earlier releases on these people: {len(assessment.judged_with)}. "
            f"With them, the tightest check is {tightest.name}, which {used}."
        )
    if tries := assessment.find("tries"):
        yield f"Tries used: {tries.value:.0f} of {tries.limit:.0f}."


def carried_over(carried: Mask | None, updates: str) -> Iterator[str]:
    if carried is not None:
        yield f"{carried.mean():.0%} of the rows were carried over from the release of {updates}."
