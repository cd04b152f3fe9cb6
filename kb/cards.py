"""Knowledge cards: Markdown with YAML front matter. A card's name is its file's stem."""

from functools import cache
from pathlib import Path

import yaml
from pydantic import BaseModel


class Card(BaseModel, frozen=True):
    """A card with an `op` is a recipe: it names the `route` that writes that operator, and the cards it rests on."""

    name: str
    title: str
    description: str
    platforms: tuple[str, ...]
    verified: str
    op: str | None = None
    route: str | None = None
    related: tuple[str, ...] = ()
    body: str


@cache
def cards() -> dict[str, Card]:
    loaded = {}
    for file in sorted((Path(__file__).parent / "cards").glob("*.md")):
        _, front, body = file.read_text("utf-8").split("---\n", 2)
        loaded[file.stem] = Card(name=file.stem, body=body.strip(), **yaml.safe_load(front))
    return loaded


def cards_for(op: str, target: str) -> list[Card]:
    """The recipes for an operator on a target, each followed by the cards that it rests on."""
    recipes = [card for card in cards().values() if card.op == op and target in card.platforms]
    names = dict.fromkeys(name for recipe in recipes for name in (recipe.name, *recipe.related))
    return [cards()[name] for name in names]
