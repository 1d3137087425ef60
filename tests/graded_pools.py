"""Small sets to learn. In each problem, the last candidate is the correct one."""

FUNCTIONS = [
    {
        "id": f"Small/{name}",
        "prompt": f'def {name}(x):\n    """Its {name}."""\n',
        "candidates": [
            "    y = 0\n\n    return z\n",
            "    pass\n",
            f"    return {right}\n",
        ],
        "reference": {"tests": [f"assert {name}([3, 4]) == {value}"]},
    }
    for name, right, value in [("total", "sum(x)", 7), ("size", "len(x)", 2)]
]


def _sharing(number, sweets, children):
    """The wrong answer is the commonest, but no whole number."""
    return {
        "id": f"Sweets/{number}",
        "kind": "script",
        "entry_point": "answer",
        "prompt": "Sweets each?",
        "candidates": [f"answer = {children} / {sweets}"] * 2 + [f"answer = {sweets} / {children}"],
        "reference": {"answer": sweets // children},
    }


SCRIPTS = [_sharing(n, *given) for n, given in enumerate([(8, 2), (10, 5), (12, 3), (20, 4)])]
NEW_SCRIPT = _sharing(9, 16, 8) | {"prompt": "Sweets for each?"}

QUERY = {
    "id": "Pets/0",
    "prompt": "Which pets are cats?",
    "schema": "CREATE TABLE pet (name, kind); INSERT INTO pet VALUES ('Tom', 'cat'), ('Rex', 'dog');",
    "candidates": [
        "SELECT name FROM pet WHERE kind = 'Cat'",
        "SELECT title FROM pet",
        "SELECT name  FROM pet WHERE kind = 'cat';",
    ],
    "reference": {"solution": "select name from pet where kind in ('cat')"},
}
