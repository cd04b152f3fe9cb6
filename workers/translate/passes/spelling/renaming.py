"""The edits that put one name in the place of another."""

from collections.abc import Iterator

from workers.translate.passes.spelling.survey import Word
from workers.translate.step import Edit, Remark


def stop(word: Word, message: str) -> Remark:
    return Remark(word.file, word.start, message, stops=True)


def renamed(word: Word, target: str) -> Iterator[Edit | Remark]:
    """A `{}` in `target` stands for the call's arguments."""
    before, is_around, after = target.partition("{}")
    if not is_around:
        yield from [Edit(word.file, word.first, word.end, target)] * (target != word.file.code[word.first : word.end])
    elif word.brackets and word.brackets[1] < len(word.file.code):
        yield Edit(word.file, word.first, word.brackets[0] + 1, before)
        yield Edit(word.file, word.brackets[1], word.brackets[1] + 1, after)
    else:
        yield stop(word, f"`{word.name}` has an A5 form only where it is called by name")


def without_mask(word: Word, target: str) -> Iterator[Edit | Remark]:
    if len(word.arguments) < 2:
        yield stop(word, f"the mask of `{word.name}` cannot be told from its other arguments here; write them out")
        return
    yield Edit(word.file, word.first, word.end, target)
    yield Edit(word.file, word.arguments[0][0], word.arguments[1][0], "")
