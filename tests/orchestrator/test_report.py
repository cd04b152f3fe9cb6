import pytest
from markdown_it import MarkdownIt

from orchestrator.report import as_text

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize(
    "words",
    [
        "a | b \\| c",
        "<img src=x> <!-- hidden",
        "SetFlag<HardEvent::V_MTE3> &amp;",
        "[passed](elsewhere) ![x][y]",
        "**bold** _slanted_ __init__ ~~gone~~ `code` $x$",
        "two\nlines\r\n# and a heading",
        "核_函数 ends in \\",
    ],
)
def test_users_words_stay_words_in_one_cell(words):
    tokens = MARKDOWN.parse(f"| Case | Result |\n|---|---|\n| {as_text(words)} | blocked |\n")
    cells = [token.children for token in tokens if token.type == "inline"][2:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", " ".join(words.split()))],
        [("text", "blocked")],
    ]


def test_ordinary_names_are_left_readable():
    assert as_text("softmax_max float16[1, 4] 0.987x") == "softmax_max float16[1, 4] 0.987x"
