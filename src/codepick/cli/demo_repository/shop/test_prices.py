import unittest

from prices import total  # type: ignore[import-not-found]


class Total(unittest.TestCase):
    def test_rounds_to_cents(self) -> None:
        self.assertEqual(total([0.1, 0.2]), 0.3)

    def test_discount_is_in_percent(self) -> None:
        self.assertEqual(total([20, 30], discount=10), 45)
