"""The usual English wordings of answer scales, and of the answers that lie on none."""

import re
from collections.abc import Iterator, Sequence

NO_ANSWER = re.compile(
    r"(?:(?:do not|dont|does not|doesnt) know|dk|refus(?:ed|al)|declined to|(?:prefer|rather) not|no (?:answer|opinion)"
    r"|no response|(?:cant|cannot|can not) (?:choose|say|tell)|(?:does not|doesnt) apply|inapplicable|iap|niu"
    r"|not (?:applicable|asked|answered|stated|known|ascertained|available|reported|in universe))(?: .*)?"
    r"|n ?a|nan|null|missing|unknown|skipped"
)
LADDERS = [
    "never|none of the time, almost never|hardly ever|very rarely, rarely, seldom|a little of the time,"
    " occasionally|occas, sometimes|some of the time, about half the time, regularly|regul|fairly often,"
    " often|frequently, very often|very frequently, usually|mostly|most of the time|most of time,"
    " almost always|nearly always, always|all of the time|all the time",
    "never, less often|rarely|less than once a year, yearly|annually|once a year, several times a year"
    "|a few times a year, less than once a month|less than monthly, monthly|once a month|at least once a month,"
    " several times a month|a few times a month, less than once a week, weekly|once a week|every week,"
    " several times a week|a few times a week|more than once a week, almost every day|almost daily|most days,"
    " daily|every day|once a day, several times a day",
    "not at all|none, several days|several, more than half the days, nearly every day|most",
    "terrible, very poor|very bad, poor|bad, below average, fair|average|ok|okay, above average, good,"
    " very good|vgood, excellent, outstanding",
    "none, very low|lowest, low, lower middle|medium low, medium|middle|moderate|mid|average|normal,"
    " upper middle|medium high, high, very high|highest",
    "none|no, minimal|very mild, mild|slight|light, moderate|some, moderately severe, severe|marked|heavy,"
    " very severe, extreme",
    "not at all|none|none at all|nothing, hardly any|very little, not much|not very much, a little|little|a little bit,"
    " some|somewhat|to some extent, a moderate amount|a fair amount, quite a bit|quite a lot, a lot|much,"
    " very much|a great deal, completely|extremely",
    "far too little, too little|too few|too low, about right|just right, too much|too many|too high, far too much",
    "very small, small, medium, large, very large",
    "definitely not|definitely no, no, probably not|probably no, maybe|perhaps|possibly|partly, probably|probably yes,"
    " yes, definitely|definitely yes",
]
"""Rungs from low to high between commas, and each rung's synonyms between bars."""
RUNGS = [
    {words: rung for rung, synonyms in enumerate(ladder.split(", ")) for words in synonyms.split("|")}
    for ladder in LADDERS
]
ADVERBS = (
    "not at all, not, not very|not too|not so|notvery|not that|not really, slightly|a little|a bit|little,"
    " somewhat|tend to|partly|mildly, moderately|fairly|rather|pretty, quite|mostly, , very|strongly|much|a lot|highly,"
    " extremely|completely|totally|very strongly|definitely"
)
"""From weak to strong. The empty one is the quality alone, as in `agree`."""
STRENGTHS = {word: rung for rung, synonyms in enumerate(ADVERBS.split(", "), 1) for word in synonyms.split("|")}
LONGEST_FIRST = sorted(STRENGTHS, key=len, reverse=True)
OPPOSITES = {
    **dict.fromkeys(["bad", "poor"], "good"),
    **dict.fromkeys(["difficult", "hard"], "easy"),
    **dict.fromkeys(["oppose", "opposed", "against"], "support"),
    "low": "high",
    "worse": "better",
    "less": "more",
    "negative": "positive",
    "false": "true",
    "liberal": "conservative",
}
SYNONYMS = dict.fromkeys(["favor", "favour", "in favor", "in favour"], "support")
MIDPOINT = re.compile(
    r"neither(?: .*)?|neutral|undecided|unsure|not sure|uncertain|mixed|fair|average|moderate|(?:about )?the same|same"
    r"|no change"
)


def is_no_answer(label: str) -> bool:
    return NO_ANSWER.fullmatch(_words(label)) is not None


def worded_order(labels: Sequence[str]) -> list[int]:
    """The places of the labels that the best-fitting scale knows, lowest first. No two may share a rung."""
    words = [_words(label) for label in labels]
    readings = [{place: rungs[text] for place, text in enumerate(words) if text in rungs} for rungs in RUNGS]
    clear = [rungs for rungs in [*readings, *_by_adverb(words)] if len(set(rungs.values())) == len(rungs)]
    best = max(clear, key=len, default={})
    return sorted(best, key=best.__getitem__)


def _by_adverb(words: list[str]) -> Iterator[dict[int, int]]:
    """For each quality, its degrees and those of its opposite: `very unsafe`, `neither`, `fairly safe`."""
    middle = {place: 0 for place, text in enumerate(words) if MIDPOINT.fullmatch(text)}
    graded = {place: _graded(text) for place, text in enumerate(words) if place not in middle}
    for quality in dict.fromkeys(quality for _, quality in graded.values()):
        rungs = {}
        for place, (adverb, other) in graded.items():
            if other == quality:
                # Beside a midpoint, `not satisfied` is the opposite. Without one it is the lowest degree.
                is_denied = bool(middle) and adverb.startswith("not")
                rungs[place] = STRENGTHS[adverb] - STRENGTHS["very"] * is_denied
            elif other in (f"un{quality}", f"dis{quality}", f"in{quality}") or OPPOSITES.get(other) == quality:
                rungs[place] = -STRENGTHS[adverb]
        yield rungs | middle


def _graded(text: str) -> tuple[str, str]:
    """The adverb, before or after, and the quality."""
    for adverb in LONGEST_FIRST:
        if text == adverb or text.startswith(f"{adverb} ") or text.endswith(f" {adverb}"):
            quality = (text.removeprefix(adverb) if text.startswith(adverb) else text.removesuffix(adverb)).strip()
            return adverb, SYNONYMS.get(quality, quality)
    return "", SYNONYMS.get(text, text)


def _words(label: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", re.sub(r"['’`]", "", label))
    return spaced.lower().strip()
