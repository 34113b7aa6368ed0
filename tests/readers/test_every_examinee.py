"""An administration keeps every examinee, and the equating sample is a view of those."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from equichain import DataError
from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from tests.support.data_files import KEY, patterns, plan_for, read, read_items, sources_for

NAN = np.nan
REPEATERS = [{"reason": "repeaters", "column": "attempt", "above": 1}]
DESIGN = {"weight": "W", "cluster": "School"}


def item_scores(ingested):
    return {name: scores.tolist() for name, scores in ingested.examinees.item_scores.items()}


def test_the_excluded_keep_their_sound_scores_and_no_others():
    rows = ["5,2,1,F", "7,3,2,M", "99,3,2,F", "7.5,x,2,", "3,9,2,M", ",4,2,F", "5,1,1,M"]
    sample, ingested = read(
        "\n".join(["total,AB,attempt,sex", *rows]), exclude=REPEATERS, subgroups={"sex": ["F", "M"]}
    )
    everyone = ingested.examinees
    assert_array_equal(everyone.rows, range(2, 9))
    assert_array_equal(everyone.columns["total"], [5, 7, NAN, NAN, NAN, NAN, 5])
    assert_array_equal(everyone.columns["AB"], [2, 3, 3, NAN, NAN, 4, 1])
    assert_array_equal(everyone.columns["subgroup sex"], [1, 2, 1, 0, 2, 1, 2])
    assert (everyone.reasons, everyone.reason.tolist()) == (("repeaters",), [0, 1, 1, 1, 1, 1, 0])
    assert patterns(sample) == {(5, 2): 1, (5, 1): 1}
    assert ingested.summary["frequencies"] == [0] * 5 + [2] + [0] * 31
    assert ingested.summary["scored_frequencies"] == [0] * 5 + [2, 0, 1] + [0] * 29


def test_a_frequency_table_counts_its_excluded_rows():
    summary = read("total,AB,attempt,count\n5,2,1,10\n5,2,2,4\n6,2,2,many\n", exclude=REPEATERS)[1].summary
    assert (sum(summary["frequencies"]), summary["scored_frequencies"][5:7]) == (10, [14, 0])


def test_another_forms_examinee_has_no_score_on_this_one():
    others = [{"reason": "others", "column": "form", "other_than": "A"}]
    assert_array_equal(read("total,AB,form\n5,2,A\n6,2,B\n", exclude=others)[1].examinees.columns["total"], [5, NAN])
    plan = plan_for()
    for name, booklet in (("old", 1), ("new", 2)):
        rule = {"reason": "others", "column": "booklet", "other_than": booklet}
        plan["administrations"][name] |= {"file": "old.csv", "exclude": [rule]}
    ingested = read_sample(source_spec(parse_plan(plan), "old"), sources_for("total,AB,booklet\n5,2,1\n6,2,2\n"))[1]
    assert_array_equal(ingested.examinees.columns["total"], [5, NAN])


def test_an_excluded_examinees_items_are_kept_unless_they_are_impossible():
    text = "I1,I2,I3,I4,attempt\n1,0,2,1,1\n0,1,1,0,2\n1,,2,1,2\n1,7,2,1,2\n"
    ingested = read_items(text, exclude=REPEATERS)[1]
    assert_array_equal(ingested.examinees.columns["total"], [4, 2, NAN, NAN])
    assert item_scores(ingested) == {
        "I1": [1, 0, 1, -1],
        "I2": [0, 1, -1, -1],
        "I3": [2, 1, 2, -1],
        "I4": [1, 0, 1, -1],
    }
    assert {scores.dtype for scores in ingested.examinees.item_scores.values()} == {np.dtype(np.int8)}
    short = read_items("responses,attempt\nABCD,1\nABC,2\n", exclude=REPEATERS)[1]
    assert_array_equal(short.examinees.columns["total"], [5, NAN])
    assert item_scores(short)["I1"] == [1, -1]


LONG = "".join(f"{one},I{item},1\n" for one in (1, 2, 3) for item in (1, 2, 3, 4))


@pytest.mark.parametrize(
    ("text", "layout", "key", "expected"),
    [
        ("I1,I2,I3,I4,P\n1,1,1,1,1\n1,1,1,1,0\n1,1,1,1,essay\n", "items", "", [1, 0, -1]),
        (f"id,item,score\n{LONG}1,P,1\n2,P,0\n", "long", "", [1, 0, -1]),
        ("I1,I2,I3,I4,P\nA,B,C,D,B\nA,B,C,D,A\nA,B,C,D,\n", "responses", "B", [1, 0, -1]),
        ("responses\nABCDB\nABCDA\nABCD.\n", "responses", "B", [1, 0, -1]),
        ("responses\nABCDB\nABCDA\nABCD.\n", "responses", "", None),
        ("responses\nABCDB\nABCDA\nABCD.\n", "responses", "A or B", None),
        ("I1,I2,I3,I4\n1,1,1,1\n", "items", "B", None),
        ("I1,I2,I3,I4,P,P\n1,1,1,1,0,1\n", "items", "B", None),
    ],
)
def test_pretest_items_are_kept_where_they_can_be_scored_and_refuse_nothing(text, layout, key, expected):
    ingested = read_items(text, {"unscored": ["P"]}, files={"key.csv": f"{KEY}P,{key},1\n"}, layout=layout)[1]
    assert item_scores(ingested).get("P") == expected
    assert ingested.summary["items"] == ["I1", "I2", "I3", "I4"]


def test_weights_and_clusters_reach_the_sample():
    text = "total,AB,W,School,attempt\n5,2,1.5,Oak,1\n6,2,3,Elm,1\n7,2,2, oak,1\n8,2,-1,,2\n"
    sample, ingested = read(text, columns=DESIGN, exclude=REPEATERS)
    assert_array_equal(ingested.examinees.weights, [1.5, 3, 2, NAN])
    assert_array_equal(ingested.examinees.clusters, [1, 0, 1, -1])
    assert_array_equal(sample.weights, [1.5, 3, 2])
    assert sample.clusters[0] == sample.clusters[2] != sample.clusters[1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        *((f"{weight},Oak", "row 3, column 'W': is not a weight above 0") for weight in (0, -2, "1e+300")),
        (",Oak", "row 3, column 'W': is blank"),
        ("inf,Oak", "row 3, column 'W': holds text"),
        ("1,NA", "row 3, column 'School': names no cluster"),
    ],
)
def test_a_bad_weight_or_cluster_is_refused(row, message):
    with pytest.raises(DataError, match=message):
        read(f"total,AB,W,School\n5,2,1,Elm\n6,2,{row}\n", columns=DESIGN)


def test_a_mapped_weight_must_be_in_the_file():
    with pytest.raises(DataError, match="has no column 'W'"):
        read("total,AB,School\n5,2,Elm\n", columns=DESIGN)
