"""Banks as people and programs save them: the right parameters, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.equating.irt.items import Items
from equichain.errors import DataError, PlanError
from equichain.readers import bank as reader
from equichain.readers.bank import bank_columns, read_bank


def read(text, D=1, wanted=None):
    return read_bank("bank.csv", text.encode(), D, wanted and dict.fromkeys(wanted, "E"))


def saved(columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    "text",
    [
        "item,a,b,c\nQ_1,0.5,-1.25,0.2\nq2,2,1.5,0\n",
        "C,B,A,Item ID\n0,1.5,2,Q2\n0.2,-1.25,0.5,q 1\n",
        "item;a;b;c\nQ_1;0,500;-1,250;0,200\nq2;2,000;1,500;0,000\n",
        '"","a","b","g","u"\n"Q_1",0.5,-1.25,0.2,1\n"q2",2,1.5,0,1\n',
        '"a" "b" "g" "u"\n"Q_1" 0.5 -1.25 0.2 1\n"q2" 2 1.5 0 1\n',
        '"","item","a","b","c","b1","b2"\n"1","Q_1",0.5,-1.25,0.2,NA,NA\n"2","q2",2,1.5,0,NA,NA\n',
        "item,a,b1,c\nQ_1,0.5,-1.25,0.2\nq2,2,1.5,0\n",
        "Bank of 2026\n\nitem,a,se_a,b,b SE,c,difficulty,key\nQ_1,0.5,.1,-1.25,.1,0.2,0.7,A\nq2,2,.1,1.5,.1,0,0.3,B\n",
    ],
)
def test_every_way_of_saving_gives_the_same_items(text):
    bank = read(text, 1.7)
    assert (bank.items.names, bank.model, bank.D) == (("q 1", "q2"), "3pl", 1.7)
    np.testing.assert_allclose(bank.items.vector, [0.85, 3.4, 1.0625, -5.1, 0.2, 0])


def test_a_workbook():
    content = io.BytesIO()
    pd.DataFrame({"b": [-1, 0.5]}, index=["q1", "q2"]).to_excel(content)
    bank = read_bank("bank.xlsx", content.getvalue(), None, {"q2": "E"})
    assert (bank.items.names, bank.items.difficulties.tolist(), bank.model) == (("q2",), [0.5], "rasch")


def test_a_mixed_bank():
    bank = read("item,a,b,c,b1,b2,b3\nq1,1,0.5,0,,,\nq2,2,,,-1,1,\nq3,1,NA,0,0,2,1\nq4,1,3,0,3,,\n")
    assert (bank.items.maxima.tolist(), bank.model) == ([1, 2, 3, 1], "2pl")
    assert bank.items.difficulties.tolist() == [0.5, -1, 1, 0, 2, 1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,a,b\nq1,0,1", "row 2, column 'a': for item 'q1', it must be positive"),
        ("item,a,b\nq1,,1", "'q1', it is blank. Give the slope"),
        ("item,b,note\nq1,NA,x", "'q1', it is blank. Give the difficulty"),
        ("item,b\nq1,hard", "'q1', it is not a number"),
        ("item,b\nq1,-999", "beyond ±30"),
        ("item,b,g\nq1,0,1", "column 'g': for item 'q1', it must be at least 0 and below 1"),
        ("item,b,c\nq1,0,-1.4", "at least 0"),
        ("item,b,c\nq1,0,", "Write 0"),
        ("item,b,u\nq1,0,0.95", "upper asymptote"),
        ("item,b\nq1,0\nQ1,1", "rows 2, 3, .* listed more than once"),
        ("item,b\nq1,0\n,1", "Name the item"),
        ("item,b,b1,b2\nq1,0.3,-1,1", "distances from b"),
        ("item,b1,b2\nq1,,1", "a later step"),
        ("item,b1,b3\nq1,0,1", "no column 'b2'"),
        ("item,c,b1,b2\nq1,0.2,0,1", "several steps"),
        ("item,model,b1,b2\nq1,GRM,0,1", "not a partial credit"),
        ('"","a1","d","g","u"\n"q1",1.2,0.3,0,1', "slope-intercept"),
        ("ENTRY,MEASURE,NAME\n1,0.3,q1", "'MEASURE': may be the items' difficulties. If so, head it 'b'"),
        ("item,N,M,xsi.item,AXsi_.Cat1,B.Cat1.Dim1\nq1,500,.6,-.4,-.4,1", "'xsi.item': may be the items' diff"),
        ("item,location,b1,b2\nq1,0.3,-1,1", "location from which"),
        ("item,b,c,g\nq1,0,0,0.2", "stands beside 'c'"),
        ("item,b", "no rows"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(DataError, match=message):
        read(text + "\n")


@pytest.mark.parametrize(
    "header",
    [
        *("slope", "Discrimination", "DISCRM", "Dscrmn", "alpha", "a1", "a_param", "IRT_a", "aParam", "a_2PL"),
        *("guessing", "Guess", "irt.c", "c-value", "lower_asymptote", "upper"),
        *("d", "D", "intercept", "d1", "tau.Cat1", "Step_1", "b0"),
    ],
)
def test_a_column_that_may_be_a_parameter_is_never_ignored(header):
    with pytest.raises(DataError, match=f"column '{header}'"):
        read(f"item,b,{header}\nq1,0.5,0.2\n", None)


def test_other_columns_are_no_fault():
    bank = read("item,b,SE,infit,p value,Form A,category,discrimination\nq1,0.5,0.2,1.1,0.6,12,3,good\n", None)
    assert bank.items.vector.tolist() == [1, -0.5, 0]


def test_the_metric_is_never_guessed():
    with pytest.raises(PlanError, match="has slopes, so say which metric"):
        read("item,a,b\nq1,1,0\n", None)
    with pytest.raises(PlanError, match="in logits"):
        read("item,b\nq1,0\n", 1.7)
    assert read("item,a,b,g,u\nq1,1,0,0,1\n").model == "rasch"


def test_only_wanted_rows_are_judged():
    text = "item,a,b\nitem01,1,0.5\nitem02,-1,x\nitem02,,\n,1,1\nreading07,1,0\n"
    assert read(text, wanted=["ITEM01"]).spellings == {"item01": "item01"}
    with pytest.raises(DataError, match=r"no item 'reading7' of form E\. Did you mean 'reading07'"):
        read(text, wanted=["item01", "reading7"])


def test_the_limit(monkeypatch):
    monkeypatch.setattr(reader, "MAX_BANK_ITEMS", 1)
    with pytest.raises(DataError, match="limit of 1 items"):
        read("item,b\nq1,0\nq2,0\n")


def test_items_are_written_in_the_banks_format():
    bank = read("Item ID,Topic,B,A,g,u\nQ_1,x,0.5,2,0.25,1\n", 2)
    expected = {"Item ID": ["Q_1"], "Topic": [None], "B": [0.5], "A": [2], "g": [0.25], "u": [1]}
    assert bank_columns(bank, bank.items) == expected


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=5),
    st.sampled_from([("item,b\nq,0", 1), (",a,b,g,u\nq,1,0,0,1", 1.7), ("b2,b1,name,a\n1,0,q,1", 1.702)]),
)
def test_written_items_read_back(maxima, source):
    random, maxima = np.random.default_rng(sum(maxima)), np.array(maxima)
    names, guessing = tuple(f"p{n}" for n in range(len(maxima))), random.uniform(0, 0.3, len(maxima)) * (maxima == 1)
    items = Items(names, maxima, random.uniform(0.4, 2, len(maxima)), random.normal(size=maxima.sum()), guessing)
    again = read(saved(bank_columns(read(*source), items, {"p0": "P0"})), source[1])
    assert again.spellings["p0"] == "P0"
    np.testing.assert_allclose(again.items.vector, items.vector, atol=1e-12)
