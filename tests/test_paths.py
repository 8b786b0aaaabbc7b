"""Our quick way of following a path gives what the JMESPath library gives."""

import random

import jmespath
import pytest

from vaxx.io.paths import path

LEAVES = [None, "", "x", "y", 0, 1, True, False, [], {}]


def invented(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES)
    if rng.random() < 0.4:
        return [invented(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: invented(rng, depth - 1) for key in "abc" if rng.random() < 0.8}


@pytest.mark.parametrize(
    "expression",
    [
        *("a", "a.b.c", "a || b.c || c", "a[].b", "a[*].b.c", "a[][]", "a[0].b", "a[1:].b"),
        *("a[?b == 'x'].c", "a[?b].[c.a || a][] || b", "a.[b, c]", "a == `1`", "a && !b", "a[?@]"),
        *("(a || @).[b, c][?@] | [0]", "not_null(a, b.c)", "a.{d: b}", "a.*.b"),
    ],
)
def test_a_path_finds_what_the_library_finds(expression):
    rng, follow = random.Random(0), path(expression)
    for record in (invented(rng, 4) for _ in range(500)):
        assert repr(follow(record)) == repr(jmespath.search(expression, record))
