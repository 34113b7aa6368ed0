"""Users' text stays text."""

import re

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from equichain.tasks.markdown import mermaid_label, table

MARKUP = st.text(st.sampled_from(list("\\`*_[]()<>|~&#!$:@{}-+=.;/\"' \n1awé")) | st.characters(categories=["L"]))


@given(MARKUP)
@example("![x](http://127.0.0.1/) <script> `a` \\| &amp; **b**")
def test_a_cell_reads_back_as_the_text_that_was_put_in(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(table(["a", "b"], [[text, "end"]]))
    *_, cell, last = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for part in cell} <= {"text"}
    assert ("".join(part.content for part in cell), last[0].content) == (" ".join(text.split()), "end")


@given(MARKUP)
def test_a_mermaid_label_holds_only_letters_digits_spaces_and_entities(text):
    label = mermaid_label(text)
    assert re.fullmatch(r'"([^\W_]| |#\d+;)*"', label)
    assert re.sub(r"#(\d+);", lambda found: chr(int(found[1])), label[1:-1]) == text
