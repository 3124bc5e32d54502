import pytest

from synthgate.core.scales import scale_of
from synthgate.schemas.spec.columns import Column


def scale(codes, **keys):
    shuffled = sorted(codes, key=lambda level: level[::-1])
    return [shuffled[place] for place in scale_of(shuffled, Column(**{"type": "category", **keys}))]


@pytest.mark.parametrize(
    ("points", "beside"),
    [
        ("0|1|2|3|4|5|6|7|8|9|10", "77|88|99"),
        ("0|1|2|3|4|5|6|7|8|9|10", "-1|-2|-9"),
        ("1|2|3|4|5", "7|8|9"),
        ("1|2|3|4|5|6|7", "9|Refused"),
        ("-3|-2|-1|0|1|2|3", "-9|99"),
        ("-2|-1|1|2", ""),
        ("2|4|6|8", ""),
        ("Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree", "Don't know"),
        ("DISAGREE STRONGLY|TEND TO DISAGREE|TEND TO AGREE|AGREE STRONGLY", "NO ANSWER"),
        ("Very dissatisfied|Somewhat dissatisfied|Neutral|Somewhat satisfied|Very satisfied", ""),
        ("Not at all important|Not very important|Fairly important|Very important", ""),
        ("Very unlikely|Unlikely|Likely|Very likely", "Not applicable"),
        ("Very bad|Bad|Fair|Good|Very good", ""),
        ("Poor|Fair|Good|VeryGood|Excellent", ""),
        ("never|rarely|sometimes|often|always", "did not ride"),
        ("Much worse|Worse|About the same|Better|Much better", ""),
        ("low|medium|high", ""),
        ("1. Bronze|2. Silver|3. Gold|10. Platinum", "99. Refused"),
        ("under 25|25-34|35-64|65+", "unknown"),
        ("<10k|10-20k|20k-100k|100k or more", ""),
        ("Less than $5,000|$5,000 to $9,999|$10,000 and over", ""),
        ("less than 6 months|6-12 months|1-2 years|more than 2 years", ""),
        ("0|1|2|3 or more", ""),
    ],
)
def test_a_plain_category_shows_its_order(points, beside):
    assert scale(points.split("|") + list(filter(None, beside.split("|")))) == points.split("|")


@pytest.mark.parametrize(
    "levels",
    [
        "north|south|east|west",
        "married|never married|unmarried partner|widowed",
        "yes|no|Don't know",
        "men 16-24|men 25-34|women 16-24|women 25-34",
        "11|21|31-33|42|44-45|48-49|61",
        "A1|B2|C3",
        "2020-01|2020-02|2020-03",
    ],
)
def test_names_and_codes_have_no_order(levels):
    assert scale(levels.split("|")) == []


def test_the_spec_has_the_last_word():
    assert scale(["a", "b", "c", "x"], type="ordinal", levels=["c", "a", "b"], missing_codes=["x"]) == ["c", "a", "b"]
    assert scale(["1", "2", "3", "9"], type="ordinal", levels=["09", "03", "02", "01"]) == ["9", "3", "2", "1"]
    assert scale(["1", "2", "3", "4"], labels={"4": "Don't know"}) == ["1", "2", "3"]
