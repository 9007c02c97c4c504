"""Russian words: a dictionary's readings as candidate sets, and a treebank's as the truth."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import pandas as pd

from .dataset import Dataset
from .download import Source, fetch, import_extra

_TREEBANK = ("UniversalDependencies/UD_Russian-GSD", "5400f2fd7264b7699727bb61b09f53841899df26")
TREEBANK_DEV = Source(
    "ru_gsd-ud-dev.conllu",
    *_TREEBANK,
    "ru_gsd-ud-dev.conllu",
    "e3e3d4e8d1d7544e531b2b81ae64257efacc97f93276ce6d2ce52fd1de052fa2",
)
TREEBANK_TEST = Source(
    "ru_gsd-ud-test.conllu",
    *_TREEBANK,
    "ru_gsd-ud-test.conllu",
    "f26e022329162a1c6306f76644d06f770f1572501755421165387137fe63138d",
)

# Each class, with its tags in the treebank (capitalised) and in the dictionary (lower case).
# The dictionary's numbered cases are minor forms of the six main ones.
_TAGS = {
    "case": {
        "accusative": {"Acc", "accs", "acc2"},
        "dative": {"Dat", "datv"},
        "genitive": {"Gen", "gent", "gen1", "gen2"},
        "instrumental": {"Ins", "ablt"},
        "locative": {"Loc", "loct", "loc1", "loc2"},
        "nominative": {"Nom", "nomn"},
    },
    "number": {"plural": {"Plur", "plur"}, "singular": {"Sing", "sing"}},
    "gender": {
        "feminine": {"Fem", "femn"},
        "masculine": {"Masc", "masc"},
        "neuter": {"Neut", "neut"},
    },
    "animacy": {"animate": {"Anim", "anim"}, "inanimate": {"Inan", "inan"}},
}
_PARTS_OF_SPEECH = ("NOUN", "PROPN", "ADJ")
_NEIGHBOURS = {"second_previous": -2, "previous": -1, "next": 1}
_NO_WORD = "<>"
"""The neighbour beyond either end of a sentence."""


def words() -> Dataset:
    """The case, number, gender and animacy of 9,870 nouns and adjectives in running text.

    A cell of ``S`` holds every value that the dictionary allows for the word as it is spelt, and
    is None if it gives none. ``Y`` is the treebank's value in that sentence, missing where it
    gives none. Neither was made from the other, and a few sets miss the truth. ``groups``
    identifies the sentence.
    """
    features, truths, sets, sentences = [], [], [], []
    for sentence, tokens in _sentences():
        spellings = [token[1] for token in tokens]
        for position, (_, spelling, _, part_of_speech, _, tags, *_) in enumerate(tokens):
            if not (part_of_speech in _PARTS_OF_SPEECH and spelling.isalpha()):
                continue
            truth = _classes(re.split("[=|]", tags))  # such as Case=Nom|Number=Sing
            readings = _readings(spelling)
            if truth["case"] and readings["case"]:
                features.append(_features(spellings, position))
                truths.append({name: min(labels, default=None) for name, labels in truth.items()})
                sets.append({name: set(labels) or None for name, labels in readings.items()})
                sentences.append(sentence)
    return Dataset(
        pd.DataFrame(features).astype("category"),
        pd.DataFrame(truths),
        pd.DataFrame(sets),
        {name: list(classes) for name, classes in _TAGS.items()},
        pd.Series(sentences, name="sentence"),
    )


def _sentences() -> Iterator[tuple[str, list[list[str]]]]:
    """Each sentence of the treebank: its id, and each word's fields in the CoNLL-U format."""
    for source in (TREEBANK_DEV, TREEBANK_TEST):
        for block in fetch(source).read_text(encoding="utf-8").split("# sent_id = ")[1:]:
            name, *lines = block.split("\n")
            rows = [line.split("\t") for line in lines]
            # Comments and multi-word tokens have no plain number in their first field.
            yield name, [fields for fields in rows if fields[0].isdigit()]


def _features(spellings: list[str], position: int) -> dict[str, str]:
    word = spellings[position].lower()
    features = {"word": word, **{f"last_{n}": word[-n:] for n in (1, 2, 3)}}
    features["capitalised"] = "yes" if spellings[position][0].isupper() else "no"
    for name, step in _NEIGHBOURS.items():
        inside = 0 <= position + step < len(spellings)
        features[name] = spellings[position + step].lower() if inside else _NO_WORD
        features[f"{name}_last_2"] = features[name][-2:]
    return features


@cache
def _readings(word: str) -> dict[str, set[str]]:
    """The union of a word's readings. Their scores are not used: they come from tagged text."""
    # Not ``tag.animacy``: a few readings have both values, and it picks one in the order of a set.
    found = {value for tag in _dictionary().tag(word) if tag.case for value in tag.grammemes}
    return _classes(found)


def _classes(found: Collection[str]) -> dict[str, set[str]]:
    """The classes of each dimension that these tags stand for."""
    return {
        name: {label for label, tags in classes.items() if tags.intersection(found)}
        for name, classes in _TAGS.items()
    }


@cache
def _dictionary() -> Any:
    return import_extra("pymorphy3", "words").MorphAnalyzer(probability_estimator_cls=None)
