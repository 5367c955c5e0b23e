"""Finding a short rule that picks out some rows.

A rule is a few clauses joined by "and", each of one or two conditions joined by "or". Conditions
are added greedily for their F1 score, and after each the earlier ones are fitted again.
"""

from typing import NamedTuple

import numpy as np

from crsom.schema.aspects import Aspect, Levels, Phrase, Quantity

MOST_CONDITIONS = 4
# A further condition must add this share of the F1 that picking every row lacks, and this many
# rows' worth of it.
_WORTH, _WORTH_ROWS = 0.03, 3
_MOST_NAMED = 12


class Condition(NamedTuple):
    aspect: int
    #: A mark for each of the aspect's bins, and a last one for a gap.
    chosen: np.ndarray


Rule = list[list[Condition]]


def holds(rule: Rule, aspects: list[Aspect]) -> np.ndarray:
    """(n,): which rows the rule picks."""
    picked = np.ones(len(aspects[0].bins), bool)
    for clause in rule:
        picked &= np.any([chosen[aspects[at].bins] for at, chosen in clause], axis=0)
    return picked


def spell(rule: Rule, aspects: list[Aspect]) -> tuple[str, list[str]]:
    """The rule as a query, and each of its clauses in words, the most needed first."""

    def picks_without(at: int) -> int:
        return int(holds([*rule[:at], *rule[at + 1 :]], aspects).sum())

    queries, words = [], []
    for at in sorted(range(len(rule)), key=picks_without, reverse=True):
        phrases = [_phrase(aspects[place], chosen) for place, chosen in rule[at]]
        form = "({})" if len(phrases) > 1 and len(rule) > 1 else "{}"
        queries.append(form.format(" or ".join(phrase.query for phrase in phrases)))
        words.append(form.format(" or ".join(phrase.words for phrase in phrases)))
    return " and ".join(queries), words


def _phrase(aspect: Aspect, chosen: np.ndarray) -> Phrase:
    phrase = aspect.phrase(chosen[:-1]) if chosen[:-1].any() else aspect.gap
    return phrase._replace(words=f"{phrase.words} ({aspect.source})") if aspect.source else phrase


class RuleFinder:
    """Looks among the conditions on some `aspects`, going by the rows marked `seen`."""

    def __init__(self, aspects: list[Aspect], wanted: np.ndarray, seen: np.ndarray) -> None:
        self._aspects, self._wanted, self._seen = aspects, wanted, seen
        self._total, count = int((wanted & seen).sum()), int(seen.sum())
        self._worth = _WORTH * (count - self._total) / max(count + self._total, 1)

    def find(self) -> Rule:
        rule, score, everything = Rule(), 0.0, range(len(self._aspects))
        least = max(self._worth, _WORTH_ROWS / (2 * self._total + 1))
        while self._total and self._aspects and sum(map(len, rule)) < MOST_CONDITIONS:
            tries = [self._best([*rule, []], len(rule), everything)]
            tries += [self._best(rule, at, everything) for at in range(len(rule))]
            gained, longer = max((self._refitted(*tried) for tried in tries), key=lambda t: t[0])
            if gained <= score + least * bool(rule):
                break
            rule, score = longer, gained
        return rule

    def _refitted(self, score: float, rule: Rule) -> tuple[float, Rule]:
        for at in range(len(rule) if sum(map(len, rule)) > 1 else 0):
            for condition in rule[at]:
                rest = [other for other in rule[at] if other is not condition]
                tried = self._best([*rule[:at], rest, *rule[at + 1 :]], at, [condition.aspect])
                score, rule = max((score, rule), tried, key=lambda t: t[0])
        return score, rule

    def _best(self, rule: Rule, at: int, among: range | list[int]) -> tuple[float, Rule]:
        """The rule with the best further alternative in clause `at`, and its F1."""
        open_ = self._seen & holds([*rule[:at], *rule[at + 1 :]], self._aspects)
        taken = open_ & (holds([rule[at]], self._aspects) if rule[at] else False)
        index, best = np.flatnonzero(open_ & ~taken), (0.0, rule if rule[at] else rule[:at])
        hits, picks = np.count_nonzero(taken & self._wanted), taken.sum()
        wanted = self._wanted[index]
        for place in among:
            aspect = self._aspects[place]
            bins = aspect.bins[index] % (aspect.count + 1)
            sizes, right = (
                np.bincount(own, minlength=aspect.count + 1) for own in (bins, bins[wanted])
            )
            choices = _choices(aspect, right / (sizes + 1), sizes)
            scores = 2 * (hits + choices @ right) / (picks + choices @ sizes + self._total)
            scores -= self._worth * _wordiness(aspect, choices)
            if len(scores) and scores.max() > best[0]:
                clause = [*rule[at], Condition(place, choices[scores.argmax()])]
                best = float(scores.max()), [*rule[:at], clause, *rule[at + 1 :]]
        return best


def _wordiness(aspect: Aspect, choices: np.ndarray) -> np.ndarray:
    """What each choice costs to read, as a share of a further condition."""
    if isinstance(aspect, Levels):
        return aspect.cost * (choices[:, :-2] != choices[:, -2:-1]).sum(axis=1)
    return 0.5 * (isinstance(aspect, Quantity) & ~choices[:, 0] & ~choices[:, -2])


def _choices(aspect: Aspect, rates: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(choices, bins + 1): the sets of bins that one condition can take."""
    count, places = aspect.count, np.arange(aspect.count + 1)
    gap = [places == count] if sizes[-1] else []
    if isinstance(aspect, Levels):
        rank = np.append(np.argsort(np.argsort(-rates[:-2], kind="stable")), [count, count])
        few = np.arange(1, min(count - 1, _MOST_NAMED) + 1)[:, None]
        # "Not these levels" also holds for a gap, as it does in a query.
        worst = rank >= count - 1 - few
        worst[:, -2:] = False
        return np.array([*(rank < few), *~worst, *gap], bool).reshape(-1, count + 1)
    cuts = np.arange(1, count)[:, None]
    below, above = places < cuts, (places >= cuts) & (places < count)
    if not isinstance(aspect, Quantity) or count < 3:
        return np.array([*below, *above, *gap], bool).reshape(-1, count + 1)
    # The run of bins in which the wanted rows are most in excess.
    excess = np.cumsum(np.append(0, (rates - rates[:-1].max() / 2)[:-1] * sizes[:-1]))
    last = int((excess - np.minimum.accumulate(excess)).argmax())
    run = (places >= excess[: last + 1].argmin()) & (places < last)
    runs = [run] if 0 < run.sum() < count else []
    return np.array([*below, *above, *runs, *gap], bool)
